"""Beyond the paper, on the base case: how the origin of β moves the ranking, and how the default fares."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from choosery.comparison.complexity.results import Results
from choosery.comparison.complexity.scores import ORIGINS
from choosery.comparison.complexity.setting import DEFAULT, PUBLISHED, Setting
from choosery.comparison.complexity.verdicts import Expectation, judge

BASE = Setting()
_SCORED = ("mean", "individual")
_DEFAULT_OUTCOMES = ("rmse_mean", "rmse_covariance", "rmse_individual", "rmse_shares")


def origin_test(readings: Sequence[Results]) -> pd.DataFrame:
    """Sequential's error over homogeneous's, with the same fits scored at both origins.

    For each reading and outcome, ``comparison`` is an origin, or "change" for the ratio of the two ratios.
    """
    tables = []
    for results, scored in product(readings, _SCORED):
        pair = [results.of(BASE, design) for design in ("sequential", "homogeneous")]
        at = [Expectation(name, scored, *(fits[f"{scored}_at_{name}"] for fits in pair)) for name in ORIGINS]
        change = Expectation("change", scored, *(each.smaller / each.larger for each in reversed(at)))
        tables.append(judge([*at, change]).assign(reading=results.reading))
    return pd.concat(tables, ignore_index=True)


def origin_conclusion(tested: pd.DataFrame) -> str:
    """What `origin_test` shows, counting only ratios whose intervals leave out 1."""
    sides = tested.assign(side=np.select([tested["high"] < 1, tested["low"] > 1], [-1, 1], 0))
    side = sides.pivot(index=["reading", "outcome"], columns="comparison", values="side")
    turned = side["zero"] * side["average"] < 0
    moved = (side["change"] != 0) & ~turned
    if turned.any():
        lead = "Where β is defined can decide the ranking."
    elif moved.any():
        lead = "Where β is defined changes the gap, but was not shown to decide the ranking."
    else:
        lead = "Where β is defined was not shown to matter."
    text = (
        f"{lead} Scoring the same fits at the other origin reverses the order of the sequential and the "
        f"homogeneous design in {turned.sum()} of {len(side)} comparisons, and changes their ratio without a "
        f"clear reversal in {moved.sum()}."
    )
    if not {"uncentred", "centred"} <= set(tested["reading"]):
        return text
    opposed = (side.loc["uncentred"] * side.loc["centred"])[list(ORIGINS)] < 0
    cause = " Scoring cannot cause that: centring the published population also makes its tastes stronger."
    return (
        f"{text} Scored at one and the same origin, the uncentred and centred readings order them oppositely "
        f"in {opposed.sum(axis=None)} of {opposed.size} comparisons.{cause * bool(opposed.any(axis=None))}"
    )


def default_ratios(readings: Sequence[Results]) -> pd.DataFrame:
    """The default design's errors over those of each published design, which ``comparison`` names."""
    tables = (
        judge(
            Expectation(design, outcome, *(results.of(BASE, each)[outcome] for each in (DEFAULT, design)))
            for design, outcome in product(PUBLISHED, _DEFAULT_OUTCOMES)
        ).assign(reading=results.reading)
        for results in readings
    )
    return pd.concat(tables, ignore_index=True)
