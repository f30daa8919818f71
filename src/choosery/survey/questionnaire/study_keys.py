"""Which keys of a study are wording, and which an arm or a language may change.

Each is a tree of keys, in which a star stands for any name and True for all that is below.
"""

from collections.abc import Iterator
from typing import Any

from choosery.core.settings.design import DesignSettings
from choosery.core.settings.lotteries import BonusSettings, LotterySettings
from choosery.core.study import with_changes

Key = tuple[str, ...]


def _all(*keys: str) -> dict[str, Any]:
    return dict.fromkeys(keys, True)


ATTRIBUTE_WORDING = {"label", "labels", "unit", "help", "images", "icons"}
_TEXTS: dict[str, Any] = {
    "title": True,
    "attributes": {"*": _all(*sorted(ATTRIBUTE_WORDING))},
    "alternatives": {"*": _all("label")},
    "lotteries": _all("labels"),
    "bonus": _all("unit"),
    "survey": _all("consent", "instructions", "prompt", "endings", "phrases")
    | {
        "questions": {"*": _all("text", "help", "labels", "unit", "rows", "feedback")},
        "pages": {"*": _all("title", "text")},
        "look": _all("highlight", "logo", "logo_text", "accent"),
    },
}
_TRANSLATIONS = {"languages": {"*": _TEXTS}}
WORDED = with_changes(_TEXTS | _TRANSLATIONS, {"survey": _all("language"), "images": True}) | {
    "arms": {"*": {"*": _TEXTS | _TRANSLATIONS}}
}
"""What respondents read."""

IN_A_LANGUAGE = with_changes(_TEXTS, {"survey": _all("exits")})
# One table of answers, read by one model, must hold every arm's.
_KIND_OF_ANSWER = {"response", "ranks", "dual_response", "anchor", "within_profile"}
DESIGNED = {
    "attributes": {"*": _all("levels")},
    "design": _all(*(key for key in DesignSettings.model_fields if key not in _KIND_OF_ANSWER)),
    "adaptive": _all("criterion", "draws", "learn_prior"),
    "prior": True,
}
"""What an arm may change of the design."""
SHAPED = with_changes(
    DESIGNED,
    {
        "survey": _all("practice", "shuffle", "repeated_tasks", "attention_tasks")
        | {"look": _all("shuffle_attributes")},
        "lotteries": _all(*(key for key in LotterySettings.model_fields if key not in _TEXTS["lotteries"])),
        "bonus": _all(*(key for key in BonusSettings.model_fields if key not in _TEXTS["bonus"])),
    },
)
"""All that an arm may change beyond wording."""
IN_AN_ARM = with_changes(IN_A_LANGUAGE, SHAPED) | {"languages": {"*": IN_A_LANGUAGE}}


def leaves(tables: Any, tree: Any = True, key: Key = ()) -> Iterator[tuple[Key, Any]]:
    """Each value in these tables whose key is in the tree."""
    if not isinstance(tables, dict):
        yield key, tables
        return
    for name, part in tables.items():
        if inner := tree is True or tree.get(name, tree.get("*")):
            yield from leaves(part, inner, (*key, name))
