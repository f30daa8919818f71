"""Run the Markov chains of the joint estimate until they are precise enough."""

from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations

import numpy as np
from scipy.special import ndtr, ndtri

from choosery.errors import InputError, listed
from choosery.kernels.lanes import WIDTH
from choosery.kernels.learning.hierarchy import Chain, advance
from choosery.kernels.learning.model import EPSILON, MOST_MU, MU
from choosery.kernels.learning.panel import Layout, TrialPanel, add_chances
from choosery.kernels.learning.population import LATENT_RANGE
from choosery.learning.data.trials import Trials
from choosery.learning.estimate.diagnostics import Diagnosis, diagnose
from choosery.learning.estimate.panel import is_affordable, panel_of
from choosery.learning.model import TRAITS, WIDER_MU, Model
from choosery.runtime.work import checkpoint, each

_WARM_UP, _SWEEPS_PER_CALL = 300, 5
# Each wider bound for a learnt range of μ, and how probable it must be that most people are at the last one.
_WIDER_MUS = (WIDER_MU, 0.1), (MOST_MU, 0.5)
_PILOT_SWEEPS = 200
_COLLAPSED_W_CELLS = 6
# A few hundred draws cannot show that somebody never explores.
_LEAST_EXPLORING = 1e-4
# Draws of everybody's traits: fewer are kept when there are many people, to bound the memory.
_MOST_KEPT, _LEAST_KEPT, _KEPT_IN_ALL = 400, 40, 1_000_000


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


@dataclass(frozen=True, eq=False)
class Posterior:
    model: Model
    """With the bounds that were used."""
    layout: Layout
    means: np.ndarray
    """[chain, draw, latent]."""
    covariances: np.ndarray
    shares: np.ndarray
    """[draw, person, trait], thinned: where each trait lies between its bounds."""
    unexplained: np.ndarray
    """The people for whom some chain found no traits that allow their choices."""

    @property
    def sds(self) -> np.ndarray:
        return np.sqrt(np.diagonal(self.covariances, axis1=2, axis2=3))

    @property
    def correlations(self) -> np.ndarray:
        """[chain, draw, pair], for the pairs of latents in order."""
        first, second = np.triu_indices(self.sds.shape[2], 1)
        return self.covariances[..., first, second] / (self.sds[..., first] * self.sds[..., second])

    @property
    def crowding_at_top_mu(self) -> float:
        """The probability that the population's median μ is at its upper bound."""
        medians = self.model.trait_at(MU, ndtr(self.means @ self.model.signs[:, MU]))
        return float((medians == self.model.mus[-1]).mean())

    @cached_property
    def traits(self) -> np.ndarray:
        """[draw, person, trait]."""
        return self.model.traits_at(self.shares)

    @cached_property
    def diagnosis(self) -> Diagnosis:
        """Of the population's parameters."""
        model, pairs = self.model, combinations(self.model.personal, 2)
        names = [f"mean of {trait}" for trait in model.latents] + [
            f"SD of {trait}" for trait in model.personal
        ]
        names += [f"correlation of {first} and {second}" for first, second in pairs] * self.layout.correlated
        parts = [self.means, self.sds] + [self.correlations] * self.layout.correlated
        return diagnose(names, np.moveaxis(np.concatenate(parts, axis=2), 2, 0))

    def probabilities(self, panel: TrialPanel) -> np.ndarray:
        """The posterior mean probability of each choice in another panel of the same people."""
        total = np.zeros((panel.facts.shape[1], WIDTH))
        least = _LEAST_EXPLORING * (np.arange(len(TRAITS)) == EPSILON)
        for shares in self.shares:
            checkpoint()
            add_chances(panel, self.layout, np.maximum(shares, least), total)
        return total.ravel() / len(self.shares)


