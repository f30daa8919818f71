"""The study's two published kinds of plot, with a column for each reading."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from choosery.comparison.complexity.readings import FIRST_STAGE, TASKS
from choosery.comparison.complexity.results import Results
from choosery.comparison.complexity.setting import DEFAULT, DESIGNS, KINDS, Setting, paper_study
from choosery.comparison.strategies import PLAIN
from choosery.pages.charts import COLOURS, MUTED, chart
from choosery.pages.document import Chart

BEANS = (
    "The first taste's estimated SD between people, as a multiple of the true one: a tick for each data set, "
    "and their median."
)


def complexity_chart(readings: Sequence[Results], setting: Setting) -> Chart:
    with chart(1, len(readings), height=3.8) as (figure, axes):
        for axis, results in zip(axes, readings, strict=True):
            for design in DESIGNS:
                line, means = "--" if design.endswith(PLAIN) else "-", results.difficulty(setting, design)
                axis.plot(means.mean(), line, color=_colour(design), marker="o", markersize=3, label=design)
            axis.axhline(results.random_difficulty.mean(), color=MUTED, linewidth=1, label="random tasks")
            axis.axvline(FIRST_STAGE + 0.5, color=MUTED, linestyle=":", linewidth=1, label="first stage ends")
            axis.set(title=results.reading, xlabel="Task", xticks=range(1, TASKS + 1))
        axes[0].set_ylabel("Fall in the average log scale")
        figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return Chart(f"Mean complexity of the tasks at each position ({setting.name}).", figure)


def bean_chart(readings: Sequence[Results], settings: Sequence[Setting]) -> Chart:
    """A row for each of the ``settings`` that some reading has."""
    rows, shown = range(len(DESIGNS)), [s for s in settings if any(each.has([s]) for each in readings)]
    with chart(len(shown), len(readings), height=0.4 + 1.9 * len(shown)) as (figure, axes):
        for axis, (setting, results) in zip(axes, product(shown, readings), strict=True):
            axis.set_title(f"{results.reading}: {setting.name}".replace(", ", "\n", 1), fontsize=8)
            axis.set(ylim=(len(DESIGNS) - 0.4, -0.6), xlim=(-3.2, 3.2), yticks=[])
            axis.set(xticks=[-3, -1, 0, 1, 3], xticklabels=["≤⅛", "½", "1", "2", "≥8"])
            if results is readings[0]:
                axis.set(yticks=rows, yticklabels=DESIGNS)
            if not results.has([setting]):
                continue
            truth = np.sqrt(setting.inflation * paper_study("full", results.reading).prior.covariance[0, 0])
            logs = [
                np.log2(results.of(setting, d)["first_sd"].to_numpy() / truth).clip(-3, 3) for d in DESIGNS
            ]
            beans = axis.violinplot(logs, rows, orientation="horizontal", widths=0.9, showextrema=False)
            for n, bean, own in zip(rows, beans["bodies"], logs, strict=True):
                bean.set_color(_colour(DESIGNS[n]))
                axis.vlines(own, n - 0.12, n + 0.12, _colour(DESIGNS[n]), linewidth=0.4)
            axis.vlines(np.median(logs, axis=1), np.subtract(rows, 0.4), np.add(rows, 0.4), "black")
            axis.axvline(0, color="black", linestyle=":")
    return Chart(BEANS, figure)


def _colour(design: str) -> str:
    return COLOURS[(*KINDS, DEFAULT).index(design.removesuffix(PLAIN))]
