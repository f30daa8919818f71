"""A table of trials, checked and put in order."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from choosery.errors import InputError, listed
from choosery.io.tables.cells import folded, ordered_codes
from choosery.io.tables.reading import Source, Table, read_table
from choosery.learning.data.feedback import (
    doubt_about_options,
    read_available,
    read_payoffs,
    warn_of_hidden_payoffs,
    with_forgone,
    with_options_seen,
)
from choosery.learning.data.layout import Layout, is_standard, laid_out
from choosery.learning.data.mapping import MappingSource, trials_mapping
from choosery.learning.data.options import by_option, read_choices
from choosery.learning.data.sequence import check_size, in_sequence, trial_numbers
from choosery.learning.data.trials import MISSED, PAIR, Trials, TrialsSource

log = logging.getLogger(__name__)


def read_trials(
    source: Source, *, explore_a: float | None = None, mapping: MappingSource | None = None
) -> pd.DataFrame:
    """Check a table of trials, and return it sorted by person, problem and trial.

    The result has those columns, choice (empty for a missed trial) and one payoff column for each option
    (empty where it was not seen); then any of availability, group and explore_a; then the table's other
    columns. ``mapping`` says how to read other layouts: it holds `TrialsMapping`'s keys, or is a TOML file.
    ``explore_a`` is I-SAW's chance of the first option when exploring, which is .5 for lone players.
    """
    trials, layout = _parsed(source, explore_a, mapping)
    if trials.available is None and _needs_flags(trials):
        trials = replace(trials, available=np.ones(trials.payoffs.shape, bool))
    return pd.concat([trials.table(), _other_columns(trials, layout)], axis=1)


def parse_trials(
    source: TrialsSource, explore_a: float | None = None, mapping: MappingSource | None = None
) -> Trials:
    return source if isinstance(source, Trials) else _parsed(source, explore_a, mapping)[0]


def exploration(table: Table, given: float | None, default: np.ndarray | float) -> np.ndarray:
    """Each row's chance of A when exploring: its own, else the one given, else the default."""
    if given is not None and not 0 <= given <= 1:
        raise InputError(f"explore_a is {given}. Give a probability from 0 to 1.")
    own = table.numbers("explore_a", False) if "explore_a" in table else np.full(len(table), np.nan)
    table.refuse((own < 0) | (own > 1), "explore_a", "Give a probability from 0 to 1.")
    if given is not None:
        table.refuse(abs(own - given) > 1e-9, "explore_a", f"That contradicts --explore-a {given}; drop one.")
    return np.where(np.isnan(own), default if given is None else given, own)


def _parsed(source: Source, explore_a: float | None, given: MappingSource | None) -> tuple[Trials, Layout]:
    mapping = trials_mapping(given)
    table = read_table(source, decimal=mapping.decimal, sheet=mapping.sheet)
    table, layout = laid_out(table, mapping)
    choice, options = read_choices(table, layout, mapping)
    check_size(table.source, len(table), len(options))
    person, people = _named(table, layout.person)
    problem, problems = _named(table, layout.problem) if layout.problem else (np.zeros_like(person), ("1",))
    group, groups = _groups(table, layout)
    trials = Trials(
        *(table.source, people, problems, groups, options, person, problem, group),
        trial=trial_numbers(table, layout, person, problem),
        choice=choice,
        payoffs=read_payoffs(table, layout, choice, options),
        explore_a=exploration(table, explore_a, np.where(group < 0, 0.5, np.nan)),
        available=read_available(table, layout, mapping, choice, options),
        file=table,
        file_row=np.arange(len(table)),
    )
    if trials.available is None and mapping.available != "all":
        trials = with_options_seen(trials, mapping.available == "seen")
    if layout.forgone:
        trials = with_forgone(trials, table, layout.forgone)
    warn_of_hidden_payoffs(trials, table)
    if trials.available is not None and trials.available[choice != MISSED].all():
        trials = replace(trials, available=None)
    trials = in_sequence(trials, table, layout, mapping.gaps == "missed")
    _tell(trials, layout)
    return trials, layout


