"""What has a value in money, and that value. Fits, designs and power all use this one definition.

A change's value is −Δutility / β_price: the rise in the price attribute that leaves a person as well off as
before. If money is paid, that is willingness to pay, and it is positive for a change that they like. If money
is gained, it is willingness to accept, and it is positive for a change that they must be paid for.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from choosery.core.model import Model
from choosery.core.terms import Term


class Good(NamedTuple):
    """A change that has a value in money."""

    name: str
    term: Term
    level: float | None
    """The value of the level that replaces the attribute's first; None for one unit more of the term."""
    contrast: np.ndarray
    """[coefficient]: what it does to x."""
    price: int
    """The position of the coefficient that it is paid in."""
    money: np.ndarray
    """[coefficient]: what one unit more of the price does to x."""


def goods(model: Model) -> list[Good]:
    """Everything with a price in this model; nothing unless one unit of money has one worth to a person."""
    return [] if model.price_attribute in interacted(model) else main_effect_goods(model)


def main_effect_goods(model: Model) -> list[Good]:
    """The changes, each paid in the main effect of a linear price, whatever that interacts with."""
    if not model.prices:
        return []
    found = []
    for k, term in _shared_terms(model).items():
        price = model.prices.get(term.alternative, model.price)
        if price is not None and term.group != model.price_attribute:
            money = np.eye(1, len(model.names), price)[0]
            found += [Good(n, term, level, row, price, money) for n, level, row in _changes(model, k, term)]
    return found


def in_money(found: Sequence[Good], gamma: np.ndarray) -> np.ndarray:
    """[..., good], for people whose coefficients in utility are ``gamma`` [..., coefficient]."""
    contrasts = np.array([good.contrast for good in found])
    return (gamma @ contrasts.T) / -(gamma @ np.array([good.money for good in found]).T)


def interacted(model: Model) -> set[str]:
    """The attributes that interact with another attribute or a constant."""
    terms = _shared_terms(model).values()
    return {f.variable.name for term in terms for f in term.factors if f.variable.name != term.group}


def _shared_terms(model: Model) -> dict[int, Term]:
    """By position, those without a covariate."""
    personal = {each.name for each in model.covariates}
    return {
        k: term
        for k, term in enumerate(model.terms)
        if not any(factor.variable.name in personal for factor in term.factors)
    }


def _changes(model: Model, k: int, term: Term) -> Iterator[tuple[str, float | None, np.ndarray]]:
    """Levels are priced against the first, under effects coding too."""
    size = len(model.names)
    if len(term.factors) != 1 or (attribute := term.factors[0].variable).coding == "linear":
        yield term.name, None, np.eye(1, size, k)[0]
    elif term.factors[0].column == 0:
        coded = attribute.code(attribute.values)
        for value, row in zip(attribute.values[1:], coded[1:] - coded[0], strict=True):
            name = ".".join(filter(None, [attribute.name, attribute.level_of(value), term.alternative]))
            yield name, value, np.pad(row, (k, size - k - len(row)))
