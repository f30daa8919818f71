"""Distributions of coefficients between people: the mixture that fits estimate, and the normal of a prior."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Population:
    names: tuple[str, ...]
    mean: np.ndarray
    covariance: np.ndarray
    """The spread between people."""
    doubt: np.ndarray
    """The covariance of the mean."""

    @property
    def total_covariance(self) -> np.ndarray:
        """All that is unknown about a new person. A coefficient with none is held known."""
        return self.covariance + self.doubt

    def people(self, normals: np.ndarray) -> np.ndarray:
        """Turn standard normals [person, coefficient] into people, taking the mean as true."""
        return self.mean + normals @ square_root(self.covariance).T

    def draws(self, normals: np.ndarray) -> np.ndarray:
        """Turn standard normals [draw, coefficient] into draws that cover both spread and doubt."""
        return replace(self, covariance=self.total_covariance).people(normals)

    def only(self, names: Sequence[str]) -> Self:
        """The marginal distribution of these coefficients, in this order."""
        kept = [self.names.index(name) for name in names]
        block = np.ix_(kept, kept)
        return type(self)(tuple(names), self.mean[kept], self.covariance[block], self.doubt[block])


@dataclass(frozen=True, eq=False)
class PopulationDraws:
    """What every method estimates, in latent values and the data's units: a mixture of normals.

    A person with centred explanatory covariates w is in class k with probability
    softmax([1, w] · membership)_k, and then has coefficients N(mean_k + w · shift, covariance_k). A latent
    class is a component without spread.
    """

    mean: np.ndarray
    """[draw, class, coefficient]."""
    covariance: np.ndarray
    """[draw, class, coefficient, coefficient]. One class stands for all if they have the same."""
    shift: np.ndarray
    """[draw, explanatory column, coefficient]."""
    membership: np.ndarray
    """[draw, 1 + explanatory column, class]."""

    def __len__(self) -> int:
        return len(self.mean)

    def select(self, which: np.ndarray | slice) -> Self:
        return type(self)(*(getattr(self, each.name)[which] for each in fields(self)))

    def class_shares(self, explanatory: np.ndarray) -> np.ndarray:
        """[draw, person, class], from the people's centred covariates [person, explanatory column]."""
        logits = self.membership[:, :1] + explanatory @ self.membership[:, 1:]
        odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
        return odds / odds.sum(axis=-1, keepdims=True)

    def moments(self, sizes: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Each draw's mean and covariance over classes of these ``sizes`` [draw, class], without the shifts.

        The default sizes are those for average covariates. Neither depends on how the classes are numbered.
        """
        if self.mean.shape[1] == 1:
            return self.mean[:, 0], self.covariance[:, 0]
        sizes = self.class_shares(np.zeros((1, self.shift.shape[1])))[:, 0] if sizes is None else sizes
        # From the first class, so that a coefficient which all share has no spread from rounding.
        apart = self.mean - self.mean[:, :1]
        centre = sizes[:, None] @ apart
        between = (apart - centre).mT * sizes[:, None] @ (apart - centre)
        weights = sizes if self.covariance.shape[1] > 1 else np.ones((len(self), 1))
        return (self.mean[:, :1] + centre)[:, 0], between + np.einsum(
            "dc,dcjk->djk", weights, self.covariance
        )

    def sample(self, explanatory: np.ndarray, uniforms: np.ndarray, deviates: np.ndarray) -> np.ndarray:
        """Latent values [draw, person, coefficient], of people with these centred covariates.

        ``uniforms`` [person] pick their classes. ``deviates`` [person, coefficient] have a mean of 0 and an
        SD of 1, and are not read if the classes have no spread.
        """
        latent, which = self.mean, np.zeros((len(self), len(uniforms)), int)
        if self.mean.shape[1] > 1:
            which = (self.class_shares(explanatory).cumsum(axis=-1)[..., :-1] < uniforms[:, None]).sum(
                axis=-1
            )
            latent = latent[np.arange(len(self))[:, None], which]
        if self.shift.size:
            latent = latent + explanatory @ self.shift
        roots = square_root(self.covariance).swapaxes(0, 1) if self.covariance.any() else ()
        for k, root in enumerate(roots):
            spread = deviates @ root.mT
            latent = latent + (spread if len(roots) == 1 else spread * (which == k)[..., None])
        return np.broadcast_to(latent, (*which.shape, latent.shape[-1]))


def square_root(covariance: np.ndarray) -> np.ndarray:
    """R with R R' = covariance [..., row, column], which may be singular. It follows the units."""
    sd = np.sqrt(np.diagonal(covariance, axis1=-2, axis2=-1))
    unit = np.where(sd > 0, sd, 1.0)
    values, vectors = np.linalg.eigh(covariance / unit[..., :, None] / unit[..., None, :])
    # The symmetric root is unique, unlike the eigenvectors, so draws agree between machines.
    return sd[..., :, None] * ((vectors * np.sqrt(values.clip(0))[..., None, :]) @ vectors.mT)
