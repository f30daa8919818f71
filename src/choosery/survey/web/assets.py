"""The stylesheets, the script and the study's images, held in memory and named after their content."""

import hashlib
from importlib.resources import files

from starlette.responses import Response

from choosery.core.settings.look import mixed
from choosery.core.study import Study
from choosery.survey.images import read_images, read_logo, read_page_images
from choosery.survey.web.requests import HEADERS, Refusal

_HEADERS = HEADERS | {
    "cache-control": "public, max-age=31536000, immutable",
    # An SVG that is opened by itself must not run scripts.
    "content-security-policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox",
}


class Assets:
    def __init__(self, study: Study, content: dict[str, tuple[bytes, str]] | None = None) -> None:
        """Arms and languages share one ``content``, so that each file is held once."""
        self._content = {} if content is None else content
        sheets = {name: _static(f"{name}.css") for name in ("survey", "questions", "dashboard", "jump")}
        self.script = None
        if lotteries := study.settings.lotteries:
            sheets["trials"] = _static("trials.css") + f":root {{ --pause: {lotteries.pause:f}s; }}".encode()
            self.script = self._add(_static("trials.js"), ".js", "text/javascript")
        if accent := study.settings.survey.look.accent:
            dark, tint = mixed(accent, "#000000", 0.22), mixed(accent, "#ffffff", 0.92)
            sheets["survey"] += (
                f":root {{ --accent: {accent}; --accent-dark: {dark}; --tint: {tint}; }}".encode()
            )
        self.styles = {name: self._add(sheet, ".css", "text/css") for name, sheet in sheets.items()}
        self.logo = self._add(*logo) if (logo := read_logo(study)) else None
        self.images = {level: self._add(*image) for level, image in read_images(study).items()}
        self.page_images = {file: self._add(*image) for file, image in read_page_images(study).items()}

    def response(self, name: str) -> Response:
        if name not in self._content:
            raise Refusal(404, "not_found")
        content, kind = self._content[name]
        return Response(content, headers=_HEADERS, media_type=kind)

    def _add(self, content: bytes, suffix: str, kind: str) -> str:
        name = hashlib.sha256(content).hexdigest()[:20] + suffix
        self._content[name] = content, kind
        return name


def _static(name: str) -> bytes:
    return (files(__package__) / "static" / name).read_bytes()
