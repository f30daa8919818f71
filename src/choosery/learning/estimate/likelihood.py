"""The exact likelihood of given traits."""

import numpy as np
import pandas as pd

from choosery.io.tables.reading import Source
from choosery.learning.data.traits import parse_traits
from choosery.learning.data.trials import Trials, TrialsSource, parse_trials
from choosery.learning.estimate.history import History
from choosery.learning.model import Model, ModelSource, as_model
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
