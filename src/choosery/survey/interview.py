"""Taking one person through the survey, whatever carries the pages."""

import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Connection

from choosery.core.settings.shorthands import LANGUAGE
from choosery.survey import admission, revisiting
from choosery.survey.fieldwork import Fieldwork
from choosery.survey.game.playing import Game, Press
from choosery.survey.panel import Arrival
from choosery.survey.picking import Form, read_importance, read_picks
from choosery.survey.quality import assessed, assessed_in_game
from choosery.survey.questionnaire.pages import PROBLEM, Page
from choosery.survey.records import Answer, Attempts, Picked, Respondent
from choosery.survey.storage import responses


class PausedError(Exception):
    """Nobody new may start."""


@dataclass(frozen=True)
class Reply:
    """What a person entered on one page."""

    form: Form
    receipt: str
    wording: int
    """The version in which they saw the page."""
    problems: dict[str, str]
    """By field, for the respondent to read. The reply is usable only without any."""
    background: dict[str, Any]
    picked: Sequence[Picked] = ()
    """One for a task, or one for each item on a page of a direct anchor."""
    consents: bool = True
    press: Press | None = None
    """For a trial of a repeated-choice experiment."""


def arrive(field: Fieldwork, arrival: Arrival, language: str = "") -> Respondent:
    """The response that the panel id has already, else a new one."""
    with field.database.reading() as connection:
        if arrival.panel_id and (known := responses.by_panel_id(connection, arrival.panel_id)):
            return known
        if not (arrival.preview or responses.is_open(connection, field.launch.edition)):
            raise PausedError
        full = not arrival.preview and admission.is_full(field, connection)
    now = time.time()
    new = Respondent(secrets.token_urlsafe(12), arrival.panel_id, arrival.kept, arrival.preview, now, now)
    return responses.add(
        field.database, in_language(field, replace(new, outcome="over_quota" if full else None), language)
    )


def in_language(field: Fieldwork, person: Respondent, wanted: str) -> Respondent:
    """The language may change until they have consented, so that each response has one.

    Somebody who began before there were translations gets the study's own.
    """
    if not field.study.settings.languages:
        return person
    chosen = None if person.turns else field.variants.nearest_language(wanted)
    tag = chosen or field.variants.language_of(person.background)
    return replace(person, background=person.background | {LANGUAGE: tag})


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
    page, served = field.page_of(respondent), field.served(respondent.background)
    reply = Reply(form, receipt, wording, {}, {}, consents=not (page.kind == "consent" and "decline" in form))
    if served.game and respondent.play and not served.game.is_over(respondent.play):
        press, missing = (
            served.game.press(respondent.play, form),
            served.study.settings.survey.phrases.needs_choice,
        )
        return replace(reply, press=press, problems={} if press else {"choice": missing})
    if respondent.shown:
        picked, problems = read_picks(served.tasks.asking, respondent.shown, form)
        return replace(reply, problems=problems, picked=[picked] if picked else [])
    if page.kind == "anchor":
        each, problems = read_importance(
            served.tasks.asking, served.tasks.anchor_items(page, respondent), form
        )
        return replace(reply, problems=problems, picked=each)
    for item in page.asked(respondent.background):
        facts, problems = item.answer(form, served.study.settings.survey.phrases)
        reply.background.update(facts)
        reply.problems.update(problems)
        if item.settings.shuffle:
            reply.background[item.order_key] = item.order(field.launch.seed, respondent.number)
    return reply


def record(field: Fieldwork, person: Respondent, reply: Reply) -> Respondent | None:
    """Commit the reply, and the next page with it. None if another request answered this page first."""
    page, now, served = field.page_of(person), time.time(), field.served(person.background)
    earlier = served.flow.before(person.background, page)
    moved = replace(
        person,
        turns=person.turns + 1,
        page_id=page.id,
        page_since=now,
        receipt=reply.receipt,
        background=earlier | reply.background,
        wordings=sorted({*person.wordings, reply.wording}),
    )
    if served.game and page.kind == PROBLEM:
        return _record_in_game(field, served.game, person, moved, reply)
    moved, again = _marked(moved, page)
    if again or field.survey.back:
        moved = replace(moved, entered=revisiting.with_entry(person, page, reply.form, now))
    else:
        moved = replace(moved, entered={}, settled=page.id)
    given = _answers_on(field, page, person, reply, now)
    if again:
        checks = (key for item in page.items if item.settings.correct for key in item.all_keys)
        moved = replace(
            moved, background=earlier | {k: moved.background[k] for k in checks if k in moved.background}
        )
    elif not (reply.consents and _qualifies(moved, page)):
        moved = _ended(
            field, replace(moved, outcome="screened_out" if reply.consents else "no_consent"), page
        )
    elif _is_due(field, moved, page) or (
        _holds_place(moved) and admission.joined_quotas(field, earlier, moved.background)
    ):
        # Places are counted, so this is done by one request at a time.
        with field.database.writing(alone=True) as connection:
            moved = _placed(field, connection, moved, page, earlier)
            return moved if responses.turn_page(connection, moved) else None
    else:
        following, answers = served.flow.next_page(moved.background, page), []
        if not served.game and (count := page.task or (following and max(following.task - 1, 0))):
            with field.database.reading() as connection:
                answers = [*responses.answers_of(connection, person)[: count - len(given)], *given]
            if len(answers) < count:
                return None  # The person was deleted a moment ago, or has gone back in another tab.
            moved = assessed(moved, answers, len(served.tasks.asking.picks))
        moved = _on_page(field, moved, page, following, answers)
    with field.database.writing() as connection:
        return moved if responses.turn_page(connection, moved, given) else None


