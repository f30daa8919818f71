"""How shares respond when one alternative's attribute changes: elasticities and price curves."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from choosery.analysis.audience import Segment, audience
from choosery.analysis.crowd import interval
from choosery.analysis.market.prediction import market, share_columns
from choosery.analysis.market.scenarios import labels_at, read_scenarios, task_keys
from choosery.analysis.market.shares import check_size, share_outcomes
from choosery.analysis.tastes import price_attribute, shown_values
from choosery.analysis.verdict import marked
from choosery.core.attribute import Attribute
from choosery.core.fit import Fit
from choosery.core.tasks import Tasks
from choosery.errors import InputError, unknown_name
from choosery.io.tables.reading import Source

_STEP = 1e-5
_SMOOTH_MEASURES = ("dispersion", "dispersion_spread")
_CURVE_POINTS = 9


def elasticities(
    fit: Fit,
    scenarios: Source,
    attribute: str | None = None,
    *,
    segment: Segment | None = None,
    people: Sequence[str] | None = None,
    average: bool = False,
) -> pd.DataFrame:
    """The percentage change in each share when one alternative's ``attribute`` (default: price) rises by 1%.

    The columns are task, changed, alternative, elasticity, low and high; where ``changed`` is the
    ``alternative``, it is an own elasticity. The dispersion measures of complexity move with the attribute.
    Others, such as the count of trade-offs, have no slope and are held. The options are those of `predict`.
    """
    a, varied = _attribute(fit, attribute)
    if varied.named or varied.coding != "linear":
        raise InputError(f"{varied.name} is coded as levels, so it has no elasticity. Use its curve instead.")
    tasks = read_scenarios(fit, scenarios, audience_named=bool(segment) or people is not None)
    model, changed = fit.study.model, _labels_with(tasks, a, varied)
    factors = np.where(tasks.label == changed[:, None, None], _STEP, 0.0)
    copies = _copies(tasks, a, tasks.values[..., a] * (1 + np.concatenate([factors, -factors])))
    held = np.tile(model.complexity(tasks), (2 * len(changed), 1))
    complexity = np.where(np.isin(model.measures, _SMOOTH_MEASURES), model.complexity(copies), held)
    outcomes = share_outcomes(audience(fit, segment, people), copies, complexity)
    outcomes = outcomes.reshape(len(outcomes), 2, len(changed), *tasks.available.shape)
    keys, outcomes = _rows(tasks, a, changed, outcomes, average)
    with np.errstate(invalid="ignore"):
        slopes = (outcomes[:, 0] - outcomes[:, 1]) / (outcomes.sum(axis=1) * _STEP)
    columns = dict(zip(("elasticity", "low", "high"), interval(slopes), strict=True))
    return marked(pd.DataFrame(keys | columns), fit)


def price_curves(
    fit: Fit,
    scenarios: Source,
    attribute: str | None = None,
    *,
    segment: Segment | None = None,
    people: Sequence[str] | None = None,
    average: bool = False,
) -> pd.DataFrame:
    """Every share as one alternative's ``attribute`` (default: price) runs through its levels or range.

    The columns are task, changed, alternative, level, share, low and high. Each point is what `predict`
    gives for that scenario, complexity included. The options are those of `predict`.
    """
    a, varied = _attribute(fit, attribute)
    tasks = read_scenarios(fit, scenarios, audience_named=bool(segment) or people is not None)
    changed, values = _labels_with(tasks, a, varied), shown_values(fit, varied, _CURVE_POINTS)
    moves = (tasks.label == changed[:, None, None]) & ~np.isnan(tasks.values[..., a])
    check_size(len(values) * len(changed) * len(tasks), tasks.available.shape[1])
    columns = np.where(moves, values[:, None, None, None], tasks.values[..., a])
    outcomes = share_outcomes(audience(fit, segment, people), _copies(tasks, a, np.concatenate(columns)))
    keys, outcomes = _rows(tasks, a, changed, outcomes.reshape(-1, *columns.shape), average)
    levels = np.array(varied.levels, object) if varied.named else values
    table = {name: column.repeat(len(values)) for name, column in keys.items()}
    table["level"] = np.tile(levels, outcomes.shape[-1])
    return marked(pd.DataFrame(table | share_columns(outcomes.mT.reshape(len(outcomes), -1))), fit)


def _attribute(fit: Fit, name: str | None) -> tuple[int, Attribute]:
    experiment = fit.study.experiment
    name = name or price_attribute(fit.study.model)
    if name is None:
        raise InputError("The study has no attribute called price or cost. Name the attribute to change.")
    if name not in experiment.names:
        raise unknown_name("attribute", "attribute", name, experiment.names)
    return experiment.names.index(name), experiment.attributes[experiment.names.index(name)]


def _labels_with(tasks: Tasks, a: int, attribute: Attribute) -> np.ndarray:
    labels = np.unique(tasks.label[~np.isnan(tasks.values[..., a])])
    if not len(labels):
        raise InputError(f"No alternative in the scenarios has {attribute.name}. Name another attribute.")
    check_size(2 * len(labels) * len(tasks), tasks.available.shape[1])
    return labels


def _copies(tasks: Tasks, a: int, columns: np.ndarray) -> Tasks:
    """The tasks once for each of the ``columns`` [copy, task, slot], which replace attribute a."""
    copies = tasks.select(np.tile(np.arange(len(tasks)), len(columns)))
    values = copies.values.copy()
    values[..., a] = np.concatenate(columns)
    return replace(copies, values=values)


def _rows(
    tasks: Tasks, a: int, changed: np.ndarray, outcomes: np.ndarray, average: bool
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The keys of a table's rows, and its outcomes [..., row] from [..., changed, task, slot]."""
    labels = np.array(tasks.labels, object)
    if average:
        shown = np.unique(tasks.label[tasks.available])
        i, j = np.arange(len(changed)).repeat(len(shown)), np.tile(shown, len(changed))
        return {"changed": labels[changed[i]], "alternative": labels[j]}, market(outcomes, tasks)[..., i, j]
    has = ((tasks.label[:, None] == changed[:, None]) & ~np.isnan(tasks.values[:, None, :, a])).any(axis=-1)
    t, i, slot = np.nonzero(has[..., None] & tasks.available[:, None])
    keys = task_keys(tasks, t) | {"changed": labels[changed[i]], "alternative": labels_at(tasks, t, slot)}
    return keys, outcomes[..., i, t, slot]
