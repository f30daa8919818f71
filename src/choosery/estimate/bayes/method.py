"""The method ``hb``: its options, and the way from answers to a fit."""

import logging
from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, ClassVar, Literal

import numpy as np

from choosery.core.fit import Fit, interval_table
from choosery.core.population import PopulationDraws
from choosery.core.study import Study
from choosery.core.tasks import Choices
from choosery.errors import InputError, LimitError, unknown_name
from choosery.estimate.bayes.diagnostics import Targets
from choosery.estimate.bayes.individuals import individuals
from choosery.estimate.bayes.priors import BayesmPrior, WeakPrior
from choosery.estimate.bayes.problem import Problem
from choosery.estimate.bayes.sampling import sample
from choosery.estimate.bayes.sensitivity import sensitivity
from choosery.estimate.bayes.shared_scale import SharedScalePrior
from choosery.estimate.bayes.verdict import ONE_TASK, cautions, problems
from choosery.estimate.scaling import Scaled
from choosery.estimate.summaries import CONVERGENCE, posterior_tables
from choosery.estimate.weights import panel_weights

log = logging.getLogger(__name__)

_LOOSE_LEVEL = 0.3
# For the one normal that a mixture starts from.
_ROUGH: dict[str, Any] = {"ess": 50, "rhat": 1.1}
MOST_COEFFICIENTS = 150
MOST_CHAINS = 64
MOST_BYTES = 16 * 2**30
_PRIORS: dict[str, SharedScalePrior | WeakPrior | BayesmPrior] = {
    "shared": SharedScalePrior(),
    "weak": WeakPrior(),
    "bayesm": BayesmPrior(),
}


