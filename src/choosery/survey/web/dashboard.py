"""The researcher's dashboard, behind its secret."""

import asyncio
import secrets
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from starlette.background import BackgroundTask
from starlette.requests import Request
from starlette.responses import FileResponse, Response

from choosery.survey.background import run_job
from choosery.survey.deletion import Deletions
from choosery.survey.fieldwork import Fieldwork
from choosery.survey.panel import MOST_CHARACTERS
from choosery.survey.refits import Refits, are_stale
from choosery.survey.storage import counts, launch, priors
from choosery.survey.web.figures import deciding_facts, fieldwork_figures, with_bars
from choosery.survey.web.jumping import Jumps
from choosery.survey.web.places import Places
from choosery.survey.web.requests import HEADERS, Refusal, base_path, read_form, redirect, set_cookie
from choosery.survey.web.respondent import preview_path
from choosery.survey.web.tokens import Signer, same
from choosery.survey.web.views import Views

LEAST_COMPLETES_FITTED = 10
_NOTICES = {
    "deleted": "The data of {} is deleted.",
    "unknown": "Nobody has {}, so nothing was deleted.",
    "unconfirmed": "The data of {} was not deleted. Tick the box to confirm.",
}
_LINGERING = (
    "The data of {} is gone from the survey, but not yet from the database's file, because another "
    "program is reading it. It will be overwritten as soon as that program has finished or is closed."
)
_NOTICE_COOKIE, _NOTICE_SECONDS = "choosery_notice", 60
"""A notice names a person, so it does not travel in the address, which proxies log and browsers keep."""
_TABLES = ("choices", "people", "wordings", "codebook", "bonuses")


def dashboard_path(field: Fieldwork) -> str:
    return f"/dashboard?secret={launch.secret(field.database)}"


