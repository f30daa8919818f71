"""The terms of utility: which products of coded attributes, constants and covariates get a taste."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, product
from typing import TypeVar

from choosery.core.attribute import Attribute
from choosery.core.experiment import Experiment
from choosery.core.settings.model import ModelSettings
from choosery.errors import InputError, LimitError, unknown_name

MOST_COEFFICIENTS = 500

Each = TypeVar("Each")


@dataclass(frozen=True)
class Factor:
    """One coded column of an attribute or covariate."""

    variable: Attribute
    column: int


@dataclass(frozen=True)
class Term:
    """One taste's column of x: the product of its factors, or 1, on ``alternative`` alone if one is given."""

    name: str
    group: str
    """The attribute or interaction that it comes from, or "constant"."""
    factors: tuple[Factor, ...] = ()
    alternative: str | None = None


def utility_terms(
    experiment: Experiment, covariates: Sequence[Attribute], settings: ModelSettings
) -> tuple[Term, ...]:
    """Attributes, then interactions, then constants."""
    place = f"{experiment.source}, model"
    constants = experiment.fixed if settings.constants is None else settings.constants
    for label in constants:
        experiment.check_label(label, f"{place}.constants")
    groups = {a.name: within_limit(_main_effects(a, experiment), experiment) for a in experiment.attributes}
    groups |= {each.name: list(_main_effects(each, experiment)) for each in covariates}
    groups["constant"] = [Term(f"constant.{label}", "constant", alternative=label) for label in constants]
    main = (groups[name] for name in experiment.names)
    products = (_interaction(each, groups, f"{place}.interactions") for each in settings.interactions)
    return tuple(within_limit(chain(*main, *products, groups["constant"]), experiment))


def within_limit(coefficients: Iterable[Each], experiment: Experiment) -> list[Each]:
    """Stops at the limit, since levels, alternatives and interactions can multiply into billions."""
    listed = list(islice(coefficients, MOST_COEFFICIENTS + 1))
    if len(listed) > MOST_COEFFICIENTS:
        raise LimitError(
            f"{experiment.source}: the model has too many coefficients; the limit is {MOST_COEFFICIENTS}. "
            "Code attributes with many levels as linear, or merge levels."
        )
    return listed


def _main_effects(attribute: Attribute, experiment: Experiment) -> Iterator[Term]:
    owners: Sequence[str | None] = [None]
    if attribute.settings.specific:
        owners = attribute.settings.alternatives or [
            label for label in experiment.labels if experiment.has(label, attribute)
        ]
        if not owners:
            raise InputError(
                f"{experiment.source}, attributes.{attribute.name}: specific needs named alternatives. "
                "List them here, or under [design], as alternatives = [...]."
            )
    for owner, (column, name) in product(owners, enumerate(attribute.columns)):
        yield Term(f"{name}.{owner}" if owner else name, attribute.name, (Factor(attribute, column),), owner)


def _interaction(typed: str, groups: dict[str, list[Term]], place: str) -> Iterator[Term]:
    sides = [side.strip() for side in re.split(r"[*:]", typed)]
    if len(sides) != 2:
        raise InputError(f'{place}: "{typed}" is not a pair. Write it as "price * seat".')
    known = {term.name: [term] for terms in groups.values() for term in terms} | groups
    for side in sides:
        if side not in known:
            raise unknown_name(place, "attribute or covariate", side, known)
    for a, b in product(known[sides[0]], known[sides[1]]):
        if a.alternative is None or b.alternative in (None, a.alternative):
            yield Term(
                f"{a.name}:{b.name}", ":".join(sides), a.factors + b.factors, a.alternative or b.alternative
            )
