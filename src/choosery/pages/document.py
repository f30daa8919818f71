"""A report as sections of text, tables and charts, written as one HTML file. All text is escaped."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure

from choosery.pages.charts import svg_address
from choosery.runtime.writing import replacing


@dataclass(frozen=True)
class Verdict:
    good: bool | None
    """None where the evidence is inconclusive."""
    headline: str
    detail: str = ""


@dataclass(frozen=True)
class Facts:
    """A row of headline figures, by label."""

    figures: Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Table:
    caption: str
    rows: pd.DataFrame
    """Its index, unless a plain count, heads the rows."""


@dataclass(frozen=True)
class Chart:
    caption: str
    figure: Figure


@dataclass(frozen=True)
class Code:
    text: str


Block = str | Verdict | Facts | Table | Chart | Code | Markup
"""A plain string is a paragraph; `Markup` is HTML that a template has already escaped."""


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    sections: Sequence[Section]

    def html(self) -> str:
        return templates().get_template("document.html").render(document=self)

    def write(self, path: str | Path) -> Path:
        with replacing(path) as draft:
            draft.write_text(self.html(), encoding="utf-8")
        return Path(path)


def number(value: Any) -> str:
    """A cell's text: three or four significant digits, a proper minus sign, and blank for missing."""
    if not isinstance(value, float):
        return f"{value:,}" if type(value) is int else "" if value is None else str(value)
    if math.isnan(value):
        return ""
    size = abs(value)
    text = f"{value:,.1f}" if 100 <= size < 1e9 else f"{value:.3f}" if 0.1 <= size < 100 else f"{value:.3g}"
    return text.replace("-", "−").replace("inf", "∞")


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("choosery.pages"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"number": number, "svg_address": svg_address}
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["flat"] = lambda rows: (
        rows if rows.index.dtype.kind == "i" and rows.index.name is None else rows.reset_index()
    )
    return environment
