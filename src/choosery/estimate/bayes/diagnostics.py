"""Whether the chains agree, and have run long enough."""

from dataclasses import dataclass

import numpy as np
from arviz_stats.base import array_stats

from choosery.core.fit import PopulationDraws
from choosery.core.model import Model
from choosery.errors import listed
from choosery.runtime.threads import Mapper

_FEWEST_DRAWS = 50
_MOST_NAMED = 3


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """Bulk ESS and rank-normalised split R-hat of each mean, SD and covariate effect."""

    names: np.ndarray
    ess: np.ndarray
    """0 for a quantity that some chain never moved, or that is not finite."""
    rhat: np.ndarray
    """Infinite likewise."""

    @property
    def min_ess(self) -> float:
        return float(self.ess.min())

    @property
    def max_rhat(self) -> float:
        return float(self.rhat.max())


@dataclass(frozen=True)
class Targets:
    chains: int
    warm_up: int
    draws: int
    ess: float
    rhat: float

    def first_check(self, warm_up: int) -> int:
        return min(max(warm_up, int(3 * self.ess / self.chains), _FEWEST_DRAWS), self.draws)

    def shortfall(self, diagnosis: Diagnosis) -> float:
        """About how many times as long the chains must run; at most 1 if they need no more."""
        return max(self.ess / max(diagnosis.min_ess, 1e-9), (diagnosis.max_rhat - 1) / (self.rhat - 1))

    def problems(self, diagnosis: Diagnosis) -> tuple[str, ...]:
        if self.shortfall(diagnosis) <= 1:
            return ()
        if not diagnosis.min_ess:
            return (
                f"A chain is stuck or failed in {listed(diagnosis.names[diagnosis.ess == 0])}. "
                "Look for extreme values in the data, or try another seed.",
            )
        slow = (diagnosis.ess < self.ess) | (diagnosis.rhat > self.rhat)
        worst_first = [n for n in np.argsort(diagnosis.ess) if slow[n]][:_MOST_NAMED]
        return (
            f"After {self.draws:,} draws a chain, R-hat is up to {diagnosis.max_rhat:.3f} (wanted: under "
            f"{self.rhat:g}) and the effective sample size is down to {diagnosis.min_ess:.0f} (wanted: over "
            f"{self.ess:g}), worst in {listed(diagnosis.names[worst_first])}. Allow more draws, or list "
            "coefficients that the answers say little about under model.common.",
        )


def diagnose(model: Model, draws: PopulationDraws, chains: int, run: Mapper) -> Diagnosis:
    names = np.where(model.logged, "log ", "").astype(object) + np.array(model.names, object)
    mean, sd = draws.mean[:, 0], np.sqrt(np.einsum("dkk->dk", draws.covariance))
    shifts = draws.shift[..., model.random].reshape(len(draws), -1)
    effects = [f"{name} by {column}" for column in model.explanatory_names for name in names[model.random]]
    values = np.hstack([mean, sd[:, model.random], shifts]).T.reshape(-1, chains, len(draws) // chains)
    ess, rhat = np.array(run(_ess_and_rhat, values)).T
    return Diagnosis(np.array([*names, *("SD of " + names[model.random]), *effects]), ess, rhat)


def _ess_and_rhat(values: np.ndarray) -> tuple[float, float]:
    if not (np.isfinite(values).all() and np.ptp(values, axis=1).all()):
        return 0.0, np.inf
    return float(array_stats.ess(values)), float(array_stats.rhat(values))
