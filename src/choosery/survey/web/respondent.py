"""The routes that respondents use."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from choosery.survey import interview, revisiting
from choosery.survey.fieldwork import Fieldwork
from choosery.survey.panel import Arrival, LinkError, Signatures, read_link
from choosery.survey.picking import Form
from choosery.survey.questionnaire.pages import Page
from choosery.survey.questionnaire.questions import MOST_CHARACTERS
from choosery.survey.records import Respondent
from choosery.survey.refits import Refits
from choosery.survey.storage import launch, responses
from choosery.survey.storage.database import StorageError
from choosery.survey.web.flash import Flash
from choosery.survey.web.requests import (
    FORM_BYTES,
    HEADERS,
    LANGUAGE_COOKIE,
    LANGUAGE_PARAMETER,
    Refusal,
    StartLimit,
    base_path,
    language_of,
    read_form,
    redirect,
    set_cookie,
)
from choosery.survey.web.tokens import Session, Signer, same
from choosery.survey.web.views import FormState, Views

log = logging.getLogger(__name__)

Result = TypeVar("Result")
_OWN_COOKIE = "choosery_response"
"""Sent only to its own response's address, so two people in one browser cannot cross."""
_BYTES_PER_CHARACTER = 12
HEALTH_SECONDS = 4


def preview_path(field: Fieldwork) -> str:
    return f"/preview/{Signer(launch.secret(field.database)).mark('preview')}"


