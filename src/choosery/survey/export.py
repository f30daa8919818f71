"""The collected answers as tables."""

import logging
from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import sqlalchemy as sa

from choosery.core.answer_columns import answers_table
from choosery.core.policy import learns_prior
from choosery.core.provenance import CHOSEN_BY, STEP
from choosery.core.response import DECLINED, Answers
from choosery.core.study import Study
from choosery.core.tasks import Tasks
from choosery.errors import InputError, listed, unknown_name
from choosery.survey.changes import design_changes, wording_of
from choosery.survey.codebook import codebook
from choosery.survey.game.tables import bonuses_due, earnings, trials_table
from choosery.survey.given_columns import given_columns, status_columns
from choosery.survey.questionnaire.items import study_items
from choosery.survey.questionnaire.variants import Variants
from choosery.survey.records import Picked, Respondent, as_arrays
from choosery.survey.storage import launch as launches
from choosery.survey.storage import responses, wordings
from choosery.survey.storage.counts import REAL, speeder_threshold
from choosery.survey.storage.database import Database, database_url
from choosery.survey.storage.schema import answers, respondents

log = logging.getLogger(__name__)

_COUNTED = ("straight_liner", "failed_attention", "changed_repeats")
_FLAGS = ("unfinished", "speeder", *_COUNTED)
_ATTRIBUTE_ORDER = "attribute_order"
_ONLY_FOR_PEOPLE = ("started", "minutes", "median_seconds", "wordings", "trials", "points", "bonus")
_ONLY_FOR_TASKS = ("version", "failed_attention", "changed_repeats")


@dataclass(frozen=True, eq=False)
class Collected:
    """What a survey has collected, without previews."""

    study: Study
    """As it was fielded."""
    choices: pd.DataFrame
    """One row for each alternative of each answered task, in the order shown. `fit` reads it as it is.
    For a repeated-choice experiment, one row for each trial, which `learning.read_trials` reads."""
    people: pd.DataFrame
    """One row for each person who opened the survey, whatever their outcome."""
    outcomes: dict[str, int]
    """How many people had each outcome."""
    flagged: dict[str, int]
    """How many have each quality flag."""
    wordings: pd.DataFrame
    """One row for each text in each version of the wording."""
    codebook: pd.DataFrame
    """One row for each column of the choices and the people."""
    bonuses: pd.DataFrame
    """The panel's id and the amount, for each complete who has an id and has earned a bonus."""


def export_answers(
    study: Study, database: str | Path | None = None, *, without: Collection[str] = ()
) -> Collected:
    """The answers to a web survey, as they stand at one moment. It is safe during fieldwork.

    ``database`` is as for `survey_app`. ``without`` leaves whole people out of the choices: any of
    "unfinished", "speeder", "straight_liner", "failed_attention" and "changed_repeats".
    """
    with closing(Database(database_url(study, database))) as store:
        collected = collect(store, without)
    try:
        changes = design_changes(collected.study, study)
    except InputError as error:
        # A study that has since been edited for the analysis need not be one that could be served.
        changes = [f"it could not be served now ({error})"]
    if changes:
        log.warning(f"{study.source} is not as fielded: {listed(changes)}. The export is as people saw it.")
    return collected


def collect(store: Database, without: Collection[str] = ()) -> Collected:
    for flag in without:
        if flag not in _FLAGS:
            raise unknown_name("without", "flag", flag, _FLAGS)
    if store.format():
        store.upgrade()
    with store.snapshot() as connection:
        if not (store.format() and (launch := launches.read(connection))):
            raise InputError(f"{store.name}: holds no survey. Name the database that it was served with.")
        study = launch.fielded_study(store.name)
        variants, persons = Variants(study), responses.everybody(connection)
        threshold = speeder_threshold(connection, study)
        designs = {each.number: variants.design_name(variants.cell_of(each.background)) for each in persons}
        rows: dict[str, list[sa.Row]] = {name: [] for name in variants.designs}
        query = (
            sa.select(answers).join(respondents).where(REAL).order_by(answers.c.respondent, answers.c.task)
        )
        for row in connection.execute(query):
            rows[designs[row.respondent]].append(row)
        texts = _wording_table(wordings.read(connection))
    items = study_items(study)
    ours, theirs = (
        _survey_columns(persons, launch, designs, threshold),
        given_columns(variants, items, persons),
    )
    if not any(map(learns_prior, variants.designs.values())):
        del ours["prior_version"]
    taken = {name.casefold() for name in (*study.experiment.names, *theirs)}

    def free(name: str) -> str:
        """The study's own names come first: an attribute may well be called outcome or position."""
        return f"survey_{name}" if name.casefold() in taken else name

    flags, earned = ours[["speeder", *_COUNTED]] > 0, earnings(variants, persons)
    if study.settings.lotteries:
        choices = trials_table(rows, {name: launch.problems(name) for name in variants.designs}, free)
        ours = ours.drop(columns=list(_ONLY_FOR_TASKS)).join(
            earned.astype(dict.fromkeys(earned.columns[1:], float))
        )
    else:
        choices = _all_choices(variants, rows, free)
    statuses = {key: free(f"{key}_status") for item in items for key in item.keys}
    people = ours.rename(columns=free).join(theirs)
    private = [key for item in items for key in item.all_keys if key in (item.other_key, item.order_key)]
    carried = people.drop(columns=[*(free(name) for name in _ONLY_FOR_PEOPLE if name in ours), *private])
    if study.settings.lotteries:
        # In a table of trials, an outcome is a payoff.
        carried = carried.rename(columns={"outcome": "survey_outcome"})
    choices = choices.join(carried, on="person")
    people = people.join(status_columns(items, persons).rename(columns=statuses)).reset_index()
    left_out = flags.assign(unfinished=ours["outcome"] != "complete")[list(without)].any(axis=1)
    choices = choices[~choices["person"].isin(ours.index[left_out])].reset_index(drop=True)
    outcomes = ours["outcome"].value_counts().to_dict()
    book = codebook(study, items, {"choices": choices, "people": people}, statuses)
    due = bonuses_due(persons, earned)
    return Collected(study, choices, people, outcomes, flags.sum().to_dict(), texts, book, due)


