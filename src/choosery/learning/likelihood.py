"""The exact likelihood of given traits."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from choosery.errors import InputError, listed
from choosery.io.tables import Source, read_table
from choosery.kernels.learning.model import MOST_MU
from choosery.learning.history import History
from choosery.learning.model import TRAITS, Model, ModelSource, as_model
from choosery.learning.trials import Trials, TrialsSource, parse_trials
from choosery.runtime.work import each


def log_likelihood(
    trials: TrialsSource,
    traits: Source,
    *,
    explore_a: float | None = None,
    model: ModelSource = None,
    threads: int | None = None,
) -> pd.DataFrame:
    """Each person's exact log-likelihood at their row of ``traits``, over all but each problem's first trial.

    The columns are person, trials, impossible and log_likelihood, which is −∞ if any choice is impossible.
    """
    parsed = parse_trials(trials, explore_a)
    chances = chances_of_choices(parsed, parse_traits(traits, parsed.people)[1], as_model(model), threads)
    person, people = parsed.person[~parsed.opens_run], len(parsed.people)
    with np.errstate(divide="ignore"):
        logs = np.log(chances)
    return pd.DataFrame(
        {
            "person": parsed.people,
            "trials": np.bincount(person, minlength=people),
            "impossible": np.bincount(person[chances == 0], minlength=people),
            "log_likelihood": np.bincount(person, logs, people),
        }
    )


def choice_probabilities(
    trials: TrialsSource,
    traits: Source,
    *,
    explore_a: float | None = None,
    model: ModelSource = None,
    threads: int | None = None,
) -> pd.DataFrame:
    """The trials with a column probability_a: the exact chance of A, given all earlier trials."""
    parsed = parse_trials(trials, explore_a)
    chances = chances_of_choices(parsed, parse_traits(traits, parsed.people)[1], as_model(model), threads)
    return with_probabilities(parsed, chances)


def chances_of_choices(trials: Trials, traits: np.ndarray, model: Model, threads: int | None) -> np.ndarray:
    """The probability of each scored choice, from [person, trait]."""

    def of_person(person: int) -> np.ndarray:
        return History.of(trials, person, model).chances(traits[person])

    return np.concatenate(each(of_person, range(len(trials.people)), "Scoring choices", threads))


def with_probabilities(trials: Trials, chances: np.ndarray) -> pd.DataFrame:
    scored, probability_a = ~trials.opens_run, trials.explore_a.copy()
    probability_a[scored] = np.where(trials.chose_a[scored], chances, 1 - chances)
    return trials.table().assign(probability_a=probability_a)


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
