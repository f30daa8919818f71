"""Arms that have a design of their own, which only the web survey gives them."""

import logging
from collections.abc import Mapping
from typing import Any

from choosery.core.settings.lotteries import SHAPING
from choosery.core.study import Study
from choosery.errors import listed

log = logging.getLogger(__name__)


def design_keys(arm: Mapping[str, Any]) -> list[str]:
    """Those of an arm's keys that give it a design of its own."""
    attributes = _table(arm.get("attributes"))
    keys = [f"attributes.{name}.levels" for name, each in attributes.items() if "levels" in _table(each)]
    keys += [f"lotteries.{key}" for key in _table(arm.get("lotteries")) if key in SHAPING]
    return keys + [
        f"{part}.{key}" for part in ("design", "adaptive", "prior") for key in _table(arm.get(part))
    ]


def warn_of_arms(study: Study) -> None:
    """For work that is done on the study's own keys."""
    for factor, arms in study.settings.arms.items():
        for name, arm in arms.items():
            if keys := design_keys(arm):
                log.warning(
                    f"{study.source}, arms.{factor}.{name}: changes {listed(keys)}, which only the web "
                    "survey follows. The study's own keys are used here. To plan that arm, set its keys in a "
                    "copy of the study."
                )


def _table(given: Any) -> Mapping[str, Any]:
    """Arms are checked when they are served."""
    return given if isinstance(given, Mapping) else {}
