"""One look for every chart."""

import base64
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from cycler import cycler
from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay apart under every common kind of colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#444444")
MUTED = "#8a94a0"
HALF_WIDTH = 4.2

_STYLE: Any = {
    "axes.edgecolor": MUTED,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial", "sans-serif"],
    "font.size": 9,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "choosery",
    # A level such as "$5 to $10" is text, not a formula.
    "text.parse_math": False,
}


@contextmanager
def chart(
    rows: int = 1, columns: int = 1, *, height: float = 3.2, half: bool = False, **sharing: Any
) -> Iterator[tuple[Figure, Any]]:
    """Yield a figure and its axes, as a flat array; draw inside the block.

    Charts that are ``half`` a page wide sit side by side, and fit a phone without scrolling.
    """
    with mpl.rc_context(_STYLE):
        figure = Figure(figsize=(HALF_WIDTH if half else 2 * HALF_WIDTH, height), layout="constrained")
        yield figure, figure.subplots(rows, columns, squeeze=False, **sharing).ravel()


def svg(figure: Figure, description: str | None = None) -> bytes:
    drawn = io.BytesIO()
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        # Text stays text, so the reader's own fonts draw the letters that matplotlib's lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        metadata = {"Date": None, "Creator": None, "Description": description}
        figure.savefig(drawn, format="svg", metadata=metadata)
    # The layout is now known, and working it out takes as long as drawing.
    figure.set_layout_engine("none")
    return drawn.getvalue()


def svg_address(figure: Figure) -> str:
    """A ``data:`` address. As images, charts cannot clash over ids or styles."""
    return f"data:image/svg+xml;base64,{base64.b64encode(svg(figure)).decode()}"
