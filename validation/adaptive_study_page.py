"""Write the manual's page on the six-design study: ``python -m validation.adaptive_study_page FOLDER``.

FOLDER is the output of ``choosery reproduce complexity``, which may be unfinished or still running.
"""

import sys
from collections import Counter
from itertools import count
from pathlib import Path

from choosery import reproduce_complexity
from choosery.comparison.complexity.findings import RULE
from choosery.comparison.complexity.page import (
    BEANS,
    bean_chart,
    complexity_chart,
    error_table,
    verdicts_by_medians,
)
from choosery.comparison.complexity.results import Results
from choosery.comparison.complexity.setting import DESIGNS, SETTINGS, Setting
from choosery.pages.charts import svg

PAGE = Path(__file__).parents[1] / "docs/results/complexity-study.md"
SHOWN = Setting(), Setting("full"), Setting(shift=0.5, inflation=2.0), Setting(complexity=False)
TEXT = """\
# The six-design study of complexity

Danthurebandara, Yu and Vandebroek (2015) compare three kinds of design, each made with and without complexity.
This page reruns their study on simulated respondents. It rests on **{replications} data sets** for each case and
design; the paper used 100. Only its abstract and appendices were available, so its measures of complexity and its
levels are not ours, and a finding that fails here may still hold under theirs.

```console
$ choosery reproduce complexity --out complexity-study --replications {replications}
$ python -m validation.adaptive_study_page complexity-study
```

The first command writes a report with every table and comparison; the second writes this page. Figures from a
later release may differ in detail. A run resumes from its folder, and `--quick` shows the report in miniature.

## Findings

| | Published finding | Verdict | Evidence |
| --- | --- | --- | --- |
{findings}

{rule} {medians}

## Method

| Published | Our choice |
| --- | --- |
| μ and Σ of three tastes and three θ; three attributes, three alternatives, nine tasks | Levels 1, 2 and 3; `tradeoffs`, `dispersion` and `dispersion_spread`, not centred; 200 people |
| Homogeneous, heterogeneous and sequential designs under the D-error, with complexity and without (`-plain`) | The same designs serve every data set; each person has a first stage of their own |
| Four tasks before adapting, then five | Importance sampling around the posterior mode |
| The full Σ | Also its diagonal, standing in for the paper's main study. Findings 1 to 5 are judged on it. |
| Truths N(μ + δ, αΣ), δ = 0 or 0.5, α = 1 or 2; the same without complexity | The same people and noise for every design and case |
| RMSE of μ, Σ and individual coefficients | Posterior means from hierarchical Bayes, with the model that gave the answers |

Each fit has two chains of 100 warm-up sweeps and at most 500 draws, which is short. Of the {fits:,} fits,
{strict:.0%} met the usual rule (every R-hat under 1.01 and every ESS over 400), and {loose:.0%} had every R-hat under
1.05. The median of each fit's smallest ESS is {ess:.0f}. In {stuck} fits the chains plainly disagreed (an R-hat over
1.5), {worst_count} of them for the {worst} design under the full Σ. Every fit counts in every figure, so a few such
fits can dominate a mean in the tables; the verdicts, which use geometric means, are far less exposed.

Because the measures are not centred, β is the taste in a task of no complexity, far from any real task. Its size
trades off against θ, and 1,800 answers hardly pin it down. That ridge, more than the design, sets the errors of β
wherever complexity is fitted. We therefore halved the default prior scale for θ, after pilot fits scored only
against the truth, and the tables add each person's tastes at average complexity, which the ridge does not affect.

## Errors

Mean RMSE over data sets, with its SD, in four of the sixteen cases.

{tables}

## Complexity by task position

![Mean complexity of the tasks at each position](complexity-by-position.svg)

## Estimated heterogeneity

{beans}

![Bean plots of the first taste's estimated SD](complexity-beans.svg)
"""  # noqa: E501


def finished(folder):
    parts = Counter(int(path.stem.split("-")[0]) for path in folder.glob("checkpoints/[0-9]*.json"))
    return next(n for n in count() if parts[n + 1] < len(SETTINGS))


def row(*cells):
    return f"| {' | '.join(map(str, cells))} |"


def table(results, setting):
    errors = error_table(results, setting)
    lines = [
        row("Design", *errors),
        row(*["---"] * (1 + errors.shape[1])),
        *(row(*cells) for cells in errors.itertuples()),
    ]
    return "\n".join([f"### {setting.name[0].upper()}{setting.name[1:]}\n", *lines])


def main(folder):
    study = reproduce_complexity(folder, replications=finished(folder))
    fits, results = study.fits, Results(study.fits)
    findings = (
        row(n, each.claim, f"**{each.verdict}**", each.evidence) for n, each in enumerate(study.findings, 1)
    )
    stuck = fits[fits["max_rhat"] > 1.5]
    worst = (
        stuck["case"].str.startswith("full").groupby(stuck["strategy"]).sum().reindex(DESIGNS, fill_value=0)
    )
    text = TEXT.format(
        replications=results.replications,
        findings="\n".join(findings),
        rule=RULE,
        beans=BEANS,
        medians=verdicts_by_medians(results),
        fits=len(fits),
        strict=fits["converged"].mean(),
        loose=(fits["max_rhat"] < 1.05).mean(),
        stuck=len(stuck),
        worst=worst.idxmax(),
        worst_count=worst.max(),
        ess=fits["min_ess"].median(),
        tables="\n\n".join(table(results, setting) for setting in SHOWN),
    )
    PAGE.write_text(text, encoding="utf-8")
    for name, chart in ("by-position", complexity_chart), ("beans", bean_chart):
        PAGE.with_name(f"complexity-{name}.svg").write_bytes(svg(chart(results).figure))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
