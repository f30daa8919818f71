"""Willingness to pay, without ever averaging a ratio that has no mean."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from choosery.analysis.audience import Segment, audience
from choosery.analysis.crowd import Effort, Sample, interval
from choosery.analysis.tastes import SUMMARY_EFFORT, price_attribute, typical, unit_of
from choosery.analysis.verdict import marked
from choosery.core.attribute import Attribute
from choosery.core.fit import INTERVAL, Fit
from choosery.core.model import Model
from choosery.core.terms import Term
from choosery.errors import InputError

# Stands for infinity while quantiles are interpolated.
_ENDLESS = 1e200


class Good(NamedTuple):
    """Something to pay for."""

    name: str
    change: str
    """In words."""
    contrast: np.ndarray
    """[coefficient]: what it does to x."""
    price: int
    """The position of the coefficient that it is paid in."""


def willingness_to_pay(
    fit: Fit, *, segment: Segment | None = None, people: Sequence[str] | None = None
) -> pd.DataFrame:
    """What people would pay for each level, or for one unit more of a number, in the units of price.

    ``change`` says what is bought. ``median``, ``low`` and ``high`` are the median person's value and its 95%
    interval. If the data cannot show that this person dislikes paying, ``bounded`` is false and the interval
    is infinite. ``p25`` and ``p75`` are the quartiles between people. ``mean`` and its interval are given
    only where they exist: when nobody's price coefficient can be near zero. ``wrong_sign`` is the share of
    people whose price coefficient is not negative. ``segment`` and ``people`` are as for `predict`.
    """
    model, found = fit.study.model, goods(fit.study.model)
    if not found:
        raise InputError(
            f"{fit.study.source}, model.price: willingness to pay needs a price with linear coding that "
            'interacts with no other attribute. Name it with price = "..." and refit, or use price curves.'
        )
    contrasts, prices = np.array([good.contrast for good in found]), [good.price for good in found]
    distinct, which = np.unique(prices, return_inverse=True)

    def summary(sample: Sample) -> np.ndarray:
        price = sample.gamma[..., distinct]
        ratios = (sample.gamma @ contrasts.T) / -price[..., which]
        others = sample.mean(ratios), sample.mean(price >= 0)[:, which], typical(sample, price)[:, which]
        return np.concatenate([sample.quantiles(ratios, [0.5, 0.25, 0.75]), np.stack(others, axis=1)], axis=1)

    effort = SUMMARY_EFFORT if fit.individuals else Effort()
    outcomes = audience(fit, segment, people).summarise(summary, effort)
    median, p25, p75, mean, wrong_sign, price = outcomes.swapaxes(0, 1)
    table = pd.DataFrame(
        {"change": [good.change for good in found]},
        pd.Index([good.name for good in found], name="coefficient"),
    )
    *ends, bounded = _ratio_interval(median, price >= 0)
    table = table.assign(**dict(zip(("median", "low", "high"), ends, strict=True)), bounded=bounded)
    table = table.assign(p25=p25[0], p75=p75[0], wrong_sign=wrong_sign[0])
    *ends, bounded = _ratio_interval(mean, wrong_sign > 0)
    normal_price = (fit.point.covariance[0].diagonal()[prices] > 0) & (model.signs[prices] == 0)
    table[["mean", "mean_low", "mean_high"]] = np.where(bounded & ~normal_price, ends, np.nan).T
    return marked(table, fit)


def goods(model: Model) -> list[Good]:
    """Everything with a price in this model; nothing unless one unit of money has one worth to a person."""
    money = price_attribute(model)
    prices = {t.alternative: k for k, t in enumerate(model.terms) if t.group == money and t.factors}
    if not prices or model.terms[min(prices.values())].factors[0].variable.coding != "linear":
        return []
    personal = {each.name for each in model.covariates}
    terms = {k: term for k, term in enumerate(model.terms) if not personal & _variables(term)}
    interacted = {name for t in terms.values() for name in _variables(t) if name != t.group}
    if money in interacted:
        return []
    found = []
    for k, term in terms.items():
        price = prices.get(term.alternative, model.price)
        if price is not None and term.group != money:
            aside = ", without interactions" if term.group in interacted else ""
            found += [Good(name, text + aside, row, price) for name, text, row in _contrasts(model, k, term)]
    return found


def _variables(term: Term) -> set[str]:
    return {factor.variable.name for factor in term.factors}


def _contrasts(model: Model, k: int, term: Term) -> Iterator[tuple[str, str, np.ndarray]]:
    """Levels are priced against the first, under effects coding too."""
    unit = np.eye(1, len(model.names), k)[0]
    where = f", in {term.alternative}" if term.alternative else ""
    if len(term.factors) != 1:
        yield (
            term.name,
            f"the interaction {term.name}" if term.factors else f"choosing {term.alternative} as such",
            unit,
        )
    elif (attribute := term.factors[0].variable).coding == "linear":
        yield term.name, _one_more(attribute) + where, unit
    elif term.factors[0].column == 0:
        coded, (first, *others) = attribute.code(attribute.values), attribute.values
        for value, row in zip(others, coded[1:] - coded[0], strict=True):
            name = ".".join(filter(None, [attribute.name, attribute.level_of(value), term.alternative]))
            change = f"{attribute.label}: {attribute.shown(value)} instead of {attribute.shown(first)}{where}"
            yield name, change, np.pad(row, (k, len(unit) - k - len(row)))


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
