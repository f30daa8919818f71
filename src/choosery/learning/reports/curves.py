"""The learning curves of a report: what people did, against the bands that the fit predicts."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from choosery.learning.estimate.joint import JointFit
from choosery.learning.reports.charts import panels
from choosery.learning.simulate.curves import PAYOFF, SWITCHING, learning_curves
from choosery.pages.charts import COLOURS, LINE, chart
from choosery.pages.document import Block, Chart, Section, Table

_MOST_PANELS, _PANELS_ACROSS, _MOST_LETTERS = 30, 3, 24


def curves_section(fit: JointFit) -> Section:
    trials, tables = fit.trials, [learning_curves(fit, seed=fit.seed).assign(by="")]
    overall = dict(iter(tables[0].groupby("statistic", sort=False)))
    shares = [name for name in overall if name not in (SWITCHING, PAYOFF)]
    shares = shares[:1] if len(shares) == 2 else sorted(shares, key=lambda n: -overall[n]["observed"].mean())
    shares = [name for name in overall if name in shares[: len(COLOURS)]]
    others = [name for name in (SWITCHING, PAYOFF) if name in overall]
    outside = (~tables[0]["observed"].between(tables[0]["low"] - 1e-9, tables[0]["high"] + 1e-9)).mean()
    blocks: list[Block] = [
        "Dots are what people did. Lines and 95% bands come from simulated players with the fitted traits, "
        "who start from each real first choice and then make their own. They meet the payoffs that people saw"
        + (", or draws from those where one went unseen" if pd.isna(trials.payoffs).any() else "")
        + f". With everybody together, {outside:.0%} of the points lie outside their band. A true model "
        "leaves 5% out, or fewer.",
        Chart("Choices by trial.", _figure({name: overall[name] for name in shares}, "Share of choices")),
        *(
            Chart(f"{name.capitalize()} by trial.", _figure({name: overall[name]}, name.capitalize()))
            for name in others
        ),
    ]
    for factor in (
        factor for factor in fit.posterior.structure.factors if 0 < len(factor.levels) <= len(COLOURS)
    ):
        tables.append(learning_curves(fit, by=factor.column, seed=fit.seed).assign(by=factor.column))
        for name in shares + others:
            levels = dict(iter(tables[-1][tables[-1]["statistic"] == name].groupby("level", sort=False)))
            title = name[0].upper() + name[1:]
            blocks.append(Chart(f"{title} by {factor.column}.", _figure(levels, title, factor.column)))
    shown = pd.concat(tables)
    shown = shown[shown["statistic"].isin(shares + others)].reset_index(drop=True)
    if len(trials.problems) > 1:
        cut = f", for the first {_MOST_PANELS}" * (len(trials.problems) > _MOST_PANELS)
        first = fit.trials.select(trials.problem < _MOST_PANELS)
        by_problem = learning_curves(JointFit(fit.posterior, first, fit.seed), by="problem", seed=fit.seed)
        blocks.append(
            Chart(f"Choices in each problem{cut}. Colours are as above.", _panels(by_problem, shares))
        )
    columns = [
        "statistic",
        *["by", "level"] * (len(tables) > 1),
        "first",
        "last",
        "observed",
        "predicted",
        "low",
        "high",
    ]
    return Section("Learning curves", [*blocks, Table("Learning curves", shown[columns], folded=True)])


def _figure(curves: dict[str, pd.DataFrame], label: str, legend: str | None = None) -> Figure:
    rows = -(-len(curves) // 2) * (len(curves) > 1)
    with chart(height=2.6 + LINE * 1.3 * rows, half=True) as (figure, (panel,)):
        for (name, curve), colour in zip(curves.items(), COLOURS, strict=False):
            _draw(panel, curve, colour, name.removeprefix("share choosing ")[:_MOST_LETTERS])
        only = next(iter(curves))
        panel.set(
            xlabel="Trial", ylabel=only[0].upper() + only[1:] if len(curves) == 1 and not legend else label
        )
        if rows:
            figure.legend(
                panel.lines[::2],
                [line.get_gid() for line in panel.lines[::2]],
                loc="outside lower center",
                ncols=2,
                title=legend,
            )
    return figure


def _panels(curves: pd.DataFrame, shares: list[str]) -> Figure:
    problems = dict(iter(curves.groupby("level", sort=False)))
    with panels(len(problems), _PANELS_ACROSS, 0.4, 1.05, sharey=True) as (figure, axes):
        for panel, (problem, own) in zip(axes, problems.items(), strict=True):
            for name, colour in zip(shares, COLOURS, strict=False):
                _draw(panel, own[own["statistic"] == name], colour, name)
            panel.set(ylim=(-0.03, 1.03), yticks=[0, 0.5, 1])
            panel.set_title(str(problem)[:16], size=8)
    return figure


def _draw(panel: Axes, curve: pd.DataFrame, colour: str, name: str) -> None:
    trial = (curve["first"] + curve["last"]) / 2
    panel.fill_between(trial, curve["low"], curve["high"], color=colour, alpha=0.2, linewidth=0)
    panel.plot(trial, curve["predicted"], color=colour, linewidth=1.1, gid=name)
    panel.plot(trial, curve["observed"], ".", color=colour, markersize=4)
    panel.xaxis.set_major_locator(MaxNLocator(4, integer=True))
