"""The exact likelihood of given traits."""

import numpy as np
import pandas as pd

from choosery.io.tables.reading import Source, read_table
from choosery.learning.data.complete import complete_trials
from choosery.learning.data.traits import model_of_traits, parse_traits
from choosery.learning.data.trials import Trials, TrialsSource
from choosery.learning.estimate.history import History
from choosery.learning.model import Model, ModelSource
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
    Settings that ``model`` leaves out come from the table. A table without the column ``invariant`` is taken
    to come from elsewhere, and its first gap is measured from payoffs of 0.
    """
    parsed = complete_trials(trials, explore_a)
    probabilities = _chances_from_table(parsed, traits, model, threads)
    person, people = parsed.person[~parsed.opens_run], len(parsed.people)
    with np.errstate(divide="ignore"):
        logs = np.log(probabilities)
    return pd.DataFrame(
        {
            "person": parsed.people,
            "trials": np.bincount(person, minlength=people),
            "impossible": np.bincount(person[probabilities == 0], minlength=people),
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
    """The trials with a column probability_a: the exact chance of A, given all earlier trials.

    The model is found as in `log_likelihood`.
    """
    parsed = complete_trials(trials, explore_a)
    probabilities = _chances_from_table(parsed, traits, model, threads)
    return with_probabilities(parsed, probabilities)


def scoring_model(traits: Source, model: ModelSource) -> Model:
    return model_of_traits(traits, model, invariant=False)


def _chances_from_table(
    trials: Trials, traits: Source, model: ModelSource, threads: int | None
) -> np.ndarray:
    table = read_table(traits)
    return chances_of_choices(
        trials, parse_traits(table, trials.people)[1], scoring_model(table, model), threads
    )


def chances_of_choices(trials: Trials, traits: np.ndarray, model: Model, threads: int | None) -> np.ndarray:
    """The probability of each scored choice, from [person, trait]."""

    def of_person(person: int) -> np.ndarray:
        return History.of(trials, person, model).probabilities(traits[person])

    return np.concatenate(each(of_person, range(len(trials.people)), "Scoring choices", threads))


def with_probabilities(trials: Trials, probabilities: np.ndarray) -> pd.DataFrame:
    scored, probability_a = ~trials.opens_run, trials.explore_a.copy()
    probability_a[scored] = np.where(trials.chose_a[scored], probabilities, 1 - probabilities)
    return trials.table().assign(probability_a=probability_a)
