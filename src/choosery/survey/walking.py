"""Simulated respondents that take every path through a survey before it is launched."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from secrets import token_urlsafe
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from choosery.core.settings.shorthands import LANGUAGE
from choosery.core.study import Study
from choosery.errors import ChooseryError, InputError
from choosery.io.tables.reading import Source
from choosery.runtime.progress import progress
from choosery.survey import interview
from choosery.survey.fieldwork import Fieldwork, open_fieldwork
from choosery.survey.naming import OUTCOMES, arms_name, page_names, quota_rule
from choosery.survey.panel import Arrival
from choosery.survey.questionnaire.entries import Entries, form_of
from choosery.survey.questionnaire.pages import Page
from choosery.survey.questionnaire.routes import Route, routes
from choosery.survey.questionnaire.variants import Variants
from choosery.survey.records import Respondent
from choosery.survey.simulated_picks import at_next_landmark, some_picks, some_press
from choosery.survey.storage import responses
from choosery.survey.web.views import FormState, Views

MOST_PEOPLE = 10_000


@dataclass(frozen=True, eq=False)
class Walk:
    """Where simulated respondents got to."""

    paths: pd.DataFrame
    """One row for each of them: arms, language, ending, how many pages and questions, and which pages."""
    pages: pd.DataFrame
    """For each page, how many reached it."""
    endings: pd.DataFrame
    """For each ending, how many reached it, and the fewest, median and most pages before it."""
    conditions: pd.DataFrame
    """For each ``show_if`` and quota, how often it held and how often it did not."""
    unreached: list[str]
    """The pages and endings that nobody reached, and the conditions that never held."""
    every_path: bool
    """False with too many paths, or a condition that does arithmetic on a typed answer or compares two."""


@dataclass(frozen=True)
class _Trip:
    person: Respondent
    """As they ended."""
    pages: list[Page]


def walk_survey(study: Study, *, people: int = 300, design: Source | None = None, seed: int = 0) -> Walk:
    """Send a simulated respondent along each path through the web survey, in each arm and language.

    They use the survey's own code and a temporary database. If there are more paths than ``people``, those
    that add a page or a condition come first. A few more people then decline, and meet full quotas.
    """
    if not 1 <= people <= MOST_PEOPLE:
        raise InputError(f"people is {people:,}. Give from 1 to {MOST_PEOPLE:,}.")
    with TemporaryDirectory(prefix="choosery-") as folder:
        field = open_fieldwork(study, Path(folder, "walk.sqlite"), design, seed)
        with closing(field.database):
            found, are_all = routes(field.questionnaire, seed)
            wanted, views, trips = _in_order(found), Views(field), []
            with progress("Walking", len(wanted[:people])) as advance:
                for n, route in enumerate(wanted[:people]):
                    trips.append(_trip(field, views, route, block=n))
                    advance()
            trips.append(_trip(field, views, wanted[0], declines=True))
            trips += _turned_away(field, views, found)
    return _walk(field, trips, are_all and len(wanted) <= people)


def _in_order(found: Sequence[Route]) -> list[Route]:
    """One for each path. The first few meet every fork both ways, and then do so in each arm and language."""

    def anywhere(route: Route) -> set:
        return {*route.forks, *route.quotas, route.screened_out or route.start}

    def at_start(route: Route) -> set:
        return {(route.start, fork) for fork in route.forks}

    first: dict[int, None] = {}
    for features in anywhere, at_start:
        left = dict(enumerate(map(features, found)))
        met = set().union(*(left[n] for n in first))
        while left := {n: new for n, each in left.items() if (new := each - met)}:
            best = max(left, key=lambda n: len(left[n]))
            first[best], met = None, left[best]
    paths = {(route.start, route.forks): route for route in found}
    for n in first:
        paths.pop((found[n].start, found[n].forks), None)
    return [*(found[n] for n in first), *paths.values()]


def _trip(
    field: Fieldwork, views: Views, route: Route, *, block: int | None = 0, declines: bool = False
) -> _Trip:
    """With a ``block``, they come admitted to the route's arms. Without, they must find a place."""
    now, start = time.time(), dict(route.start)
    if block is None:
        person = interview.arrive(field, Arrival(None, {}), start.get(LANGUAGE, ""))
    else:
        version = block % field.served(start).versions
        person = Respondent(token_urlsafe(12), None, {}, True, now, now, background=start, version=version)
        person = responses.add(field.database, person)
    planned, pages = dict(route.tries), list[Page]()
    while True:
        views.page(person, FormState("", "", ""))
        if person.outcome:
            return _Trip(person, list({page.id: page for page in pages}.values()))
        page, served = field.page_of(person), field.served(person.background)
        if served.game:
            person, form = at_next_landmark(served.game, person), some_press(person)
        else:
            form = some_picks(served.tasks.asking, person.turns, person.shown)
        form |= {"decline": ["yes"]} if declines else {}
        for item in page.asked(person.background):
            # Somebody who must find a place may be given other arms than the route's.
            tries = planned.get(item.name) or (Entries(field.questionnaire, item).usual(),)
            form |= form_of(item, tries[min(pages.count(page), len(tries) - 1)])
        reply = interview.read_reply(field, person, form, "", field.wording)
        if reply.problems or not (moved := interview.record(field, person, reply)):
            raise ChooseryError(f"A simulated respondent could not get past {page.id}: {reply.problems}")
        person, pages = moved, [*pages, page]


