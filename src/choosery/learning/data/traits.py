"""Tables of people's traits."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from choosery.errors import InputError, listed
from choosery.io.tables.reading import Source, Table, read_table
from choosery.io.tables.spelling import positions_among
from choosery.kernels.learning.model import MOST_MU
from choosery.learning.model import TRAITS, Model, ModelSource, as_model


def parse_traits(source: Source, people: Sequence[str] | None = None) -> tuple[tuple[str, ...], np.ndarray]:
    """The names and [person, trait] of these people, or of everybody in the table."""
    table, names, rows = people_in(source, people)
    traits = np.column_stack([table.numbers(trait) for trait in TRAITS])
    for trait, values in zip(TRAITS, traits.T, strict=True):
        if trait == "mu":
            table.refuse(
                ~np.isin(values, range(1, MOST_MU + 1)), trait, f"Give a whole number, 1 to {MOST_MU}."
            )
        else:
            table.refuse((values < 0) | (values > 1), trait, "Give a number from 0 to 1.")
    return names, traits[rows]


def people_in(source: Source, people: Sequence[str] | None) -> tuple[Table, tuple[str, ...], np.ndarray]:
    """A table of traits, the names of these people or of everybody in it, and their rows."""
    table = replace(read_table(source), keys=("person",))
    names = pd.Index(table.text("person"))
    table.refuse(names.duplicated(), "person", "Give each person one row.")
    wanted = names if people is None else pd.Index(people)
    rows = positions_among(names, wanted)
    if (rows < 0).any():
        raise InputError(
            f"{table.source}: has no row for person {listed(wanted[rows < 0])}. Add their traits."
        )
    return table, tuple(wanted), rows


def model_of_traits(source: Source, model: ModelSource, **unstated: bool) -> Model:
    """The model that a traits table belongs to.

    Each setting comes from ``model`` if it is given there, else from the table, else from ``unstated``.
    """
    table = replace(read_table(source), keys=("person",))
    stated: dict[str, Any] = {}
    for key, read in ("invariant", table.flags), ("first_gap", table.flags), ("memory", table.integers):
        if key in table:
            values = read(key)
            table.refuse(values != values[0], key, "Give everybody the same, or split the table by model.")
            stated[key] = values[0].item()
    return Model(table.source, **unstated | stated | as_model(model).given)


def model_columns(model: Model) -> dict[str, Any]:
    """The settings that give traits their meaning, as columns for `model_of_traits` to read."""
    unusual = model.settings.model_dump(include={"first_gap", "memory"}, exclude_defaults=True)
    return {"invariant": model.invariant} | unusual


def traits_table(people: Sequence[str], traits: np.ndarray, model: Model, **columns: Any) -> pd.DataFrame:
    values = dict(zip(TRAITS, traits.T, strict=True)) | columns | model_columns(model)
    return pd.DataFrame({"person": people, **values}).astype({"mu": int})
