"""The report on the six-design study."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from choosery.comparison.comparison_page import convergence_verdict
from choosery.comparison.complexity.findings import RULE, judge_all
from choosery.comparison.complexity.results import Results
from choosery.comparison.complexity.setting import (
    COVARIANCE,
    DESIGNS,
    FIRST_STAGE,
    KINDS,
    SETTINGS,
    TASKS,
    Setting,
)
from choosery.comparison.plan import Plan
from choosery.comparison.strategies import PLAIN
from choosery.comparison.summaries import convergence, interval, outcomes_in
from choosery.core.finding import Finding
from choosery.pages.charts import COLOURS, MUTED, chart
from choosery.pages.document import Block, Chart, Document, Facts, Section, Table, Verdict

BEANS = (
    "The first taste's estimated SD between people, as a multiple of the true one: a tick for each data set, "
    "and their median."
)
_HEADINGS = {
    "rmse_mean": "μ of β",
    "rmse_covariance": "Σ of β",
    "rmse_individual": "Individual β",
    "theta_rmse_mean": "μ of θ",
    "theta_rmse_covariance": "Σ of θ",
    "theta_rmse_individual": "Individual θ",
    "rmse_at_average": "Individual β at average complexity",
}
_METHOD = (
    "Published: the model, μ and Σ, three attributes, three alternatives, nine tasks of which four come "
    "before adapting, the D-error, and truths N(μ + δ, αΣ) while designs keep the original prior. "
    "Our choices: levels 1, 2 and 3; the three measures of complexity; the number of people; the diagonal Σ, "
    "standing in for the paper's main study; a first stage of each person's own; and hierarchical Bayes fits "
    "of the model that gave the answers, by two short chains, with half the usual prior scale for θ. "
    "A design marked -plain was made without complexity."
)


def document(results: Results, findings: Mapping[Finding, pd.DataFrame], plan: Plan, quick: bool) -> Document:
    facts = Facts({"Data sets": results.replications, "People": plan.people, "Fits": len(results.fits)})
    caution = [Verdict(None, "This is the quick run.", "It is far too small to judge the findings.")] * quick
    verdicts = [
        Verdict(f.held, f"{n}. {f.verdict}: {f.claim}", f.evidence) for n, f in enumerate(findings, 1)
    ]
    errors = [
        Table(f"{s.name}: mean RMSE (SD).", error_table(results, s), folded=s != SETTINGS[0])
        for s in SETTINGS
    ]
    evidence = [
        Table(f"Finding {n}: a ratio below 1 supports it.", table, folded=True)
        for n, table in enumerate(findings.values(), 1)
    ]
    sections = [
        Section("Findings", [facts, *caution, *verdicts, RULE, verdicts_by_medians(results)]),
        Section("Method", [_METHOD, *_convergence(results)]),
        Section("Complexity by task position", [complexity_chart(results)]),
        Section("Estimated heterogeneity", [bean_chart(results)]),
        Section("Errors", errors),
        Section("Every comparison", evidence),
    ]
    subtitle = "Danthurebandara, Yu and Vandebroek (2015), rerun on simulated respondents"
    return Document("The six-design study of choice complexity", subtitle, sections)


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


def complexity_chart(results: Results) -> Chart:
    with chart(1, 2, height=3.6, sharey=True) as (figure, axes):
        for axis, covariance in zip(axes, ("diagonal", "full"), strict=True):
            for n, design in enumerate(DESIGNS):
                line = "--" if design.endswith(PLAIN) else "-"
                means = results.difficulty(Setting(covariance), design).mean()
                axis.plot(means, line, color=COLOURS[n % len(KINDS)], marker="o", markersize=3, label=design)
            axis.axhline(results.random_difficulty.mean(), color=MUTED, linewidth=1, label="random tasks")
            axis.axvline(FIRST_STAGE + 0.5, color=MUTED, linestyle=":", linewidth=1, label="adapting starts")
            axis.set(title=f"{covariance.capitalize()} Σ", xlabel="Task", xticks=range(1, TASKS + 1))
        axes[0].set_ylabel("Fall in the average log scale")
        figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center")
    return Chart("Mean complexity of the tasks at each position, when the prior is right.", figure)


def bean_chart(results: Results) -> Chart:
    rows = range(len(DESIGNS))
    with chart(4, 4, height=9.5, sharex=True, sharey=True) as (figure, axes):
        for axis, setting in zip(axes, SETTINGS, strict=True):
            truth = np.sqrt(setting.inflation * COVARIANCE[0, 0])
            logs = [
                np.log2(results.of(setting, d)["first_sd"].to_numpy() / truth).clip(-3, 3) for d in DESIGNS
            ]
            beans = axis.violinplot(logs, rows, orientation="horizontal", widths=0.9, showextrema=False)
            for n, bean, own in zip(rows, beans["bodies"], logs, strict=True):
                colour = COLOURS[n % len(KINDS)]
                bean.set_color(colour)
                axis.vlines(own, n - 0.12, n + 0.12, colour, linewidth=0.4)
                axis.vlines(np.median(own), n - 0.4, n + 0.4, "black")
            axis.axvline(0, color="black", linestyle=":")
            axis.set_title(setting.name.replace(", δ", "\nδ"), fontsize=9)
        axes[0].set(yticks=rows, yticklabels=DESIGNS, ylim=(len(DESIGNS) - 0.4, -0.6))
        axes[0].set(xticks=range(-3, 4), xticklabels=["≤⅛", "¼", "½", "1", "2", "4", "≥8"])
    return Chart(BEANS, figure)


def verdicts_by_medians(results: Results) -> str:
    verdicts = (f"{n}: {f.verdict.lower()}" for n, f in enumerate(judge_all(results.by_medians()), 1))
    return f"With posterior medians in place of means, the verdicts are {'; '.join(verdicts)}."


def _convergence(results: Results) -> Iterator[Block]:
    fits = results.fits
    model = np.where(fits["theta_rmse_mean"].notna(), "with complexity", "without complexity")
    table = convergence(fits.assign(model=model), ["model", "strategy"])
    yield convergence_verdict(fits)
    yield Table("By fitted model and design. ESS is each fit's smallest and R-hat its largest.", table)
