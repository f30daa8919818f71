"""Unused columns that look like availability or a weight. Passing over one would change every estimate."""

import logging
import re
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from choosery.core.study import Study
from choosery.errors import InputError
from choosery.io.tables.cells import FLAGS, folded, printable
from choosery.io.tasks.grouping import Grouping

log = logging.getLogger(__name__)

_AVAILABLE = {"av", "avl", "avail", "avails", "available", "availability", "offered"}
_UNAVAILABLE = {"unavail", "unavailable"}
_FILLERS = {"is", "alt", "alternative"}
_WEIGHT = re.compile(r"\w*(weights?|wgh?ts?|gewicht)|(p|samp|final)?wts?")
_OTHER_WEIGHTS = {"kg", "g", "lb", "lbs", "body", "birth", "overweight", "underweight", "bodyweight"}


def with_look_alikes(study: Study, rows: Grouping, *, answers: bool = False) -> Grouping:
    """Use a column that can only be availability, and ask about any other that may be that or a weight.

    ``[data.columns]`` settles the question, in tables that it has mapped, such as ``answers``.
    """
    mapped, given = set(map(folded, study.settings.data.columns)), "available" in rows.table
    for name in _unused(study, rows):
        if _words(name) & (_AVAILABLE | _UNAVAILABLE):
            if "available" not in mapped or not (answers or given):
                rows = _with_availability(study, rows, name, given or "available" in mapped, answers)
        elif "weight" not in mapped and _is_weight(rows, name):
            problem = (
                f'{rows.table.source}: the column "{printable(name)}" looks like a weight, but is not used.'
            )
            if answers:
                raise InputError(
                    f'{problem} Under [data.columns], write weight = "{name}", or weight = 1 for none.'
                )
            log.warning('%s To use it, call it "weight".', problem)
    return rows


def _unused(study: Study, rows: Grouping) -> list[str]:
    """The columns that the study mentions nowhere."""
    settings = study.settings
    ours = ("available", "weight", *settings.attributes, *settings.covariates, *settings.model.complexity)
    named = set(
        map(folded, (*ours, *settings.data.columns, *settings.survey.panel.keep, *study.experiment.pivots))
    )
    rules = folded(f"{settings.data.keep} {list(settings.data.columns.values())}")
    # The survey writes a column for each question, or for each of its options.
    asked = tuple(map(folded, settings.survey.questions))
    return [
        name
        for name in rows.table.columns
        if folded(name) not in named and name not in rows.table.repeated
        if any(word in _AVAILABLE | _UNAVAILABLE or _WEIGHT.fullmatch(word) for word in _words(name))
        if not any(re.fullmatch(rf"{re.escape(each)}([_.].*)?", folded(name)) for each in asked)
        if not re.search(rf"(?<![^\W_]){re.escape(folded(name))}(?![^\W_])", rules)
    ]


def _words(name: str) -> set[str]:
    """Those of car_avail, CarAvail or av2."""
    return set(re.findall(r"[^\W\d_]+|\d+", folded(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name))))


def _with_availability(study: Study, rows: Grouping, name: str, given: bool, answers: bool) -> Grouping:
    """``given`` says that the user has stated availability in another way."""
    table, words = rows.table, _words(name)
    codes, texts = table.blanked(name).codes(name, False)
    meant = np.array([({"0": 0.0, "1": 1.0} | FLAGS).get(folded(text), np.nan) for text in texts])
    if np.isnan(meant).any():
        return rows
    negated = bool(words & {*_UNAVAILABLE, "not"})
    own = [n for n, label in enumerate(rows.labels) if _words(label) and _words(label) <= words - _AVAILABLE]
    before = table.flags("available") if "available" in table else np.ones(len(table), bool)
    off = before & np.append(meant == negated, False)[codes] & (np.isin(rows.label, own) if own else True)
    if not off.any():
        return rows
    column = f'the column "{printable(name)}"'
    if not rows.count(before & ~off)[rows.task[off]].any():
        # It may be about the person, or about an alternative that the study calls otherwise.
        log.warning("%s: %s is not used as availability, as it names no alternative.", table.source, column)
        return rows
    rest = words - _AVAILABLE - _FILLERS - (_words(rows.labels[own[0]]) if len(own) == 1 else set())
    contradicted = "chosen" in table and (table.flags("chosen", False) & off).any()
    if rest or contradicted or (given and not own):
        using, passing = f"not `{name}`" if negated else name, '"available"' if given else "1"
        remedy = (
            f'Under [data.columns], write available = "{using}", or give each alternative\'s column. '
            f"To pass over it, write available = {passing}."
            if answers
            else 'Call it "available", with 1 for what is on offer, or remove it.'
        )
        raise InputError(
            f"{table.place(int(off.argmax()))}: {column} looks like availability, but is not used. {remedy}"
        )
    log.info("%s: read %s as availability.", table.source, column)
    if not own:
        # An opt-out or status quo is on offer unless the column says otherwise.
        table.flags(name, ~np.isin(rows.labels, study.experiment.fixed)[rows.label])
    return replace(rows, table=table.without(name).with_columns({"available": (before & ~off).astype(int)}))


def _is_weight(rows: Grouping, name: str) -> bool:
    """Named like one, and with a number for each task that is not negative and not always the same."""
    words = _words(name)
    if "weight" in rows.table or words & _OTHER_WEIGHTS or not any(map(_WEIGHT.fullmatch, words)):
        return False
    with suppress(InputError):
        by_task = pd.Series(rows.table.numbers(name, False)).groupby(rows.task)
        low, high = by_task.min(), by_task.max()
        return low.equals(high) and bool(0 <= low.min() < low.max())
    return False
