"""The chains of one joint estimate, which warm up and run side by side."""

from functools import partial

import numpy as np

from choosery.kernels.learning.panel import TrialPanel
from choosery.kernels.learning.rule_sweeps import Guides
from choosery.learning.data.conditions import Cells
from choosery.learning.data.trials import Trials
from choosery.learning.estimate.guides import flat_guide, learnt_guide
from choosery.learning.estimate.posterior import Posterior
from choosery.learning.estimate.run import SWEEPS_PER_CALL, Run
from choosery.learning.estimate.structure import Structure
from choosery.runtime.work import each

_ISAW_WARM_UP = 300
# I-SAW's table of wins is large, so a few people make all their moves while theirs is in the cache.
_ISAW_PART = 8
# A rule's warm-up, in sweeps for each latent. Its guide is learnt anew after each window but the last.
_WINDOWS, _FEWEST_LATENTS = (30, 20, 35, 70, 10), 4
# In the first window the population is held this wide, since a far peak is easier to leave than to find.
_WIDE_SD = 2.0
_COMPONENTS = 4, 1
# Draws of everybody's latents: fewer are kept when there are many people, to bound the memory.
_MOST_KEPT, _LEAST_KEPT, _KEPT_IN_ALL = 400, 120, 1_000_000


class Chains:
    def __init__(
        self,
        trials: Trials,
        cells: Cells,
        structure: Structure,
        count: int,
        rng: np.random.Generator,
        threads: int | None,
    ) -> None:
        self.structure, self.cells, self.threads, self.sweeps = structure, cells, threads, 0
        people, sizes = len(trials.people), (len(structure.personal), len(structure.learner.meanings))
        panel = structure.learner.likelihood(trials, cells, threads).panel
        self.guided = not isinstance(panel, TrialPanel)
        layout = structure.layout(cells, people if self.guided else _ISAW_PART)
        self.runs = [Run(panel, layout, *sizes, own) for own in rng.spawn(count)]
        self.most_kept = min(max(_KEPT_IN_ALL // people, _LEAST_KEPT), _MOST_KEPT) // count
        if self.guided:
            self._warm_up_guided()
        else:
            self._sweep(np.geomspace(0.5, 0.05, _ISAW_WARM_UP), "Warming up")
        self.forget()

    def run(self, sweeps: int) -> Posterior:
        """Bring each chain up to this many sweeps after warm-up."""
        more = (sweeps - self.sweeps) // SWEEPS_PER_CALL * SWEEPS_PER_CALL
        self._sweep(np.zeros(more), "Sampling")
        self.sweeps += more
        return self._posterior()

    def means(self, sweeps: int) -> np.ndarray:
        return self.run(sweeps).trait_means

    def forget(self) -> None:
        for run in self.runs:
            run.forget()

    def learn_guide(self) -> None:
        """From the draws that are kept. The chains share it, so a peak that any has found is open to all."""
        size = len(self.structure.personal)
        if not (self.guided and size):
            return
        drawn = self._posterior()
        means = drawn.means.mean(axis=(0, 1)) + self.cells.between @ drawn.effects.mean(axis=(0, 1))
        latents, covariance = drawn.latents[..., :size].swapaxes(0, 1), drawn.covariances.mean(axis=(0, 1))
        guides = Guides(
            *(learnt_guide(latents, means[:, :size], covariance, each, self.threads) for each in _COMPONENTS)
        )
        for run in self.runs:
            run.guides = guides

    def _warm_up_guided(self) -> None:
        size = len(self.structure.personal)
        flat = flat_guide(len(self.cells.between), size)
        for run in self.runs:
            run.guides = Guides(flat, flat)
            for population in run.chain.population, run.chain.new_population:
                population.covariance[:] = _WIDE_SD**2 * np.eye(size)
        for window, sweeps in enumerate(_WINDOWS):
            if window:
                self.learn_guide()
            self.forget()
            rates = np.geomspace(0.4, 0.1, sweeps * max(len(self.structure.latents), _FEWEST_LATENTS))
            self._sweep(rates, "Warming up", held=window == 0)

    def _sweep(self, rates: np.ndarray, description: str, held: bool = False) -> None:
        each(
            partial(Run.sweep, rates=rates, most_kept=self.most_kept, held=held),
            self.runs,
            description,
            self.threads,
        )

    def _posterior(self) -> Posterior:
        runs = self.runs
        means, covariances, effects = map(np.array, zip(*(run.draws() for run in runs), strict=True))
        latents = np.array([latents for run in runs for latents in run.latents])
        unexplained = np.flatnonzero(np.isinf([run.chain.people.fits for run in runs]).any(axis=0))
        return Posterior(self.structure, means, covariances, effects, latents, self.sweeps, unexplained)
