"""Willingness to pay or to accept, without ever averaging a ratio that has no mean."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from choosery.analysis.audience import Segment, audience
from choosery.analysis.contrasts import marginal_contrast
from choosery.analysis.crowd import Crowd, Effort, Sample, interval
from choosery.analysis.shown import shown_in
from choosery.analysis.tastes import SUMMARY_EFFORT, typical, unit_of
from choosery.analysis.verdict import marked
from choosery.core.attribute import Attribute
from choosery.core.fit import INTERVAL, Fit
from choosery.core.model import Model
from choosery.core.money import Good, goods, in_money, interacted
from choosery.errors import InputError

# Stands for infinity while quantiles are interpolated.
_ENDLESS = 1e200


class MoneyOutcomes(NamedTuple):
    """A crowd's values in money, each as outcomes [2 + draw, good]."""

    median: np.ndarray
    p25: np.ndarray
    p75: np.ndarray
    mean: np.ndarray
    wrong_sign: np.ndarray
    """The share of people whose price coefficient lacks the sign of money."""
    price: np.ndarray
    """The median price coefficient, times that sign."""


def willingness_to_pay(
    fit: Fit, *, segment: Segment | None = None, people: Sequence[str] | None = None
) -> pd.DataFrame:
    """What people would pay for each level, or for one unit more of a number, in the units of price.

    ``change`` says what is bought, and ``willingness`` is "to pay". If money is gained, as a wage is, it is
    "to accept": a positive amount is then what people must be paid to accept the change, and a negative one
    what they would give up to have it.

    ``median``, ``low`` and ``high`` are the median person's value and its 95% interval. If the data cannot
    show that this person prefers having money, ``bounded`` is false and the interval is infinite. ``p25`` and
    ``p75`` are the quartiles between people. ``mean`` and its interval are given only where they exist: when
    nobody's price coefficient can be near zero. ``wrong_sign``, with its interval, is the share of people who
    do not prefer having money. ``segment`` and ``people`` are as for `predict`.
    """
    model, found = fit.study.model, _followed(fit, goods(fit.study.model))
    if not found:
        raise InputError(
            f"{fit.study.source}, model.price: willingness to pay needs a price with linear coding that "
            'interacts with no other attribute. Name it with price = "..." and refit, or use price curves.'
        )
    crowd = audience(fit, segment, people)
    outcomes = money_outcomes(crowd, found)
    table = pd.DataFrame(
        {"change": [_change(model, good) for good in found], "willingness": willingness(model)},
        pd.Index([good.name for good in found], name="coefficient"),
    )
    *ends, bounded = _ratio_interval(outcomes.median, outcomes.price <= 0)
    table = table.assign(**dict(zip(("median", "low", "high"), ends, strict=True)), bounded=bounded)
    table = table.assign(p25=outcomes.p25[0], p75=outcomes.p75[0])
    table[["wrong_sign", "wrong_sign_low", "wrong_sign_high"]] = interval(outcomes.wrong_sign).clip(0, 1).T
    *ends, bounded = _ratio_interval(outcomes.mean, outcomes.wrong_sign > 0)
    normal = (crowd.fit.point.covariance[0].diagonal() > 0) & ~model.logged
    normal_price = np.array([good.money[normal].any() for good in found])
    table[["mean", "mean_low", "mean_high"]] = np.where(bounded & ~normal_price, ends, np.nan).T
    return marked(table, fit)


def willingness(model: Model) -> str:
    return "to accept" if model.money_sign > 0 else "to pay"


def money_outcomes(crowd: Crowd, found: Sequence[Good]) -> MoneyOutcomes:
    distinct, which = np.unique([good.money for good in found], axis=0, return_inverse=True)

    def summary(sample: Sample) -> np.ndarray:
        price = sample.gamma @ distinct.T * crowd.fit.study.model.money_sign
        ratios = in_money(found, sample.gamma)
        others = sample.mean(ratios), sample.mean(price <= 0)[:, which], typical(sample, price)[:, which]
        return np.concatenate([sample.quantiles(ratios, [0.5, 0.25, 0.75]), np.stack(others, axis=1)], axis=1)

    effort = SUMMARY_EFFORT if crowd.fit.individuals else Effort()
    return MoneyOutcomes(*crowd.summarise(summary, effort).swapaxes(0, 1))


def _followed(fit: Fit, found: list[Good]) -> list[Good]:
    """Attributes that ``[data.columns]`` makes from others move with them, and have no value of their own."""
    derived, price, kept = shown_in(fit).derived, str(fit.study.model.price_attribute), []
    for good in (each for each in found if each.term.group not in derived.formulas):
        name, whose = good.term.group, good.term.alternative
        if derived.involves(price):
            good = good._replace(money=marginal_contrast(fit, price, whose))
        if derived.involves(name):
            good = good._replace(contrast=marginal_contrast(fit, name, whose))
        kept.append(good)
    return kept


def _change(model: Model, good: Good) -> str:
    """In words."""
    term = good.term
    aside = ", without interactions" if term.group in interacted(model) else ""
    if len(term.factors) != 1:
        return f"the interaction {term.name}" if term.factors else f"choosing {term.alternative} as such"
    attribute, where = term.factors[0].variable, f", in {term.alternative}" if term.alternative else ""
    if good.level is None:
        return _one_more(attribute) + where + aside
    level, first = attribute.shown(good.level), attribute.shown(attribute.values[0])
    return f"{attribute.label}: {level} instead of {first}{where}{aside}"


def _one_more(attribute: Attribute) -> str:
    if attribute.named:
        return f"{attribute.label}: the next level"
    unit = f" ({unit_of(attribute)})" if unit_of(attribute) else ""
    return attribute.label if attribute.range == (0, 1) and not unit else f"{attribute.label} +1{unit}"


def _ratio_interval(ratios: np.ndarray, crossed: np.ndarray) -> tuple[np.ndarray, ...]:
    """The estimate, its interval, and whether that is bounded, from outcomes.

    As in Fieller's interval, a draw whose price coefficient has ``crossed`` zero counts as endless in the
    direction that the ratio was heading, and not as a small value of the other sign.
    """
    bounded = (crossed[2:].mean(axis=0) < (1 - INTERVAL) / 2) & ~crossed[0]
    estimate, low, high = interval(
        np.concatenate([ratios[:2], np.where(crossed, -np.sign(ratios) * _ENDLESS, ratios)[2:]])
    )
    bounded &= np.maximum(abs(low), abs(high)) < _ENDLESS**0.5
    return estimate, np.where(bounded, low, -np.inf), np.where(bounded, high, np.inf), bounded
