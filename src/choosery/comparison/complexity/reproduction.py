"""Run the study, judge each published finding, and write the tables and the report."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from choosery.comparison.complexity.evidence import Evidence
from choosery.comparison.complexity.page import document
from choosery.comparison.complexity.readings import READINGS
from choosery.comparison.complexity.scores import further_scores
from choosery.comparison.complexity.setting import GROUPS, SETTINGS, cases_of
from choosery.comparison.plan import Plan
from choosery.comparison.running import CHECKPOINTS, run_plan
from choosery.comparison.summaries import summary
from choosery.core.finding import Finding
from choosery.errors import InputError, unknown_name
from choosery.estimate.bayes.method import HierarchicalBayes
from choosery.io.tables.writing import write_table


@dataclass(frozen=True)
class _Size:
    people: int
    replications: int
    method: HierarchicalBayes
    cases: Mapping[str, Collection[str]] = field(default_factory=dict)
    """By reading, the groups of cases that are run unless the user names some. Default: all."""


_FULL = _Size(200, 100, HierarchicalBayes())
_QUICK = _Size(
    24,
    2,
    HierarchicalBayes(chains=2, warm_up=40, draws=50),
    {"uncentred": list(GROUPS)[:-1], "centred": ["base"], "swissmetro": ["base"]},
)


@dataclass(frozen=True, eq=False)
class ComplexityStudy:
    findings: tuple[Finding, ...]
    """The overall verdicts, over every reading in the folder."""
    fits: pd.DataFrame
    """A row for each reading, replication, case and design. ``complexity`` holds the mean [task][measure]."""
    report: Path
    evidence: Evidence


def reproduce_complexity(
    out: str | Path,
    *,
    quick: bool = False,
    replications: int | None = None,
    readings: Sequence[str] | None = None,
    cases: Sequence[str] | None = None,
    seed: int = 0,
    threads: int | None = None,
    scheduler: str | None = None,
) -> ComplexityStudy:
    """Rerun the six-design study into the folder ``out``, resuming from whatever it already holds.

    ``readings`` are any of "uncentred", "centred" and "swissmetro", and ``cases`` any of "base",
    "misspecified", "no-complexity", "full" and "others"; by default all are run. The report also covers
    whatever else the folder holds, up to ``replications``, so ``cases=[]`` only rebuilds it. ``quick`` uses
    few cases and people and short chains, and shows only that everything runs.
    """
    folder, size = Path(out), _QUICK if quick else _FULL
    _check_names("reading", readings or (), READINGS)
    _check_names("case", cases or (), GROUPS)
    if (folder / CHECKPOINTS).exists():
        raise InputError(
            f"{folder}: holds a run of compare, or of an earlier release. Choose another folder."
        )
    count, parts = size.replications if replications is None else replications, []
    for reading in READINGS:
        groups = size.cases.get(reading, GROUPS) if cases is None else cases
        groups = groups if readings is None or reading in readings else ()
        asked = [SETTINGS.index(each) for group in groups for each in GROUPS[group]]
        if asked or (folder / reading / CHECKPOINTS).is_dir():
            plan = Plan(cases_of(reading, size.people), size.people, seed, size.method, further_scores)
            parts.append(run_plan(plan, count, folder / reading, threads, scheduler, asked))
            parts[-1].insert(0, "reading", reading)
    if not any(map(len, parts)):
        raise InputError(f"{folder}: holds no case with two replications. Name readings and cases to run.")
    evidence = Evidence(pd.concat(parts, ignore_index=True))
    fits = evidence.fits.drop(columns=["tasks", "complexity"])
    write_table(fits, folder / "fits.csv")
    write_table(summary(fits, ["reading", "case", "strategy"]), folder / "summary.csv")
    write_table(evidence.comparisons, folder / "comparisons.csv")
    write_table(evidence.verdicts, folder / "verdicts.csv")
    report = document(evidence, size.people, quick).write(folder / "report.html")
    return ComplexityStudy(evidence.findings, evidence.fits, report, evidence)


def _check_names(kind: str, names: Sequence[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise unknown_name(f"{kind}s", kind, name, known)
