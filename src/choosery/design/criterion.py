"""What a design is judged by.

    pooled:      D = E det(Σ_tasks I)^(−1/p)
    individual:  D = E det(Σ_tasks I + Σ⁻¹)^(−1/p), for each version, then averaged

Information is about the latent coefficients, which are what a fit estimates.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from choosery.core.collinearity import collinear
from choosery.core.model import Model
from choosery.core.money import Good, in_money
from choosery.core.study import Study
from choosery.core.tasks import Tasks
from choosery.design.quantities import priced, slopes
from choosery.errors import IdentificationError, InputError, LimitError, listed
from choosery.kernels.design.matrices import Draws, Shown
from choosery.kernels.design.scoring import information
from choosery.kernels.lanes import in_lanes

MOST_COEFFICIENTS = 200


@dataclass(frozen=True, eq=False)
class Criterion:
    study: Study
    kind: str
    """pooled or individual."""
    vague: tuple[str, ...] = ()
    """Coefficients of which the individual criterion is to assume nothing known."""

    @classmethod
    def of(cls, study: Study, tasks: int) -> Self:
        """The study's criterion or, by default, the one that suits a design of this many tasks in all."""
        rules, pooled = study.experiment.rules, cls(study, "pooled")
        if len(study.model.names) > MOST_COEFFICIENTS:
            raise LimitError(
                f"{study.source}: has {len(study.model.names)} coefficients; the limit for a design is "
                f"{MOST_COEFFICIENTS}. Code attributes with many levels as linear, or merge levels."
            )
        individual = cls(study, "individual")
        if rules.criterion == "individual" and not individual.free.any():
            raise InputError(
                f"{study.source}, prior: the individual criterion needs something to learn, but no "
                'coefficient has an sd or a doubt. Add them, or set criterion = "pooled".'
            )
        fixed = rules.kind == "homogeneous" and tasks >= pooled.fewest_tasks
        if rules.criterion is None and (fixed or not individual.free.any()):
            return pooled
        return pooled if rules.criterion == "pooled" else individual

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

    @cached_property
    def free(self) -> np.ndarray:
        """[coefficient]: whether it counts. The individual criterion holds one without variance known."""
        return self.estimable & (
            self.uncertain | (self.kind == "pooled") | np.isin(self.model.names, self.vague)
        )

    @cached_property
    def uncertain(self) -> np.ndarray:
        return self.study.prior.total_covariance.diagonal() > 0

    @cached_property
    def goods(self) -> list[Good]:
        """Those whose willingness to pay counts."""
        return [good for good in priced(self.study) if good.contrast[self.free].any()]

    @property
    def by_version(self) -> bool:
        """Whether each version is judged alone."""
        return self.kind == "individual" or self.study.experiment.rules.kind != "homogeneous"

    @property
    def geometric(self) -> bool:
        """Whether to average logarithms over draws, because the plain mean can be infinite."""
        unbounded = self.uncertain[len(self.model.terms) :].any() or self.uncertain[self.model.logged].any()
        return self.kind == "pooled" and bool(unbounded)

    @property
    def fewest_tasks(self) -> int:
        """The minimum for pooled information of full rank."""
        rank = len(self.study.experiment.options) - 1
        for_tastes = -(-int(self.estimable.sum()) // rank)
        return max(for_tastes, int(self.estimable[len(self.model.terms) :].sum()) + 1)

    @cached_property
    def precision(self) -> np.ndarray:
        """Σ⁻¹, or zeros if pooled, with 1 on the diagonal for coefficients that do not count."""
        precision = np.diag((~self.free).astype(float))
        if self.kind == "individual":
            informed = self.free & ~np.isin(self.model.names, self.vague)
            block = np.ix_(informed, informed)
            covariance = self.study.prior.total_covariance[block]
            if (tied := collinear(covariance)).any():
                raise InputError(
                    f"{self.study.source}, prior: {listed(np.array(self.model.names)[informed][tied])} are "
                    "perfectly correlated. Make their covariances smaller, or add a doubt."
                )
            precision[block] = np.linalg.inv(covariance)
        return precision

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
        return self.study.prior.draws(spread)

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

    def shown(self, tasks: Tasks) -> Shown:
        return Shown(*(np.ascontiguousarray(array, float) for array in self.model.code(tasks)))

    def information(self, shown: Shown, latent: np.ndarray) -> np.ndarray:
        """[draw, coefficient, coefficient], summed over the tasks; zero for those that do not count."""
        return information(shown, self.draws(latent, np.float64), len(latent))

    def unidentified(self, tasks: Tasks) -> list[str]:
        """The coefficients that no number of answers to these tasks could tell apart."""
        x, c, offered = self.model.code(tasks)
        first = x[np.arange(len(x)), offered.argmax(axis=1)]
        contrasts = ((x - first[:, None]) * offered[..., None]).reshape(-1, x.shape[2])
        spread = (c - c[0]).round(12)
        tied = np.append(collinear(contrasts.T @ contrasts), collinear(spread.T @ spread))
        return [name for name, bad in zip(self.model.names, tied & self.estimable, strict=True) if bad]

    def check_reachable(self, tasks: int, sample: Tasks) -> None:
        """Refuse a model that no design can identify, or too few ``tasks`` to identify it."""
        if tied := self.unidentified(sample):
            fault = "are collinear or never vary" if tied[1:] else "never varies"
            raise IdentificationError(
                f"{self.study.source}: {listed(tied)} {fault} within the tasks that the study allows, so no "
                "design can estimate them all. Remove one (one alternative must go without a constant), "
                "or relax the design's rules."
            )
        if self.kind == "pooled" and tasks < self.fewest_tasks:
            raise IdentificationError(
                f"{self.study.source}, design.tasks: the pooled criterion needs at least {self.fewest_tasks} "
                f"tasks for {self.estimable.sum()} coefficients, and there are {tasks}. Add tasks or blocks, "
                'or give the prior an sd and set criterion = "individual".'
            )

    def _wtp_rows(self) -> np.ndarray:
        if not self.goods:
            raise InputError(
                f"{self.study.source}, design.minimise: the variance of willingness to pay needs a linear "
                'price with a prior mean other than 0, and another taste. Name it as price = "..." under '
                "[model]."
            )
        rows = slopes(lambda at: in_money(self.goods, self.model.coefficients(at)), self.study.prior.mean)
        return rows * self.free