def _all_choices(
    variants: Variants, rows: dict[str, list[sa.Row]], free: Callable[[str], str]
) -> pd.DataFrame:
    ordered = any(variants.of(cell).settings.survey.look.shuffle_attributes for cell in variants.cells)
    parts = [_choices(each, rows[name], free, ordered) for name, each in variants.designs.items()]
    choices = pd.concat([part for part in parts if len(part)] or parts[:1])
    return choices.sort_values(["person", "task", free("position")])


def _choices(
    study: Study, stored: Sequence[sa.Row], free: Callable[[str], str], ordered: bool
) -> pd.DataFrame:
    """The answers to one design."""
    tasks, given, places = _answered_tasks(stored, study, ordered)
    for name in [name for name in ("seconds", "wording", _ATTRIBUTE_ORDER) if name in tasks.context]:
        tasks.context[free(name)] = tasks.context.pop(name)
    choices, position = answers_table(study.model.response, tasks, given), free("position")
    choices.insert(list(choices).index(study.experiment.names[0]), position, places[tasks.label >= 0])
    return choices.astype({STEP: "Int64", position: "Int64"})


def _answered_tasks(
    stored: Sequence[sa.Row], study: Study, ordered: bool
) -> tuple[Tasks, Answers, np.ndarray]:
    """The tasks with their context, their answers, and [task, alternative]: the places on the page."""
    experiment, slots = study.experiment, len(study.experiment.labels)
    values, orders, picked, rows, attribute_orders = [], [], [], [], []
    for person, task, chosen, declined, seconds, shown, wording, later in stored:
        values.append(np.array(shown["values"], float))
        orders.append(shown["order"])
        attribute_orders.append(" > ".join(shown.get(_ATTRIBUTE_ORDER, experiment.names)))
        picked.append(Picked(chosen, declined, later))
        rows.append((person, task, bool(declined), shown[CHOSEN_BY], shown[STEP], seconds, wording))
    kinds = {
        "person": int,
        "task": int,
        DECLINED: int,
        CHOSEN_BY: object,
        STEP: float,
        "seconds": float,
        "wording": int,
    }
    context: dict[str, np.ndarray] = {
        name: np.array([row[c] for row in rows], kind) for c, (name, kind) in enumerate(kinds.items())
    }
    if not experiment.rules.dual_response:
        del context[DECLINED]
    if ordered:
        context[_ATTRIBUTE_ORDER] = np.array(attribute_orders, object)
    places, sizes = np.full((len(rows), slots), np.nan), np.array([len(order) for order in orders], int)
    task, place = np.nonzero(np.arange(slots) < sizes[:, None])
    places[task, np.fromiter(chain.from_iterable(orders), int)] = place + 1
    shaped = np.reshape(values, (len(rows), slots, len(experiment.attributes)))
    tasks = Tasks.complete(shaped, experiment.labels, **context)
    # An anchor, or the opt-out of a dual response, is part of the task without a place on the page.
    offered = ~np.isnan(places) | tasks.among(experiment.opt_outs)
    tasks = replace(tasks, available=offered, label=np.where(offered, tasks.label, -1))
    return tasks, as_arrays(study.model.response, picked), places


def _survey_columns(
    persons: Sequence[Respondent], launch: launches.Launch, designs: dict[int, str], threshold: float
) -> pd.DataFrame:
    """What the survey itself noted of each person. ``designs`` names each one's."""
    stored = pd.DataFrame(list(map(vars, persons)), columns=list(respondents.c.keys()))
    stored = stored.astype({"number": int, "pace": float, "started": float, "page_since": float})
    numbers = {name: launch.version_numbering(name) for name in set(designs.values())}
    versions = [None if p.version is None else numbers[designs[p.number]](p.version) for p in persons]
    columns = {
        "version": pd.array(versions, "Int64"),
        "prior_version": stored["prior_version"].astype(int),
        "outcome": stored["outcome"].fillna("unfinished").astype(str),
        "started": _in_utc(stored["started"]),
        "minutes": ((stored["page_since"] - stored["started"]) / 60).round(2),
        "median_seconds": stored["pace"].round(3),
        "wordings": pd.array([" and ".join(map(str, each.wordings)) or None for each in persons], "str"),
        "speeder": (stored["pace"] < threshold).astype(int),
    } | {name: stored[name].astype(int) for name in _COUNTED}
    return pd.DataFrame(columns).set_axis(pd.Index(stored["number"], name="person"))


def _wording_table(versions: Sequence[sa.Row]) -> pd.DataFrame:
    rows = [(each.version, each.since, *text) for each in versions for text in wording_of(each.study).items()]
    table = pd.DataFrame(rows, columns=["wording", "since", "key", "text"])
    return table.assign(since=_in_utc(table["since"].astype(float)))


def _in_utc(seconds: pd.Series) -> pd.Series:
    return pd.to_datetime(seconds, unit="s").dt.strftime("%Y-%m-%dT%H:%M:%SZ")
