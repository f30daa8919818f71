"""Tables of tasks without answers: designs and scenarios."""

from dataclasses import replace

import numpy as np
import pandas as pd

from choosery.core.experiment import Experiment
from choosery.core.provenance import CHOSEN_BY
from choosery.core.scenarios import ROW, Scenarios
from choosery.core.study import Study
from choosery.core.tasks import Tasks
from choosery.errors import listed
from choosery.io.tables.reading import Source, Table, read_table
from choosery.io.tasks.grouping import Grouping
from choosery.io.tasks.items import long_from_sets, sized_for
from choosery.io.tasks.levels import on_levels
from choosery.io.tasks.look_alikes import note_market_look_alikes, with_look_alikes
from choosery.io.tasks.plausibility import refuse_level_numbers, refuse_off_levels
from choosery.io.tasks.products import group_products, read_known_shares, with_reach
from choosery.io.tasks.shown import read_availability, read_labels, read_tasks, read_weights, with_fixed
from choosery.io.tools.ngene import SITUATION, long_from_ngene
from choosery.io.tools.sawtooth import CONCEPT, long_from_sawtooth, with_plain_header


def read_design(study: Study, source: Source) -> pd.DataFrame:
    """Read and check a design, ours or from Ngene or Sawtooth, as a long table."""
    study, tasks = parse_asked(study, source)
    context = {name: column for name, column in tasks.context.items() if name != CHOSEN_BY}
    return study.experiment.table(replace(tasks, context=context), ("version", "task"))


def parse_asked(study: Study, source: Source) -> tuple[Study, Tasks]:
    """`parse_design`, where the design and not the study says how many items a task has."""
    study = sized_for(study, table := _long_design(study, source))
    return study, parse_design(study, table)


def parse_design(study: Study, source: Source) -> Tasks:
    """Tasks in order of version and task, with a slot for each of the study's alternatives.

    Version 0 holds the hold-out tasks. An opt-out or status quo that the file leaves out is put in.
    """
    experiment = study.experiment
    table = _long_design(study, source)
    version = table.integers("version")
    table.refuse(version < 0, "version", "Number versions from 1; version 0 holds hold-out tasks.")
    table = replace(table.with_columns({"version": version}), keys=("version", "task", "alternative"))
    rows = Grouping.of(with_look_alikes(study, table), *read_labels(table, study), aligned=True)
    # A study that can be designed has the stricter check below.
    tasks = read_tasks(
        study, rows, read_availability(rows), None if experiment.designable else refuse_off_levels
    )
    if experiment.rules.alternatives is not None:
        tasks = with_fixed(experiment, _on_own_levels(experiment, rows, tasks), experiment.fixed)
        for label, lacking in zip(tasks.labels, (tasks.label < 0).T, strict=True):
            rows.refuse(lacking, f"the task lacks alternative {label}. Add its row.")
    version = version[rows.first]
    chosen_by = np.where(version == 0, "holdout", "fixed").astype(object)
    return tasks.with_context(version=version, **{CHOSEN_BY: chosen_by})


def parse_scenarios(study: Study, source: Source, *, answered: bool = False) -> Scenarios:
    """Tasks to predict, coded as the study was. Any ``person`` and ``weight`` go into the context.

    Only in a table of ``answered`` tasks is ``task`` a number that the model may read.
    """
    table = read_table(source, decimal=study.settings.data.decimal)
    table = replace(table, keys=("person",) * ("person" in table) + ("task", "alternative"))
    label, labels = read_labels(table, study, any_others=True)
    if answered:
        rows, products = Grouping.of(with_look_alikes(study, table), label, labels), labels
        reach, known = np.ones(len(table)), np.full(len(table), np.nan)
    else:
        table, reach = with_reach(table)
        rows, products = group_products(study, with_look_alikes(study, table), label, labels)
        known = read_known_shares(table, read_availability(rows))
        note_market_look_alikes(study, rows.table)
    shown = read_tasks(study, rows, read_availability(rows), refuse_level_numbers, numbered=answered)
    reach, known = rows.by_slot(reach, 0.0) * shown.available, rows.by_slot(known, np.nan)
    tasks = Scenarios(
        **vars(shown.with_context(**{ROW: rows.first})), products=products, reach=reach, known=known
    )
    tasks = tasks.with_context(weight=read_weights(rows)) if "weight" in table else tasks
    return tasks.with_context(person=table.text("person")[rows.first]) if "person" in table else tasks


def _long_design(study: Study, source: Source) -> Table:
    study.check_has_tasks()
    table = with_plain_header(read_table(source, decimal=study.settings.data.decimal))
    if SITUATION in table:
        return long_from_ngene(study, table)
    if CONCEPT in table and "alternative" not in table:
        table = long_from_sawtooth(study, table)
    if "version" in (table := long_from_sets(study, table)):
        return table
    blocked = "block" in table and "block" not in study.experiment.names
    return table.with_columns({"version": table.codes("block")[0] + 1 if blocked else np.ones(len(table))})


def _on_own_levels(experiment: Experiment, rows: Grouping, tasks: Tasks) -> Tasks:
    """Refuse a value that the study does not allow that alternative."""
    if not experiment.designable:
        return tasks
    values = tasks.values.copy()
    for slot, options in enumerate(experiment.options):
        own = rows.slot == slot
        table, task = rows.table.select(own), rows.task[own]
        for a, (attribute, allowed) in enumerate(zip(experiment.attributes, options, strict=True)):
            shown = values[task, slot, a]
            if attribute.named:
                names = listed(attribute.level_of(value) for value in allowed[~np.isnan(allowed)])
                stray = ~np.isnan(shown) & ~np.isin(shown, allowed)
                table.refuse(stray, attribute.name, f"This alternative's levels are {names}. Choose one.")
            else:
                values[task, slot, a] = on_levels(table, attribute.name, shown, allowed)
    return replace(tasks, values=values)
