"""Which rows of an oTree export are people's own choices.

When a page times out, oTree stores 0, false or nothing in its empty fields, and the app's export does not say
so. Only a field that the app itself fills does, or the separate export of page times.
"""

import logging
import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from choosery.errors import InputError, listed
from choosery.io.tables.cells import FLAGS, folded
from choosery.io.tables.reading import Table, read_table

log = logging.getLogger(__name__)

PERSON, ROUND = "participant.code", "subsession.round_number"
_NOT_PEOPLE = {"bots": "participant._is_bot", "demo": "session.is_demo"}
_TIMEOUT_FIELD = re.compile(r"player\..*timed?_?out.*")


def real_participants(table: Table, include: Collection[str]) -> Table:
    """Without bots and demo sessions, unless included, and without seats that nobody took."""
    for kind, column in _NOT_PEOPLE.items():
        if kind in include or column not in table or not (marked := table.flags(column, False)).any():
            continue
        remedy = f'To use them, write include = ["{kind}"] in the mapping.'
        if marked.all():
            raise InputError(f"{table.source}: no participant is left, as {column} marks them all. {remedy}")
        count = len(set(table.text(PERSON)[marked]))
        log.info("Left out %s participants whom %s marks. %s", f"{count:,}", column, remedy)
        table = table.select(~marked)
    if "participant.visited" in table and (visited := table.flags("participant.visited", False)).any():
        return table.select(visited)
    return table


def timeouts_in_page_times(table: Table, path: Path, page: str, app: str | None) -> np.ndarray:
    """[row]: whether this page timed out in the participant's round."""
    times = read_table(path)
    for column, name in ("app_name", app), ("page_name", page):
        if name:
            known = times.codes(column, False)[1]
            if name not in known:
                raise InputError(f'{path}: no {column} is "{name}". Choose from {listed(known)}.')
            times = times.select(times.text(column, False) == name)
    if len(apps := times.codes("app_name")[1]) > 1:
        raise InputError(f"{path}: {page} is a page of {listed(apps)}. Name one of them as app.")
    people = times.text("participant_code")
    if not set(people) & set(table.text(PERSON)):
        raise InputError(f"{path}: has none of the participants in {table.source}. Download both again.")
    late = pd.MultiIndex.from_arrays([people, times.integers("round_number")])[
        times.flags("timeout_happened")
    ]
    return pd.MultiIndex.from_arrays([table.text(PERSON), table.integers(ROUND)]).isin(late)


def timeouts_unstated(table: Table, choice: str) -> np.ndarray:
    """[row]: from the app's own field for them, if there is just one and the choices bear it out."""
    fields = {
        name: table.flags(name, False)
        for name in table.columns
        if _TIMEOUT_FIELD.fullmatch(folded(name))
        if all(folded(text) in (*FLAGS, "0", "1") for text in table.codes(name, False)[1])
    }
    remedy = "In the mapping, give timed_out, or page_times and page; or timed_out = false if none could."
    stored = table.text(choice, False)
    marking = [name for name, marks in fields.items() if marks.any()]
    if not fields and (stored == "0").any():
        log.warning("%s: oTree also stores 0 for a choice whose page timed out. %s", table.source, remedy)
    if not marking:
        return np.zeros(len(table), bool)
    if len(marking) > 1 or not np.isin(stored[fields[marking[0]]], ("", "0")).all():
        raise InputError(f"{table.source}: {listed(marking)} may mark choices that timed out. {remedy}")
    log.info("%s: read %s as marking the choices that timed out.", table.source, marking[0])
    return fields[marking[0]]


def played(table: Table, choice: str) -> Table:
    """Without the rounds after each participant's last choice."""
    rounds, chosen = table.integers(ROUND), table.codes(choice, False)[0] >= 0
    last = pd.Series(rounds * chosen).groupby(table.codes(PERSON)[0]).transform("max").to_numpy()
    if not chosen.any():
        raise InputError(f"{table.source}: {choice} is empty throughout. Name the column of the choice.")
    if unplayed := int((rounds > last).sum()):
        log.info("Left out %s rounds that were never played.", f"{unplayed:,}")
    return table.select(rounds <= last)


def before_timeouts(table: Table, problem: np.ndarray, late: np.ndarray) -> np.ndarray:
    """[row]: whether it precedes the person's first timeout in its problem.

    Under published I-SAW each choice depends on all earlier ones, so the later ones cannot be scored.
    """
    rounds = table.integers(ROUND)
    first = (
        pd.Series(np.where(late, rounds, np.inf)).groupby([table.codes(PERSON)[0], problem]).transform("min")
    )
    kept = rounds < first.to_numpy()
    if not kept.any():
        raise InputError(f"{table.source}: every problem starts with a timeout. Check timed_out or page.")
    if late.any():
        counts = f"{late.sum():,}", f"{(~kept & ~late).sum():,}"
        log.info(
            "Left out %s rounds that timed out, and %s that follow one in the same problem. To keep them, "
            'write on_timeout = "missed" in the mapping.',
            *counts,
        )
    return kept


def unbroken_rounds(table: Table, problem: np.ndarray) -> Table:
    """With interleaved problems numbered each on its own, so that ending one leaves no gaps in another."""
    person = table.codes(PERSON)[0]
    runs = pd.Series(table.integers(ROUND)).groupby([person, problem])
    spans = runs.agg(["min", "max"]).sort_values("min")
    if not (spans["min"] < spans.groupby(level=0)["max"].shift()).any():
        return table
    log.info("%s: problems are interleaved, so each one's trials are numbered from 1.", table.source)
    return table.with_columns({ROUND: runs.rank(method="dense").to_numpy(int)})
