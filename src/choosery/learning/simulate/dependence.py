"""Correlated traits with unchanged marginals: y = xL for independent normals x, and trait = F⁻¹(Φ(y))."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtr

from choosery.errors import InputError, check_count
from choosery.io.tables.reading import read_table
from choosery.learning import published
from choosery.learning.data.traits import traits_table
from choosery.learning.limits import MOST_PEOPLE
from choosery.learning.model import TRAITS, Model, ModelSource, as_model
from choosery.runtime.seeds import stream

# A column of L that was printed to two decimals is this close to unit length.
_ROUNDING = 0.02


@dataclass(frozen=True, eq=False)
class Dependence:
    """How traits go together, in the order epsilon, pi, mu, rho, w."""

    loadings: np.ndarray
    """L: lower triangular, with a positive diagonal and columns of unit length."""

    @classmethod
    def from_l(cls, matrix: ArrayLike, source: str = "L") -> "Dependence":
        """From L itself. Columns that are rounded are brought back to unit length."""
        loadings = _square(matrix, source)
        lengths = np.linalg.norm(loadings, axis=0)
        if (
            np.triu(loadings, 1).any()
            or (np.diag(loadings) <= 0).any()
            or (abs(lengths - 1) > _ROUNDING).any()
        ):
            raise InputError(
                f"{source}: L must be lower triangular, with a positive diagonal and columns (not rows) of "
                "unit length. Correct it, or give a correlation matrix."
            )
        return cls(loadings / lengths)

    @classmethod
    def from_correlations(cls, matrix: ArrayLike, source: str = "The correlation matrix") -> "Dependence":
        """From the correlations of y, which are LᵀL. The lower triangle is enough."""
        given = _square(matrix, source)
        full = given if np.triu(given, 1).any() else given + np.tril(given, -1).T
        if not (np.allclose(full, full.T) and np.allclose(np.diag(full), 1)):
            raise InputError(f"{source}: must be symmetric, with 1 on the diagonal. Correct it.")
        try:
            return cls(np.linalg.cholesky(full[::-1, ::-1]).T[::-1, ::-1].copy())
        except np.linalg.LinAlgError:
            raise InputError(
                f"{source}: these correlations cannot all hold at once. Bring the largest closer to 0."
            ) from None

    @property
    def correlations(self) -> pd.DataFrame:
        return pd.DataFrame(self.loadings.T @ self.loadings, pd.Index(TRAITS, name="trait"), TRAITS)

    def table(self) -> pd.DataFrame:
        """L, in the form in which it is read from a file."""
        return pd.DataFrame(self.loadings, pd.Index(TRAITS, name="trait"), TRAITS).reset_index()

    def trait(self, model: Model, trait: int, normals: np.ndarray) -> np.ndarray:
        """One trait, from independent normals [..., 5]."""
        leader = model.settings.tied.get(TRAITS[trait], TRAITS[trait])
        column = self.loadings[:, TRAITS.index(leader.removeprefix("-"))]
        return model.trait_at(trait, ndtr(normals @ (-column if leader.startswith("-") else column)))

    def draw(self, model: Model, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        """[trait, *shape]."""
        if model.settings.shared:
            raise InputError("A shared trait has no value until it is estimated. Fix it at one to simulate.")
        normals = rng.standard_normal((*shape, len(TRAITS)))
        return np.array([self.trait(model, trait, normals) for trait in range(len(TRAITS))])


DependenceSource: TypeAlias = Dependence | str | Path | pd.DataFrame | np.ndarray | None


def as_dependence(source: DependenceSource) -> Dependence:
    """Take None or "independent", "published", or a matrix: correlations if its diagonal is all 1, else L."""
    if isinstance(source, Dependence):
        return source
    if source is None or (isinstance(source, str) and source == "independent"):
        return Dependence(np.eye(len(TRAITS)))
    if isinstance(source, str) and source == "published":
        return Dependence.from_l(published.L)
    if isinstance(source, str) and not Path(source).suffix:
        raise InputError(f'Unknown correlation "{source}". Give independent, published, or a table.')
    matrix, name = (source, "The matrix") if isinstance(source, np.ndarray) else _read_matrix(source)
    unit_diagonal = np.allclose(np.diag(_square(matrix, name)), 1)
    return Dependence.from_correlations(matrix, name) if unit_diagonal else Dependence.from_l(matrix, name)


def draw_traits(
    people: int, *, correlation: DependenceSource = None, model: ModelSource = None, seed: int = 0
) -> pd.DataFrame:
    """A traits table of simulated people, each trait uniform on its published range or the model's.

    ``correlation`` is "published" for Lindsay's estimate, a `Dependence`, or a table or array of L or of
    correlations. By default the traits are independent.
    """
    check_count("people", people, 1, MOST_PEOPLE)
    model = as_model(model)
    traits = as_dependence(correlation).draw(model, stream(seed, "traits"), (people,))
    return traits_table([str(person + 1) for person in range(people)], traits.T, model)


def _read_matrix(source: str | Path | pd.DataFrame) -> tuple[np.ndarray, str]:
    if isinstance(source, pd.DataFrame) and set(source.index) == set(TRAITS):
        source = source.rename_axis("trait").reset_index()
    table = read_table(source)
    matrix = _square(np.nan_to_num([table.numbers(trait, False) for trait in TRAITS]).T, table.source)
    rows = table.positions("trait", TRAITS)
    table.refuse(pd.Index(rows).duplicated(), "trait", "Give each trait one row.")
    return matrix[np.argsort(rows)], table.source


def _square(matrix: ArrayLike, source: str) -> np.ndarray:
    square = np.array(matrix, float)
    if square.shape != (len(TRAITS),) * 2 or not np.isfinite(square).all():
        raise InputError(f"{source}: must hold 5 rows of 5 numbers, for {', '.join(TRAITS)}.")
    return square
