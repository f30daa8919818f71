"""What all criteria share. Information is about the latent coefficients, which are what a fit estimates."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from choosery.core.collinearity import collinear
from choosery.core.model import Model
from choosery.core.money import Good, in_money
from choosery.core.population import Population
from choosery.core.study import Study
from choosery.core.tasks import Tasks
from choosery.design.quantities import priced, slopes
from choosery.errors import IdentificationError, InputError, listed
from choosery.kernels.design.matrices import Draws, Shown
from choosery.kernels.design.scoring import information
from choosery.kernels.lanes import in_lanes


@dataclass(frozen=True, eq=False)
class Criterion(ABC):
    study: Study
    error: str = "d_error"
    """What to minimise."""

    kind: ClassVar[str]
    """The information's name."""
    effort: ClassVar[float] = 1.0
    """The share of the usual work beyond which a search gains nothing."""
    few_profiles: ClassVar[int]
    """With no more profiles than this, a search can afford to end by trying them all."""

    @abstractmethod
    def goal(self, order: np.ndarray, typical: np.ndarray) -> Any:
        """The criterion as the exchange kernel takes it, with the coefficients in this ``order``.

        ``typical`` [coefficient], in that order, is about what one task tells of each.
        """

    @abstractmethod
    def memory(self, blocks: int) -> Any:
        """The kernel's working memory for so many blocks of draws."""

    @abstractmethod
    def visit_work(self, blocks: float, moves: float) -> float:
        """The work of one visit to a task, in units of about a nanosecond on a recent processor."""

    @abstractmethod
    def log_errors(self, tasks: Tasks, latent: np.ndarray, errors: Sequence[str]) -> np.ndarray:
        """[error, draw], for tasks that are judged together."""

    @property
    def model(self) -> Model:
        return self.study.model

    @cached_property
    def estimable(self) -> np.ndarray:
        """[coefficient]: not a term with a covariate, nor the θ of a measure that never varies."""
        names = self.study.experiment.names
        tastes = [all(f.variable.name in names for f in term.factors) for term in self.model.terms]
        if not self.model.measures:
            return np.array(tastes)
        return np.append(tastes, np.ptp(self.model.complexity(self.model.typical_tasks), axis=0) > 1e-12)

    @property
    def free(self) -> np.ndarray:
        """[coefficient]: whether it counts."""
        return self.estimable

    @property
    def population(self) -> Population:
        """Errors are averaged over draws from its spread and its doubt."""
        return self.study.prior

    @cached_property
    def uncertain(self) -> np.ndarray:
        return self.population.total_covariance.diagonal() > 0

    @cached_property
    def goods(self) -> list[Good]:
        """Those whose willingness to pay counts."""
        return [good for good in priced(self.study) if good.contrast[self.free].any()]

    @property
    def by_version(self) -> bool:
        """Whether each version is judged alone."""
        return self.study.experiment.rules.kind != "homogeneous"

    @property
    def by_person(self) -> bool:
        """Whether it matters which tasks share a version."""
        return self.by_version

    @property
    def geometric(self) -> bool:
        """Whether to average logarithms over draws, because the plain mean can be infinite."""
        return False

    @property
    def fewest_tasks(self) -> int:
        """The minimum for pooled information of full rank."""
        return max(self._tasks_for(self.estimable.sum()), self.fewest_to_vary)

    @property
    def fewest_to_vary(self) -> int:
        """The minimum for tastes and measures that are not collinear, which a panel's fit needs."""
        tastes, measures = np.split(self.estimable, [len(self.model.terms)])
        return max(self._tasks_for(tastes.sum()), int(measures.sum()) + 1)

    def focus(self, error: str) -> np.ndarray:
        """[row, coefficient], such that the error is the sum of the rows' variances. None for the D-error."""
        if error == "d_error":
            return np.empty((0, len(self.free)))
        rows = np.eye(len(self.free))[self.free] if error == "a_error" else self._wtp_rows()
        return rows / np.sqrt(len(rows))

    def latent(self, normals: np.ndarray) -> np.ndarray:
        """Prior draws from ``normals`` [draw, uncertain coefficient], whatever the order of the names."""
        order = np.argsort(self.model.names)
        spread = np.zeros((len(normals), len(order)))
        spread[:, order[self.uncertain[order]]] = normals
        return self.population.draws(spread)

    def draws(self, latent: np.ndarray, dtype: type, order: np.ndarray | None = None) -> Draws:
        """``latent`` [draw, coefficient] as kernels take it, with the coefficients in this ``order``."""
        model, tastes = self.model, len(self.model.terms)
        order = np.arange(len(self.free)) if order is None else order
        gamma, price = model.coefficients(latent), model.numeraire
        own, through = np.ones_like(gamma), np.zeros_like(gamma)
        if price >= 0:
            own[:, :tastes] = -gamma[:, [price]]
            through[:, :tastes] = gamma[:, :tastes] * (np.arange(tastes) != price) * self.free[price]
        own[:, :tastes] = np.where(model.signs, gamma[:, :tastes], own[:, :tastes])
        gamma, own, through = (
            in_lanes(array[:, order], dtype) for array in (gamma, own * self.free, through)
        )
        return Draws(gamma, own, through, int(np.flatnonzero(order == price)[0]) if price >= 0 else -1)

    def shown(self, tasks: Tasks, dtype: type = np.float64) -> Shown:
        return Shown(*(np.ascontiguousarray(array, dtype) for array in self.model.code(tasks)))

    def information(self, shown: Shown, latent: np.ndarray) -> np.ndarray:
        """[draw, coefficient, coefficient], summed over the tasks; zero for those that do not count."""
        return information(shown, self.draws(latent, np.float64), len(latent))

    def typical_information(self, shown: Shown, order: np.ndarray) -> np.ndarray:
        """[coefficient]: the variance of its slopes in these tasks, whose columns are in this ``order``."""
        slopes = self.draws(self.study.prior.mean[None], np.float64, order).own_slope[0, :, 0]
        columns = shown.x.var(axis=1, dtype=float).mean(axis=0), shown.c.var(axis=0, dtype=float)
        return np.append(*columns) * slopes**2

    def unidentified(self, tasks: Tasks) -> list[str]:
        """The coefficients that no number of answers to these tasks could tell apart."""
        x, c, offered = self.model.code(tasks)
        first = x[np.arange(len(x)), offered.argmax(axis=1)]
        contrasts = ((x - first[:, None]) * offered[..., None]).reshape(-1, x.shape[2])
        spread = (c - c[0]).round(12)
        tied = np.append(collinear(contrasts.T @ contrasts), collinear(spread.T @ spread))
        return [name for name, bad in zip(self.model.names, tied & self.estimable, strict=True) if bad]

    def check_reachable(self, tasks: int, sample: Tasks) -> None:
        """Refuse a model that no design of so many ``tasks`` can identify. ``sample`` holds allowed ones."""
        if tied := self.unidentified(sample):
            fault = "are collinear or never vary" if tied[1:] else "never varies"
            raise IdentificationError(
                f"{self.study.source}: {listed(tied)} {fault} within the tasks that the study allows, so no "
                "design can estimate them all. Remove one (one alternative must go without a constant), "
                "or relax the design's rules."
            )

    def _tasks_for(self, coefficients: int) -> int:
        return -(-int(coefficients) // (len(self.study.experiment.options) - 1))

    def _wtp_rows(self) -> np.ndarray:
        if not self.goods:
            raise InputError(
                f"{self.study.source}, design.minimise: the variance of willingness to pay needs a linear "
                'price with a prior mean other than 0, and another taste. Name it as price = "..." under '
                "[model]."
            )
        rows = slopes(lambda at: in_money(self.goods, self.model.coefficients(at)), self.study.prior.mean)
        return rows * self.free
