"""A normal distribution of coefficients: a prior, a simulated truth or an estimate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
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


def square_root(covariance: np.ndarray) -> np.ndarray:
    """R with R R' = covariance [..., row, column], which may be singular. It follows the units."""
    sd = np.sqrt(np.diagonal(covariance, axis1=-2, axis2=-1))
    unit = np.where(sd > 0, sd, 1.0)
    values, vectors = np.linalg.eigh(covariance / unit[..., :, None] / unit[..., None, :])
    # The symmetric root is unique, unlike the eigenvectors, so draws agree between machines.
    return sd[..., :, None] * ((vectors * np.sqrt(values.clip(0))[..., None, :]) @ vectors.mT)
