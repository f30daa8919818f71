"""Run the study, judge each published finding, and write the tables and the report."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from choosery.comparison.complexity.findings import judge_all
from choosery.comparison.complexity.page import document
from choosery.comparison.complexity.results import Results
from choosery.comparison.complexity.setting import cases
from choosery.comparison.plan import Plan
from choosery.comparison.running import run_plan
from choosery.comparison.summaries import summary
from choosery.core.finding import Finding
from choosery.estimate.bayes.method import HierarchicalBayes
from choosery.estimate.bayes.priors import WeakPrior
from choosery.io.tables.writing import write_table


@dataclass(frozen=True)
class _Size:
    people: int
    replications: int
    method: HierarchicalBayes


# Half the usual scale for θ. These measures are far from 0, and a wider prior lets the long tail of the
# tastes' size swamp every posterior mean.
_PRIOR = WeakPrior(complexity=(0.5, 0.25))
_FULL = _Size(200, 100, HierarchicalBayes(_PRIOR, chains=2, warm_up=100, draws=500))
_QUICK = _Size(48, 3, HierarchicalBayes(_PRIOR, chains=2, warm_up=60, draws=100))


@dataclass(frozen=True, eq=False)
class ComplexityStudy:
    findings: tuple[Finding, ...]
    fits: pd.DataFrame
    """A row for each replication, case and design. ``complexity`` holds the mean [task][measure]."""
    report: Path


def reproduce_complexity(
    out: str | Path,
    *,
    quick: bool = False,
    replications: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    scheduler: str | None = None,
) -> ComplexityStudy:
    """Rerun the six-design study into the folder ``out``, resuming from whatever it already holds.

    The first ``replications`` of a run are a valid smaller study, so asking for as many as are done only
    rebuilds the tables. ``quick`` uses few people and short chains, and shows only that everything runs.
    """
    folder, size = Path(out), _QUICK if quick else _FULL
    plan = Plan(cases(), size.people, seed, size.method)
    count = size.replications if replications is None else replications
    results = Results(run_plan(plan, count, folder, threads, scheduler))
    judged = judge_all(results)
    fits = results.fits.drop(columns=["tasks", "complexity"])
    comparisons = pd.concat(dict(enumerate(judged.values(), 1)), names=["finding"]).reset_index(level=0)
    write_table(fits, folder / "fits.csv")
    write_table(summary(fits, ["case", "strategy"]), folder / "summary.csv")
    write_table(comparisons, folder / "comparisons.csv")
    page = document(results, judged, plan, quick)
    return ComplexityStudy(tuple(judged), results.fits, page.write(folder / "report.html"))
