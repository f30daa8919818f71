"""Who a question is about: the population, a segment, named people, or each task's own person."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from choosery.analysis.crowd import Crowd
from choosery.core.fit import Fit
from choosery.core.settings.section import as_text
from choosery.core.tasks import Tasks
from choosery.errors import InputError, listed, unknown_name

Segment = Mapping[str, Any]
"""Columns of the answers, each with a value, a list of values, or a range such as ``"18..34"``."""


def audience(fit: Fit, segment: Segment | None = None, people: Sequence[str] | None = None) -> Crowd:
    """The population, unless a segment or people are named."""
    everybody = Crowd.everybody(fit)
    if segment and people is not None:
        raise InputError("Both a segment and people are given. Give one or the other.")
    if people is not None:
        named = _texts(people)
        chosen = positions(fit, named)
        if (chosen < 0).any() or not named:
            missing = listed(name for name, at in zip(named, chosen, strict=True) if at < 0) or "named"
            raise InputError(f"people: the fit has no person {missing}. Give ids as the answers spell them.")
        crowd = everybody.select(np.unique(chosen), known=True)
    elif segment:
        crowd = _segment(everybody, segment)
    else:
        return everybody
    if not crowd.weights.any():
        raise InputError("All of these people have a weight of 0. Choose others.")
    return crowd


def positions(fit: Fit, people: Any) -> np.ndarray:
    """Each id's position among the fit's people, or −1."""
    return pd.Index(fit.choices.people, dtype=object).get_indexer(np.array(people, object))


def crowds_by_task(crowd: Crowd, tasks: Tasks) -> list[tuple[np.ndarray, Crowd]]:
    """Groups of tasks, each with the crowd that faces it, given the tasks' own person and covariates."""
    fit = crowd.fit
    names = [each.name for each in fit.study.model.covariates if each.name in tasks.context]
    who = np.full(len(tasks), -1)
    if "person" in tasks.context and (fit.individuals or len(names) < len(fit.study.model.covariates)):
        who = positions(fit, tasks.context["person"])
    keys = pd.DataFrame({"person": who, **{name: tasks.context[name] for name in names}})

    def groups() -> Iterator[tuple[np.ndarray, Crowd]]:
        for rows in keys.groupby(list(keys), sort=False).indices.values():
            first = rows[:1]
            own = crowd if who[first] < 0 else crowd.select(who[first], known=True)
            yield rows, own.given({name: tasks.context[name][rows[0]] for name in names}) if names else own

    return list(groups())


def _segment(everybody: Crowd, segment: Segment) -> Crowd:
    fit = everybody.fit
    inside = np.all([_matches(fit, name, wanted) for name, wanted in segment.items()], axis=0)
    if not inside.any():
        raise InputError(f"segment: nobody meets the conditions on {listed(segment)}. Widen them.")
    unmodelled = [name for name in segment if name not in fit.study.settings.covariates]
    if unmodelled and not fit.individuals:
        raise InputError(
            f"segment: a pooled logit cannot tell people apart by {listed(unmodelled)}. "
            "Add it under [covariates] and fit again, or use the method hb."
        )
    crowd = everybody.select(np.flatnonzero(inside), known=bool(unmodelled))
    return replace(crowd, stands_for_others=True)


def _matches(fit: Fit, name: str, wanted: Any) -> np.ndarray:
    """[person]."""
    choices, context = fit.choices, fit.choices.tasks.context
    if name not in context:
        raise unknown_name("segment", "column", name, [each for each in context if each != "task"])
    codes, distinct = pd.factorize(context[name], use_na_sentinel=False)
    own = codes[choices.starts[:-1]]
    if (codes != own[choices.person]).any():
        raise InputError(f"segment: {name} changes between a person's tasks. Choose a fact about people.")
    known = [str(as_text(value)) for value in distinct.tolist()]
    inside = np.zeros(len(known), bool)
    for text in _texts(wanted):
        found = np.array(known) == text
        if not found.any() and distinct.dtype.kind in "iuf":
            found = _in_range(distinct, text)
        if not found.any():
            raise unknown_name("segment", f"value of {name}", text, known)
        inside |= found
    return inside[own]


def _in_range(numbers: np.ndarray, text: str) -> np.ndarray:
    """Whether each is the number, or in the range ``low..high`` with its ends, which may be left open."""
    low, dots, high = text.partition("..")
    try:
        return (numbers >= float(low or "-inf")) & (numbers <= float((high or "inf") if dots else low))
    except ValueError:
        return np.zeros(len(numbers), bool)


def _texts(given: Any) -> list[str]:
    several = isinstance(given, Iterable) and not isinstance(given, str)
    return [str(as_text(each)) for each in (given if several else [given])]
