"""The links by which people arrive from a panel, and go back to it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import quote, urlsplit

from choosery.core.settings.survey import PanelSettings, SurveySettings
from choosery.survey.records import Respondent

MOST_CHARACTERS = 256
_TOKEN = "prolific_token"
_ISSUER = "https://www.prolific.com"
_CLOCK_SLACK_SECONDS = 60
# A link whose placeholder the panel did not fill in would make everybody one person.
_UNUSABLE = re.compile(r"[\x00-\x1f]|^\$?\{.*\}$|^\[%.*%\]$")


class LinkError(Exception):
    """The link is not one that the panel gave out."""


@dataclass(frozen=True)
class Arrival:
    panel_id: str | None
    kept: dict[str, str]
    preview: bool = False


def read_link(panel: PanelSettings, query: Mapping[str, str]) -> Arrival:
    given = {name: text for name in (panel.id, *panel.keep) if (text := query.get(name, "").strip())}
    if any(len(text) > MOST_CHARACTERS or _UNUSABLE.search(text) for text in given.values()):
        raise LinkError
    return Arrival(given.pop(panel.id, None), given)


def exit_link(survey: SurveySettings, respondent: Respondent) -> str | None:
    address = getattr(survey.exits, str(respondent.outcome))
    if address is None:
        return None
    known = respondent.link | {survey.panel.id: respondent.panel_id or ""}
    return re.sub(r"\{([^{}]*)\}", lambda match: quote(known.get(match[1], ""), safe=""), address)


class Signatures:
    """Checks Prolific's secured links: a token that it signed, with the ids in its ``prolific`` claim."""

    def __init__(self, panel: PanelSettings) -> None:
        from jwt import PyJWKClient

        self._panel = panel
        self._keys = PyJWKClient(panel.keys, lifespan=3600, timeout=5, headers={"User-Agent": "choosery"})

    def check(self, arrival: Arrival, query: Mapping[str, str]) -> None:
        """Raises `LinkError`, or ConnectionError if the panel's keys cannot be had."""
        import jwt

        token, panel = query.get(_TOKEN, ""), self._panel
        try:
            claims = jwt.decode(
                token,
                self._keys.get_signing_key_from_jwt(token).key,
                algorithms=["RS256"],
                issuer=_ISSUER,
                leeway=_CLOCK_SLACK_SECONDS,
                options={"require": ["exp", "aud", "prolific"], "verify_aud": False},
            )
        except jwt.PyJWKClientConnectionError as error:
            raise ConnectionError(f"{panel.keys}: the panel's keys cannot be fetched ({error}).") from error
        except jwt.PyJWTError:
            raise LinkError from None
        expected = {panel.id: arrival.panel_id, **arrival.kept}
        if panel.signed_by:
            expected["workspace_id"] = panel.signed_by
        audiences = claims["aud"] if isinstance(claims["aud"], list) else [claims["aud"]]
        ours = _site(str(panel.signed_for)) in map(_site, audiences)
        if not ours or any(claims["prolific"].get(name) != value for name, value in expected.items()):
            raise LinkError


def _site(address: str) -> tuple[str, str]:
    """An address without its parameters, which differ from person to person."""
    parts = urlsplit(address)
    return parts.netloc.lower(), parts.path.rstrip("/")