class DashboardRoutes:
    def __init__(self, field: Fieldwork, views: Views, refits: Refits) -> None:
        self._field, self._views, self._refits = field, views, refits
        self._places, self._jumps = Places(field), Jumps(field, views)
        self._downloading = asyncio.Lock()
        self._deletions = Deletions(field.database, field.survey.panel.id)
        self._deletions.finish()

    async def show(self, request: Request) -> Response:
        base, signer = base_path(request), await self._signer()
        if same(request.query_params.get("secret", "").strip(), signer.key):
            # The secret moves from the address bar to a cookie.
            response = redirect(f"{base}/dashboard")
            set_cookie(request, response, *_cookie(signer), f"{base}/dashboard")
            return response
        if not _admits(request, signer):
            return self._locked(request)
        notice = signer.unsealed("notice", request.cookies.get(_NOTICE_COOKIE, "")) or b""
        result, _, who = notice.decode().partition(" ")
        response = await asyncio.to_thread(self._page, base, signer, _NOTICES.get(result, ""), who=who)
        if result:
            set_cookie(request, response, _NOTICE_COOKIE, "", f"{base}/dashboard", 0)
        return response

    async def preview(self, request: Request) -> Response:
        """Any page, in any arm and language. Nothing is stored."""
        if not _admits(request, await self._signer()):
            return self._locked(request)
        form = await read_form(request) if request.method == "POST" else None
        return await asyncio.to_thread(self._jumps.respond, base_path(request), request.query_params, form)

    async def act(self, request: Request) -> Response:
        if not _admits(request, signer := await self._signer()):
            return self._locked(request)
        form = {name: values[0].strip() for name, values in (await read_form(request)).items()}
        address = f"{base_path(request)}/dashboard"
        if signer.parts("form", form.get("token", "")) is None:
            raise Refusal(403, "forged", address)
        if form.get("action") == "delete":
            result, response = await asyncio.to_thread(self._delete, signer, form), redirect(address)
            by = "person number" if form.get("by") == "number" else self._field.survey.panel.id
            notice = signer.seal(
                "notice", f"{result} {by} “{form.get('who', '')[:MOST_CHARACTERS]}”".encode()
            )
            set_cookie(request, response, _NOTICE_COOKIE, notice, address, _NOTICE_SECONDS)
            return response
        await asyncio.to_thread(launch.update, self._field.database, paused=form.get("action") == "pause")
        return redirect(address)

    async def download(self, request: Request) -> Response:
        if not _admits(request, signer := await self._signer()):
            return self._locked(request)
        if (table := request.path_params["table"]) not in _TABLES:
            raise Refusal(404, "not_found")
        folder = TemporaryDirectory(prefix="choosery-")
        file = Path(folder.name, f"{table}.csv")
        async with self._downloading:
            result = await asyncio.to_thread(run_job, self._field.database, table, str(file))
        if "problem" in result:
            folder.cleanup()
            return await asyncio.to_thread(self._page, base_path(request), signer, result["problem"], 503)
        cleanup = BackgroundTask(folder.cleanup)
        return FileResponse(
            file, headers=HEADERS, media_type="text/csv", filename=file.name, background=cleanup
        )

    async def _signer(self) -> Signer:
        return Signer(await asyncio.to_thread(launch.secret, self._field.database))

    def _locked(self, request: Request) -> Response:
        wrong = "secret" in request.query_params
        return self._views.render("locked", 403, base=base_path(request), wrong=wrong)

    def _page(self, base: str, signer: Signer, notice: str, code: int = 200, who: str = "") -> Response:
        """``who`` is the person that the notice is about, if any."""
        just_deleted, notice = notice == _NOTICES["deleted"], notice.format(who) if who else notice
        if not self._deletions.finish():
            lingering = _LINGERING.format(who if just_deleted else "a deleted person")
            notice = lingering if just_deleted else f"{notice} {lingering}"
        with self._field.database.snapshot() as connection:
            status, prior = launch.status(connection), priors.latest(connection)
            if status.edition != self._field.launch.edition:
                # People may be on pages and in arms that this server does not know.
                return self._views.render("replaced", code, base=base, notice=notice)
            counted = counts.count(connection, self._field.study, deciding_facts(self._field))
            places = self._places.read(connection, paused=status.paused)
        estimates: dict[str, Any] = status.estimates or {}
        items = self._field.study.experiment.items
        enough = counted.outcomes.get("complete", 0) >= LEAST_COMPLETES_FITTED
        fitting = (
            enough and not self._field.study.settings.lotteries and are_stale(estimates, counted.answers)
        )
        if fitting:
            self._refits.estimate(counted.answers)
        return self._views.render(
            "dashboard",
            code,
            base=base,
            notice=notice,
            token=signer.sign("form", secrets.token_urlsafe(12)),
            wording=self._field.wording,
            preview_link=base + preview_path(self._field),
            paused=status.paused,
            estimates=estimates,
            coefficients=with_bars(estimates.get("rows", []), shared=bool(items)),
            items=items,
            minutes_old=(time.time() - estimates.get("made", 0)) / 60,
            fitting=fitting,
            least_fitted=LEAST_COMPLETES_FITTED,
            counts=counted,
            places=places,
            **fieldwork_figures(self._field, counted, prior),
        )

    def _delete(self, signer: Signer, form: dict[str, str]) -> str:
        if "sure" not in form:
            return "unconfirmed"
        who, delete = form.get("who", ""), self._deletions.delete
        # The token is random and is not stored, so the receipt cannot be traced to an id.
        receipt = signer.mark("deletion", form["token"], form.get("by"), who)
        if form.get("by") == "number":
            found = who.isdecimal() and len(who) < 10 and delete(receipt, number=int(who))
        else:
            found = bool(who) and "\0" not in who and delete(receipt, panel_id=who)
        return "deleted" if found else "unknown"


def _cookie(signer: Signer) -> tuple[str, str]:
    """Its name and value."""
    return f"choosery_dashboard_{signer.mark('name')[:8]}", signer.mark("dashboard")


def _admits(request: Request, signer: Signer) -> bool:
    name, value = _cookie(signer)
    return same(request.cookies.get(name, ""), value)
