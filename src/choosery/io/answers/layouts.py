"""Any layout of answers, made into a long table with our names and values."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from choosery.core.answer_columns import CHOSEN, IMPORTANT, RANK, WORST, answer_columns
from choosery.core.response import BEST
from choosery.core.study import Study
from choosery.errors import InputError, listed, unknown_name
from choosery.io.answers.anchors import item_columns
from choosery.io.answers.files import FILE, Answers, People, as_several, combined, file_names, with_file
from choosery.io.answers.in_row import ShownColumns, long_from_row, with_attributes
from choosery.io.answers.joining import (
    PER_VERSION,
    SHEET,
    check_one_design,
    join_people,
    join_tasks,
    naming_of,
)
from choosery.io.answers.long import (
    OPT_OUT_ADDED,
    absent_opt_outs,
    answered,
    check_whole_tasks,
    completed,
    in_runs,
    with_opt_out,
)
from choosery.io.answers.mapping import (
    filtered,
    is_blank,
    is_per_alternative,
    read_by,
    row_rules,
    with_likely_notation,
    with_row_rules,
)
from choosery.io.answers.marks import PICK, holds_marks, note_unused_picks, require_marks, with_marks
from choosery.io.answers.maxdiff_exports import MaxDiffColumns
from choosery.io.answers.naming import Naming, paired_naming
from choosery.io.answers.pointers import Way, place_of
from choosery.io.answers.survey_exports import tidied_export, with_renamed_covariates, without_identifying
from choosery.io.answers.wide import long_from_wide
from choosery.io.tables.cells import folded, printable
from choosery.io.tables.columns import decoded, sources
from choosery.io.tables.faults import Faults
from choosery.io.tables.reading import Source, Table, read_table
from choosery.io.tasks.designs import parse_asked
from choosery.io.tasks.items import sized_for
from choosery.io.tasks.look_alikes import with_look_alikes
from choosery.io.tasks.shown import read_labels
from choosery.io.tools.sawtooth import from_single_file

log = logging.getLogger(__name__)

READ_WITH = "choosery.data"
"""The key in a pandas table's ``attrs`` for the ``[data]`` that has been applied to it already."""
_JOINED = "choosery.joined"
_OURS = ("person", "task", "alternative", "chosen")
_MAY_BE_BLANK = (CHOSEN, BEST, WORST, RANK, IMPORTANT)


def long_answers(study: Study, source: Answers, design: Source | None = None) -> Table:
    """The answered tasks of all the files."""
    study.check_has_tasks()
    data, tables = study.settings.data, []
    with Faults() as faults:
        for each in as_several(source):
            with faults.noted():
                tables.append(read_table(each, decimal=data.decimal, sheet=data.sheet))
    if len(tables) == 1:
        long = with_look_alikes(study, answered(long_tasks(study, tables[0], design)), answers=True)
        check_one_design(study, [long] * (_JOINED in long.attrs))
    else:
        long = _from_several(study, tables, design)
    note_unused_picks(study, long, long.columns)
    for label in absent_opt_outs(study, long):
        log.warning(
            "%s: has no rows for %s and no task in which it was taken, so it counts as not offered. "
            "If its rows have another name, give that under [data.codes].",
            long.source,
            label,
        )
    return long


def _from_several(study: Study, tables: list[Table], design: Source | None) -> Table:
    names, parts = file_names(tables), []
    with Faults() as faults:
        for table, name in zip(tables, names, strict=True):
            with faults.noted():
                part = long_tasks(study, with_file(table, name), design)
                require_columns(study, part)
                parts.append(with_look_alikes(study, answered(part), answers=True))
    check_one_design(study, [part for part in parts if _JOINED in part.attrs])
    # Where other files give the opt-out rows of its own, one without any is of people who had to choose.
    if any(OPT_OUT_ADDED in part.attrs for part in parts):
        parts = [with_opt_out(study, part, only_if_taken=False) for part in parts]
    return combined(study, parts, names, counted=any(_counts_people(study, table) for table in tables))


