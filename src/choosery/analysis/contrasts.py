"""What a change of level, or of label, does to the coded profile x, in the alternatives that showed it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from choosery.analysis.shown import Kind, Shown, shown_in
from choosery.core.fit import Fit
from choosery.core.tasks import Tasks

LABEL = "alternative"
"""The name under which the alternatives' labels count as one more attribute."""

_CURVED_POINTS = 9
_STEP = 1e-5
# Alternatives share a range if its ends differ by less than this part of it, as they do by chance.
_SAME_RANGE = 0.1


class Span(NamedTuple):
    """An attribute's levels, or the ends of its range, in one alternative or in all that have it."""

    attribute: str
    alternative: str | None
    levels: list[str]
    contrasts: np.ndarray
    """[level, coefficient]: what showing the level, not the first, does to an average profile."""
    weight: float
    """Its share of the profiles in which the attribute varied."""


def level_spans(fit: Fit) -> list[Span]:
    """For part-worths. Levels that have one coefficient for all alternatives are listed once."""
    return _spans(fit, for_importance=False)


def importance_spans(fit: Fit) -> dict[str, list[Span]]:
    """By attribute. A number that others are made from has steps, since its best value may lie inside."""
    grouped: dict[str, list[Span]] = {}
    for span in _spans(fit, for_importance=True):
        grouped.setdefault(span.attribute, []).append(span)
    return grouped


def marginal_contrast(fit: Fit, attribute: str, alternative: str | None = None) -> np.ndarray:
    """[coefficient]: the change in x for one unit more of a linear attribute, at its mean in the answers.

    Attributes that ``[data.columns]`` makes from it move with it; if one cannot, an `InputError` names it.
    ``alternative`` picks whose coefficients and mean count; the default is all that have the attribute.
    """
    shown, a = shown_in(fit), fit.study.experiment.names.index(attribute)
    shown.derived.check_changeable(attribute, shown.tasks, smoothly=True)
    having = shown.having(a)
    kind = shown.pooled([each for each in having if each.label == alternative and alternative] or having)
    seen = shown.seen(kind, a)
    mean, step = np.nanmean(seen), _STEP * (np.nanstd(seen) or 1.0)
    return _contrasts(shown, kind, a, np.array([mean - step, mean + step]))[1] / (2 * step)


def _spans(fit: Fit, *, for_importance: bool) -> list[Span]:
    shown, spans = shown_in(fit), []
    for a, attribute in enumerate(fit.study.experiment.attributes):
        if attribute.name in shown.derived.formulas:
            continue
        points = _CURVED_POINTS if for_importance and shown.derived.made_from(attribute.name) else 2
        kinds = _distinct_kinds(shown, a, by_levels=for_importance or attribute.continuous)
        total = sum(len(kind.cells) for kind in kinds)
        for kind in kinds:
            values, whose = shown.values(kind, a, points), kind.label if len(kinds) > 1 else None
            levels = [attribute.level_of(value) for value in values]
            spans.append(
                Span(
                    attribute.name, whose, levels, _contrasts(shown, kind, a, values), len(kind.cells) / total
                )
            )
    return spans + _label_span(shown)


def _distinct_kinds(shown: Shown, a: int, *, by_levels: bool) -> list[Kind]:
    """The kinds in which attribute a varied, pooled unless their coefficients, or their levels, differ."""
    model, having = shown.study.model, shown.having(a)
    attribute = model.experiment.attributes[a]
    moved = {attribute.name, *shown.derived.made_from(attribute.name)}
    specific = any(t.alternative and any(f.variable.name in moved for f in t.factors) for t in model.terms)
    varying = [kind for kind in having if len(shown.values(kind, a)) > 1]
    if not varying or not (specific or by_levels):
        return [shown.pooled(having)] if having else []
    together = shown.values(shown.pooled(varying), a)
    tolerance = _SAME_RANGE * np.ptp(together) if attribute.continuous and not attribute.levels else 0.0
    own = [shown.values(kind, a) for kind in varying]
    same = all(len(each) == len(together) and abs(each - together).max() <= tolerance for each in own)
    return [shown.pooled(varying)] if same and not specific else varying


def _contrasts(shown: Shown, kind: Kind, a: int, values: np.ndarray) -> np.ndarray:
    """Averaging over the profiles that people saw takes in interactions."""
    profiles = shown.profiles(Kind(kind.label, kind.cells[~np.isnan(shown.seen(kind, a))]))
    means = []
    for value in values:
        changed = profiles.values.copy()
        changed[..., a] = value
        means.append(_mean_x(shown, replace(profiles, values=changed)))
    return np.array(means) - means[0]


def _label_span(shown: Shown) -> list[Span]:
    """Each label on the same profiles, so that only its constant and its own coefficients tell it apart."""
    model, kinds = shown.study.model, list(shown.kinds.values())
    owners = {term.alternative for term in model.terms}
    if len(kinds) < 2 or not any(kind.label and kind.label in owners for kind in kinds):
        return []
    profiles, means, names = shown.profiles(shown.pooled(kinds)), [], []
    for kind in kinds:
        label = shown.tasks.label.flat[kind.cells[0]]
        columns = [_as_shown_by(shown, kind, a, column) for a, column in enumerate(profiles.values[:, 0].T)]
        relabelled = replace(
            profiles, values=np.stack(columns, -1)[:, None], label=np.full_like(profiles.label, label)
        )
        means.append(_mean_x(shown, relabelled))
        names.append(shown.tasks.labels[label])
    return [Span(LABEL, None, names, np.array(means) - means[0], 1.0)]


def _as_shown_by(shown: Shown, kind: Kind, a: int, values: np.ndarray) -> np.ndarray:
    """Other alternatives' values of attribute a, each at the nearest level that this kind has a worth for."""
    attribute, own = shown.study.experiment.attributes[a], shown.seen(kind, a)
    own, known = own[~np.isnan(own)], values[~np.isnan(values)]
    if not len(own):
        return np.full(len(values), np.nan)
    values = np.where(np.isnan(values), np.resize(known if len(known) else own, len(values)), values)
    if attribute.coding == "linear" or not attribute.settings.specific:
        return values
    levels = np.unique(own)
    return levels[abs(values[:, None] - levels).argmin(axis=1)]


def _mean_x(shown: Shown, profiles: Tasks) -> np.ndarray:
    """[coefficient]. Covariates are left at their base, as a crowd's tastes include their interactions."""
    model = shown.study.model
    x = model.code_tastes(replace(shown.derived.followed(profiles), context={}))
    return np.pad(x.mean(axis=(0, 1)), (0, len(model.measures)))
