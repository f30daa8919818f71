"""Whether the chains agree, and have run long enough."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from scipy.special import ndtri

from choosery.core.model import Model
from choosery.core.population import PopulationDraws
from choosery.estimate.summaries import Quantities, correlations
from choosery.runtime.threads import Mapper

_FEWEST_DRAWS = 50
# There are many correlations, and they are read to one digit, so they need this many times fewer draws.
_CORRELATIONS_EASIER = 4


@dataclass(frozen=True)
class Targets:
    chains: int
    warm_up: int
    draws: int
    ess: float
    rhat: float

    def first_check(self, warm_up: int) -> int:
        return min(max(warm_up, int(3 * self.ess / self.chains), _FEWEST_DRAWS), self.draws)


@dataclass(frozen=True, eq=False)
class Diagnosis:
    targets: Targets
    table: pd.DataFrame
    """By quantity: bulk ``ess``, ``tail_ess`` and rank-normalised split ``rhat``. Each is rounded down before
    it is judged, so that a pass and a fail never read alike. A quantity that some chain never moved, or
    that is not finite, has an ESS of 0 and an infinite R-hat."""
    main: int
    """How many of the first rows are means, SDs and covariate effects. Correlations follow."""

    @property
    def complete(self) -> bool:
        """Whether tails and correlations have been looked at."""
        return bool(np.isfinite(self.table["tail_ess"]).all())

    @property
    def min_ess(self) -> float:
        return float(self.table["ess"].iloc[: self.main].min())

    @property
    def min_tail_ess(self) -> float:
        return float(self.table["tail_ess"].iloc[: self.main].min())

    @property
    def max_rhat(self) -> float:
        return float(self.table["rhat"].iloc[: self.main].max())

    @cached_property
    def wanted(self) -> pd.DataFrame:
        """By quantity: the ``ess`` to reach, and the ``rhat`` to fall below."""
        easier = np.where(np.arange(len(self.table)) < self.main, 1, _CORRELATIONS_EASIER)
        rhat = (1 + (self.targets.rhat - 1) * easier).round(9)
        return pd.DataFrame({"ess": self.targets.ess / easier, "rhat": rhat}, self.table.index)

    @cached_property
    def shortfalls(self) -> pd.Series:
        """By quantity: about how many times as long the chains must run; at most 1 if they need no more."""
        ess = self.table[["ess", "tail_ess"]].min(axis=1).clip(1e-9)
        return np.maximum(
            self.wanted["ess"] / ess, (self.table["rhat"] - 1 + 1e-9) / (self.wanted["rhat"] - 1)
        )

    @property
    def shortfall(self) -> float:
        return float(self.shortfalls.max())


def main_quantities(model: Model, draws: PopulationDraws) -> Quantities:
    """Each latent mean, SD and covariate effect."""
    names = np.where(model.logged, "log ", "").astype(object) + np.array(model.names, object)
    mean, covariance = draws.moments()
    sd, free = np.sqrt(np.einsum("dkk->dk", covariance)), ~model.held
    shifts = draws.shift[..., model.shifted].reshape(len(draws), -1)
    effects = [f"{name} by {column}" for column in model.explanatory_names for name in names[model.shifted]]
    return [*names[free], *("SD of " + names[model.random]), *effects], np.hstack(
        [mean[:, free], sd[:, model.random], shifts]
    )


def diagnose(model: Model, draws: PopulationDraws, targets: Targets, run: Mapper, *, last: bool) -> Diagnosis:
    """Tails and correlations take longest, so they wait until the rest passes, or for the ``last`` check."""
    names, values = main_quantities(model, draws)
    chains = _by_chain(values, targets.chains)
    table = _table(names, run(_bulk, chains))
    found = Diagnosis(targets, table, len(names))
    if found.shortfall > 1 and not last:
        return found
    names, values = correlations(model, draws)
    more = _by_chain(values, targets.chains)
    table = pd.concat([table, _table(names, run(_bulk, more))])
    return Diagnosis(targets, table.assign(tail_ess=run(_tail, [*chains, *more])), found.main)


def _by_chain(values: np.ndarray, chains: int) -> np.ndarray:
    """[quantity, chain, draw]."""
    return values.T.reshape(values.shape[1], chains, len(values) // chains)


def _table(names: Sequence[str], bulk: Sequence[tuple[float, float]]) -> pd.DataFrame:
    ess, rhat = np.reshape(bulk, (-1, 2)).T
    return pd.DataFrame({"ess": ess, "tail_ess": np.inf, "rhat": rhat}, pd.Index(names, str, name="quantity"))


def _moved(values: np.ndarray) -> bool:
    return bool(np.isfinite(values).all() and np.ptp(values, axis=1).all())


def _bulk(values: np.ndarray) -> tuple[float, float]:
    """ArviZ's defaults would rank the draws three times, slowly, which costs as much as a short run."""
    if not _moved(values):
        return 0.0, np.inf
    half = values.shape[1] // 2
    values = np.hstack([values[:, :half], values[:, -half:]])
    scores = _normal_scores(values)
    folded = _normal_scores(abs(values - np.median(values)))
    rhat = max(array_stats.rhat(each, method="split") for each in (scores, folded))
    return np.floor(array_stats.ess(scores, method="mean")).item(), np.floor(1000 * rhat).item() / 1000


def _normal_scores(values: np.ndarray) -> np.ndarray:
    """Blom's, with tied values at their average rank."""
    _, places, counts = np.unique(values.ravel(), return_inverse=True, return_counts=True)
    ranks = counts.cumsum() - (counts - 1) / 2
    return ndtri((ranks - 3 / 8) / (values.size + 1 / 4))[places].reshape(values.shape)


def _tail(values: np.ndarray) -> float:
    return np.floor(array_stats.ess(values, method="tail", prob=0.05)).item() if _moved(values) else 0.0
