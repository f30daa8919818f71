"""The report on tastes: their means, and how people differ."""

import numpy as np
import pandas as pd

from choosery.analysis.individuals import mean_learnt
from choosery.analysis.tastes import attribute_importance, level_spread, part_worths
from choosery.core.attribute import Attribute
from choosery.core.fit import Fit
from choosery.estimate.summaries import CORRELATIONS, TECHNICAL_TABLES
from choosery.pages.document import Block, Chart, Table
from choosery.report.fit import figures
from choosery.report.fit.part import Part, headed

_MOST_PAIRS = 500


def tastes(fit: Fit) -> Part:
    worths, shares = part_worths(fit), attribute_importance(fit).sort_values("importance", ascending=False)
    by_name = {each.name: each.label for each in fit.study.experiment.attributes}
    labels = [by_name[name] for name in shares.index]
    blocks: list[Block] = []
    if len(worths) <= figures.MOST_ROWS:
        caption = "Part-worths: mean utility against each attribute's first level, with 95% intervals."
        blocks.append(Chart(caption, figures.intervals(_level_labels(fit, worths), worths)))
    if 1 < len(shares) <= figures.MOST_ROWS:
        caption = "Importance: each attribute's share in what moves utility, over the ranges in this study."
        blocks.append(Chart(caption, figures.importance(labels, shares)))
    percent = {"importance": "Importance %", "low": "95% low %", "high": "95% high %"}
    blocks += [
        Table("Coefficients", headed(fit.parameters), note=_scale_note(fit)),
        *([] if len(fit.spread) else _further_tables(fit)),
        Table("Part-worths", headed(worths), folded=True),
        Table("Importance", headed(shares, **percent), folded=True),
    ]
    return Part("Estimates", blocks, [_importance_finding(labels, shares)] if len(labels) > 1 else [])


def differences(fit: Fit) -> Part | None:
    if not len(fit.spread):
        return None
    levels, spread, note = level_spread(fit), fit.spread, ""
    labels = _level_labels(fit, levels)
    blocks: list[Block] = []
    if len(levels) <= figures.MOST_ROWS:
        caption = "Tastes between people: the median, the middle half (dark) and the middle 80% (pale)."
        blocks.append(Chart(caption, figures.between_people(labels, levels)))
    blocks += _correlation_chart(fit)
    if fit.individuals:
        spread = spread.assign(learnt=mean_learnt(fit).clip(0)[spread.index])
        note = "Learnt is how much of the doubt about a person their own answers remove, on average."
    percentiles = {f"p{n}": f"{n}th percentile" for n in (10, 25, 50, 75, 90)}
    blocks += [
        Table("SD between people", headed(spread, learnt="Learnt %"), note=note),
        *_further_tables(fit),
        Table(
            "Part-worths between people", headed(levels, positive="Gain for %", **percentiles), folded=True
        ),
    ]
    split = int(abs(levels["positive"] - 0.5).argmin())
    gain = levels["positive"].iloc[split]
    finding = f"People disagree most about “{labels[split]}”: {gain:.0%} see it as a gain."
    return Part("How people differ", blocks, [finding] if 0.2 < gain < 0.8 else [])


def _importance_finding(labels: list[str], shares: pd.DataFrame) -> str:
    (first, low, _), (second, _, high) = shares[["importance", "low", "high"]].to_numpy()[:2]
    if low < high:
        return (
            f"What matters most is {labels[0]} ({first:.0%} of the importance) or {labels[1]} ({second:.0%})."
        )
    return (
        f"What matters most is {labels[0]} ({first:.0%} of the importance), then {labels[1]} ({second:.0%})."
    )


def _correlation_chart(fit: Fit) -> list[Chart]:
    varying = np.flatnonzero(fit.point.covariance[0].diagonal())
    if CORRELATIONS not in fit.tables or len(varying) > figures.MOST_CORRELATED:
        return []
    names, estimates = np.array(fit.study.model.names)[varying].tolist(), fit.tables[CORRELATIONS]["estimate"]
    matrix = np.array([[estimates.get(f"{column} with {row}", 0.0) for column in names] for row in names])
    caption = "Correlations between people: in blue, two coefficients tend to be high together."
    if fit.study.model.signs.any():
        caption += " A lognormal taste counts by the logarithm of its size."
    return [
        Chart(caption, figures.correlations([name.replace("complexity.", "θ ") for name in names], matrix))
    ]


def _further_tables(fit: Fit) -> list[Table]:
    """The method's own tables, but for those that the appendix shows."""
    tables = []
    for title, table in fit.tables.items():
        note = ""
        if title == CORRELATIONS and len(table) > _MOST_PAIRS:
            table = table.loc[abs(table["estimate"]).nlargest(_MOST_PAIRS).index]
            note = f"The {_MOST_PAIRS} strongest."
        if title not in TECHNICAL_TABLES:
            tables.append(Table(title, headed(table).rename_axis("Quantity"), title == CORRELATIONS, note))
    return tables


def _scale_note(fit: Fit) -> str:
    model = fit.study.model
    notes = {
        "Each is the mean over people.": len(fit.spread),
        f"Tastes other than {model.names[model.numeraire]} are in money.": model.numeraire >= 0,
        "Lognormal tastes are on their own scale, not logged.": model.signs.any(),
        "Tastes hold where each measure of complexity is at its centre.": model.measures,
    }
    return " ".join(note for note, applies in notes.items() if applies)


def _level_labels(fit: Fit, levels: pd.DataFrame) -> list[str]:
    attributes = {each.name: each for each in fit.study.experiment.attributes}
    rows = levels[["attribute", "level", "versus"]].itertuples(index=False)
    return [_level_label(attributes[name], level, versus) for name, level, versus in rows]


def _level_label(attribute: Attribute, level: str, versus: str) -> str:
    """A change of level as respondents would read it."""
    if attribute.named:
        return f"{attribute.label}: {attribute.shown(attribute.levels.index(level))}"
    if attribute.coding != "linear":
        return f"{attribute.label}: {attribute.shown(float(level))}"
    if (versus, level) == ("0", "1") and not attribute.settings.unit:
        return attribute.label
    start, end = (float(f"{float(each):.5g}") for each in (versus, level))
    first = attribute.shown(start) if "{}" in (attribute.settings.unit or "") else attribute.level_of(start)
    return f"{attribute.label}: {first} to {attribute.shown(end)}"
