"""The stylesheet and the study's images, held in memory and named after their content."""

import hashlib
from importlib.resources import files
from pathlib import Path

from starlette.responses import Response

from choosery.core.study import Study
from choosery.errors import InputError, LimitError, listed
from choosery.survey.web.requests import HEADERS, Refusal

MOST_IMAGE_BYTES = 5 * 2**20
MOST_BYTES = 200 * 2**20
_IMAGE_TYPES = {
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".svg": "image/svg+xml",
}
_HEADERS = HEADERS | {
    "cache-control": "public, max-age=31536000, immutable",
    # An SVG that is opened by itself must not run scripts.
    "content-security-policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox",
}


class Assets:
    def __init__(self, study: Study) -> None:
        self._content: dict[str, tuple[bytes, str]] = {}
        self.styles = {
            name: self._add((files(__package__) / "static" / f"{name}.css").read_bytes(), ".css", "text/css")
            for name in ("survey", "dashboard")
        }
        self.images = {
            (attribute.name, level): self._add_image(
                study.folder / file, f"{study.source}, attributes.{attribute.name}.images"
            )
            for attribute in study.experiment.attributes
            for level, file in attribute.settings.images.items()
        }

    def response(self, name: str) -> Response:
        if name not in self._content:
            raise Refusal(404, "not_found")
        content, kind = self._content[name]
        return Response(content, headers=_HEADERS, media_type=kind)

    def _add(self, content: bytes, suffix: str, kind: str) -> str:
        name = hashlib.sha256(content).hexdigest()[:20] + suffix
        self._content[name] = content, kind
        return name

    def _add_image(self, file: Path, place: str) -> str:
        suffix = file.suffix.lower()
        if suffix not in _IMAGE_TYPES:
            raise InputError(f"{place}: {file.name} is not an image. Use one of {listed(_IMAGE_TYPES)}.")
        held = sum(len(content) for content, _ in self._content.values())
        try:
            if file.stat().st_size > min(MOST_IMAGE_BYTES, MOST_BYTES - held):
                raise LimitError(
                    f"{place}: {file.name} is too large. Keep each image under {MOST_IMAGE_BYTES >> 20} MB, "
                    f"and all under {MOST_BYTES >> 20} MB."
                )
            return self._add(file.read_bytes(), suffix, _IMAGE_TYPES[suffix])
        except OSError as error:
            raise InputError(f"{place}: {file} cannot be read ({error.strerror}). Check the path.") from None
