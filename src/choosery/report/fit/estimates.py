"""What the fit found: tastes, their worth in money, how people differ, and the effect of complexity."""

from dataclasses import replace

import numpy as np
import pandas as pd

from choosery.analysis.consistency import complexity_effects
from choosery.analysis.individuals import evidence, learnt
from choosery.analysis.tastes import attribute_importance, level_spread, part_worths, price_attribute
from choosery.analysis.wtp import goods, willingness_to_pay
from choosery.core.fit import Fit, PopulationDraws
from choosery.estimate.summaries import CORRELATIONS
from choosery.pages.document import Block, Chart, Table, Verdict
from choosery.report.fit import figures
from choosery.report.fit.methods import TECHNICAL_TABLES
from choosery.report.fit.part import Part, headed, level_label, rounded

_MOST_TABLE_ROWS = 500
_MEASURES = {
    "tradeoffs": "trade-offs between alternatives",
    "dispersion": "unevenness within alternatives",
    "dispersion_spread": "differences in that unevenness",
    "alternatives": "number of alternatives",
    "differing_attributes": "number of attributes that differ",
}


def tastes(fit: Fit) -> Part:
    worths, shares = part_worths(fit), attribute_importance(fit).sort_values("importance", ascending=False)
    by_name = {each.name: each.label for each in fit.study.experiment.attributes}
    labels, top = [by_name[name] for name in shares.index], shares.iloc[0]
    blocks: list[Block] = []
    if len(worths) <= figures.MOST_ROWS:
        caption = "Part-worths: mean utility against each attribute's first level, with 95% intervals."
        blocks.append(Chart(caption, figures.intervals(_level_labels(fit, worths), worths, "Utility")))
    if 1 < len(shares) <= figures.MOST_ROWS:
        caption = "Importance: each attribute's share in what moves utility, over the ranges in this study."
        blocks.append(Chart(caption, figures.importance(labels, shares)))
    percent = {"importance": "Importance %", "low": "95% low %", "high": "95% high %"}
    blocks += [
        Table("Coefficients", headed(fit.parameters), note=_scale_note(fit)),
        *(_further(fit, title) for title in fit.tables if not _is_about_people(title, fit)),
        Table("Part-worths", headed(worths), folded=True),
        Table("Importance", headed(shares, **percent), folded=True),
    ]
    finding = f"{labels[0]} matters most, with {top['importance']:.0%} of the importance"
    runner_up = f", ahead of {labels[1]} with {shares['importance'].iloc[1]:.0%}." if len(labels) > 1 else ""
    if runner_up and top["low"] < shares["high"].iloc[1]:
        finding, runner_up = (
            f"{labels[0]} and {labels[1]} matter most, with {top['importance']:.0%} and ",
            f"{shares['importance'].iloc[1]:.0%} of the importance.",
        )
    return Part("Estimates", [b for b in blocks if b], [_sentence(finding + runner_up)] if runner_up else [])


def money(fit: Fit) -> Part | None:
    if not goods(fit.study.model):
        return None
    table = willingness_to_pay(fit)
    price = next(a for a in fit.study.experiment.attributes if a.name == price_attribute(fit.study.model))
    unit = (price.settings.unit or "").replace("{}", "").strip() or f"the units of {price.label}"
    blocks: list[Block] = [
        f"What the median person would pay for each change, in {unit}. "
        "A negative amount is what they would pay to avoid it."
    ]
    if not table["bounded"].all():
        detail = (
            f"The data cannot show that people dislike a higher {price.label}, so no amount is ruled out."
        )
        blocks.append(Verdict(None, "Willingness to pay is unbounded.", detail))
    differ = not np.allclose(table["p25"], table["p75"])
    columns = ["versus", "median", "low", "high", *(["p25", "p75"] if differ else [])]
    shown = headed(table[columns], p25="Lower quartile", p75="Upper quartile")
    note = _wtp_note(table, price.label) if differ else ""
    blocks.append(Table("Willingness to pay", shown, note=note))
    if differ and table["mean"].notna().any():
        means = headed(
            table[["versus", "mean", "mean_low", "mean_high"]], mean_low="95% low", mean_high="95% high"
        )
        blocks.append(Table("Mean willingness to pay", means, folded=True))
    if (classes := fit.point.mean.shape[1]) > 1:
        parts = {k + 1: willingness_to_pay(_only_class(fit, k))[columns[:4]] for k in range(classes)}
        by_class = pd.concat(parts, names=["class"]).reset_index()
        blocks.append(Table("Willingness to pay by class", headed(by_class)))
    return Part("Willingness to pay", blocks, _wtp_findings(fit, table, unit))