def require_columns(study: Study, table: Table) -> None:
    if all(name in table for name in _OURS[:3]):
        require_marks(study, table)
    needed = (*_OURS, *study.experiment.names, *study.model.covariate_settings)
    if len(missing := [name for name in needed if name not in table]) > 1:
        names = listed(f'"{name}"' for name in missing)
        raise InputError(
            f"{table.source}: there is no column {names}. Add them, or say under [data.columns] which of "
            f"{listed(map(printable, table.columns))} they are."
        )
    for name in needed:
        table.find(name)


def long_tasks(study: Study, table: Table, design: Source | None = None) -> Table:
    """One file's tasks. ``chosen`` is empty in those without an answer."""
    data, table = study.settings.data, replace(table, keys=_OURS[:3])
    if table.attrs.get(READ_WITH) == data.model_dump():
        return _marked(study, table)
    if all(name in table for name in (*table.keys, answer_columns(study.model.response)[0])):
        if _describes_another_table(study, table):
            log.info("%s: is in choosery's own layout already, so [data] is not applied.", table.source)
            return _marked(study, table)
        _refuse_rewriting(study, table)
    if FILE in read_by(study) and Path(table.source).is_file():
        table = with_file(table, file_names([table])[0])
    export = from_single_file(study, table)
    table, exported = tidied_export(study, export)
    whole, kept = _with_people_and_filter(study, in_runs(study, with_likely_notation(study, table)))
    table = with_renamed_covariates(study, kept, table)
    if design is None and data.design:
        design = study.folder / data.design
    if design is None and (shown := ShownColumns.find(study, table)):
        long, levels = long_from_row(study, table, shown, naming_of(study, table, exported))
        long = with_attributes(study, without_identifying(with_row_rules(study, long)), levels)
        return with_opt_out(
            study, _marked(study, _decoded(study, completed(study, long))), only_if_taken=False
        )
    table = without_identifying(with_row_rules(study, table))
    if design is None and (sets := MaxDiffColumns.find(study, export, table)):
        return _marked(study, _decoded(study, sets.long(study, table)))
    if "version" not in table and "block" in table and design is not None:
        table = table.with_columns({"version": table.cells[table.find("block")]})
    table = decoded(table, "version", data.codes.get("version", {}))
    naming = None if "alternative" in table or "choice" in table else naming_of(study, table, exported)
    if design is not None and "alternative" not in table:
        return _joined(study, table, design, naming)
    if naming or (not _is_wide(study, table) and _paired(study, table)):
        raise InputError(
            f"{table.source}: holds answers without what was shown. Name the design in the study, "
            'as design = "design.csv" under [data], or join the two with choosery convert --design.'
        )
    if _is_wide(study, table):
        return _marked(study, _decoded(study, long_from_wide(study, table)))
    table = _marked(study, _decoded(study, completed(study, table)))
    long = with_opt_out(study, table, only_if_taken=True)
    if len(long) > len(table) and len(kept) < len(whole):
        check_whole_tasks(study, whole, kept)
    return long


def _marked(study: Study, long: Table, usual: Way | None = None) -> Table:
    return with_marks(sized_for(study, long), long, usual)


def _joined(study: Study, table: Table, design: Source, naming: Naming | None) -> Table:
    study, tasks = parse_asked(study, design)
    if not naming and (naming := _paired(study, table)):
        for name in (name for name in tasks.context["task"].astype(str) if not any(map(str.isdigit, name))):
            raise InputError(
                f"{table.source}: its columns count the tasks, but the design calls one "
                f'"{printable(name)}". There, give each its number.'
            )
    long = join_people(study, table, tasks, naming) if naming else join_tasks(study, table, tasks)
    long = _decoded(study, long, skipped=(*study.experiment.names, "chosen", "available", "declined"))
    long = with_marks(study, long, "positions" if naming in (SHEET, PER_VERSION) else None)
    return replace(long, attrs={**long.attrs, _JOINED: True})


def _paired(study: Study, table: Table) -> Naming | None:
    """The naming of a table with a row per person, and a best and a worst column for each task."""
    per_task = any(name in table for name in ("task", "alternative", "choice", *study.experiment.names))
    return None if per_task or not study.model.response.has_later_picks else paired_naming(table)


def _counts_people(study: Study, table: Table) -> bool:
    """Whether the table has no ids, so that its people are numbered by their rows."""
    rule = row_rules(study).get("person")
    return rule == "row" or bool(study.settings.data.rows_per_task and not rule and "person" not in table)


