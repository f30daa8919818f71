"""The report on the six-design study."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from choosery.comparison.comparison_page import convergence_verdict
from choosery.comparison.complexity.charts import bean_chart, complexity_chart
from choosery.comparison.complexity.evidence import ALL, Evidence
from choosery.comparison.complexity.readings import READINGS
from choosery.comparison.complexity.results import Results
from choosery.comparison.complexity.setting import DESIGNS, GROUPS, SETTINGS, Setting
from choosery.comparison.complexity.verdicts import RULE, ratio_text
from choosery.comparison.summaries import convergence, interval, outcomes_in
from choosery.pages.document import Block, Document, Facts, Section, Table, Verdict

ORIGIN_CAPTION = (
    "The sequential design's error over the homogeneous design's in the base case, with the same fits scored "
    "at both origins. Below 1, sequential is better."
)
DEFAULT_CAPTION = (
    "The default sequential design's error over each published design's in the base case. Below 1, the "
    "default is better."
)
_HEADINGS = {
    "rmse_mean": "μ of β",
    "rmse_covariance": "Σ of β",
    "rmse_individual": "Individual β",
    "theta_rmse_mean": "μ of θ",
    "theta_rmse_covariance": "Σ of θ",
    "theta_rmse_individual": "Individual θ",
    "rmse_shares": "Shares",
}
_NAMES = _HEADINGS | {
    ALL: "All",
    "complexity": "Complexity",
    "mean": "Mean tastes",
    "individual": "Individual tastes",
    "zero": "β at no complexity",
    "average": "β at average complexity",
    "change": "Second over first",
}
_METHOD = (
    "Published: the model, μ and Σ, three attributes, three alternatives, nine tasks of which four come "
    "before adapting, the D-error, and truths N(μ + δ, αΣ) while designs keep the original prior. "
    "Our choices: the three readings; levels 1, 2 and 3; the three measures of complexity; the number of "
    "people; the diagonal Σ, standing in for the paper's main study; a first stage of each person's own; and "
    "hierarchical Bayes fits of the model that gave the answers, with its default settings. "
    "A design marked -plain was made without complexity. The base case has the diagonal Σ and a right prior."
)


def document(evidence: Evidence, people: int, quick: bool) -> Document:
    facts = Facts({"Readings": len(evidence.readings), "People": people, "Fits": len(evidence.fits)})
    caution = [Verdict(None, "This is the quick run.", "It is far too small to judge the findings.")] * quick
    verdicts = [
        Verdict(f.held, f"{n}. {f.verdict}: {f.claim}", f.evidence)
        for n, f in enumerate(evidence.findings, 1)
    ]
    readings: list[Block] = [
        [f"{name}: {meaning}" for name, meaning in READINGS.items()],
        Table("Verdicts, with the comparisons supported / unclear / contradicted.", verdict_table(evidence)),
        Table("Data sets for each design.", size_table(evidence)),
    ]
    errors = [
        Table(f"{each.reading}, {s.name}: mean RMSE (SD).", error_table(each, s), folded=s != SETTINGS[0])
        for each in evidence.readings
        for s in SETTINGS
        if each.has([s])
    ]
    positions = [
        complexity_chart(run, setting)
        for setting in (Setting(), Setting("full"))
        if (run := [each for each in evidence.readings if each.has([setting])])
    ]
    comparisons = [
        Table(f"Finding {n}, {reading}: a ratio below 1 supports it.", rows.iloc[:, 3:], folded=True)
        for (n, reading), rows in evidence.comparisons.groupby(["finding", "reading"], sort=False)
    ]
    sections = [
        Section("Findings", [facts, *caution, *verdicts, RULE, verdicts_by_medians(evidence)]),
        Section("By reading and outcome", readings),
        *_beyond(evidence),
        Section("Method", [_METHOD, *_convergence(evidence.fits)]),
        Section("Complexity by task position", positions),
        Section("Estimated heterogeneity", [bean_chart(evidence.readings, SETTINGS)]),
        Section("Errors", errors),
        Section("Every comparison", comparisons),
    ]
    subtitle = "Danthurebandara, Yu and Vandebroek (2015), rerun on simulated respondents"
    return Document("The six-design study of choice complexity", subtitle, [s for s in sections if s.blocks])


def verdict_table(evidence: Evidence) -> pd.DataFrame:
    """A row for each finding and outcome, and a column for each reading."""
    rows = evidence.verdicts
    cells = [f"{r.verdict} ({r.supported}/{r.unclear}/{r.contradicted})" for r in rows.itertuples()]
    return _crossed(rows, cells, {"finding": "Finding", "outcome": "Outcome"}, "reading").fillna("Not run")


def size_table(evidence: Evidence) -> pd.DataFrame:
    """By group of cases and reading: the replications of the case that has fewest."""
    counts = {
        each.reading: {
            group: min(each.fits["replication"][each.fits["case"] == s.name].nunique() for s in settings)
            for group, settings in GROUPS.items()
        }
        for each in evidence.readings
    }
    return pd.DataFrame(counts).rename_axis("Cases")


def origin_table(evidence: Evidence) -> pd.DataFrame:
    rows, index = evidence.origins, {"reading": "Reading", "outcome": "Outcome"}
    return _crossed(rows, list(rows.apply(ratio_text, axis=1)), index, "comparison")


def default_table(evidence: Evidence) -> pd.DataFrame:
    rows, index = evidence.default, {"reading": "Reading", "comparison": "Against"}
    return _crossed(rows, list(rows.apply(ratio_text, axis=1)), index, "outcome")


def error_table(results: Results, setting: Setting) -> pd.DataFrame:
    cells = {
        design: {
            _HEADINGS[outcome]: "{estimate:.3f} ({sd:.3f})".format(**interval(fits[outcome]))
            for outcome in outcomes_in(fits)
            if outcome in _HEADINGS
        }
        for design, fits in ((design, results.of(setting, design)) for design in DESIGNS)
    }
    return pd.DataFrame(cells).T.rename_axis("Design")


def verdicts_by_medians(evidence: Evidence) -> str:
    verdicts = (f"{n}: {f.verdict.lower()}" for n, f in enumerate(evidence.by_medians.findings, 1))
    return f"With posterior medians in place of means, the overall verdicts are {'; '.join(verdicts)}."


def _crossed(rows: pd.DataFrame, cells: list[str], index: dict[str, str], columns: str) -> pd.DataFrame:
    """The cells as a table, in the order of ``rows`` and with names in words."""
    named = rows[[*index, columns]].replace(_NAMES).assign(cell=cells)
    table = named.pivot(index=list(index), columns=columns, values="cell")
    order = pd.MultiIndex.from_frame(named[list(index)].drop_duplicates())
    return table.reindex(order, columns=named[columns].unique()).rename_axis(index=index, columns=None)


def _beyond(evidence: Evidence) -> Iterator[Section]:
    if evidence.with_base:
        origins = Table(ORIGIN_CAPTION, origin_table(evidence))
        yield Section("Where β is defined", [evidence.origin_conclusion, origins])
        yield Section("The default design", [Table(DEFAULT_CAPTION, default_table(evidence))])


def _convergence(fits: pd.DataFrame) -> Iterator[Block]:
    model = np.where(fits["case"].str.contains("no complexity"), "without complexity", "with complexity")
    table = convergence(fits.assign(model=model), ["reading", "model"])
    yield convergence_verdict(fits)
    yield Table("By reading and fitted model. ESS is each fit's smallest and R-hat its largest.", table)