def differences(fit: Fit) -> Part | None:
    if not len(fit.spread):
        return None
    levels = level_spread(fit)
    labels, spread = _level_labels(fit, levels), fit.spread
    blocks: list[Block] = []
    if len(levels) <= figures.MOST_ROWS:
        caption = "Tastes between people: the median, the middle half (dark) and the middle 80% (pale)."
        blocks.append(Chart(caption, figures.between_people(labels, levels)))
    note = ""
    if fit.individuals:
        spread = spread.assign(learnt=_mean_learnt(fit)[spread.index])
        note = "Learnt is how much of the doubt about a person their own answers remove, on average."
    percentiles = {f"p{n}": f"{n}th percentile" for n in (10, 25, 50, 75, 90)}
    blocks += [
        Table("SD between people", headed(spread, learnt="Learnt %"), note=note),
        *(_further(fit, title) for title in fit.tables if _is_about_people(title, fit)),
        Table(
            "Part-worths between people", headed(levels, positive="Prefer it %", **percentiles), folded=True
        ),
    ]
    findings = []
    if len(levels) and 0.2 < (split := levels.iloc[abs(levels["positive"] - 0.5).argmin()])["positive"] < 0.8:
        label = labels[levels.index.get_loc(split.name)]
        findings.append(f"People disagree most about “{label}”: {split['positive']:.0%} see it as a gain.")
    return Part("How people differ", [b for b in blocks if b], findings)


def complexity(fit: Fit) -> Part | None:
    if not fit.study.model.measures:
        return None
    effects = complexity_effects(fit)
    differ = bool((effects["p10"] < effects["p90"]).any())
    findings = [_complexity_finding(str(name), effect) for name, effect in effects.iterrows()]
    blocks: list[Block] = [
        "Consistency is how closely choices follow a person's tastes: the scale of their utilities. Each "
        "chart runs from tasks that are low in a measure to tasks that are high in it, with the others held. "
        "The line is the median person, in a 95% band."
        + (" The middle 80% of people lie between the dots." * differ)
    ]
    for (name, effect), finding in zip(effects.iterrows(), findings, strict=True):
        blocks.append(Chart(f"Consistency by {name}. {finding}", figures.consistency(str(name), effect)))
    shown = effects if differ else effects.drop(columns=["p10", "p90", "falling"])
    names = {"start": "From", "end": "To", "p10": "10th percentile", "p90": "90th percentile"}
    note = "Ratio is consistency at the measure's 95th percentile over that at its 5th."
    blocks.append(
        Table("Consistency and complexity", headed(shown, falling="Falls for %", **names), note=note)
    )
    if fit.individuals is None:
        blocks.append(
            "A pooled logit treats all people as alike, and differences in taste can pass for an effect of "
            "complexity. The command “choosery test” tells the two apart."
        )
    elif len(own := _mean_learnt(fit).iloc[len(fit.study.model.terms) :].dropna()):
        blocks.append(
            f"A person's own answers say {evidence(own.max())} about their sensitivity to complexity: they "
            f"remove {own.mean():.0%} of the doubt about it, on average."
            + (" Do not rank or target people by it." if own.max() < 0.2 else "")
        )
    return Part("Complexity", blocks, findings)


