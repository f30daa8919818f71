"""The terms of utility: which products of coded attributes, constants and covariates get a taste."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from choosery.core.attribute import Attribute
from choosery.core.experiment import Experiment
from choosery.core.settings.model import ModelSettings
from choosery.errors import InputError, unknown_name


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
    groups = {a.name: list(_main_effects(a, experiment)) for a in (*experiment.attributes, *covariates)}
    groups["constant"] = [Term(f"constant.{label}", "constant", alternative=label) for label in constants]
    terms = [term for name in experiment.names for term in groups[name]]
    for interaction in settings.interactions:
        terms += _interaction(interaction, groups, f"{place}.interactions")
    return (*terms, *groups["constant"])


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