def _record_in_game(
    field: Fieldwork, game: Game, person: Respondent, moved: Respondent, reply: Reply
) -> Respondent | None:
    """A trial leaves the person on their page, to see its payoffs. A further turn ends the problem."""
    page, given = field.page_of(person), []
    if reply.press:
        seconds = round(max(moved.page_since - person.page_since, 0.0), 3)
        play, trial = game.played(person, reply.press, seconds, reply.wording)
        moved, given = replace(moved, play=play), [trial]
    else:
        with field.database.reading() as connection:
            moved = assessed_in_game(moved, responses.seconds_of(connection, person))
        moved = _on_page(
            field, moved, page, field.served(moved.background).flow.next_page(moved.background, page)
        )
    with field.database.writing() as connection:
        return moved if responses.turn_page(connection, moved, given) else None


def _marked(moved: Respondent, page: Page) -> tuple[Respondent, bool]:
    """With the page's comprehension checks marked, and whether one is to be tried again."""
    facts, attempts, again = dict(moved.background), dict(moved.attempts), False
    for item in (item for item in page.items if item.settings.correct and item.was_asked(facts)):
        so_far = attempts.get(item.name) or Attempts(first=facts[item.name], wrong=0)
        wrong = not item.is_correct(facts[item.name])
        attempts[item.name] = Attempts(first=so_far["first"], wrong=so_far["wrong"] + wrong)
        facts |= {item.first_key: so_far["first"], item.correct_key: int(item.is_correct(so_far["first"]))}
        again |= wrong and so_far["wrong"] + 1 < item.settings.tries
    return replace(moved, background=facts, attempts=attempts), again


def _answers_on(field: Fieldwork, page: Page, person: Respondent, reply: Reply, now: float) -> list[Answer]:
    """Those to store. The questions of a direct anchor follow the tasks, and share their page's time."""
    served = field.served(person.background)
    if not (first := served.flow.first_answer(page)):
        return []
    tasks = [person.shown] if person.shown else served.tasks.anchor_tasks(page, person)
    seconds = round(revisiting.seconds_on(person, page, now) / len(tasks), 3)
    return [
        Answer(first + n, shown, *picked, seconds, reply.wording)
        for n, (shown, picked) in enumerate(zip(tasks, reply.picked, strict=True))
    ]


def _on_page(
    field: Fieldwork, moved: Respondent, left: Page, page: Page | None, answers: Sequence[Answer] = ()
) -> Respondent:
    if page is None:
        return _ended(field, replace(moved, outcome="complete"), left)
    served = field.served(moved.background)
    if served.game and page.kind == PROBLEM:
        # Settled from the start, as going back could only draw or pay again.
        moved = replace(moved, play=served.game.begun(page, moved), settled=page.id, entered={})
    shown = served.tasks.task(page, moved, answers) if page.offers_choice else None
    if shown and shown["chosen_by"] == "adaptive":
        moved = replace(moved, settled=served.flow.later(moved.settled, served.flow.last_used_by(page).id))
    return replace(moved, page_id=page.id, shown=shown, unasked=served.flow.unasked(moved.background, page))


def _ended(field: Fieldwork, moved: Respondent, last: Page) -> Respondent:
    """What was entered on an abandoned path is not kept."""
    flow, facts = field.served(moved.background).flow, moved.background
    unasked = flow.unasked(
        facts, None if moved.outcome == "complete" else flow.pages[flow.positions[last.id] + 1]
    )
    attempts = {name: each for name, each in moved.attempts.items() if name in facts}
    return replace(moved, shown=None, unasked=unasked, entered={}, attempts=attempts)


def _is_due(field: Fieldwork, moved: Respondent, page: Page) -> bool:
    """Whether they are to be admitted on leaving this page."""
    if moved.version is not None:
        return False
    flow = field.served(moved.background).flow
    following = flow.next_page(moved.background, page)
    return following is None or flow.positions[following.id] > field.admitted_after


def _holds_place(person: Respondent) -> bool:
    return person.version is not None and not person.preview


def _placed(
    field: Fieldwork, connection: Connection, moved: Respondent, page: Page, earlier: dict | None
) -> Respondent:
    """On their next page, which is never a task; or over quota. Quotas last saw the facts ``earlier``."""
    if moved.version is None:
        moved = admission.admitted(field, connection, moved) if _is_due(field, moved, page) else moved
    elif admission.without_room(
        connection, admission.joined_quotas(field, earlier, moved.background), moved, [moved.background]
    )[0]:
        moved = replace(moved, outcome="over_quota")
    if moved.outcome:
        return _ended(field, moved, page)
    return _on_page(field, moved, page, field.served(moved.background).flow.next_page(moved.background, page))


def _returning(field: Fieldwork, connection: Connection, respondent: Respondent) -> Respondent:
    """As a newcomer would fare at the point where they were turned away."""
    if not responses.is_open(connection, field.launch.edition) or admission.is_full(field, connection):
        return respondent
    now, page = time.time(), field.page_of(respondent)
    again = replace(respondent, outcome=None, started=now, page_since=now, page_id=page.id, settled=page.id)
    if not respondent.turns:
        return again
    return _placed(field, connection, again, page, None) if _qualifies(respondent, page) else respondent


def _qualifies(respondent: Respondent, page: Page) -> bool:
    facts = respondent.background
    return all(
        item.accepts(facts[item.name]) for item in page.items if item.screens and item.was_asked(facts)
    )
