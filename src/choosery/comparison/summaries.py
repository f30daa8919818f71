"""Means, paired differences and their intervals, over replications."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from choosery.core.fit import INTERVAL
from choosery.runtime.seeds import stream

OUTCOMES = {
    "rmse_mean": "RMSE of the mean tastes",
    "rmse_sd": "RMSE of the tastes' SDs",
    "rmse_covariance": "RMSE of the tastes' covariance",
    "rmse_individual": "RMSE of individual tastes",
    "rmse_wtp": "RMSE of willingness to pay",
    "rmse_shares": "RMSE of shares",
    "theta_rmse_mean": "RMSE of the mean θ",
    "theta_rmse_sd": "RMSE of θ's SDs",
    "theta_rmse_covariance": "RMSE of θ's covariance",
    "theta_rmse_individual": "RMSE of individual θ",
    "rmse_at_average": "RMSE of individual tastes at average complexity",
    "hit_rate": "Hold-out hit rate",
}
_RESAMPLES = 1000


def root_mean_square(errors: np.ndarray) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def outcomes_in(records: pd.DataFrame) -> list[str]:
    return [name for name in OUTCOMES if name in records and records[name].notna().any()]


def interval(values: pd.Series, level: float = INTERVAL) -> dict[str, float]:
    """The mean of one value for each replication, with its SD and Student's interval."""
    mean, sd = float(values.mean()), float(values.std())
    reach = stdtrit(len(values) - 1, (1 + level) / 2) * sd / np.sqrt(len(values))
    return {"estimate": mean, "sd": sd, "low": mean - reach, "high": mean + reach}


def outcome_interval(records: pd.DataFrame, outcome: str) -> dict[str, float]:
    """An `interval` that stays within what the outcome can be."""
    found, highest = interval(records[outcome]), 1.0 if outcome == "hit_rate" else np.inf
    return found | {"low": max(found["low"], 0.0), "high": min(found["high"], highest)}


def summary(records: pd.DataFrame, keys: Sequence[str], *, changes: bool = False) -> pd.DataFrame:
    """The ``keys``, outcome, estimate, sd, low and high. Unconverged fits count like the others."""
    return pd.DataFrame(
        dict(zip(keys, key, strict=True))
        | {"outcome": outcome}
        | (interval(group[outcome]) if changes else outcome_interval(group, outcome))
        for key, group in records.groupby(list(keys), sort=False)
        for outcome in outcomes_in(group)
    )


def convergence(records: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    return (
        records.assign(unconverged=~records["converged"])
        .groupby(list(keys), sort=False)
        .agg(
            fits=("converged", "size"),
            unconverged=("unconverged", "sum"),
            median_ess=("min_ess", "median"),
            median_rhat=("max_rhat", "median"),
        )
    )


def paired_changes(records: pd.DataFrame, baseline: str) -> pd.DataFrame:
    """Each strategy's outcomes minus the baseline's, on the same simulated people."""
    by_strategy = records.set_index(["strategy", "replication"])[outcomes_in(records)]
    changes = by_strategy.sub(by_strategy.loc[baseline], level="replication").reset_index()
    return summary(changes[changes["strategy"] != baseline], ["strategy"], changes=True)


def tasks_needed(errors: pd.DataFrame, target: pd.Series) -> dict[str, float]:
    """The length at which a strategy's mean error falls to the ``target``'s, with a bootstrap interval.

    ``errors`` is [replication, length]. An answer outside those lengths is −infinity or infinity.
    """
    count = len(errors)
    resamples = np.vstack(
        [np.arange(count), stream(0, "resamples").integers(count, size=(_RESAMPLES, count))]
    )
    # Precision grows almost in proportion to tasks, so it is interpolated rather than the error.
    curves = np.maximum.accumulate(errors.to_numpy()[resamples].mean(axis=1) ** -2, axis=1)
    wanted = target.to_numpy()[resamples].mean(axis=1) ** -2
    lengths = errors.columns.to_numpy(float)
    found = [np.interp(y, curve, lengths, -np.inf, np.inf) for y, curve in zip(wanted, curves, strict=True)]
    low, high = np.quantile(found[1:], [(1 - INTERVAL) / 2, (1 + INTERVAL) / 2], method="nearest")
    return {"estimate": float(found[0]), "low": float(low), "high": float(high)}
