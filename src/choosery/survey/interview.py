"""Taking one person through the survey, whatever carries the pages."""

import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Connection

from choosery.survey.fieldwork import Fieldwork
from choosery.survey.flow import Page
from choosery.survey.panel import Arrival
from choosery.survey.quality import assessed
from choosery.survey.questions import AnswerError
from choosery.survey.records import Answer, Respondent, Shown
from choosery.survey.storage import priors, responses

Form = Mapping[str, Sequence[str]]


class PausedError(Exception):
    """Nobody new may start."""


@dataclass(frozen=True)
class Reply:
    """What a person entered on one page."""

    receipt: str
    wording: int
    """The version in which they saw the page."""
    problems: dict[str, str]
    """By field, for the respondent to read. The reply is usable only without any."""
    background: dict[str, Any]
    chosen: int | None = None
    declined: bool | None = None
    consents: bool = True


def arrive(field: Fieldwork, arrival: Arrival) -> Respondent:
    """The response that the panel id has already, else a new one."""
    with field.database.reading() as connection:
        if arrival.panel_id and (known := responses.by_panel_id(connection, arrival.panel_id)):
            return known
        if not (arrival.preview or responses.is_open(connection, field.launch.edition)):
            raise PausedError
        taken = responses.places_taken(connection) if field.survey.target and not arrival.preview else {}
    now = time.time()
    new = Respondent(secrets.token_urlsafe(12), arrival.panel_id, arrival.kept, arrival.preview, now, now)
    return responses.add(
        field.database, replace(new, outcome="over_quota") if _is_full(field, taken) else new
    )


def reconsidered(field: Fieldwork, respondent: Respondent) -> Respondent:
    """Somebody who was over quota goes on from there if a place has opened. Their screening answers stand."""
    with field.database.reading() as connection:
        if _returning(field, connection, respondent).outcome:
            return respondent
    with field.database.writing(alone=True) as connection:
        if not (returning := _returning(field, connection, respondent)).outcome:
            responses.readmit(connection, returning)
        return responses.by_key(connection, respondent.key) or respondent


def read_reply(field: Fieldwork, respondent: Respondent, form: Form, receipt: str, wording: int) -> Reply:
    page, phrases = field.pages[respondent.page], field.survey.phrases
    reply = Reply(receipt, wording, {}, {}, consents=not (page.kind == "consent" and "decline" in form))
    if respondent.shown:
        return _with_choice(field, respondent.shown, form, reply)
    for item in page.items:
        try:
            reply.background[item.name] = item.read(form.get(item.field, ()), phrases)
        except AnswerError as error:
            reply.problems[item.field] = str(error)
    return reply


def record(field: Fieldwork, respondent: Respondent, reply: Reply) -> bool:
    """Commit the reply, and the next page with it. False if another request answered this page first."""
    page, now = field.pages[respondent.page], time.time()
    background = respondent.background | reply.background
    moved = replace(
        respondent,
        page=respondent.page + 1,
        page_since=now,
        receipt=reply.receipt,
        background=background,
        wordings=sorted({*respondent.wordings, reply.wording}),
    )
    if not reply.consents:
        moved = replace(moved, outcome="no_consent")
    elif not _qualifies(moved, page):
        moved = replace(moved, outcome="screened_out")
    elif moved.version is None and field.pages[moved.page].kind != "screening":
        # Admission counts the places taken, so it is done by one request at a time.
        with field.database.writing(alone=True) as connection:
            return responses.turn_page(connection, _admitted(field, connection, moved, page), None)

    answers = _answers_with(field, respondent, reply, now) if page.task else []
    if len(answers) < page.task:
        return False  # The person was deleted a moment ago.
    moved = _on_next_page(field, assessed(moved, answers) if answers else moved, answers)
    with field.database.writing() as connection:
        return responses.turn_page(connection, moved, answers[-1] if answers else None)


def _answers_with(field: Fieldwork, respondent: Respondent, reply: Reply, now: float) -> list[Answer]:
    """The person's answers before this page, and then this one."""
    assert respondent.shown
    assert reply.chosen is not None
    task, seconds = field.pages[respondent.page].task, round(max(now - respondent.page_since, 0.0), 3)
    with field.database.reading() as connection:
        earlier = responses.answers_of(connection, respondent)[: task - 1]
    return [*earlier, Answer(task, respondent.shown, reply.chosen, reply.declined, seconds, reply.wording)]


def _with_choice(field: Fieldwork, shown: Shown, form: Form, reply: Reply) -> Reply:
    phrases, problems = field.survey.phrases, {}
    chosen = _picked(form, "choice", {str(place): each for place, each in enumerate(shown["order"], 1)})
    if chosen is None:
        problems["choice"] = phrases.needs_choice
    declined = None
    if field.study.experiment.rules.dual_response:
        declined = _picked(form, "take", {"yes": False, "no": True})
        if declined is None:
            problems["take"] = phrases.needs_answer
    return replace(reply, problems=problems, chosen=chosen, declined=declined)


def _picked(form: Form, name: str, meanings: Mapping[str, Any]) -> Any:
    posted = form.get(name, ())
    return meanings.get(posted[0]) if len(posted) == 1 else None


def _on_next_page(field: Fieldwork, moved: Respondent, answers: Sequence[Answer]) -> Respondent:
    if moved.page == len(field.pages):
        return replace(moved, outcome="complete", shown=None)
    page = field.pages[moved.page]
    return replace(moved, shown=field.tasks.task(page, moved, answers) if page.offers_choice else None)


def _admitted(field: Fieldwork, connection: Connection, moved: Respondent, page: Page) -> Respondent:
    """With the latest prior and the least filled version of the design, or else over quota."""
    versions, moved = field.tasks.policy.versions, replace(moved, prior_version=priors.latest(connection))
    if moved.preview:
        return replace(moved, version=moved.number % versions)
    taken = responses.places_taken(connection) if versions > 1 or field.survey.target else {}
    if _is_full(field, taken) or _quota_reached(connection, moved, page):
        return replace(moved, outcome="over_quota")
    return replace(moved, version=min(range(versions), key=lambda version: taken.get(version, 0)))


def _returning(field: Fieldwork, connection: Connection, respondent: Respondent) -> Respondent:
    """As a newcomer would fare at the point where they were turned away."""
    if not responses.is_open(connection, field.launch.edition):
        return respondent
    now = time.time()
    again = replace(respondent, outcome=None, started=now, page_since=now)
    if not respondent.page:
        return respondent if _is_full(field, responses.places_taken(connection)) else again
    page = field.pages[respondent.page - 1]
    return _admitted(field, connection, again, page) if _qualifies(respondent, page) else respondent


def _qualifies(respondent: Respondent, page: Page) -> bool:
    return all(item.accepts(respondent.background[item.name]) for item in page.items)


def _is_full(field: Fieldwork, taken: Mapping[int, int]) -> bool:
    return field.survey.target is not None and sum(taken.values()) >= field.survey.target


def _quota_reached(connection: Connection, moved: Respondent, page: Page) -> bool:
    return any(
        sum(responses.places_taken(connection, {item.name: given}).values()) >= item.settings.quotas[given]
        for item in page.items
        if item.settings.quotas and (given := moved.background[item.name]) in item.settings.quotas
    )
