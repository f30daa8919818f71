"""What has a value in money, and that value. Fits, designs and power all use this one definition.

A change's value is −Δutility / (∂utility / ∂price): the rise in the price attribute that leaves a person as
well off as before. If money is paid, that is willingness to pay, and it is positive for a change that they
like. If money is gained, it is willingness to accept, and it is positive for a change that they must be paid
for.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from choosery.core.attribute import Attribute
from choosery.core.contrasts import Contrasts, profiles_in, with_value
from choosery.core.model import Model
from choosery.core.tasks import Tasks
from choosery.core.terms import Term

Measure = Callable[[str, float | None, str | None], Contrasts]
"""From an attribute, a level or None for one unit more, and an alternative or None for all, to the change."""
_MOST_AVERAGED = 768


class PricedChange(NamedTuple):
    name: str
    term: Term | None
    """None for an attribute that has no coefficient of its own."""
    attribute: Attribute | None
    """None for a constant or an interaction."""
    level: float | None
    """The value of the level that replaces the attribute's first; None for one unit more."""
    change: Contrasts
    money: Contrasts
    """One unit more of the price. Both have one row, or one for each of some profiles."""

    @property
    def alternative(self) -> str | None:
        return self.term.alternative if self.term else None


def has_price(model: Model) -> bool:
    """Whether one unit of money has a worth to a person, without a product with another attribute."""
    return _has_slope(model) and model.price_attribute not in interacted(model)


def priced_changes(
    model: Model, measure: Measure | None = None, curved: Callable[[str], bool] = lambda name: False
) -> list[PricedChange]:
    """Everything with a value in money. Of products, only the main effects count.

    An attribute that is in a formula, or ``curved``, is taken where ``measure`` says: by default at its mean
    over typical tasks.
    """
    if not _has_slope(model):
        return []
    price, in_formulas = str(model.price_attribute), model.in_formulas
    measured = cache(measure or (lambda *change: typical_change(model, *change)))

    def money(alternative: str | None) -> Contrasts | None:
        if price in in_formulas or curved(price):
            return measured(price, None, alternative)
        k = model.prices.get(alternative, model.price)
        return None if k is None else Contrasts(model, np.eye(1, len(model.names), k))

    found = []
    for name, term, attribute, level, row in _changes(model):
        whose = term.alternative if term else None
        if (term.group if term else attribute and attribute.name) == price or not (unit := money(whose)):
            continue
        moves = attribute and (attribute.name in in_formulas or curved(attribute.name))
        change = (
            measured(attribute.name, level, whose) if attribute and moves else Contrasts(model, row[None])
        )
        found.append(PricedChange(name, term, attribute, level, change, unit))
    return found


def in_money(found: Sequence[PricedChange], gamma: np.ndarray, facts: Tasks | None = None) -> np.ndarray:
    """[..., member, change], for people whose coefficients are ``gamma`` [..., member, coefficient]."""
    return worths([each.change for each in found], gamma, facts) / -worths(
        [e.money for e in found], gamma, facts
    )


def worths(parts: Sequence[Contrasts], gamma: np.ndarray, facts: Tasks | None = None) -> np.ndarray:
    """[..., member, part]: each one's utility. If one has several rows, members take them in turn."""
    if all(len(part) == 1 for part in parts):
        return Contrasts.stacked(parts[0].model, parts).utilities(gamma, facts)
    own = {id(part): part.in_turn(gamma, facts) for part in parts}
    return np.stack([own[id(part)] for part in parts], axis=-1)


def interacted(model: Model) -> set[str]:
    """The attributes that are in a product with another attribute or a constant."""
    terms = _shared_terms(model).values()
    return {f.variable.name for term in terms for f in term.factors if f.variable.name != term.group}


def typical_change(
    model: Model, name: str, level: float | None, alternative: str | None, tasks: Tasks | None = None
) -> Contrasts:
    """A `Measure` over these tasks, by default typical ones."""
    tasks, a = model.typical_tasks if tasks is None else tasks, model.experiment.names.index(name)
    has = tasks.available & ~np.isnan(tasks.values[..., a])
    own = has & tasks.among([alternative or ""])
    cells = np.flatnonzero(own if own.any() else has)
    seen = tasks.values[..., a].flat[cells]
    profiles = profiles_in(tasks, cells[:: len(cells) // _MOST_AVERAGED + 1])
    if level is None:
        return Contrasts.slope(model, with_value(profiles, a, seen.mean()), name, seen.std())
    sets = [with_value(profiles, a, each) for each in (model.experiment.attributes[a].values[0], level)]
    return Contrasts.between(model, sets, np.array([[-1.0, 1.0]]))


def _has_slope(model: Model) -> bool:
    if model.price_attribute in model.in_formulas:
        return model.experiment.attribute(model.price_attribute).continuous
    return bool(model.prices)


def _shared_terms(model: Model) -> dict[int, Term]:
    """By position, those that are neither formulas nor products with a covariate."""
    personal = {each.name for each in model.covariates}
    return {k: t for k, t in enumerate(model.terms) if not t.formula and personal.isdisjoint(t.variables)}


def _changes(model: Model) -> Iterator[tuple[str, Term | None, Attribute | None, float | None, np.ndarray]]:
    """Levels are priced against the first, under effects coding too."""
    size, terms = len(model.names), _shared_terms(model)
    for k, term in terms.items():
        attribute = term.factors[0].variable if len(term.factors) == 1 else None
        if not attribute or attribute.coding == "linear":
            yield term.name, term, attribute, None, np.eye(1, size, k)[0]
        elif term.factors[0].column == 0:
            coded = attribute.code(attribute.values)
            for value, row in zip(attribute.values[1:], coded[1:] - coded[0], strict=True):
                name = ".".join(filter(None, [attribute.name, attribute.level_of(value), term.alternative]))
                yield name, term, attribute, value, np.pad(row, (k, size - k - len(row)))
    for attribute in model.experiment.attributes:
        if attribute.name in model.in_formulas and not attribute.has_coefficients:
            for value in [None] if attribute.continuous else attribute.values[1:]:
                name = attribute.name + ("" if value is None else f".{attribute.level_of(value)}")
                yield name, None, attribute, value, np.zeros(size)
