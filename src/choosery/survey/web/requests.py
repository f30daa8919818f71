"""What every request is held to, and what every reply carries."""

import asyncio
import time
from urllib.parse import parse_qs, quote

from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response

FORM_BYTES = 64 * 1024
STARTS_PER_SECOND = 100
STARTS_AT_ONCE = 10_000
LANGUAGE_PARAMETER, LANGUAGE_COOKIE = "lang", "choosery_language"
_MOST_FIELDS = 10_000
_UPLOAD_SECONDS = 30
_COOKIE_SECONDS = 90 * 24 * 3600

HEADERS = {
    "cache-control": "no-store",
    "content-security-policy": "default-src 'none'; style-src 'self'; img-src 'self' data:; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
    "x-robots-tag": "noindex",
}
WITH_SCRIPT = {
    "content-security-policy": HEADERS["content-security-policy"] + "; script-src 'self'; connect-src 'self'"
}
"""For the page of trials, which alone has one."""


class Refusal(Exception):
    """Ends a request with a page that shows the phrase with this name."""

    def __init__(self, status: int, phrase: str, way_back: str = "") -> None:
        self.status, self.phrase, self.way_back = status, phrase, way_back


class StartLimit:
    """A bucket of new responses, refilled at a steady rate. It knows nothing of who asks."""

    def __init__(self) -> None:
        self._left, self._filled = float(STARTS_AT_ONCE), time.monotonic()

    def take(self) -> None:
        now = time.monotonic()
        self._left = min(self._left + (now - self._filled) * STARTS_PER_SECOND, STARTS_AT_ONCE)
        self._filled = now
        if self._left < 1:
            raise Refusal(429, "unavailable")
        self._left -= 1


async def read_form(request: Request, most_bytes: int = FORM_BYTES) -> dict[str, list[str]]:
    body = bytearray()
    try:
        async with asyncio.timeout(_UPLOAD_SECONDS):
            async for chunk in request.stream():
                body += chunk
                if len(body) > most_bytes:
                    raise Refusal(413, "too_large")
        return parse_qs(body.decode(), max_num_fields=_MOST_FIELDS)
    except (ValueError, TimeoutError, ClientDisconnect):
        raise Refusal(400, "forged") from None


def base_path(request: Request) -> str:
    """The path under which a proxy or a larger app has put the survey; empty at the top."""
    # Escaped as browsers send it, or a cookie's path would never match.
    return quote(request.scope.get("root_path", ""), safe="/%:@!$&'()*+,=").rstrip("/")


def language_of(request: Request) -> str:
    """The one wanted for a page that cannot ask the database who this is."""
    return request.query_params.get(LANGUAGE_PARAMETER) or request.cookies.get(LANGUAGE_COOKIE, "")


def redirect(path: str) -> Response:
    return RedirectResponse(path, 303, HEADERS)


def set_cookie(
    request: Request, response: Response, name: str, value: str, path: str, seconds: int = _COOKIE_SECONDS
) -> None:
    # Each proxy in a chain may add its own scheme to the header.
    forwarded = ",".join(request.headers.getlist("x-forwarded-proto")).lower().split(",")
    secure = "https" in (request.scope["scheme"], *map(str.strip, forwarded))
    response.set_cookie(name, value, seconds, path=path or "/", secure=secure, httponly=True)
