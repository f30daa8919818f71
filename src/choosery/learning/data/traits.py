"""Tables of people's traits."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from choosery.errors import InputError, listed
from choosery.io.tables.reading import Source, read_table
from choosery.kernels.learning.model import MOST_MU
from choosery.learning.model import TRAITS


def parse_traits(source: Source, people: Sequence[str] | None = None) -> tuple[tuple[str, ...], np.ndarray]:
    """The names and [person, trait] of these people, or of everybody in the table."""
    table = replace(read_table(source), keys=("person",))
    names = pd.Index(table.text("person"))
    table.refuse(names.duplicated(), "person", "Give each person one row.")
    traits = np.column_stack([table.numbers(trait) for trait in TRAITS])
    for trait, values in zip(TRAITS, traits.T, strict=True):
        if trait == "mu":
            table.refuse(
                ~np.isin(values, range(1, MOST_MU + 1)), trait, f"Give a whole number, 1 to {MOST_MU}."
            )
        else:
            table.refuse((values < 0) | (values > 1), trait, "Give a number from 0 to 1.")
    wanted = names if people is None else pd.Index(people)
    rows = names.get_indexer(wanted)
    if (rows < 0).any():
        raise InputError(
            f"{table.source}: has no row for person {listed(wanted[rows < 0])}. Add their traits."
        )
    return tuple(wanted), traits[rows]


def traits_table(people: Sequence[str], traits: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"person": people, **dict(zip(TRAITS, traits.T, strict=True))}).astype({"mu": int})
