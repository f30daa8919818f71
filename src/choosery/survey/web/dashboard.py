"""The researcher's dashboard, behind its secret."""

import asyncio
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from starlette.background import BackgroundTask
from starlette.requests import Request
from starlette.responses import FileResponse, Response

from choosery.survey.background import run_job
from choosery.survey.fieldwork import Fieldwork
from choosery.survey.refits import Refits, are_stale
from choosery.survey.storage import counts, launch, responses
from choosery.survey.web.figures import fieldwork_figures, with_bars
from choosery.survey.web.requests import HEADERS, Refusal, base_path, read_form, redirect, set_cookie
from choosery.survey.web.respondent import preview_path
from choosery.survey.web.tokens import Signer, same
from choosery.survey.web.views import Views

LEAST_COMPLETES_FITTED = 10
_NOTICES = {
    "deleted": "That person's data is deleted.",
    "unknown": "Nobody has that id or number, so nothing was deleted.",
    "unconfirmed": "Nothing was deleted. Tick the box to confirm.",
}


def dashboard_path(field: Fieldwork) -> str:
    return f"/dashboard?secret={field.launch.secret}"


class DashboardRoutes:
    def __init__(self, field: Fieldwork, views: Views, refits: Refits) -> None:
        self._field, self._views, self._refits = field, views, refits
        signer = Signer(field.launch.secret)
        self._cookie_name = f"choosery_dashboard_{signer.mark('name')[:8]}"
        self._cookie, self._form_token = signer.mark("dashboard"), signer.mark("form")
        self._downloading = asyncio.Lock()

    async def show(self, request: Request) -> Response:
        base = base_path(request)
        if same(request.query_params.get("secret", "").strip(), self._field.launch.secret):
            # The secret moves from the address bar to a cookie.
            response = redirect(f"{base}/dashboard")
            set_cookie(request, response, self._cookie_name, self._cookie, f"{base}/dashboard")
            return response
        if not self._admits(request):
            return self._locked(request)
        notice = _NOTICES.get(request.query_params.get("notice", ""), "")
        return await asyncio.to_thread(self._page, base, notice)

    async def act(self, request: Request) -> Response:
        if not self._admits(request):
            return self._locked(request)
        form = {name: values[0].strip() for name, values in (await read_form(request)).items()}
        address = f"{base_path(request)}/dashboard"
        if not same(form.get("token", ""), self._form_token):
            raise Refusal(403, "forged", address)
        if form.get("action") == "delete":
            return redirect(f"{address}?notice={await asyncio.to_thread(self._delete, form)}")
        await asyncio.to_thread(launch.update, self._field.database, paused=form.get("action") == "pause")
        return redirect(address)

    async def download(self, request: Request) -> Response:
        if not self._admits(request):
            return self._locked(request)
        if (table := request.path_params["table"]) not in ("choices", "people"):
            raise Refusal(404, "not_found")
        folder = TemporaryDirectory(prefix="choosery-")
        file = Path(folder.name, f"{table}.csv")
        async with self._downloading:
            result = await asyncio.to_thread(run_job, self._field.database, table, str(file))
        if "problem" in result:
            folder.cleanup()
            return await asyncio.to_thread(self._page, base_path(request), result["problem"], 503)
        cleanup = BackgroundTask(folder.cleanup)
        return FileResponse(
            file, headers=HEADERS, media_type="text/csv", filename=file.name, background=cleanup
        )

    def _admits(self, request: Request) -> bool:
        return same(request.cookies.get(self._cookie_name, ""), self._cookie)

    def _locked(self, request: Request) -> Response:
        return self._views.render("locked", 403, base=base_path(request))

    def _page(self, base: str, notice: str, code: int = 200) -> Response:
        with self._field.database.snapshot() as connection:
            status, counted = launch.status(connection), counts.count(connection, self._field.survey)
        estimates: dict[str, Any] = status.estimates or {}
        enough = counted.outcomes.get("complete", 0) >= LEAST_COMPLETES_FITTED
        fitting = enough and are_stale(estimates, counted.answers)
        if fitting:
            self._refits.estimate(counted.answers)
        return self._views.render(
            "dashboard",
            code,
            base=base,
            notice=notice,
            token=self._form_token,
            preview_link=base + preview_path(self._field),
            paused=status.paused,
            estimates=estimates,
            coefficients=with_bars(estimates.get("rows", [])),
            minutes_old=(time.time() - estimates.get("made", 0)) / 60,
            fitting=fitting,
            least_fitted=LEAST_COMPLETES_FITTED,
            counts=counted,
            **fieldwork_figures(self._field, counted),
        )

    def _delete(self, form: dict[str, str]) -> str:
        if "sure" not in form:
            return "unconfirmed"
        who, database = form.get("who", ""), self._field.database
        if form.get("by") == "number":
            found = who.isdecimal() and len(who) < 10 and responses.delete(database, number=int(who))
        else:
            found = bool(who) and "\0" not in who and responses.delete(database, panel_id=who)
        return "deleted" if found else "unknown"
