"""Write the manual's page on the six-design study: ``python -m validation.adaptive_study_page FOLDER``.

FOLDER is the output of ``choosery reproduce complexity``, with the base case of every reading. It may be
unfinished or still running.
"""

import sys
from pathlib import Path

from choosery import reproduce_complexity
from choosery.comparison.complexity import page
from choosery.comparison.complexity.charts import BEANS, bean_chart, complexity_chart
from choosery.comparison.complexity.readings import READINGS
from choosery.comparison.complexity.setting import Setting
from choosery.comparison.complexity.verdicts import RULE
from choosery.pages.charts import svg

PAGE = Path(__file__).parents[1] / "docs/results/complexity-study.md"
SHOWN = Setting(), Setting("full"), Setting(shift=0.5, inflation=2.0), Setting(complexity=False)
INTRODUCTION = """\
# The six-design study of complexity

Danthurebandara, Yu and Vandebroek (2015) compare three kinds of design, each made with and without complexity.
This page reruns their study on simulated respondents. Only its abstract and appendices were available, so its measures
of complexity and its levels are not ours, and a finding that fails here may still hold under theirs.

```console
$ choosery reproduce complexity --out complexity-study
$ python -m validation.adaptive_study_page complexity-study
```

The first command writes a report with every table and comparison; the second writes this page. `--readings`, `--cases`
and `--replications` run a part, and the report covers all that the folder holds, up to that many replications. A run
resumes from its folder, and `--quick` shows the report in miniature.

| `--cases` | Truth | Findings |
| --- | --- | --- |
| `base` | The diagonal Σ, as the designs assume | 1, 2 and 5; where β is defined; the default design |
| `misspecified` | The same with shifted means, a doubled Σ, or both | 3, with `base` |
| `no-complexity` | Those four without complexity | 4 |
| `full` | The full Σ, as the designs assume | 6 |
| `others` | The other seven cases under the full Σ | None |

## Three readings

The published θ belongs to the paper's own measures, so its population can be carried over in more than one way.
These three were fixed before they were run.

| Reading | Population |
| --- | --- |
{readings}

The third comes from a default `hb` fit of [the Swissmetro model](swissmetro.md), with its measures not centred and all
eight coefficients random and correlated. The study's alternatives have no labels, so the two constants are then dropped.
Levels 1 and 3 stand for the upper and lower quartile of time, cost and headway, and the measures keep the data's ranges.
The constants, quartiles and ranges are our choices. The fit cautions that θ rests partly on its prior. The estimate ships
with choosery, and `python -m validation.swissmetro_population swissmetro.dat` makes it again.

A seventh design, `default`, is choosery's default sequential design under the same rules for tasks. No published finding
is about it. Every fit with complexity is also scored with β stated at two origins: a task of no complexity, and one of
average complexity. If the origin explains a ranking, rescoring the same fits must reverse it.
"""  # noqa: E501
RESULTS = """
## Findings

| | Published finding | Overall verdict | Evidence |
| --- | --- | --- | --- |
{findings}

{rule} {medians}

Verdicts by reading and outcome, with the comparisons supported / unclear / contradicted:

{verdicts}

They rest on these numbers of data sets for each design. The paper used 100.

{sizes}

## Where β is defined

{conclusion}

{page.ORIGIN_CAPTION}

{origins}

## The default design

{page.DEFAULT_CAPTION}

{default}

## Method

| Published | Our choice |
| --- | --- |
| μ and Σ of three tastes and three θ; three attributes, three alternatives, nine tasks | The three readings; levels 1, 2 and 3; `tradeoffs`, `dispersion` and `dispersion_spread`; 200 people |
| Homogeneous, heterogeneous and sequential designs under the D-error, with complexity and without (`-plain`) | The same designs serve every data set; each person has a first stage of their own |
| Four tasks before adapting, then five | Importance sampling around the posterior mode |
| The full Σ | Also its diagonal, standing in for the paper's main study. Findings 1 to 5 are judged on it. |
| Truths N(μ + δ, αΣ), δ = 0 or 0.5, α = 1 or 2; the same without complexity | The same people and noise for every design and case |
| RMSE of μ, Σ and individual coefficients | Posterior means from `hb` with its default settings, and the model that gave the answers |

Of the {fits:,} fits, {converged:.1%} converged by the usual rule (every R-hat under 1.01 and every ESS at least 400).
Every fit counts in every figure.

## Errors

Mean RMSE over data sets, with its SD, in the base case. The report has every case.

{tables}

## Complexity by task position

![Mean complexity of the tasks at each position](complexity-by-position.svg)

## Estimated heterogeneity

{beans}

![Bean plots of the first taste's estimated SD](complexity-beans.svg)
"""  # noqa: E501


def row(*cells):
    return f"| {' | '.join(map(str, cells))} |"


def markdown(table):
    flat = table.reset_index()
    return "\n".join([row(*flat), row(*["---"] * flat.shape[1]), *(row(*cells) for cells in flat.to_numpy())])


def introduction():
    return INTRODUCTION.format(readings="\n".join(row(f"`{name}`", text) for name, text in READINGS.items()))


def write(evidence, path):
    findings = (
        row(n, each.claim, f"**{each.verdict}**", each.evidence)
        for n, each in enumerate(evidence.findings, 1)
    )
    tables = (
        f"### `{each.reading}`\n\n{markdown(page.error_table(each, Setting()))}"
        for each in evidence.with_base
    )
    results = RESULTS.format(
        page=page,
        findings="\n".join(findings),
        rule=RULE,
        medians=page.verdicts_by_medians(evidence),
        verdicts=markdown(page.verdict_table(evidence)),
        sizes=markdown(page.size_table(evidence)),
        conclusion=evidence.origin_conclusion,
        origins=markdown(page.origin_table(evidence)),
        default=markdown(page.default_table(evidence)),
        fits=len(evidence.fits),
        converged=evidence.fits["converged"].mean(),
        tables="\n\n".join(tables),
        beans=BEANS,
    )
    path.write_text(introduction() + results, encoding="utf-8")
    charts = complexity_chart(evidence.with_base, Setting()), bean_chart(evidence.readings, SHOWN)
    for name, chart in zip(("by-position", "beans"), charts, strict=True):
        path.with_name(f"complexity-{name}.svg").write_bytes(svg(chart.figure))


if __name__ == "__main__":
    write(reproduce_complexity(sys.argv[1], cases=[]).evidence, PAGE)