def sample(
    trials: Trials,
    model: Model,
    correlated: bool,
    effort: Effort,
    rng: np.random.Generator,
    threads: int | None,
) -> Posterior:
    """The posterior. If μ's range is learnt, it is widened while people crowd at its top."""
    model = _with_tied_ranges(trials, model, correlated, rng, threads)
    learns_mu, model = "mu" in model.learnt, model.for_estimation()
    chains = _Chains(trials, model, correlated, effort.chains, rng, threads)
    for most_mu, needed in _WIDER_MUS if learns_mu else ():
        wider = model.but(mu=(1, most_mu))
        crowded = chains.run(min(_PILOT_SWEEPS, effort.sweeps)).crowding_at_top_mu > needed
        if not (crowded and is_affordable(trials, wider)):
            break
        # Only one panel is held at a time.
        del chains
        chains = _Chains(trials, wider, correlated, effort.chains, rng, threads)
    sweeps = effort.sweeps
    while True:
        posterior = chains.run(sweeps)
        if sweeps >= effort.most_sweeps or len(posterior.unexplained) or posterior.diagnosis.converged:
            return posterior
        sweeps = min(sweeps * 3 // 2, effort.most_sweeps)


def _with_tied_ranges(
    trials: Trials, model: Model, correlated: bool, rng: np.random.Generator, threads: int | None
) -> Model:
    """A tie maps one trait's range onto another's, so those ranges are first learnt without it."""
    tied = {*model.settings.tied, *(leader.removeprefix("-") for leader in model.settings.tied.values())}
    learnt = [trait for trait in model.learnt if trait in tied and trait != "mu"]
    if not learnt:
        return model
    traits = sample(trials, model.but(tied={}), correlated, BRIEF, rng, threads).traits
    ends = np.quantile(traits, [0.01, 0.99], axis=(0, 1)).T
    ranges = dict(zip(TRAITS, np.add(ends, [-0.005, 0.005]).round(3).clip(0, 1).tolist(), strict=True))
    return model.but(**{trait: tuple(ranges[trait]) for trait in learnt})


def posterior_of(
    trials: Trials, model: Model, effort: Effort, rng: np.random.Generator, threads: int | None
) -> Posterior:
    """With correlations, refusing people whom the model cannot explain."""
    posterior = sample(trials, model, True, effort, rng, threads)
    if len(posterior.unexplained):
        raise InputError(
            f"{trials.source}: person {listed(trials.people[each] for each in posterior.unexplained)} made "
            "choices that the model makes impossible. Let epsilon rise above 0, and keep explore_a away "
            "from 0 and 1."
        )
    return posterior


def _layout(model: Model, correlated: bool) -> Layout:
    def own_latent(trait: str) -> int:
        alone = trait in model.personal and not {trait, f"-{trait}"} & set(model.settings.tied.values())
        return model.personal.index(trait) if alone else -1

    mu_cuts = ndtri(np.arange(1, len(model.mus)) / len(model.mus))
    w_cuts = LATENT_RANGE * np.linspace(-0.5, 0.5, _COLLAPSED_W_CELLS + 1)
    return Layout(model.bounds, model.signs, correlated, own_latent("mu"), mu_cuts, own_latent("w"), w_cuts)


class _Chains:
    def __init__(
        self,
        trials: Trials,
        model: Model,
        correlated: bool,
        count: int,
        rng: np.random.Generator,
        threads: int | None,
    ) -> None:
        self.model, self.layout, self.threads = model, _layout(model, correlated), threads
        panel = panel_of(trials, model, threads)
        self.runs = [_Run(panel, self.layout, len(model.personal), own) for own in rng.spawn(count)]
        self.most_kept = min(max(_KEPT_IN_ALL // len(trials.people), _LEAST_KEPT), _MOST_KEPT) // count

    def run(self, sweeps: int) -> Posterior:
        """Bring each chain up to this many sweeps."""
        runs = self.runs
        each(partial(_Run.extend, sweeps=sweeps, most_kept=self.most_kept), runs, "Sampling", self.threads)
        return Posterior(
            self.model,
            self.layout,
            np.array([np.concatenate(run.means) for run in runs]),
            np.array([np.concatenate(run.covariances) for run in runs]),
            np.array([shares for run in runs for shares in run.shares]),
            np.flatnonzero(np.isinf([run.chain.fits for run in runs]).any(axis=0)),
        )


class _Run:
    def __init__(self, panel: TrialPanel, layout: Layout, personal: int, rng: np.random.Generator) -> None:
        people, latents = len(panel.edges) - 1, len(layout.signs)
        # Everybody starts well inside the bounds, since at ε = 0 some choices are impossible.
        mean = rng.uniform(-0.7, 0.7, latents)
        self.chain = Chain(
            latents=mean + rng.uniform(-0.7, 0.7, (people, latents)) * (np.arange(latents) < personal),
            shares=np.zeros((people, len(TRAITS))),
            fits=np.zeros(people),
            mean=mean,
            covariance=0.25 * np.eye(personal),
            person_steps=np.full((people, personal), 0.7),
            population_steps=np.full((3, 2, latents), 0.5 / np.sqrt(people)),
        )
        self.panel, self.layout, self.rng = panel, layout, rng
        self.means: list[np.ndarray] = []
        self.covariances: list[np.ndarray] = []
        self.shares: list[np.ndarray] = []
        self.thinning = 1

    def extend(self, sweeps: int, most_kept: int) -> None:
        if not self.means:
            for tuning in np.geomspace(0.5, 0.05, _WARM_UP).reshape(-1, _SWEEPS_PER_CALL):
                self._advance(tuning)
        for call in range(len(self.means), sweeps // _SWEEPS_PER_CALL):
            means, covariances = self._advance(np.zeros(_SWEEPS_PER_CALL))
            self.means.append(means)
            self.covariances.append(covariances)
            if call % self.thinning == 0:
                self.shares.append(self.chain.shares.copy())
            if len(self.shares) == 2 * most_kept:
                self.shares, self.thinning = self.shares[::2], 2 * self.thinning

    def _advance(self, tuning: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        checkpoint()
        means = np.empty((len(tuning), *self.chain.mean.shape))
        covariances = np.empty((len(tuning), *self.chain.covariance.shape))
        advance(self.panel, self.layout, self.chain, self.rng, tuning, means, covariances)
        return means, covariances
