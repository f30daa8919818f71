"""The charts of the learning reports."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from choosery.learning.estimate.joint import JointFit
from choosery.learning.model import TRAITS
from choosery.pages.charts import COLOURS, MUTED, chart

MOST_PANELS = 30
_PANELS_ACROSS, _BINS = 5, 12


def overall_curves(observed: pd.DataFrame, predicted: pd.DataFrame) -> Figure:
    means = [table.groupby("block").mean(numeric_only=True) for table in (observed, predicted)]
    with chart(1, 2, height=2.8) as (figure, axes):
        for panel, statistic, title in zip(
            axes, ["a_rate", "alternation"], ["Share choosing A", "Share switching"], strict=True
        ):
            _curves(panel, *(table[statistic] for table in means))
            panel.set(title=title, xlabel="Trial within the problem")
        axes[0].set_ylim(0, 1)
        axes[1].set_ylim(bottom=0)
        axes[0].legend()
    return figure


def problem_curves(observed: pd.DataFrame, predicted: pd.DataFrame) -> Figure:
    problems = observed["problem"].unique()[:MOST_PANELS]
    across = min(len(problems), _PANELS_ACROSS)
    down = -(-len(problems) // across)
    with chart(down, across, height=0.6 + 1.3 * down, sharey=True) as (figure, axes):
        for panel, problem in zip(axes, problems, strict=False):
            _curves(
                panel,
                *(
                    table[table["problem"] == problem].set_index("block")["a_rate"]
                    for table in (observed, predicted)
                ),
            )
            panel.set(title=f"Problem {problem}"[:22], ylim=(-0.03, 1.03), yticks=[0, 0.5, 1])
        for unused in axes[len(problems) :]:
            unused.set_axis_off()
    return figure


def _curves(panel: Axes, observed: pd.Series, predicted: pd.Series) -> None:
    panel.plot(observed, ".", color=COLOURS[1], markersize=4, label="Observed")
    panel.plot(predicted, color=COLOURS[0], label="Model")
    panel.xaxis.set_major_locator(MaxNLocator(4, integer=True))


def trait_distributions(point: pd.DataFrame, joint: JointFit) -> Figure:
    model = joint.model
    with chart(1, len(model.varying), height=2.5, sharey=True) as (figure, axes):
        for panel, trait in zip(axes, model.varying, strict=True):
            place = TRAITS.index(trait)
            low, bound = model.bounds[place]
            # A learnt range may be far narrower than the bounds. A person's own μ may be above them.
            reach = max(point[trait].max(), np.quantile(joint.draws[..., place], 0.999))
            high = max(reach, bound) if trait == "mu" else min(np.floor(reach * 5 + 1) / 5, bound)
            edges = np.arange(low - 0.5, high + 1) if trait == "mu" else np.linspace(low, high, _BINS + 1)
            of_points, of_draws = (
                np.histogram(values, edges)[0] / values.size
                for values in (point[trait], joint.draws[..., place])
            )
            panel.stairs(of_points, edges, fill=True, color=MUTED, alpha=0.55, label="Point estimates")
            panel.stairs(of_draws, edges, color=COLOURS[0], linewidth=1.6, label="Joint estimate")
            ticks = (
                np.arange(low, high + 1, 1 + high // 6) if trait == "mu" else [low, (low + high) / 2, high]
            )
            panel.set(title=trait, xticks=ticks)
        axes[0].set_ylabel("Share of people")
        figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


def correlation_intervals(point: pd.DataFrame, joint: pd.DataFrame) -> Figure:
    pairs = joint.merge(point, on=["first", "second"], suffixes=("", "_point"))
    labels = pairs["first"] + " and " + pairs["second"]
    with chart(height=1.1 + 0.25 * len(pairs)) as (figure, (panel,)):
        panel.axvline(0, color=MUTED, linewidth=0.8)
        panel.hlines(labels, pairs["low"], pairs["high"], color=COLOURS[0])
        panel.plot(
            pairs["correlation"], labels, "o", color=COLOURS[0], label="Joint estimate, with 95% interval"
        )
        panel.plot(pairs["correlation_point"], labels, "x", color=COLOURS[1], label="Point estimates")
        panel.set(xlim=(-1, 1), ylim=(len(pairs) - 0.5, -0.5), xlabel="Correlation")
        figure.legend(loc="outside lower center", ncols=2)
    return figure


def against_independence(independent: pd.DataFrame, correlated: pd.DataFrame) -> Figure:
    with chart(1, 3, height=2.9) as (figure, axes):
        for panel, statistic in zip(axes, ["entry", "efficiency", "alternation"], strict=True):
            panel.plot(independent[statistic], correlated[statistic], ".")
            panel.axline((independent[statistic].mean(),) * 2, slope=1, color=MUTED, linewidth=0.8, zorder=0)
            panel.set(title=statistic.capitalize(), xlabel="Independent traits")
        axes[0].set_ylabel("The published L")
    return figure
