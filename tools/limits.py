"""The page of limits: ``limits.md``, with each ``{module:CONSTANT}`` or ``{Settings.key}`` filled in."""

import json
import re
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

_UNITS = {"GB": 2**30, "MB": 2**20, "KB": 2**10}


def limits_page(schema: dict[str, Any]) -> str:
    sections = schema["$defs"] | {"StudySettings": schema}

    def figure(placeholder: re.Match[str]) -> str:
        name = placeholder[1]
        if ":" not in name:
            section, key = name.split(".")
            bounds = json.dumps(sections[section]["properties"][key])
            return f"{int(re.findall(r'.max(?:imum|Items|Properties).: ([0-9]+)', bounds)[0]):,}"
        value = resolve_name(f"choosery.{name}")
        if name.endswith("BYTES"):
            return next(f"{value // size} {unit}" for unit, size in _UNITS.items() if value % size == 0)
        return f"{value:,}"

    return re.sub(r"\{(\S+)\}", figure, Path(__file__).with_suffix(".md").read_text(encoding="utf-8"))