def _with_people_and_filter(study: Study, table: Table) -> tuple[Table, Table]:
    """The table with each person's facts, and the rows of that which the study keeps."""
    data = study.settings.data
    if not data.people:
        return table, filtered(study, table)
    facts = tidied_export(study, read_table(study.folder / data.people, decimal=data.decimal))[0]
    people = People.of(study, with_renamed_covariates(study, facts, facts))
    whole = people.joined(table)
    kept = filtered(study, whole)
    people.check(table, kept)
    return whole, kept


def holds_answers(study: Study, table: Table) -> bool:
    """Whether a table is like the study's file of answers, so that ``[data]`` applies to it."""
    data, rules = study.settings.data, row_rules(study)
    read = {name: sources(table, rule, study.source) for name, rule in rules.items()}
    if "task" in table and "alternative" in table:
        # Scenarios in choosery's own layout may have kept a column of choices.
        raw = {folded(name) for names in read.values() for name in names} - {"row", *map(folded, rules)}
        if not all(name in table for name in raw):
            return False
    elif (
        data.design
        or data.answers
        or any(map(is_per_alternative, data.columns.values()))
        or ShownColumns.find(study, table)
        or MaxDiffColumns.find(study, table, table)
    ):
        return True
    if holds_marks(study, table):
        return True
    return any(all(each in table for each in read.get(name, [name])) for name in ("chosen", "choice"))


def _describes_another_table(study: Study, table: Table) -> bool:
    """Whether ``[data]`` describes a raw file, while choosery wrote this one."""
    data, rules = study.settings.data, row_rules(study)
    reshaped = data.design or data.answers or data.shown or data.rows_per_task
    # A rule may make its picks from a raw column that has our name, as in best = "chosen".
    named = any(
        (name == PICK or (place_of(name) or 0) > 0) and folded(rule) != CHOSEN for name, rule in rules.items()
    )
    if reshaped or named or len(rules) < len(data.columns):
        return True
    ours = (*_OURS, *answer_columns(study.model.response))
    renamed = [sources(table, rules[name], study.source) for name in ours if name in rules]
    return any(name not in table and name != "row" for names in renamed for name in names)


def _refuse_rewriting(study: Study, table: Table) -> None:
    """A rule that feeds on itself would change a converted or simulated table a second time."""
    for name, rule in row_rules(study).items():
        place = f"{study.source}, data.columns.{name}"
        if folded(rule) != folded(name) and folded(name) in map(folded, sources(table, rule, place)):
            raise InputError(
                f"{place}: {name} is made from itself, so tables that choosery wrote would be changed twice. "
                f"Give the new column, and its attribute, another name, such as {name}_scaled."
            )


def _is_wide(study: Study, table: Table) -> bool:
    if any(map(is_per_alternative, study.settings.data.columns.values())):
        return True
    attributes = all(name in table for name in study.experiment.names)
    picks = "choice" in table or holds_marks(study, table)
    return picks and "alternative" not in table and (study.experiment.rules.within_profile or not attributes)


def _decoded(study: Study, table: Table, skipped: tuple[str, ...] = ()) -> Table:
    """Cells of attributes that an alternative lacks, or that are unavailable, need no code."""
    done = ("alternative", "choice", "version", PICK, *skipped)
    codes = {name: each for name, each in study.settings.data.codes.items() if name not in done}
    if IMPORTANT in codes and IMPORTANT not in table and (each_item := item_columns(table)):
        codes = dict.fromkeys(each_item, codes.pop(IMPORTANT)) | codes
    attributes = {attribute.name: attribute for attribute in study.experiment.attributes}
    with Faults() as faults:
        for name in sorted(codes, key=lambda name: name in attributes):
            if name not in table:
                raise unknown_name(f"{study.source}, data.codes", "column", name, table.columns)
            needed = ~is_blank(table, name) if name in _MAY_BE_BLANK else np.ones(len(table), bool)
            if name in attributes:
                label, labels = read_labels(table, sized_for(study, table))
                needed = np.array([study.experiment.has(each, attributes[name]) for each in labels])[label]
                needed &= table.flags("available") if "available" in table else True
            with faults.noted():
                table = decoded(table, name, codes[name], needed)
    return table
