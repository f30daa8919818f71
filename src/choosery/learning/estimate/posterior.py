"""Draws of a learner's population and of everybody's traits."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from choosery.learning.data.conditions import Cells, cells_of
from choosery.learning.data.trials import Trials
from choosery.learning.estimate.diagnostics import Diagnosis, diagnose
from choosery.learning.estimate.structure import AVERAGE, Structure
from choosery.learning.learners.protocol import Learner


@dataclass(frozen=True, eq=False)
class Posterior:
    structure: Structure
    """With the learner's ranges and scales as they were used."""
    means: np.ndarray
    """[chain, draw, latent]."""
    covariances: np.ndarray
    """Of the personal latents."""
    effects: np.ndarray
    """[chain, draw, contrast between people, latent]."""
    latents: np.ndarray
    """[draw, person, latent], thinned. Each chain's draws follow the last one's."""
    sweeps: int
    """Of each chain after warm-up. The first may have been dropped."""
    unexplained: np.ndarray
    """The people for whom some chain found no traits that allow their choices."""

    @property
    def learner(self) -> Learner:
        return self.structure.learner

    @property
    def trait_means(self) -> np.ndarray:
        """The means of the traits' own latents, without their effects within people."""
        return self.means[..., [latent.contrast == AVERAGE for latent in self.structure.latents]]

    @property
    def sds(self) -> np.ndarray:
        return np.sqrt(np.diagonal(self.covariances, axis1=2, axis2=3))

    @property
    def correlations(self) -> np.ndarray:
        """[chain, draw, pair], for the pairs of personal latents in order."""
        first, second = np.triu_indices(self.sds.shape[2], 1)
        return self.covariances[..., first, second] / (self.sds[..., first] * self.sds[..., second])

    @cached_property
    def traits(self) -> np.ndarray:
        """[draw, person, trait], in the average condition."""
        return self.learner.traits_at(self.latents @ self.structure.loadings())

    @cached_property
    def quantities(self) -> dict[str, np.ndarray]:
        """The population's parameters by name, each [chain, draw]."""
        structure, latents = self.structure, [latent.name for latent in self.structure.latents]
        between = [name for _, name in structure.contrasts(within=False)]
        names = [f"mean of {name}" for name in latents] + [f"SD of {name}" for name in structure.personal]
        names += [f"effect of {between[n]} on {latents[k]}" for n, k in np.argwhere(structure.shifted)]
        parts = [self.means, self.sds, self.effects[..., structure.shifted]]
        if structure.correlated:
            names += [f"correlation of {a} and {b}" for a, b in combinations(structure.personal, 2)]
            parts.append(self.correlations)
        return dict(zip(names, np.moveaxis(np.concatenate(parts, axis=2), 2, 0), strict=True))

    @cached_property
    def diagnosis(self) -> Diagnosis:
        return diagnose(list(self.quantities), np.array(list(self.quantities.values())))

    def values(self, cells: Cells, draws: np.ndarray) -> Iterator[np.ndarray]:
        """[cell, trait] for each of these draws."""
        return (self.structure.values(self.latents[draw], cells) for draw in draws)

    def probabilities(self, trials: Trials, threads: int | None = 1) -> np.ndarray:
        """[chain, choice]: the posterior mean probability of each scored choice of the same people."""
        cells = cells_of(trials, self.structure.factors)
        likelihood = self.learner.likelihood(trials, cells, threads)
        chains = np.split(np.arange(len(self.latents)), len(self.means))
        return np.array([likelihood.probabilities(self.values(cells, draws)) for draws in chains])
