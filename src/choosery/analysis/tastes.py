"""Tastes as readers think of them: the worth of each level, and the importance of each attribute."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from choosery.analysis.audience import Segment, audience
from choosery.analysis.crowd import Crowd, Effort, Sample, interval, spaced
from choosery.analysis.verdict import marked
from choosery.core.attribute import Attribute
from choosery.core.fit import Fit
from choosery.core.model import Model

SUMMARY_EFFORT = Effort(400, 1024)
_TASKS_AVERAGED = 256
_TASKS_RANGED = 10_000


def attribute_importance(
    fit: Fit, *, segment: Segment | None = None, people: Sequence[str] | None = None
) -> pd.DataFrame:
    """Each attribute's share in what moves a person's utility, averaged over people, with a 95% interval.

    An attribute counts by the gap between the person's best and worst level, so its importance depends on
    the range that the study gave it. ``segment`` and ``people`` are as for `predict`.
    """
    contrasts = level_contrasts(fit)
    outcomes = audience(fit, segment, people).summarise(
        lambda sample: sample.mean(importances(sample.gamma, contrasts)), SUMMARY_EFFORT
    )
    index = pd.Index(fit.study.experiment.names, name="attribute")
    return marked(pd.DataFrame(interval(outcomes).clip(0, 1).T, index, ["importance", "low", "high"]), fit)


def part_worths(fit: Fit) -> pd.DataFrame:
    """The mean utility of each level against its attribute's first, or of a number's whole range.

    The columns are attribute, level, versus, estimate, low and high. Unlike coefficients, these do not depend
    on the coding or on units.
    """
    table, contrasts = _levels(fit)
    outcomes = Crowd.everybody(fit).summarise(lambda s: s.mean(s.gamma) @ contrasts.T, SUMMARY_EFFORT)
    table[["estimate", "low", "high"]] = interval(outcomes).T
    return marked(table, fit)


def level_spread(fit: Fit) -> pd.DataFrame:
    """Percentiles of `part_worths` between people, and the share for whom each is positive."""
    table, contrasts = _levels(fit)
    (sample,) = Crowd.everybody(fit).best()
    worths = sample.gamma @ contrasts.T
    table[["p10", "p25", "p50", "p75", "p90"]] = sample.quantiles(worths, [0.1, 0.25, 0.5, 0.75, 0.9])[0].T
    return table.assign(positive=sample.mean(worths > 0)[0])


def _levels(fit: Fit) -> tuple[pd.DataFrame, np.ndarray]:
    """Every level but each attribute's first, and its contrast [level, coefficient]."""
    rows = []
    for each in fit.study.experiment.attributes:
        first, *others = map(each.level_of, shown_values(fit, each))
        rows += [(each.name, level, first) for level in others]
    contrasts = np.concatenate([each[1:] for each in level_contrasts(fit)])
    return pd.DataFrame(rows, columns=["attribute", "level", "versus"]), contrasts


def importances(gamma: np.ndarray, contrasts: list[np.ndarray]) -> np.ndarray:
    """[..., attribute], from `Sample.gamma` and `level_contrasts`."""
    rows = gamma.reshape(-1, gamma.shape[-1]).T
    gaps = np.array([np.ptp(each @ rows, axis=0) for each in contrasts])
    return (gaps / gaps.sum(axis=0).clip(1e-300)).T.reshape(*gamma.shape[:-1], -1)


def level_contrasts(fit: Fit) -> list[np.ndarray]:
    """[attribute][level, coefficient]: what showing the level, not the first, does to an average profile.

    Averaging over the profiles that people saw takes in interactions and alternative-specific tastes.
    """
    model, tasks = fit.study.model, fit.choices.tasks
    some = tasks.select(spaced(len(tasks), _TASKS_AVERAGED))
    contrasts = []
    for a, attribute in enumerate(model.experiment.attributes):
        has = some.available & some.among([n for n in some.labels if model.experiment.has(n, attribute)])
        means = []
        for value in shown_values(fit, attribute):
            values = some.values.copy()
            values[..., a] = value
            x = model.code_tastes(replace(some, values=values, context={}))
            means.append(x[has].sum(axis=0) / max(has.sum(), 1))
        contrasts.append(np.pad(np.array(means) - means[0], ((0, 0), (0, len(model.measures)))))
    return contrasts


def shown_values(fit: Fit, attribute: Attribute, points: int = 2) -> np.ndarray:
    """The value of every level, or even steps through a linear number's range.

    Without listed levels, that is the middle 90% of what people saw, so that one outlier does not set it.
    """
    if attribute.named or attribute.coding != "linear":
        return attribute.values
    assert attribute.range
    ends = (attribute.values.min(), attribute.values.max()) if attribute.levels else attribute.range
    if not attribute.levels:
        tasks = fit.choices.tasks
        seen = tasks.values[
            spaced(len(tasks), _TASKS_RANGED), :, fit.study.experiment.names.index(attribute.name)
        ]
        low, high = np.nanquantile(seen, [0.05, 0.95], method="nearest")
        ends = (low, high) if low < high else ends
    return np.linspace(ends[0], ends[1], points).round(12)


def unit_of(attribute: Attribute) -> str:
    return (attribute.settings.unit or "").replace("{}", "").strip()


def price_attribute(model: Model) -> str | None:
    """The name of the attribute that is counted in money, however it is coded."""
    if model.price is not None:
        return model.terms[model.price].group
    return next((name for name in ("price", "cost") if name in model.experiment.names), None)


def typical(sample: Sample, values: np.ndarray) -> np.ndarray:
    """[draw, name]: the median over members of values [draw, member, name]."""
    return sample.quantiles(values, [0.5])[:, 0]
