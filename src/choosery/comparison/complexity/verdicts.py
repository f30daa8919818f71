"""Paired comparisons, and the rule that turns a set of them into a verdict."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr

from choosery.comparison.summaries import interval
from choosery.core.finding import Finding
from choosery.core.fit import INTERVAL
from choosery.pages.document import number

RULE = (
    "Each finding is split into comparisons, paired over data sets. Errors are skewed, so each comparison is "
    "a ratio of geometric means. A finding held if every ratio's 95% interval is below 1. It did not hold if "
    "any is above 1 even when widened for the number of comparisons (Bonferroni). Otherwise it is "
    "inconclusive. The overall verdict applies this rule to the comparisons of all readings at once; the "
    "others apply it to those of one reading, or of one outcome in it. Fewer comparisons need less "
    "widening, so a part can fail while the whole is inconclusive. All verdicts are under our measures and "
    "levels."
)
SUPPORT = ("supported", "unclear", "contradicted")


class Expectation(NamedTuple):
    """What a finding implies: that ``smaller`` is below ``larger``. Both are positive, by data set."""

    text: str
    outcome: str
    smaller: pd.Series
    larger: pd.Series


def judge(expectations: Iterable[Expectation]) -> pd.DataFrame:
    """A row for each, over the data sets that both sides have.

    It has both geometric means, their ratio with its paired interval, and a one-sided p for a ratio over 1.
    """
    rows = []
    for text, outcome, smaller, larger in expectations:
        logs = np.log(pd.DataFrame({"first": smaller, "second": larger}).dropna())
        found, count = interval(logs["first"] - logs["second"]), len(logs)
        figures = dict(logs.mean()) | {"ratio": found["estimate"], "low": found["low"], "high": found["high"]}
        with np.errstate(divide="ignore", invalid="ignore"):
            t = np.sqrt(count) * found["estimate"] / found["sd"]
        rows.append(
            {"comparison": text, "outcome": outcome, "data_sets": count}
            | {name: np.exp(log) for name, log in figures.items()}
            | {"p_against": stdtr(count - 1, -t)}
        )
    return pd.DataFrame(rows)


def support(judged: pd.DataFrame) -> pd.Series:
    """One of `SUPPORT` for each comparison, as one of this many."""
    against = judged["p_against"] < (1 - INTERVAL) / 2 / len(judged)
    named = np.select([judged["high"] < 1, against], ["supported", "contradicted"], "unclear")
    return pd.Series(named, judged.index)


def tally(judged: pd.DataFrame) -> dict[str, int]:
    """The number of comparisons with each kind of `SUPPORT`."""
    found = support(judged)
    return {name: int((found == name).sum()) for name in SUPPORT}


def finding(claim: str, judged: pd.DataFrame) -> Finding:
    if judged.empty:
        return Finding(claim, None, "The cases that it needs have not been run.")
    counts = tally(judged)
    held = False if counts["contradicted"] else None if counts["unclear"] else True
    weakest = judged.iloc[int(judged["p_against"].fillna(0.5).argmin())]
    return Finding(
        claim,
        held,
        f"Under our measures and levels, of {len(judged)} comparisons "
        f"({', '.join(judged['reading'].unique())}): "
        f"{', '.join(f'{count} {name}' for name, count in counts.items())}. "
        f"The least supported is “{weakest['comparison']}” in the {weakest['reading']} reading, with "
        f"{weakest['first']:.3g} against {weakest['second']:.3g}, a ratio of {ratio_text(weakest)}.",
    )


def ratio_text(row: pd.Series) -> str:
    return "{} ({} to {})".format(*(number(float(row[name])) for name in ("ratio", "low", "high")))
