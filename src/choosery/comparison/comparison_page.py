"""A comparison of strategies as tables and one page."""

import math
from pathlib import Path

import numpy as np
import pandas as pd

from choosery.comparison import summaries
from choosery.comparison.market_errors import MARKETS
from choosery.comparison.recommendation import RULE
from choosery.comparison.replication import HOLDOUT_TASKS
from choosery.comparison.results import Comparison
from choosery.io.tables.writing import write_table
from choosery.pages.charts import chart
from choosery.pages.document import Block, Chart, Document, Facts, Section, Table, Verdict, number

REPORT = "report.html"
_LOOSE_RHAT = 1.05


def write_comparison(comparison: Comparison, folder: Path) -> None:
    write_table(comparison.fits, folder / "fits.csv")
    write_table(comparison.summary, folder / "summary.csv")
    subtitle = f"Design strategies compared on simulated respondents, drawn from: {comparison.truth}"
    Document(comparison.title, subtitle, _sections(comparison)).write(folder / REPORT)


def with_intervals(rows: pd.DataFrame, index: str, columns: str) -> pd.DataFrame:
    """Cells that read "estimate (low to high)", in the order of ``rows``."""
    cells = [f"{number(row.estimate)} ({number(row.low)} to {number(row.high)})" for row in rows.itertuples()]
    named = rows.assign(cell=cells, outcome=rows["outcome"].map(summaries.OUTCOMES))
    table = named.pivot(index=index, columns=columns, values="cell")
    return table.loc[named[index].unique(), named[columns].unique()].rename_axis(columns=None).fillna("")


def accuracy_table(comparison: Comparison) -> pd.DataFrame:
    return with_intervals(summaries.summary(comparison.main_fits, ["strategy"]), "outcome", "strategy")


def needed_table(comparison: Comparison) -> pd.DataFrame:
    """`Comparison.tasks_needed`, in words where it lies outside the lengths tried."""

    def in_words(row: pd.Series) -> pd.Series:
        tried = comparison.fits["tasks"][comparison.fits["strategy"] == row.name]
        beyond = {-math.inf: f"under {tried.min()}", math.inf: f"over {tried.max()}"}
        return row.map(lambda tasks: beyond.get(tasks, f"{tasks:.1f}"))

    return comparison.tasks_needed.apply(in_words, axis=1).rename(columns={"estimate": "tasks"})


def convergence_verdict(fits: pd.DataFrame) -> Verdict:
    unconverged = int((~fits["converged"]).sum())
    if not unconverged:
        return Verdict(True, f"All {len(fits):,} fits converged.")
    return Verdict(
        None,
        f"{unconverged:,} of {len(fits):,} fits stopped short of convergence; "
        f"{(fits['max_rhat'] < _LOOSE_RHAT).sum():,} had every R-hat under {_LOOSE_RHAT}.",
        "They count in every figure. The noise that short chains leave adds about 1/ESS to a squared error.",
    )


def _sections(comparison: Comparison) -> list[Section]:
    baseline, fits = comparison.baseline, comparison.fits
    facts = {
        "People": comparison.people,
        "Tasks": comparison.tasks,
        "Replications": int(fits["replication"].max()),
    }
    accuracy: list[Block] = [
        Table("Means over replications, with 95% intervals.", _unbroken(accuracy_table(comparison)))
    ]
    for reference in dict.fromkeys([baseline, comparison.recommended]):
        if len(changes := summaries.paired_changes(comparison.main_fits, reference)):
            caption = f"Change from {reference}, paired on the same people."
            accuracy.append(Table(caption, _unbroken(with_intervals(changes, "outcome", "strategy"))))
    needed = Table(
        f"Tasks that give the individual RMSE of {baseline}, with 95% intervals.", needed_table(comparison)
    )
    method = (
        "Every strategy meets the same simulated people with the same noise in their answers, and is fitted "
        "by hierarchical Bayes. The taste for a numeric attribute counts per half of its range, so errors do "
        "not depend on units. Willingness to pay is the median person's, in halves of the range of price. "
        f"Shares are the population's in {MARKETS} typical tasks, with complexity at its centre. "
        "The hit rate is the true chance of the predicted choice in "
        f"{HOLDOUT_TASKS} random tasks that the study allows. Intervals show Monte Carlo error, for these "
        "particular designs."
    )
    convergence = Table("ESS is each fit's smallest and R-hat its largest.", comparison.convergence)
    return [
        Section("Recommendation", [_recommendation(comparison), Facts(facts)]),
        Section("Accuracy", accuracy),
        Section("Tasks for equal accuracy", [needed, _curves(comparison)]),
        Section("Method", [method, RULE, convergence_verdict(fits), convergence]),
    ]


def _unbroken(table: pd.DataFrame) -> pd.DataFrame:
    """So that a narrow cell wraps before its interval, not within it."""
    return table.replace(" to ", "\N{NO-BREAK SPACE}to\N{NO-BREAK SPACE}", regex=True)


def _recommendation(comparison: Comparison) -> Verdict:
    sound = len(comparison.fielding) > 1 and comparison.fits["converged"].all()
    return Verdict(True if sound else None, comparison.recommendation)


def _curves(comparison: Comparison) -> Chart:
    # Strategies stand a little apart, or their intervals would hide each other.
    aside = 0.02 * max(np.ptp(comparison.fits["tasks"]), 1)
    with chart(1, 3) as (figure, axes):
        for axis, outcome in zip(axes, ("rmse_individual", "hit_rate", "rmse_mean"), strict=True):
            rows = comparison.summary[comparison.summary["outcome"] == outcome]
            for n, (strategy, own) in enumerate(rows.groupby("strategy", sort=False)):
                tasks = own["tasks"] + aside * (n - (len(comparison.fielding) - 1) / 2)
                reach = own["estimate"] - own["low"], own["high"] - own["estimate"]
                axis.errorbar(tasks, own["estimate"], reach, marker="o", markersize=4, label=strategy)
            axis.set(
                title=summaries.OUTCOMES[outcome], xlabel="Tasks per person", xticks=rows["tasks"].unique()
            )
        figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return Chart("Accuracy by number of tasks, with 95% intervals.", figure)