class RespondentRoutes:
    def __init__(self, field: Fieldwork, views: Views, refits: Refits) -> None:
        self._field, self._views, self._refits = field, views, refits
        self._workers = ThreadPoolExecutor(field.database.threads, "survey")
        self._signer = Signer(field.launch.signing_key)
        # Surveys on one host share their cookies, whatever their ports.
        self._latest_cookie = f"choosery_{self._signer.mark('cookie')[:8]}"
        self._signatures = Signatures(field.survey.panel) if field.survey.panel.signed_for else None
        self._starts = StartLimit()
        self._most_bytes = FORM_BYTES + max(map(_typed_bytes, field.questionnaire.pages), default=0)

    async def start(self, request: Request) -> Response:
        """``GET /``: the link decides who this is. The cookie counts only where the link agrees with it."""
        session = Session.from_cookie(self._signer, request.cookies.get(self._latest_cookie, ""))
        respondent = await self._off_loop(self._find, session.key) if session else None
        try:
            arrival = read_link(self._field.survey.panel, request.query_params)
            if not arrival.panel_id and (self._field.survey.panel.required or self._signatures):
                raise LinkError
            if not (session and respondent and _is_same_person(arrival, respondent)):
                await self._check_signature(arrival, request)
                self._starts.take()
                respondent = await self._off_loop(
                    interview.arrive, self._field, arrival, _linked_language(request)
                )
                session = Session.new(respondent.key)
        except LinkError:
            raise Refusal(403, "bad_link") from None
        except interview.PausedError:
            raise Refusal(503, "paused") from None
        respondent = await self._reconsidered(respondent)
        response = self._welcome(request, session, respondent)
        set_cookie(request, response, self._latest_cookie, session.cookie(self._signer), base_path(request))
        return response

    async def preview(self, request: Request) -> Response:
        """Always a new response, which no count or export includes."""
        current = await self._off_loop(preview_path, self._field)
        if not same(f"/preview/{request.path_params['token']}", current):
            raise Refusal(404, "not_found")
        self._starts.take()
        respondent = await self._off_loop(
            interview.arrive, self._field, Arrival(None, {}, preview=True), _linked_language(request)
        )
        return self._welcome(request, Session.new(respondent.key), respondent)

    async def show(self, request: Request) -> Response:
        session = self._session(request)
        respondent = await self._reconsidered(await self._off_loop(self._known, session.key))
        flash = Flash(self._signer, request, session, respondent.turns)
        return flash.spent(self._page(request, session, respondent, **flash.state()))

    async def answer(self, request: Request) -> Response:
        """The plain redirect is the acknowledgement, and is sent only once the answer is committed."""
        session, base = self._session(request), base_path(request)
        form = await read_form(request, self._most_bytes)
        if "decline" in request.query_params:
            form["decline"] = ["yes"]
        try:
            return await self._off_loop(self._answer, request, session, form)
        except Refusal:
            raise
        except Exception as error:
            log.error(f"An answer was not saved. {error}", exc_info=not isinstance(error, StorageError))
            return self._views.render(
                "unsaved", 503, language_of(request), base=base, action=f"{base}/r/{session.key}", form=form
            )

    async def health(self, _: Request) -> Response:
        try:
            await asyncio.wait_for(self._off_loop(self._ping), HEALTH_SECONDS)
        except (StorageError, TimeoutError):
            return JSONResponse({"status": "no database"}, 503, HEADERS)
        return JSONResponse({"status": "ok"}, 200, HEADERS)

    def _answer(self, request: Request, session: Session, form: Form) -> Response:
        address = f"{base_path(request)}/r/{session.key}"
        seen = session.page_of(self._signer, form.get("page", [""])[0])
        if seen is None:
            raise Refusal(403, "forged", address)
        turn, wording = seen
        respondent, receipt = self._known(session.key), self._signer.mark("receipt", sorted(form.items()))
        if turn == respondent.turns and not respondent.outcome:
            respondent = interview.in_language(self._field, respondent, form.get(LANGUAGE_PARAMETER, [""])[0])
            if "back" in form:
                target = revisiting.way_back(self._field, respondent, session.nonce)
                if target and revisiting.go_back(self._field, respondent, target, form, receipt):
                    return redirect(address)
            else:
                reply = interview.read_reply(self._field, respondent, form, receipt, wording)
                if reply.problems:
                    return self._again(
                        request, session, respondent, 422, posted=form, problems=reply.problems
                    )
                here = revisiting.in_browser(self._field, respondent, session.nonce)
                if moved := interview.record(self._field, here, reply):
                    if moved.outcome == "complete":
                        self._refits.learn_if_due()
                    if reply.press and "in_place" in request.query_params:
                        # The script asks for this, which saves a round trip on every trial.
                        return self._page(request, session, moved)
                    return redirect(address)
            respondent = self._known(session.key)
        if respondent.receipt == receipt:
            return redirect(address)
        stale = self._field.served(respondent.background).study.settings.survey.phrases.stale
        return self._again(request, session, respondent, 409, notice=stale)

    def _again(
        self, request: Request, session: Session, who: Respondent, status: int, **state: Any
    ) -> Response:
        """The person's page, after a form that was not taken."""
        redirected = Flash(self._signer, request, session, who.turns).send(status=status, **state)
        return redirected or self._page(request, session, who, status, **state)

    async def _reconsidered(self, respondent: Respondent) -> Respondent:
        if respondent.outcome != "over_quota":
            return respondent
        return await self._off_loop(interview.reconsidered, self._field, respondent)

    async def _check_signature(self, arrival: Arrival, request: Request) -> None:
        if self._signatures:
            # Not on the pages' threads: it may wait for the panel's server.
            await asyncio.to_thread(self._signatures.check, arrival, request.query_params)

    def _session(self, request: Request) -> Session:
        session = Session.from_cookie(self._signer, request.cookies.get(_OWN_COOKIE, ""))
        if session is None or session.key != request.path_params["key"]:
            # No way back is offered: without the person's own link, it would start a second response.
            raise Refusal(403, "no_cookie")
        return session

    def _welcome(self, request: Request, session: Session, respondent: Respondent) -> Response:
        base = base_path(request)
        response = self._page(request, session, respondent)
        set_cookie(request, response, _OWN_COOKIE, session.cookie(self._signer), f"{base}/r/{session.key}")
        return response

    def _page(
        self, request: Request, session: Session, who: Respondent, status: int = 200, **state: Any
    ) -> Response:
        base, token = base_path(request), session.form_token(self._signer, who.turns, self._field.wording)
        who = interview.in_language(self._field, who, _linked_language(request))
        response = self._views.page(who, FormState(base, token, session.nonce, **state), status)
        language = self._field.variants.language_of(who.background)
        if self._field.study.settings.languages and request.cookies.get(LANGUAGE_COOKIE) != language:
            set_cookie(request, response, LANGUAGE_COOKIE, language, base)
        return response

    def _find(self, key: str) -> Respondent | None:
        with self._field.database.reading() as connection:
            return responses.by_key(connection, key)

    def _known(self, key: str) -> Respondent:
        if respondent := self._find(key):
            return respondent
        raise Refusal(404, "not_found")

    def _ping(self) -> None:
        with self._field.database.reading() as connection:
            launch.status(connection)

    async def _off_loop(self, work: Callable[..., Result], *arguments: object) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._workers, work, *arguments)


def _linked_language(request: Request) -> str:
    return request.query_params.get(LANGUAGE_PARAMETER, "")


def _typed_bytes(page: Page) -> int:
    """The most that its texts and grids can add to a form."""
    texts = sum(item.kind == "text" or bool(item.settings.other) for item in page.items)
    rows = sum(
        len(key) + max(map(len, item.options))
        for item in page.items
        if item.settings.rows
        for key in item.keys
    )
    return (texts * MOST_CHARACTERS + rows) * _BYTES_PER_CHARACTER


def _is_same_person(arrival: Arrival, respondent: Respondent) -> bool:
    if arrival.panel_id:
        return arrival.panel_id == respondent.panel_id
    return arrival.kept.items() <= respondent.link.items()
