"""The report on willingness to pay."""

from dataclasses import replace

import numpy as np
import pandas as pd

from choosery.analysis.tastes import price_attribute, unit_of
from choosery.analysis.wtp import goods, willingness_to_pay
from choosery.core.attribute import Attribute
from choosery.core.fit import Fit, PopulationDraws
from choosery.pages.document import Block, Table, Verdict, number
from choosery.report.fit.part import Part, headed

_MEDIAN = ["change", "median", "low", "high"]


def willingness(fit: Fit) -> Part | None:
    if not goods(fit.study.model):
        return None
    table = willingness_to_pay(fit)
    price = next(a for a in fit.study.experiment.attributes if a.name == price_attribute(fit.study.model))
    blocks: list[Block] = [
        f"What the median person would pay for each change, in {_unit(price)}. "
        "A negative amount is what they would pay to avoid it."
    ]
    if not table["bounded"].all():
        detail = f"The data cannot show that people dislike a higher {price.label}, so any amount fits."
        blocks.append(Verdict(None, "Willingness to pay is unbounded.", detail))
    rows = table.reset_index(drop=True)
    if np.allclose(table["p25"], table["p75"]):
        blocks.append(Table("Willingness to pay", headed(rows[_MEDIAN], median="Estimate")))
    else:
        shown = headed(rows[[*_MEDIAN, "p25", "p75"]], p25="Lower quartile", p75="Upper quartile")
        blocks.append(Table("Willingness to pay", shown, note=_note(table, price)))
        if table["mean"].notna().any():
            means = rows[["change", "mean", "mean_low", "mean_high"]]
            shown = headed(means, mean_low="95% low", mean_high="95% high")
            blocks.append(Table("Mean willingness to pay", shown, folded=True))
    if (classes := fit.point.mean.shape[1]) > 1:
        parts = [
            willingness_to_pay(_only_class(fit, k))[_MEDIAN].set_axis([f"class {k + 1}"] * len(table))
            for k in range(classes)
        ]
        shown = headed(pd.concat(parts).rename_axis("class"), median="Estimate")
        blocks.append(Table("Willingness to pay by class", shown, folded=True))
    return Part("Willingness to pay", blocks, _findings(table, price))


def _findings(table: pd.DataFrame, price: Attribute) -> list[str]:
    """The amount that is known best."""
    if not table["bounded"].any():
        return ["The data do not pin down what people would pay."]
    rows = table[table["bounded"] & ~table.index.str.startswith("constant.")]
    if rows.empty:
        return []
    row = rows.loc[((rows["high"] - rows["low"]) / abs(rows["median"])).fillna(np.inf).idxmin()]
    sign = -1 if row["median"] < 0 else 1
    amount, low, high = (
        _amount(each, price) for each in (sign * row["median"], *sorted(sign * row[["low", "high"]]))
    )
    if "{}" not in (price.settings.unit or ""):
        amount += f" {_unit(price)}"
    aim = "for" if sign > 0 else "to avoid"
    return [f"The median person would pay {amount} {aim} “{row['change']}” (95% interval {low} to {high})."]


def _amount(value: float, price: Attribute) -> str:
    size, pattern = abs(value), price.settings.unit or ""
    text = number(float(value), 0 if size >= 100 else 2 if size >= 1 else None)
    return pattern.replace("{}", text) if "{}" in pattern else text


def _unit(price: Attribute) -> str:
    return unit_of(price) or f"units of {price.label}"


def _note(table: pd.DataFrame, price: Attribute) -> str:
    note = "The interval is the doubt about the median; the quartiles show how people differ."
    if table["mean"].isna().all():
        note += f" There is no mean, because the coefficient of {price.label} can be near zero."
    if (wrong := table["wrong_sign"].max()) >= 0.005:
        note += f" For {wrong:.0%} of people it is not negative."
    return note


def _only_class(fit: Fit, k: int) -> Fit:
    def only(draws: PopulationDraws) -> PopulationDraws:
        return replace(draws, mean=draws.mean[:, [k]], membership=draws.membership[..., [k]])

    return replace(fit, point=only(fit.point), draws=only(fit.draws))