def _complexity_finding(name: str, effect: pd.Series) -> str:
    ratio, low, high = effect[["ratio", "low", "high"]] - 1
    measure = f"{name} ({_MEASURES[name]})" if name in _MEASURES else name
    span = f"{measure} goes from {rounded(effect['start'])} to {rounded(effect['end'])}"
    ends = f"95% interval {low:+.0%} to {high:+.0%}".replace("-", "−")
    if low < 0 < high:
        return f"Consistency shows no clear change as {span}; {ends}."
    return f"Consistency {'falls' if ratio < 0 else 'rises'} by {abs(ratio):.0%} as {span}; {ends}."


def _wtp_findings(fit: Fit, table: pd.DataFrame, unit: str) -> list[str]:
    if not table["bounded"].any():
        return ["The data do not pin down what people would pay."]
    names = [name for name in table.index if not name.startswith("constant.") and table.loc[name, "bounded"]]
    if not names:
        return []
    sure = abs(table.loc[names, "median"]) / (table.loc[names, "high"] - table.loc[names, "low"]).clip(1e-300)
    row = table.loc[sure.idxmax()]
    size, low, high = map(
        rounded, [abs(row["median"]), *sorted(np.sign(row["median"]) * row[["low", "high"]])]
    )
    gain = row["median"] > 0
    if row["versus"] == "one unit less":
        what = f"one unit {'more' if gain else 'less'} of {row.name}"
    else:
        what = f"{row.name} over {row['versus']}" if gain else f"avoiding {row.name}"
    return [f"The median person would pay {size}, in {unit}, for {what}; 95% interval {low} to {high}."]


def _wtp_note(table: pd.DataFrame, price: str) -> str:
    note = "The interval is the doubt about the median; the quartiles show how people differ."
    if table["mean"].isna().all():
        note += f" There is no mean, because the coefficient of {price} can be near zero for some people."
    if (wrong := table["wrong_sign"].max()) >= 0.005:
        note += f" For {wrong:.0%} of people it is not negative."
    return note


def _scale_note(fit: Fit) -> str:
    model = fit.study.model
    notes = [
        "Each is the mean over people." * bool(len(fit.spread)),
        f"Tastes other than {model.names[model.numeraire]} are in money." * (model.numeraire >= 0),
        "Lognormal tastes are on their own scale, not logged." * bool(model.signs.any()),
        "Tastes hold where each measure of complexity is at its centre." * bool(model.measures),
    ]
    return " ".join(filter(None, notes))


def _level_labels(fit: Fit, levels: pd.DataFrame) -> list[str]:
    attributes = {each.name: each for each in fit.study.experiment.attributes}
    rows = levels[["attribute", "level", "versus"]].itertuples(index=False)
    return [level_label(attributes[name], level, versus) for name, level, versus in rows]


def _is_about_people(title: str, fit: Fit) -> bool:
    return bool(len(fit.spread)) and title != "Nests"


def _further(fit: Fit, title: str) -> Table | str:
    """One of the method's own tables; empty for those that the appendix shows."""
    table = fit.tables[title]
    if title in TECHNICAL_TABLES:
        return ""
    if title == CORRELATIONS and len(table) > _MOST_TABLE_ROWS:
        strongest = table.loc[abs(table["estimate"]).nlargest(_MOST_TABLE_ROWS).index]
        return Table(title, headed(strongest), folded=True, note=f"The {_MOST_TABLE_ROWS} strongest.")
    return Table(title, headed(table), folded=title == CORRELATIONS)


def _mean_learnt(fit: Fit) -> pd.Series:
    return pd.Series(learnt(fit).mean(axis=0), fit.study.model.names)


def _only_class(fit: Fit, k: int) -> Fit:
    def only(draws: PopulationDraws) -> PopulationDraws:
        return replace(draws, mean=draws.mean[:, [k]], membership=draws.membership[..., [k]])

    return replace(fit, point=only(fit.point), draws=only(fit.draws))


def _sentence(text: str) -> str:
    return text[:1].upper() + text[1:]
