"""The charts of the learning reports."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from choosery.learning.estimate.joint import JointFit
from choosery.pages.charts import COLOURS, MUTED, chart, row_chart

_PANELS_ACROSS, _BINS = 2, 14
# A positive trait that reaches this many times its median is drawn on a log scale.
_SKEWED = 20


@contextmanager
def panels(
    count: int, most_across: int, margin: float, row: float, **sharing: Any
) -> Iterator[tuple[Figure, Any]]:
    """Yield a half chart and so many panels. Its height is ``margin``, and ``row`` for each row of them."""
    across = min(count, most_across)
    down = -(-count // across)
    with chart(down, across, height=margin + row * down, half=True, **sharing) as (figure, axes):
        for unused in axes[count:]:
            unused.set_axis_off()
        yield figure, axes[:count]


def trait_distributions(point: pd.DataFrame | None, joint: JointFit) -> Figure:
    traits, names = joint.learner.personal, list(joint.learner.meanings)
    with panels(len(traits), _PANELS_ACROSS, 0.5, 1.35) as (figure, axes):
        for panel, trait in zip(axes, traits, strict=True):
            draws = joint.draws[..., names.index(trait)].ravel()
            edges = _edges(draws, None if point is None else point[trait].to_numpy())
            if point is not None:
                shares = np.histogram(point[trait], edges)[0] / len(point)
                panel.stairs(shares, edges, fill=True, color=MUTED, alpha=0.55, label="Point estimates")
            shares = np.histogram(draws, edges)[0] / len(draws)
            panel.stairs(shares, edges, color=COLOURS[0], linewidth=1.6, label="Joint estimate")
            panel.set_title(trait)
            panel.xaxis.set_major_locator(MaxNLocator(3, integer=bool(edges[1] - edges[0] == 1)))
            if np.ptp(np.diff(edges)) > edges[1] - edges[0]:
                panel.set(xscale="log")
                panel.xaxis.set(
                    major_locator=LogLocator(numticks=4), major_formatter="{x:g}", minor_locator=NullLocator()
                )
        figure.supylabel("Share of people", size=9)
        if point is not None:
            figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


def _edges(draws: np.ndarray, points: np.ndarray | None) -> np.ndarray:
    """Without the far tails of the draws, which a skewed trait would fill the axis with."""
    ends = [*np.quantile(draws, [0.01, 0.98], method="nearest"), *([] if points is None else points)]
    if (draws == draws.round()).all():
        return np.arange(min(ends) - 0.5, max(ends) + 1)
    if min(ends) > 0 and max(ends) > _SKEWED * np.median(draws):
        return np.geomspace(min(ends), max(ends), _BINS + 1)
    return np.histogram_bin_edges(ends, _BINS)


def correlation_intervals(point: pd.DataFrame | None, joint: pd.DataFrame) -> Figure:
    labels = list(joint["first"] + " and " + joint["second"])
    with row_chart(labels, "Correlation", extra=0.4 * (point is not None)) as (figure, panel, rows):
        panel.axvline(0, color=MUTED, linewidth=0.8)
        panel.hlines(rows, joint["low"], joint["high"], color=COLOURS[0])
        panel.plot(
            joint["correlation"], rows, "o", color=COLOURS[0], label="Joint estimate, with 95% interval"
        )
        if point is not None:
            pairs = joint[["first", "second"]].merge(point, how="left")
            panel.plot(pairs["correlation"], rows, "x", color=COLOURS[1], label="Point estimates")
            figure.legend(loc="outside lower center")
        panel.set_xlim(-1.04, 1.04)
    return figure


def against_independence(independent: pd.DataFrame, correlated: pd.DataFrame) -> Figure:
    with chart(1, 3, height=2.9) as (figure, axes):
        for panel, statistic in zip(axes, ["entry", "efficiency", "alternation"], strict=True):
            panel.plot(independent[statistic], correlated[statistic], ".")
            panel.axline((independent[statistic].mean(),) * 2, slope=1, color=MUTED, linewidth=0.8, zorder=0)
            panel.set(title=statistic.capitalize(), xlabel="Independent traits")
        axes[0].set_ylabel("The published L")
    return figure
