"""The survey as seen from its public address, whatever the proxy in front passes on."""

from urllib.parse import unquote, urlsplit

from starlette.applications import Starlette
from starlette.routing import Match
from starlette.types import Receive, Scope, Send


class AtAddress:
    """Gives each request the scheme and the leading path of ``url``."""

    def __init__(self, app: Starlette, url: str) -> None:
        address = urlsplit(url)
        self._app, self._scheme, self._base = app, address.scheme, unquote(address.path)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            path = scope["path"]
            if f"{path}/".startswith(f"{self._base}/") and self._base and not self._has_route(scope):
                # The proxy has left the leading path on.
                path = path.removeprefix(self._base) or "/"
            scope = {**scope, "scheme": self._scheme, "root_path": self._base, "path": self._base + path}
        await self._app(scope, receive, send)

    def _has_route(self, scope: Scope) -> bool:
        return any(route.matches(scope)[0] != Match.NONE for route in self._app.routes)