def _turned_away(field: Fieldwork, views: Views, found: Sequence[Route]) -> Iterator[_Trip]:
    """Those who come when each quota, and then the target, is full."""
    survey, eligible = field.survey, [route for route in found if not route.screened_out]
    questions = {name: {"quotas": dict.fromkeys(each.quotas, 0)} for name, each in survey.questions.items()}
    no_places = {"questions": questions, "quotas": {name: {"places": 0} for name in survey.quotas}}
    counted = {quota: route for route in eligible for quota in route.quotas}
    for changes, comers in (
        (no_places | {"target": None}, list(counted.values())),
        ({"target": 1}, eligible[:1] * 2 if survey.target else []),
    ):
        if comers:
            full = _with_limits(field, field.study.changed(survey=changes))
            trips = (_trip(full, views, route, block=None) for route in comers)
            yield from (trip for trip in trips if trip.person.outcome == "over_quota")


def _with_limits(field: Fieldwork, study: Study) -> Fieldwork:
    """With this study's target and quotas, which are read from what those without arms are served."""
    plain = field.served({})
    limited = replace(
        plain, flow=replace(plain.flow, questionnaire=replace(field.questionnaire, study=study))
    )
    servings = {key: limited if each is plain else each for key, each in field.servings.items()}
    return replace(field, variants=Variants(study), servings=servings)


def _walk(field: Fieldwork, trips: Sequence[_Trip], every_path: bool) -> Walk:
    names, variants = page_names(field), field.variants
    paths = pd.DataFrame(
        {
            "arms": arms_name(variants.arms_of(variants.cell_of(trip.person.background))),
            "language": variants.language_of(trip.person.background),
            "ending": trip.person.outcome,
            "pages": len(trip.pages),
            "questions": sum(item.was_asked(trip.person.background) for p in trip.pages for item in p.items),
            "path": " > ".join(names[page.id] for page in trip.pages),
        }
        for trip in trips
    )
    seen = Counter(page.id for trip in trips for page in trip.pages)
    pages = pd.DataFrame({"reached": [seen[each] for each in names]}, pd.Index(names.values(), name="page"))
    lengths = {"fewest_pages": "min", "median_pages": "median", "most_pages": "max"}
    endings = paths.groupby("ending")["pages"].agg(reached="size", **lengths).reindex(_endings(field))
    endings["reached"] = endings["reached"].fillna(0).astype(int)
    conditions = pd.DataFrame(_conditions(field, trips), columns=["key", "condition", "held", "failed"])
    unreached = [f"the page {name}" for name in pages.index[pages["reached"] == 0]]
    unreached += [f"the ending {name}" for name in endings.index[endings["reached"] == 0]]
    unreached += conditions["key"][conditions["held"] == 0].tolist()
    return Walk(paths, pages, endings, conditions.set_index("key"), unreached, every_path)


def _endings(field: Fieldwork) -> list[str]:
    """Those that the study provides for."""
    questionnaire = field.questionnaire
    provided = {
        "screened_out": any(item.screens for item in questionnaire.items),
        "over_quota": bool(field.survey.target or questionnaire.quotas),
    }
    return [outcome for outcome in OUTCOMES if provided.get(outcome, True)]


def _conditions(field: Fieldwork, trips: Sequence[_Trip]) -> Iterator[tuple[str, str, int, int]]:
    """Each is judged for those who came as far as its page; a question's, if the page's own held."""

    def row(key: str, text: str, held: Any) -> tuple[str, str, int, int]:
        return f"survey.{key}", text, int(held.sum()), int((~held).sum())

    position, listed = {page: n for n, page in enumerate(page_names(field))}, set()
    for page in field.questionnaire.pages:
        people = [
            trip.person.background
            for trip in trips
            if trip.person.outcome == "complete"
            or any(position[p.id] >= position[page.id] for p in trip.pages[-1:])
        ]
        if rule := page.condition:
            if (whole := page.name.partition("/")[0]) not in listed:
                listed.add(whole)
                yield row(f"{whole}.show_if", rule.expression.text, rule.holds_for(people))
            people = list(filter(rule.holds, people))
        for name, rule in page.conditions.items():
            yield row(f"questions.{name}.show_if", rule.expression.text, rule.holds_for(people))
    admitted = [trip.person.background for trip in trips if trip.person.outcome == "complete"]
    for quota in field.questionnaire.quotas:
        who = quota.who
        key = f"questions.{who[0]}.quotas.{who[1]}" if isinstance(who, tuple) else f"quotas.{quota.name}"
        yield row(key, quota_rule(quota), quota.counts(admitted))
