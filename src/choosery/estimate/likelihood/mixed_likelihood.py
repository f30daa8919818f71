"""The mixed logit's simulated likelihood, on draws that follow each person's own tastes.

Draws from the population mostly miss the small region that fits a person's answers, which biases the
likelihood and the estimates. Here each person's draws come from that region, and are weighted back.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.linalg import qr

from choosery.core.fit import Individuals
from choosery.core.population import PopulationDraws
from choosery.estimate.likelihood.inference import INDIVIDUAL_DRAWS
from choosery.estimate.likelihood.layout import MeanLayout
from choosery.estimate.scaling import Scaled
from choosery.estimate.summaries import joined_individuals, weighted_individuals
from choosery.estimate.weights import panel_weights
from choosery.kernels.distributions import deviates
from choosery.kernels.lanes import WIDTH, aligned_zeros
from choosery.kernels.simulated_likelihood import Panel, Proposals, Terms, simulate_people
from choosery.kernels.stage import stage_scratch
from choosery.runtime.seeds import sobol_normals, stream
from choosery.runtime.threads import Mapper

# People share this many sets of points, each person with their own reflection, so memory stays small.
_SETS = 64
# u = sinh(a·n) / a for normal n has tails heavy enough to keep the weights bounded.
_TAIL = 0.45
_CHUNK_WORK = 2**18


class Points:
    """Sets of scrambled Sobol points with heavy tails."""

    def __init__(self, draws: int, dimensions: int, rng: np.random.Generator) -> None:
        blocks = -(-draws // WIDTH)
        normals = sobol_normals(_SETS * blocks * WIDTH, dimensions, rng).astype(np.float32)
        normals = normals.reshape(_SETS, blocks, WIDTH, dimensions)
        self.surprise = (normals**2 / 2 + np.log(np.cosh(_TAIL * normals))).sum(axis=-1)
        rows = np.sinh(_TAIL * normals) / _TAIL
        self.lanes = aligned_zeros((_SETS, blocks, dimensions, WIDTH), np.float32)
        self.lanes[:] = rows.mT
        self.rows = rows.reshape(_SETS, -1, dimensions)
        self.count = blocks * WIDTH


class SimulatedLikelihood:
    """Its parameters are those of the mean, then the free entries of the covariance's Cholesky factor L."""

    def __init__(self, scaled: Scaled, points: Points, seed: int, run: Mapper) -> None:
        model, choices = scaled.model, scaled.choices
        self.scaled, self.points, self.run = scaled, points, run
        self.weights, self.layout = panel_weights(choices, "mixed"), MeanLayout(scaled, model.random)
        self.random = np.append(np.flatnonzero(model.linked), np.flatnonzero(model.random & ~model.linked))
        people, varying = len(choices.people), len(self.random)
        self.linked, linked = int(model.linked.sum()), model.linked[self.random]
        self.free = np.tril(np.outer(linked, linked)) | np.eye(varying, dtype=bool)
        self.constraints = self.layout.constraints(len(self.names))
        tasks = scaled.tasks.laid_out(lambda array: np.ascontiguousarray(array, np.float32))
        chosen, starts = (np.array(array, np.int64) for array in (choices.chosen, choices.starts))
        self.panel = Panel(
            tasks, chosen, starts, self.random, model.distributions[self.random], self.layout.transform
        )
        self.rank = choices.ranks
        self.reflection = stream(seed, "reflections").choice([-1.0, 1.0], (people, 1, varying))[self.rank]
        self.forget()

    @property
    def names(self) -> list[str]:
        rows = self.random[self.free.nonzero()[0]]
        return self.layout.names + [f"the spread of {self.scaled.model.names[k]}" for k in rows]

    def pivot(self, parameters: np.ndarray) -> np.ndarray:
        """Reorder the coefficients so that L's small diagonal entries come last; return the same population.

        Correlated fits often end at a singular covariance. In any other order, L could then turn freely.
        """
        upper, rotation = self._unpacked(parameters)[1].T.astype(float), np.eye(len(self.random))
        block = np.s_[: self.linked, : self.linked]
        rotation[block], upper[block], order = qr(upper[block], pivoting=True)
        self.random = np.append(self.random[order], self.random[self.linked :])
        self.panel = self.panel._replace(random=self.random)
        centre, covariance = self.aimed
        self.aim(centre @ rotation, rotation.T @ covariance @ rotation)
        return np.concatenate([parameters[: len(self.layout.names)], upper.T[self.free]])

    def forget(self) -> None:
        """Draw from the population again."""
        people, varying = len(self.weights), len(self.random)
        self.aim(np.zeros((people, varying)), np.tile(np.eye(varying), (people, 1, 1)))

    def aim(self, centre: np.ndarray, covariance: np.ndarray) -> None:
        """Draw each person's z around this centre, with this covariance."""
        self.aimed = centre, covariance
        self.centre = centre.astype(np.float32)
        self.root = (np.linalg.cholesky(covariance) * self.reflection).astype(np.float32)

    def __call__(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        terms, _ = self._simulate(parameters, lambda people, weights: None)
        scores = np.hstack([self.layout.scores(terms.mean_score), terms.factor_score[:, self.free]])
        scores *= self.weights[:, None]
        return float(self.weights @ terms.log_likelihood), scores

    def adapt(self, parameters: np.ndarray) -> None:
        """Aim each person's draws at their posterior, as far as the present draws reveal it."""
        old_centre, old_covariance = self.aimed

        def moments(people: slice, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            z = self._draws(people)
            centre = weights[:, None] @ z
            z -= centre
            covariance = (z.mT * weights[:, None]) @ z
            # With few effective draws, lean on the former aim.
            effective = 1 / np.square(weights).sum(axis=1)[:, None]
            trust = effective / (effective + 1)
            centre = trust * centre[:, 0] + (1 - trust) * old_centre[people]
            trust = (effective / (effective + 2 * len(self.random) + 2))[..., None]
            return centre, trust * covariance + (1 - trust) * old_covariance[people]

        _, parts = self._simulate(parameters, moments)
        centre, covariance = map(np.concatenate, zip(*parts, strict=True))
        self.aim(centre, covariance + 1e-6 * np.eye(len(self.random)))

    def individuals(self, parameters: np.ndarray, seed: int) -> Individuals:
        """Each person's coefficients given their answers, taking the population as known."""
        means, factor = self._unpacked(parameters)
        loadings = np.eye(means.shape[1], dtype=np.float32)[:, self.random] @ factor
        uniforms = stream(seed, "individuals").random((len(means), INDIVIDUAL_DRAWS))[self.rank]

        def summary(people: slice, weights: np.ndarray) -> Individuals:
            draws = deviates(self._draws(people), self.panel.kinds)
            latent = self.scaled.latent(means[people, None] + draws @ loadings.T)
            return weighted_individuals(self.scaled.model, latent, weights.astype(float), uniforms[people])

        return joined_individuals(self._simulate(parameters, summary)[1])

    def population(self, parameters: np.ndarray) -> PopulationDraws:
        factor = np.zeros((len(parameters), len(self.scaled.model.names), len(self.random)))
        a, b = self.free.nonzero()
        factor[:, self.random[a], b] = parameters[:, len(self.layout.names) :]
        return self.layout.population(parameters, factor @ factor.mT)

    def _unpacked(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each person's mean, and L."""
        factor = np.zeros(self.free.shape, np.float32)
        factor[self.free] = parameters[len(self.layout.names) :]
        return (self.layout.design @ self.layout.coefficients(parameters[None])[0]).astype(np.float32), factor

    def _draws(self, people: slice) -> np.ndarray:
        """z [person, draw, random]."""
        return self.centre[people, None] + self.points.rows[self.rank[people] % _SETS] @ self.root[people].mT

    def _simulate(
        self, parameters: np.ndarray, use: Callable[[slice, np.ndarray], Any]
    ) -> tuple[Terms, list[Any]]:
        """Every person's terms, and what ``use`` makes of each chunk's weights [person, draw]."""
        means, factor = self._unpacked(parameters)
        count = len(means)
        terms = Terms(np.empty(count), np.empty(means.shape), np.empty((count, *factor.shape)))
        proposals = Proposals(
            self.points.lanes, self.points.surprise, self.rank % _SETS, self.centre, self.root
        )

        def chunk(ends: tuple[int, int]) -> Any:
            scratch = stage_scratch(self.panel.tasks, means.shape[1])
            weights = simulate_people(self.panel, proposals, means, factor, *ends, scratch, terms)
            return use(slice(*ends), weights.reshape(len(weights), -1))

        step = max(1, _CHUNK_WORK // (self.points.count * means.shape[1]))
        return terms, self.run(chunk, pairwise([*range(0, count, step), count]))