@dataclass(frozen=True)
class HierarchicalBayes:
    """The mixed logit, with or without complexity, by Markov chains that run until they agree."""

    name: ClassVar[str] = "hb"

    prior: Literal["shared", "weak", "bayesm"] | SharedScalePrior | WeakPrior = "shared"
    """The first two stand for `SharedScalePrior` and `WeakPrior` at their usual sizes. "bayesm" is that
    package's inverse Wishart, for comparison only: its results depend on units."""
    chains: int = 4
    warm_up: int = 150
    """Sweeps of each chain that tune the moves. Chains that mix slowly are given more."""
    draws: int = 20_000
    """The most draws of each chain after warm-up. They stop as soon as both targets are met."""
    ess: float = 400
    """The bulk and tail effective sample sizes that every mean, SD and covariate effect must reach. A
    correlation needs a quarter of it."""
    rhat: float = 1.01
    """The R-hat that each of them must fall below. A correlation may be four times as far from 1."""

    def __post_init__(self) -> None:
        if isinstance(self.prior, dict):
            # As a fit's options hold it.
            sizes = {key: tuple(size) if np.ndim(size) else size for key, size in self.prior.items()}
            object.__setattr__(self, "prior", prior_class(sizes)(**sizes))
        if not (isinstance(self.prior, SharedScalePrior | WeakPrior) or self.prior in _PRIORS):
            raise unknown_name("prior", "prior", self.prior, _PRIORS)
        for option, least in ("chains", 2), ("warm_up", 20), ("draws", 10):
            if not (isinstance(value := getattr(self, option), int | np.integer) and value >= least):
                raise InputError(f"{option} is {value}. Give a whole number, {least} or more.")
        for option, bound in ("ess", 0), ("rhat", 1):
            if not bound < (value := getattr(self, option)) < np.inf:
                raise InputError(f"{option} is {value}. Give a number above {bound}.")
        if self.chains > MOST_CHAINS:
            raise LimitError(f"chains is {self.chains}; the limit is {MOST_CHAINS}. Raise ess instead.")

    def estimate(
        self, study: Study, choices: Choices, used: np.ndarray, *, seed: int = 0, threads: int | None = None
    ) -> Fit:
        answers = choices.select(used)
        self._check_size(study, len(answers.people))
        weights = panel_weights(answers, self.name)
        if answers.one_task_each and study.model.random.any():
            # Said before the chains start, since they are slow on such answers.
            log.warning(ONE_TASK)
        prior = _PRIORS[self.prior] if isinstance(self.prior, str) else self.prior
        scaled = Scaled.of(study.model, answers, centred=isinstance(prior, SharedScalePrior))
        problem = Problem.of(scaled, prior.arrays(scaled), prior.anchor(scaled), weights)
        targets = Targets(self.chains, self.warm_up, self.draws, self.ess, self.rhat)
        mixed = study.model.settings.mixture > 1
        posterior = one = sample(
            problem, replace(targets, **_ROUGH) if mixed else targets, seed=seed, threads=threads
        )
        if mixed:
            from choosery.estimate.bayes import mixture

            posterior = mixture.sample_mixture(problem, one, targets, threads)

        draws, diagnosis = posterior.draws, posterior.diagnosis
        parameters, spread, tables = posterior_tables(study.model, answers, draws)
        faults = problems(diagnosis, scaled, posterior.traces[0].sweeps)
        people = individuals(problem, posterior.traces)
        point = PopulationDraws(*(getattr(draws, f.name).mean(axis=0, keepdims=True) for f in fields(draws)))
        if mixed:
            point, (names, values) = mixture.pooled_components(draws), mixture.component_table(scaled, draws)
            tables[mixture.COMPONENTS] = interval_table(names, values.mean(axis=0), values)
        return Fit(
            study=study,
            choices=choices,
            used=used,
            method=self.name,
            options=asdict(self),
            seed=seed,
            seconds=0.0,
            problems=faults,
            point=point,
            draws=draws,
            chains=self.chains,
            parameters=parameters,
            spread=spread,
            individuals=people,
            statistics={
                "min_ess": diagnosis.min_ess,
                "min_tail_ess": diagnosis.min_tail_ess,
                "max_rhat": diagnosis.max_rhat,
                "warm_up": posterior.warm_up,
                "sweeps": posterior.traces[0].sweeps,
            },
            tables=tables | {CONVERGENCE: diagnosis.table},
            notes=tuple(_notes(problem, draws)),
            cautions=() if faults else tuple(cautions(scaled, people, sensitivity(problem, one))),
        )

    def _check_size(self, study: Study, people: int) -> None:
        size = len(study.model.names)
        if size > MOST_COEFFICIENTS:
            raise LimitError(
                f"{study.source}: the model has {size} coefficients; the limit for hb is "
                f"{MOST_COEFFICIENTS}. Merge levels, or use the method logit or classes."
            )
        if (needed := 4 * people * size**2 * (self.chains + 3)) > MOST_BYTES:
            raise LimitError(
                f"{study.source}: {people:,} people, {size} coefficients and {self.chains} chains need "
                f"{needed / 2**30:.0f} GB; the limit is {MOST_BYTES // 2**30}. Fit a sample of the people."
            )


def prior_class(sizes: dict[str, Any]) -> type[SharedScalePrior | WeakPrior]:
    """The prior whose fields these are, as a fit's options hold them."""
    return SharedScalePrior if "spread" in sizes else WeakPrior


def _notes(problem: Problem, draws: PopulationDraws) -> Iterator[str]:
    scaled, people = problem.scaled, len(problem.place)
    if not np.isclose(problem.panel.people, people):
        yield (
            f"The weights make {people:,} people count as {problem.panel.people:,.0f}, and the intervals "
            "allow for that. They apply to the population; each person's own answers count in full."
        )
    at, measures = scaled.model.blocks.complexity, len(scaled.model.measures)
    average = scaled.coded.c.mean(axis=0)[scaled.coded.c.shape[1] - measures :]
    doubt = (draws.moments()[0][:, at] / scaled.unit[at] @ average).std()
    if doubt > _LOOSE_LEVEL:
        yield (
            "The tastes are stated at the centre of the complexity measures, which is far from the tasks "
            f"that were shown, so their overall size is uncertain by a factor of {np.exp(doubt):.1f}. Their "
            "ratios and predictions are not. Centre the measures nearer to the data to avoid this."
        )
