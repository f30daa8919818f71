"""The exact likelihood of given traits."""

import numpy as np
import pandas as pd

from choosery.errors import InputError
from choosery.io.tables.reading import Source, read_table
from choosery.learning.data.conditions import cells_of
from choosery.learning.data.mapping import MappingSource
from choosery.learning.data.reading import parse_trials
from choosery.learning.data.traits import model_of_traits, parse_traits
from choosery.learning.data.trials import MISSED, Trials, TrialsSource
from choosery.learning.learners.catalogue import LearnerSource, as_learner, published_isaw
from choosery.learning.learners.isaw.history import History
from choosery.learning.learners.rules.rule import Rule
from choosery.learning.model import Model, ModelSource
from choosery.runtime.work import each


def log_likelihood(
    trials: TrialsSource,
    traits: Source,
    *,
    explore_a: float | None = None,
    model: LearnerSource = None,
    mapping: MappingSource | None = None,
    threads: int | None = None,
) -> pd.DataFrame:
    """Each person's exact log-likelihood at their row of ``traits``, over all but each problem's first trial.

    The columns are person, trials, impossible and log_likelihood, which is −∞ if any choice is impossible.
    ``model`` is any learner. I-SAW's settings that it leaves out come from the table. One without the column
    ``invariant`` is taken to come from elsewhere, and its first gap is measured from payoffs of 0.
    """
    parsed = parse_trials(trials, explore_a, mapping)
    probabilities = _chances_from_table(parsed, traits, model, threads)
    person, people = parsed.person[parsed.scored], len(parsed.people)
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
    model: LearnerSource = None,
    mapping: MappingSource | None = None,
    threads: int | None = None,
) -> pd.DataFrame:
    """The trials with a column probability_a: the exact chance of A, given all earlier trials.

    With more than two options the column is probability, that of the choice made. The model is found as in
    `log_likelihood`.
    """
    parsed = parse_trials(trials, explore_a, mapping)
    probabilities = _chances_from_table(parsed, traits, model, threads)
    return with_probabilities(parsed, probabilities)


def scoring_model(traits: Source, model: ModelSource) -> Model:
    return model_of_traits(traits, model, invariant=False)


def _chances_from_table(
    trials: Trials, traits: Source, model: LearnerSource, threads: int | None
) -> np.ndarray:
    table, learner = read_table(traits), as_learner(model)
    if reason := learner.unsuited(trials):
        raise InputError(reason)
    if isinstance(learner, Rule):
        rule = learner.as_stated_in(table).prepared(trials)
        likelihood = rule.likelihood(trials, cells_of(trials), dtype=np.float64)
        return likelihood.probabilities([rule.values_in(table, trials.people)[1]])
    if not (isaw := published_isaw(learner)):
        raise InputError(f"{learner.name} is only fitted jointly. Predict from its fit, or compare it.")
    return chances_of_choices(
        trials, parse_traits(table, trials.people)[1], scoring_model(table, isaw), threads
    )


def chances_of_choices(trials: Trials, traits: np.ndarray, model: Model, threads: int | None) -> np.ndarray:
    """The probability of each scored choice, from [person, trait]."""

    def of_person(person: int) -> np.ndarray:
        return History.of(trials, person, model).probabilities(traits[person])

    return np.concatenate(each(of_person, range(len(trials.people)), "Scoring choices", threads))


def with_probabilities(trials: Trials, probabilities: np.ndarray) -> pd.DataFrame:
    scored, chances = trials.scored, np.full(len(trials.choice), np.nan)
    chances[scored] = probabilities
    if len(trials.options) > 2:
        return trials.table().assign(probability=chances)
    first = np.where(trials.choice == MISSED, np.nan, trials.explore_a)
    return trials.table().assign(
        probability_a=np.where(scored, np.where(trials.chose_a, chances, 1 - chances), first)
    )
