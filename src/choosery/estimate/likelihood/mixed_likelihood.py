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
from choosery.core.model import Model
from choosery.core.population import PopulationDraws
from choosery.estimate.likelihood.inference import INDIVIDUAL_DRAWS
from choosery.estimate.likelihood.layout import MeanLayout
from choosery.estimate.scaling import Scaled
from choosery.estimate.summaries import joined_individuals, weighted_individuals
from choosery.estimate.weights import panel_weights
from choosery.kernels.distributions import deviates
from choosery.kernels.lanes import WIDTH, aligned_zeros
from choosery.kernels.simulated_likelihood import TAIL, PanelAnswers, Proposals, Terms, simulate_people
from choosery.kernels.stage import stage_scratch
from choosery.runtime.seeds import sobol_normals, stream
from choosery.runtime.threads import Mapper

# People share this many sets of points, each person with their own reflection, so memory stays small.
_SETS = 64
_CHUNK_WORK = 2**18
_DEFENSIVE_SHARE = 1 / 8
# A person is given more draws if the median person has this many times as many effective ones.
_UNUSUAL = 5.0
_MOST_BATCHES_EACH = 3


class Points:
    """Sets of scrambled Sobol points with heavy tails."""

    def __init__(self, draws: int, model: Model, rng: np.random.Generator) -> None:
        blocks, dimensions = -(-draws // WIDTH), int(model.random.sum())
        self.defensive = int(blocks * _DEFENSIVE_SHARE) * bool(model.random[model.blocks.scale].any())
        normals = sobol_normals(_SETS * blocks * WIDTH, dimensions, rng).astype(np.float32)
        normals = normals.reshape(_SETS, blocks, WIDTH, dimensions)
        self.negative_log_density = (normals**2 / 2 + np.log(np.cosh(TAIL * normals))).sum(axis=-1)
        rows = np.sinh(TAIL * normals) / TAIL
        rows[:, : self.defensive] = normals[:, : self.defensive]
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
        self.panel = PanelAnswers(
            tasks, chosen, starts, self.random, model.distributions[self.random], self.layout.transform
        )
        self.rank = choices.ranks
        self.reflection = stream(seed, "reflections").choice([-1.0, 1.0], (people, 1, varying))[self.rank]
        self.allot(np.ones(people, np.int64))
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
        centre, covariance = self.proposal
        self.set_proposal(centre @ rotation, rotation.T @ covariance @ rotation)
        return np.concatenate([parameters[: len(self.layout.names)], upper.T[self.free]])

    def forget(self) -> None:
        """Draw from the population again."""
        people, varying = len(self.weights), len(self.random)
        self.set_proposal(np.zeros((people, varying)), np.tile(np.eye(varying), (people, 1, 1)))

    def set_proposal(self, centre: np.ndarray, covariance: np.ndarray) -> None:
        """Draw each person's z around this centre, with this covariance."""
        self.proposal = centre, covariance
        self.centre = centre.astype(np.float32)
        self.root = (np.linalg.cholesky(covariance) * self.reflection).astype(np.float32)

    def allot(self, batches: np.ndarray) -> None:
        """Give each person so many batches of draws, each on another set of points."""
        self.batches, self.first = batches, np.cumsum(batches) - batches
        self.person = np.arange(len(batches)).repeat(batches)
        self.which = (self.rank[self.person] + np.arange(len(self.person)) - self.first[self.person]) % _SETS

    def __call__(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        terms, _ = self._simulate(parameters, lambda batches, weights: None)
        log_likelihood, shares = self._shares(terms)
        on_mean, on_factor = (
            self._mean(shares, each) for each in (terms.mean_score, terms.factor_score[:, self.free])
        )
        scores = np.hstack([self.layout.scores(on_mean), on_factor])
        scores *= self.weights[:, None]
        return float(self.weights @ log_likelihood), scores

    def adapt(self, parameters: np.ndarray) -> np.ndarray:
        """Centre each person's proposal on their posterior, as far as the present draws reveal it.

        Return `effective_draws`, as they were.
        """

        def moments(batches: slice, weights: np.ndarray) -> tuple[np.ndarray, ...]:
            z = self._draws(batches)
            centre = weights[:, None] @ z
            z -= centre
            return centre[:, 0], (z.mT * weights[:, None]) @ z, np.square(weights).sum(axis=1)

        terms, parts = self._simulate(parameters, moments)
        (centres, covariances, squares), shares = (
            map(np.concatenate, zip(*parts, strict=True)),
            self._shares(terms)[1],
        )
        centre, effective = self._mean(shares, centres), 1 / self._mean(shares, shares * squares)[:, None]
        apart = centres - centre[self.person]
        covariance = self._mean(shares, covariances + apart[:, None] * apart[..., None])
        # With few effective draws, lean on the former proposal.
        trust = effective / (effective + 1)
        centre = trust * centre + (1 - trust) * self.proposal[0]
        trust = (effective / (effective + 2 * len(self.random) + 2))[..., None]
        covariance = trust * covariance + (1 - trust) * self.proposal[1]
        self.set_proposal(centre, covariance + 1e-6 * np.eye(len(self.random)))
        return effective[:, 0]

    def effective_draws(self, parameters: np.ndarray) -> np.ndarray:
        """[person]: Kish's effective size of their weighted draws."""
        terms, parts = self._simulate(parameters, lambda batches, weights: np.square(weights).sum(axis=1))
        shares = self._shares(terms)[1]
        return 1 / self._mean(shares, shares * np.concatenate(parts))

    def reinforce(self, effective: np.ndarray) -> bool:
        """Give more draws to those with unusually few ``effective`` ones. Return whether anybody got more.

        A search would otherwise raise the likelihood by steering one lucky draw of theirs.
        """
        excess = np.nan_to_num(np.median(effective) / effective)
        wanted = np.where(excess > _UNUSUAL, np.ceil(self.batches * excess).clip(max=_SETS), self.batches)
        # The noisiest come first, while the work stays within a multiple of one batch each.
        order = np.argsort(-excess, kind="stable")
        room = _MOST_BATCHES_EACH * len(order) + _SETS - self.batches.sum()
        passed_over = order[np.cumsum((wanted - self.batches)[order]) > room]
        wanted[passed_over] = self.batches[passed_over]
        more = bool((wanted > self.batches).any())
        self.allot(wanted.astype(np.int64))
        return more

    def individuals(self, parameters: np.ndarray, seed: int) -> Individuals:
        """Each person's coefficients given their answers, taking the population as known."""
        means, factor = self._unpacked(parameters)
        loadings = np.eye(means.shape[1], dtype=np.float32)[:, self.random] @ factor
        uniforms = stream(seed, "individuals").random((len(means), INDIVIDUAL_DRAWS))[self.rank]

        def summary(batches: slice, weights: np.ndarray) -> Individuals:
            people, draws = self.person[batches], deviates(self._draws(batches), self.panel.kinds)
            latent = self.scaled.latent(means[people, None] + draws @ loadings.T)
            return weighted_individuals(self.scaled.model, latent, weights.astype(float), uniforms[people])

        batches = self.batches
        self.allot(np.ones_like(batches))
        found = joined_individuals(self._simulate(parameters, summary)[1])
        self.allot(batches)
        return found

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

    def _shares(self, terms: Terms) -> tuple[np.ndarray, np.ndarray]:
        """Each person's log-likelihood, and each batch's share in it."""
        if len(self.person) == len(self.batches):
            return terms.log_likelihood, np.ones(len(self.person))
        summed = np.logaddexp.reduceat(terms.log_likelihood, self.first)
        return summed - np.log(self.batches), np.exp(terms.log_likelihood - summed[self.person])

    def _mean(self, shares: np.ndarray, values: np.ndarray) -> np.ndarray:
        """[person, ...] from [batch, ...]."""
        return (
            values if len(shares) == len(self.batches) else np.add.reduceat((values.T * shares).T, self.first)
        )

    def _draws(self, batches: slice) -> np.ndarray:
        """z [batch, draw, random]."""
        people = self.person[batches]
        points, first = self.points.rows[self.which[batches]], self.points.defensive * WIDTH
        z = self.centre[people, None] + points @ self.root[people].mT
        z[:, :first] = points[:, :first] * self.reflection[people]
        return z

    def _simulate(
        self, parameters: np.ndarray, use: Callable[[slice, np.ndarray], Any]
    ) -> tuple[Terms, list[Any]]:
        """Every batch's terms, and what ``use`` makes of each chunk's weights [batch, draw]."""
        means, factor = self._unpacked(parameters)
        count = len(self.person)
        terms = Terms(np.empty(count), np.empty((count, means.shape[1])), np.empty((count, *factor.shape)))
        proposals = Proposals(
            self.points.lanes,
            self.points.negative_log_density,
            self.person,
            self.which,
            self.centre,
            self.root,
            self.points.defensive,
        )

        def chunk(ends: tuple[int, int]) -> Any:
            scratch = stage_scratch(self.panel.tasks, means.shape[1])
            weights = simulate_people(self.panel, proposals, means, factor, *ends, scratch, terms)
            return use(slice(*ends), weights.reshape(len(weights), -1))

        step = max(1, _CHUNK_WORK // (self.points.count * means.shape[1]))
        return terms, self.run(chunk, pairwise([*range(0, count, step), count]))
