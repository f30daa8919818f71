"""Predicted shares."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from choosery.analysis.audience import Segment, audience
from choosery.analysis.market.cautions import cautions, warn, with_cautions
from choosery.analysis.market.complexity import Complexity, scenario_complexity
from choosery.analysis.market.scenarios import labels_at, read_scenarios, task_keys
from choosery.analysis.market.shares import share_outcomes
from choosery.analysis.simulated_population import interval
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
    complexity: Complexity = "centre",
) -> pd.DataFrame:
    """Each alternative's share in each scenario, with a 95% interval: task, alternative, share, low, high.

    Shares are for the weighted population, unless narrowed to a ``segment``, such as
    ``{"region": "north", "age": "18..34"}``, or to ``people`` named by id. If the scenarios have a
    ``person`` column, each task is for that person: from their own answers if the fit has them, else from
    the population. Covariate columns set those facts for the task. With ``average``, the tasks make one
    market, weighted by any ``weight`` column, and there is one row for each alternative.

    Complexity is held at its centre, since a market is not a survey task. With ``complexity="own"``, each
    scenario has the complexity that it would have as a task. If a product breaks one of the study's
    constraints, or people saw nothing like it, a further column, ``caution``, says so.
    """
    tasks = read_scenarios(fit, scenarios, audience_named=bool(segment) or people is not None)
    outcomes = share_outcomes(
        audience(fit, segment, people), tasks, scenario_complexity(fit, tasks, complexity)
    )
    texts = cautions(fit, tasks)
    warn(tasks, texts)
    if average:
        shown = np.unique(tasks.label[tasks.label >= 0])
        keys, outcomes = {"alternative": np.array(tasks.labels)[shown]}, market(outcomes, tasks)[:, shown]
        texts = first_cautions(tasks, texts)[shown]
    else:
        t, slot = np.nonzero(tasks.label >= 0)
        keys = task_keys(tasks, t) | {"alternative": labels_at(tasks, t, slot)}
        outcomes, texts = outcomes[:, t, slot], texts[t, slot]
    return marked(with_cautions(pd.DataFrame(keys | share_columns(outcomes)), texts), fit)


def first_cautions(tasks: Tasks, texts: np.ndarray) -> np.ndarray:
    """[label]: the first of its cautions [task, slot], for a table that averages over tasks."""
    first, named = np.full(len(tasks.labels), "", object), texts != ""
    labels, at = np.unique(tasks.label[named], return_index=True)
    first[labels] = texts[named][at]
    return first


def share_columns(outcomes: np.ndarray) -> dict[str, np.ndarray]:
    return dict(zip(("share", "low", "high"), interval(outcomes).clip(0, 1), strict=True))


def market(outcomes: np.ndarray, tasks: Tasks) -> np.ndarray:
    """[..., label]: the weighted mean over tasks of ``outcomes`` [..., task, slot]."""
    weight = tasks.context.get("weight", np.ones(len(tasks)))
    belongs = (tasks.label[..., None] == np.arange(len(tasks.labels))) * weight[:, None, None] / weight.sum()
    return np.tensordot(outcomes, belongs, 2)
