"""Run the Markov chains of the joint estimate until they are precise enough."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from choosery.errors import InputError, listed
from choosery.learning.data.conditions import Factor, cells_of
from choosery.learning.data.trials import Trials
from choosery.learning.estimate.chains import Chains
from choosery.learning.estimate.posterior import Posterior
from choosery.learning.estimate.structure import Structure
from choosery.learning.learners.isaw.learner import ISaw
from choosery.learning.learners.protocol import Learner, Piloted
from choosery.learning.learners.rules.choosing import NO_NUMBER

_PILOT_SWEEPS = 200
# Chains that differ by more than this are still finding the posterior.
_SETTLED_RHAT = 1.1


@dataclass(frozen=True)
class Effort:
    chains: int
    sweeps: int
    most_sweeps: int
    """Chains that have not converged run on, up to this."""


THOROUGH = Effort(4, 1000, 16_000)
"""For the population's parameters, with intervals."""
BRIEF = Effort(1, 800, 800)
"""For people's traits and predictions from them, which settle far sooner."""


def sample(
    trials: Trials,
    learner: Learner,
    effort: Effort,
    rng: np.random.Generator,
    threads: int | None,
    *,
    factors: Sequence[Factor] = (),
    correlated: bool = True,
) -> Posterior:
    """The posterior. A range that is learnt is widened while people crowd at its top."""
    if reason := learner.unsuited(trials):
        raise InputError(reason)

    def pilot(simpler: Learner) -> Piloted:
        drawn = sample(trials, simpler, BRIEF, rng, threads, correlated=correlated)
        return Piloted(drawn.traits, drawn.means.mean(axis=(0, 1)), drawn.covariances.mean(axis=(0, 1)))

    learner, cells = learner.prepared(trials, pilot), cells_of(trials, factors)
    if settled := [trait for factor in factors for trait in factor.traits if trait not in learner.latents]:
        raise InputError(
            f"A shared {settled[0]} takes one value, which no condition can shift. Name the other traits, as "
            f"in {factors[0].column}:{learner.latents[0]}."
        )
    chains = Chains(
        trials, cells, Structure(learner, tuple(factors), correlated), effort.chains, rng, threads
    )
    while wider := learner.widened(trials, partial(chains.means, min(_PILOT_SWEEPS, effort.sweeps))):
        learner, structure = wider, replace(chains.structure, learner=wider)
        # Only one panel is held at a time.
        del chains
        chains = Chains(trials, cells, structure, effort.chains, rng, threads)
    sweeps = effort.sweeps
    while True:
        posterior = chains.run(sweeps)
        if sweeps >= effort.most_sweeps or len(posterior.unexplained) or posterior.diagnosis.converged:
            return posterior
        chains.learn_guide()
        if posterior.diagnosis.max_rhat > _SETTLED_RHAT and sweeps * 3 <= effort.most_sweeps:
            chains.forget()
        sweeps = min(sweeps * 3 // 2, effort.most_sweeps)


def explained(posterior: Posterior, trials: Trials) -> Posterior:
    """The posterior, unless the learner cannot explain some people."""
    if len(posterior.unexplained):
        remedy = (
            "Let epsilon rise above 0, and keep explore_a away from 0 and 1."
            if isinstance(posterior.learner, ISaw)
            else NO_NUMBER
        )
        raise InputError(
            f"{trials.source}: person {listed(trials.people[each] for each in posterior.unexplained)} made "
            f"choices that the model makes impossible. {remedy}"
        )
    return posterior
