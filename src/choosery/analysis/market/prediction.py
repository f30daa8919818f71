"""Predicted shares."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from choosery.analysis.audience import Segment, audience
from choosery.analysis.crowd import interval
from choosery.analysis.market.scenarios import labels_at, read_scenarios, task_keys
from choosery.analysis.market.shares import share_outcomes
from choosery.analysis.verdict import marked
from choosery.core.fit import Fit
from choosery.core.tasks import Tasks
from choosery.io.tables.reading import Source


def predict(
    fit: Fit,
    scenarios: Source,
    *,
    segment: Segment | None = None,
    people: Sequence[str] | None = None,
    average: bool = False,
) -> pd.DataFrame:
    """Each alternative's share in each scenario, with a 95% interval: task, alternative, share, low, high.

    Shares are for the weighted population, unless narrowed to a ``segment``, such as
    ``{"region": "north", "age": "18..34"}``, or to ``people`` named by id. If the scenarios have a
    ``person`` column, each task is for that person: from their own answers if the fit has them, else from
    the population. Covariate columns set those facts for the task. With ``average``, the tasks make one
    market, weighted by any ``weight`` column, and there is one row for each alternative.
    """
    tasks = read_scenarios(fit, scenarios, audience_named=bool(segment) or people is not None)
    outcomes = share_outcomes(audience(fit, segment, people), tasks)
    if average:
        shown = np.unique(tasks.label[tasks.label >= 0])
        keys, outcomes = {"alternative": np.array(tasks.labels)[shown]}, market(outcomes, tasks)[:, shown]
    else:
        t, slot = np.nonzero(tasks.label >= 0)
        keys, outcomes = (
            task_keys(tasks, t) | {"alternative": labels_at(tasks, t, slot)},
            outcomes[:, t, slot],
        )
    return marked(pd.DataFrame(keys | share_columns(outcomes)), fit)


def share_columns(outcomes: np.ndarray) -> dict[str, np.ndarray]:
    return dict(zip(("share", "low", "high"), interval(outcomes).clip(0, 1), strict=True))


def market(outcomes: np.ndarray, tasks: Tasks) -> np.ndarray:
    """[..., label]: the weighted mean over tasks of ``outcomes`` [..., task, slot]."""
    weight = tasks.context.get("weight", np.ones(len(tasks)))
    belongs = (tasks.label[..., None] == np.arange(len(tasks.labels))) * weight[:, None, None] / weight.sum()
    return np.tensordot(outcomes, belongs, 2)
