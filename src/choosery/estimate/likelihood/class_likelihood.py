"""The likelihood of a given number of latent classes."""

import numpy as np

from choosery.core.fit import Individuals, PopulationDraws
from choosery.estimate.likelihood.inference import INDIVIDUAL_DRAWS, Estimate
from choosery.estimate.likelihood.layout import MeanLayout
from choosery.estimate.likelihood.logit import task_blocks
from choosery.estimate.scaling import Scaled
from choosery.estimate.summaries import (
    Quantities,
    class_sizes,
    joined_individuals,
    weighted_individuals,
)
from choosery.estimate.weights import panel_weights
from choosery.kernels.task_likelihood import logit_terms
from choosery.runtime.seeds import matched_normals, stream

SHARES, BY_CLASS, MEMBERSHIP = "Class shares", "Coefficients by class", "Class membership"

_CHUNK_VALUES = 2**20


class ClassLikelihood:
    """Its parameters are the common coefficients, each class's own, then the membership logit's.

    Class 1 is that logit's base.
    """

    def __init__(self, scaled: Scaled, count: int) -> None:
        model, choices = scaled.model, scaled.choices
        self.scaled, self.model, self.count = scaled, model, count
        self.weights, self.design = panel_weights(choices, "classes"), MeanLayout(scaled).design
        self.blocks = task_blocks(scaled, np.ones((len(choices), 1)), choices.person)
        self.common, self.own = np.flatnonzero(~model.random), np.flatnonzero(model.random)
        self.own_names = [f"{model.names[k]} in class {c + 1}" for c in range(count) for k in self.own]
        self.names = [model.names[k] for k in self.common] + self.own_names
        self.names += [f"the share of class {c + 1}" for _ in self.design.T for c in range(1, count)]

    def __call__(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        log_likelihood, prior, posterior, latent = self._terms(parameters)
        people = len(self.weights)
        latent *= (posterior * self.weights)[..., None]
        membership = self.design[..., None] * ((posterior - prior)[1:] * self.weights).T[:, None]
        parts = [latent[..., self.common].sum(axis=0), *latent[..., self.own], membership.reshape(people, -1)]
        return float(self.weights @ log_likelihood), np.hstack(parts)

    def posterior(self, parameters: np.ndarray) -> np.ndarray:
        """[class, person]."""
        return self._terms(parameters)[2]

    def start(self, pooled: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Classes of equal size, scattered around the pooled logit."""
        scatter = np.where(np.arange(len(pooled)) < len(self.model.terms), 0.25 + abs(pooled) / 4, 0.1)
        means = pooled + scatter * self.model.random * rng.standard_normal((self.count, len(pooled)))
        return self._packed(means, np.zeros((self.design.shape[1], self.count)))

    def with_class_of(self, parameters: np.ndarray, other: np.ndarray, k: int) -> np.ndarray:
        """With class k taken from ``other``, at a middling size."""
        means, membership = self._unpacked(np.array([parameters, other]))
        means[0, k, self.own] = means[1, k, self.own]
        membership[0, :, k] = membership[0].mean(axis=1)
        return self._packed(means[0], membership[0])

    def largest_first(self, parameters: np.ndarray) -> np.ndarray:
        """The same classes, numbered by size."""
        order = np.argsort(-self.posterior(parameters) @ self.weights, kind="stable")
        means, membership = self._unpacked(parameters[None])
        return self._packed(means[0, order], membership[0][:, order])

    def population(self, parameters: np.ndarray) -> PopulationDraws:
        means, membership = self._unpacked(parameters)
        draws, _, size = means.shape
        shift = np.zeros((draws, self.design.shape[1] - 1, size))
        return PopulationDraws(means, np.zeros((draws, size, size)), shift, membership, np.empty((draws, 0)))

    def tables(self, draws: PopulationDraws) -> dict[str, Quantities]:
        classes = [f"class {c + 1}" for c in range(self.count)]
        found = {
            SHARES: (classes, class_sizes(self.model, self.scaled.choices, draws)),
            BY_CLASS: (
                self.own_names,
                self.model.natural(draws.mean)[..., self.own].reshape(len(draws), -1),
            ),
        }
        if names := [
            f"{name} by {column}" for column in self.model.explanatory_names for name in classes[1:]
        ]:
            found[MEMBERSHIP] = names, draws.membership[:, 1:, 1:].reshape(len(draws), -1)
        return found

    def individuals(self, estimate: Estimate, seed: int) -> Individuals:
        """A person's coefficients are those of an unknown class, which are themselves only estimated."""
        rng = stream(seed, "class coefficients")
        (normals,) = matched_normals(1, INDIVIDUAL_DRAWS, len(estimate.root), rng)
        means = estimate.sample(normals, estimate.root).mean
        points = means.reshape(1, -1, means.shape[-1])
        posterior = self.posterior(estimate.summit.parameters).T / len(means)
        uniforms = stream(seed, "individuals").random((len(posterior), INDIVIDUAL_DRAWS))
        step = max(1, _CHUNK_VALUES // points.size)
        chunks = (slice(first, first + step) for first in range(0, len(posterior), step))
        return joined_individuals(
            [
                weighted_individuals(
                    self.model, points, np.tile(posterior[people], len(means)), uniforms[people]
                )
                for people in chunks
            ]
        )

    def _terms(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Each person's log-likelihood; by class and person, the prior, posterior and latent score."""
        means, membership = (each[0] for each in self._unpacked(parameters[None]))
        terms = np.zeros((self.count, len(self.weights), means.shape[1] + 1))
        for c in range(self.count):
            logit_terms(self.blocks, means[c : c + 1], self.model.signs, self.model.numeraire, terms[c])
        logits = membership.T @ self.design.T
        prior, prior_log_sum = _normalised(logits)
        posterior, log_sum = _normalised(logits + terms[..., -1])
        return log_sum - prior_log_sum, prior, posterior, terms[..., :-1]

    def _unpacked(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[draw, class, coefficient] and [draw, design column, class]."""
        draws, shared = len(parameters), len(self.common)
        end = shared + self.count * len(self.own)
        means = np.empty((draws, self.count, len(self.model.names)))
        means[..., self.common] = parameters[:, None, :shared]
        means[..., self.own] = parameters[:, shared:end].reshape(draws, self.count, len(self.own))
        membership = np.zeros((draws, self.design.shape[1], self.count))
        membership[..., 1:] = parameters[:, end:].reshape(draws, self.design.shape[1], self.count - 1)
        return means, membership

    def _packed(self, means: np.ndarray, membership: np.ndarray) -> np.ndarray:
        against_first = membership[:, 1:] - membership[:, :1]
        return np.concatenate([means[0, self.common], means[:, self.own].ravel(), against_first.ravel()])


def _normalised(logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Shares along the first axis, and the log of their former sum."""
    highest = logs.max(axis=0)
    odds = np.exp(logs - highest)
    mass = odds.sum(axis=0)
    return odds / mass, highest + np.log(mass)
