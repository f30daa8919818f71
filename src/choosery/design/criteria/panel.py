"""Criteria on the panel mixed logit's information, at draws of the population's mean."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from choosery.core.population import Population, square_root
from choosery.core.tasks import Tasks
from choosery.design.adaptive.units import taste_metric
from choosery.design.criteria.base import Criterion
from choosery.kernels.design.matrices import lanes_of, versions_for
from choosery.kernels.design.panel import PanelGoal, PanelMemory, log_errors, panel_memory
from choosery.kernels.lanes import from_lanes

WHOLE_STUDY = "whole_study"
# Of the logarithms of the mean squared errors of means, SDs and individuals, and of the D-error.
_WEIGHTS = {
    WHOLE_STUDY: (0.2, 0.1, 0.7, 0.0),
    "a_error": (1.0, 0.0, 0.0, 0.0),
    "wtp_variance": (1.0, 0.0, 0.0, 0.0),
    "d_error": (0.0, 0.0, 0.0, 1.0),
}
# No mean is trusted more than if a pilot had learnt the tastes of this many people.
_PILOT = 10
# What is known before the study: a quarter of one typical task, and the SD of the factor on the spread.
TASKS_KNOWN, FACTOR_SD = 0.25, 0.4
_LEAST_OWN_VARIANCE = 0.01


class Panel(Criterion):
    kind = "panel"
    by_person = True

    @cached_property
    def population(self) -> Population:
        prior = self.study.prior
        return replace(prior, covariance=0 * prior.covariance, doubt=prior.doubt + prior.covariance / _PILOT)

    @property
    def geometric(self) -> bool:
        return True

    def goal(self, order: np.ndarray, typical: np.ndarray, dtype: type = np.float32) -> PanelGoal:
        covariance = (self.study.prior.covariance * np.outer(self.free, self.free))[np.ix_(order, order)]
        varying = covariance.diagonal() > 0
        covariance += _LEAST_OWN_VARIANCE * (np.diag(covariance.diagonal()) - covariance)
        common = np.diag(np.where(typical > 0, typical, 1.0) ** -0.5)[~varying]
        basis = np.vstack([square_root(covariance).T[varying], common])
        known = basis**2 @ (TASKS_KNOWN * typical + ~self.free[order])
        rows = self._rows[:, order] @ basis.T
        arrays = np.append(known, FACTOR_SD**-2), rows.T @ rows, np.array(_WEIGHTS[self.error])
        return PanelGoal(
            np.array(basis, dtype, order="C"),
            int(varying.sum()),
            *(array.astype(dtype) for array in arrays),
            float(self.study.experiment.rules.people),
            int(self.free.sum()),
        )

    def memory(self, blocks: int, dtype: type = np.float32) -> PanelMemory:
        slots = len(self.study.experiment.options)
        return panel_memory(blocks, slots, len(self.model.terms), len(self.free), dtype)

    def visit_work(self, blocks: float, moves: float) -> float:
        size, slots = len(self.free) + 1, len(self.study.experiment.options)
        task = size**2 * slots * 0.5 + slots**2 * (size + 15) + 50
        score = 0.5 * size**3 + 5 * size**2 + 100
        return blocks * ((self.study.experiment.rules.tasks or 1) * task + score) + moves * (task + score) * (
            1 + blocks / 8
        )

    def log_errors(self, tasks: Tasks, latent: np.ndarray, errors: Sequence[str]) -> np.ndarray:
        parts = {error: replace(self, error=error).parts(tasks, latent) for error in errors}
        return np.array([parts[error] @ _WEIGHTS[error] for error in errors])

    def parts(self, tasks: Tasks, latent: np.ndarray) -> np.ndarray:
        """[draw, part]: the logarithms that an error weighs."""
        order, draws = np.arange(len(self.free)), self.draws(latent, np.float64)
        goal = self.goal(
            order, self.typical_information(self.shown(self.model.typical_tasks), order), np.float64
        )
        versions = versions_for(pd.factorize(tasks.context["version"])[0])
        out = lanes_of(len(draws.gamma), len(goal.weights), dtype=np.float64)
        log_errors(goal, draws, self.shown(tasks), versions, self.memory(1, np.float64), out)
        return from_lanes(out, len(latent))

    @cached_property
    def _rows(self) -> np.ndarray:
        """[row, coefficient], such that an error in the means costs the sum of the rows' squares."""
        if self.error in ("a_error", "wtp_variance"):
            return self.focus(self.error)
        rows = taste_metric(self.model, self.study.prior)
        return np.pad(rows, ((0, 0), (0, len(self.model.measures)))) * self.free
