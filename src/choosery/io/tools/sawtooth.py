"""Sawtooth's design file: version, task and concept, then each attribute's level, counted from 1."""

import re

import numpy as np
import pandas as pd

from choosery.core.study import Study
from choosery.core.tasks import Tasks
from choosery.errors import InputError, did_you_mean, listed
from choosery.io.tables.cells import folded
from choosery.io.tables.reading import Table

CONCEPT = "Concept"


def long_from_sawtooth(study: Study, table: Table) -> Table:
    """Columns without Sawtooth's "Att 1 - " in their name hold the levels themselves."""
    experiment = study.experiment
    matches = (re.fullmatch(r"att\W*\d+\W+(.+)", column, re.I) for column in table.columns)
    theirs = {folded(found[1]): found[0] for found in matches if found}
    concepts = [label for label in experiment.labels if label not in experiment.opt_outs]
    columns = {"alternative": table.text(CONCEPT)}
    if theirs and experiment.rules.alternatives is not None:
        concept = table.integers(CONCEPT)
        table.refuse(
            (concept < 1) | (concept > len(concepts)), CONCEPT, f"The study has {len(concepts)} of them."
        )
        columns["alternative"] = np.array(concepts, object)[concept - 1]
    for attribute in experiment.attributes if theirs else ():
        column = theirs.get(folded(attribute.name)) or theirs.get(folded(attribute.label))
        if column is None:
            raise InputError(
                f"{table.source}: has no column for {attribute.name} among {listed(theirs.values())}. "
                f"Give the attribute Sawtooth's name as its label.{did_you_mean(attribute.label, theirs)}"
            )
        level, count = table.integers(column), len(attribute.levels)
        remedy = f"Sawtooth counts levels from 1, and the study lists {count}. List them all, in its order."
        table.refuse((level < 0) | (level > count), column, remedy)
        columns[attribute.name] = np.array([None, *attribute.levels], object)[level]
    return table.without(CONCEPT, *theirs.values()).with_columns(columns)


def sawtooth_design(study: Study, design: Tasks) -> pd.DataFrame:
    """Versions and tasks are numbered without gaps. Sawtooth adds the opt-out itself."""
    experiment, version = study.experiment, design.context["version"]
    if not design.available.all() or not experiment.designable:
        raise InputError(
            f"{study.source}: a Sawtooth design needs every attribute's levels and the same alternatives in "
            "every task. List the levels and the alternatives."
        )
    concepts = [slot for slot, label in enumerate(design.labels) if label not in experiment.opt_outs]
    keys = {
        "Version": np.unique(version, return_inverse=True)[1] + (version.min() > 0),
        "Task": pd.Series(version).groupby(version).cumcount().to_numpy() + 1,
    }
    columns = {name: np.repeat(column, len(concepts)) for name, column in keys.items()}
    columns[CONCEPT] = np.tile(np.arange(len(concepts)) + 1, len(design))
    for a, attribute in enumerate(experiment.attributes):
        is_level = design.values[:, concepts, a].reshape(-1, 1) == attribute.values
        columns[f"Att {a + 1} - {attribute.label}"] = np.where(
            is_level.any(axis=1), is_level.argmax(axis=1) + 1, 0
        )
    return pd.DataFrame(columns)
