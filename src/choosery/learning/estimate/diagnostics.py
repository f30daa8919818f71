"""Whether the chains of the joint estimate have converged."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

_LEAST_ESS, _MOST_RHAT = 200, 1.03
# The ends of the intervals that are reported.
_TAILS = 0.025, 0.975


@dataclass(frozen=True)
class Diagnosis:
    min_ess: float
    min_tail_ess: float
    max_rhat: float
    slowest: str
    """The parameter that is furthest from its targets."""

    @property
    def converged(self) -> bool:
        return self.min_ess >= _LEAST_ESS and self.min_tail_ess >= _LEAST_ESS and self.max_rhat <= _MOST_RHAT

    @property
    def shortfall(self) -> float:
        """About how many times longer the chains must be."""
        return float(_shortfall(self.min_ess, self.min_tail_ess, self.max_rhat))

    @property
    def evidence(self) -> str:
        """Figures are rounded towards failing, so that a miss never looks like its target."""
        rhat = round(self.max_rhat, 3)
        rhat += 0.001 * (rhat < self.max_rhat)
        return (
            f"Smallest effective sample size {np.floor(self.min_ess):.0f} in the bulk and "
            f"{np.floor(self.min_tail_ess):.0f} in the tails (wanted: at least {_LEAST_ESS}); largest R-hat "
            f"{rhat:.3f} (wanted: at most {_MOST_RHAT:.3f})."
        )


def diagnose(names: Sequence[str], draws: np.ndarray) -> Diagnosis:
    """From [parameter, chain, draw]."""
    from arviz_stats.base import array_stats

    bulk, tail = array_stats.ess(draws), array_stats.ess(draws, method="tail", prob=_TAILS)
    rhat = array_stats.rhat(draws)
    slowest = names[int(_shortfall(bulk, tail, rhat).argmax())]
    return Diagnosis(float(bulk.min()), float(tail.min()), float(rhat.max()), slowest)


def _shortfall(bulk: ArrayLike, tail: ArrayLike, rhat: ArrayLike) -> np.ndarray:
    return np.maximum(_LEAST_ESS / np.minimum(bulk, tail), np.subtract(rhat, 1) / (_MOST_RHAT - 1))