def _named(table: Table, columns: tuple[str, ...], needed: bool = True) -> tuple[np.ndarray, tuple[str, ...]]:
    """As `Table.codes`, for a name in one or more columns."""
    codes, names = table.codes(columns[0], needed)
    for column in columns[1:]:
        more, endings = table.codes(column, needed)
        pair, pairs = pd.factorize((codes + 1) * (len(endings) + 1) + more + 1)
        halves = zip(*np.divmod(pairs, len(endings) + 1), strict=True)
        joined = [f"{names[a - 1]} / {endings[b - 1]}" if a and b else None for a, b in halves]
        position, names = ordered_codes(pa.array(joined, pa.string()), {})
        codes = position[pair]
    return codes, names


def _groups(table: Table, layout: Layout) -> tuple[np.ndarray, tuple[str, ...]]:
    if not layout.group:
        return np.full(len(table), -1), ()
    return _named(replace(table, keys=(*table.keys, *layout.group)), layout.group, False)


def _tell(trials: Trials, layout: Layout) -> None:
    """Say whatever was not read as the standard columns of two options are."""
    notes = [f"read {listed(layout.told)}"] if layout.told else []
    if not layout.problem:
        notes.append("each person has one problem")
    if trials.options != PAIR:
        notes.append(f"the options are {listed(trials.options)}")
    if missed := np.count_nonzero(trials.choice == MISSED):
        notes.append(f"{missed:,} of {len(trials.choice):,} trials were missed")
    if notes:
        log.info("%s: %s.", trials.source, "; ".join(notes))
    if np.isnan(trials.payoffs).all():
        log.warning("%s: no trial has a payoff, so nobody could learn. Check the column.", trials.source)


def _needs_flags(trials: Trials) -> bool:
    """Whether, without them, the table that we write would leave the options in doubt."""
    unchosen = np.bincount(trials.choice + 1, minlength=len(trials.options) + 1)[1:] == 0
    return len(trials.options) > 2 and bool(unchosen.any() or doubt_about_options(trials))


def _copied(trials: Trials, layout: Layout) -> set[str]:
    """The columns that the standard ones replace. Those of problems and groups stay, as conditions."""
    names = [*layout.made, layout.choice, layout.trial, layout.forgone, "explore_a"]
    names += [each[0] for each in (layout.person, layout.payoff) if len(each) == 1]
    names += [role for role in ("problem", "group") if tuple(map(folded, getattr(layout, role))) == (role,)]
    for columns in layout.payoffs, layout.available:
        names += by_option(columns, trials.options, trials.source).values()
    return {folded(name) for name in names if name}


def _other_columns(trials: Trials, layout: Layout) -> pd.DataFrame:
    table, rows = trials.file, trials.file_row
    assert table is not None
    assert rows is not None
    added = rows < 0
    # A missed trial that the file has no row for is in the conditions that hold throughout its run.
    rows = rows[np.maximum.accumulate(np.where(added, 0, np.arange(len(rows))))]
    copied = _copied(trials, layout)
    columns = {}
    for name in table.columns:
        if folded(name) in copied:
            continue
        if name in table.repeated:
            log.warning('%s: left out the columns called "%s", as there are several.', table.source, name)
            continue
        values = pd.Series((table.text(name, False) if table.is_labelled(name) else table.values(name))[rows])
        if added.any() and np.diff(table.ranks(name)[rows])[~trials.opens_run[1:]].any():
            values = values.mask(added, np.nan if pd.api.types.is_numeric_dtype(values) else "")
        while is_standard(name) or name in columns:
            name = f"file_{name}"
        columns[name] = values
    return pd.DataFrame(columns, index=pd.RangeIndex(len(rows)))
