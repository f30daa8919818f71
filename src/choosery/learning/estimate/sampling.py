"""Run the Markov chains of the joint estimate until they are precise enough."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import ndtri

from choosery.errors import InputError, listed
from choosery.kernels.lanes import WIDTH
from choosery.kernels.learning.hierarchy import Chain, advance
from choosery.kernels.learning.panel import Layout, Panel, add_chances
from choosery.learning.data.trials import Trials
from choosery.learning.estimate.panel import panel_of
from choosery.learning.model import TRAITS, Model
from choosery.runtime.work import checkpoint, each

_WARM_UP, _SWEEPS_PER_CALL = 300, 5
_LEAST_ESS, _MOST_RHAT = 200, 1.03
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

    def diagnose(self) -> tuple[float, float]:
        """The smallest bulk effective sample size and the largest R-hat of the population's parameters."""
        from arviz_stats.base import array_stats

        parts = [self.means, self.sds] + [self.correlations] * self.layout.correlated
        draws = np.moveaxis(np.concatenate(parts, axis=2), 2, 0)
        return float(array_stats.ess(draws).min()), float(array_stats.rhat(draws).max())

    def chances(self, panel: Panel) -> np.ndarray:
        """The posterior mean probability of each choice in another panel of the same people."""
        total = np.zeros((panel.facts.shape[1], WIDTH))
        for shares in self.shares:
            checkpoint()
            add_chances(panel, self.layout, shares, total)
        return total.ravel() / len(self.shares)


def is_converged(ess: float, rhat: float) -> bool:
    return ess >= _LEAST_ESS and rhat <= _MOST_RHAT


def sample(
    panel: Panel,
    model: Model,
    correlated: bool,
    effort: Effort,
    rng: np.random.Generator,
    threads: int | None,
) -> Posterior:
    layout = _layout(model, correlated)
    runs = [_Run(panel, layout, len(model.personal), own) for own in rng.spawn(effort.chains)]
    kept = min(max(_KEPT_IN_ALL // (len(panel.edges) - 1), _LEAST_KEPT), _MOST_KEPT) // effort.chains
    sweeps = effort.sweeps
    while True:
        each(
            partial(_Run.extend, sweeps=sweeps, most_kept=kept),
            runs,
            "Sampling",
            threads,
        )
        posterior = Posterior(
            layout,
            np.array([np.concatenate(run.means) for run in runs]),
            np.array([np.concatenate(run.covariances) for run in runs]),
            np.array([shares for run in runs for shares in run.shares]),
            np.flatnonzero(np.isinf([run.chain.fits for run in runs]).any(axis=0)),
        )
        if sweeps >= effort.most_sweeps or len(posterior.unexplained) or is_converged(*posterior.diagnose()):
            return posterior
        sweeps = min(sweeps * 3 // 2, effort.most_sweeps)


def posterior_of(
    trials: Trials, model: Model, effort: Effort, rng: np.random.Generator, threads: int | None
) -> Posterior:
    """With correlations, refusing people whom the model cannot explain."""
    posterior = sample(panel_of(trials, model, threads), model, True, effort, rng, threads)
    if len(posterior.unexplained):
        raise InputError(
            f"{trials.source}: person {listed(trials.people[each] for each in posterior.unexplained)} made "
            "choices that the model makes impossible. Let epsilon rise above 0, and keep explore_a away "
            "from 0 and 1."
        )
    return posterior


def _layout(model: Model, correlated: bool) -> Layout:
    alone = "mu" in model.personal and not {"mu", "-mu"} & set(model.settings.tied.values())
    cuts = ndtri(np.arange(1, len(model.mus)) / len(model.mus))
    return Layout(model.bounds, model.signs, correlated, model.personal.index("mu") if alone else -1, cuts)


class _Run:
    def __init__(self, panel: Panel, layout: Layout, personal: int, rng: np.random.Generator) -> None:
        people, latents = len(panel.edges) - 1, len(layout.signs)
        mean = 0.5 * rng.standard_normal(latents)
        self.chain = Chain(
            latents=mean + rng.standard_normal((people, latents)) * (np.arange(latents) < personal),
            shares=np.zeros((people, len(TRAITS))),
            fits=np.zeros(people),
            mean=mean,
            covariance=np.eye(personal),
            person_steps=np.full((people, personal), 0.7),
            population_steps=np.full((2, 2, latents), 0.5 / np.sqrt(people)),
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
