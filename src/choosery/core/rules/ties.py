"""The constraints within one alternative, as tables of the levels that fit those already chosen.

They are made by bucket elimination (Dechter): from the last attribute to the first, join the tables that end
in it, and pass on which earlier levels leave it any choice. Choosing in order then meets no dead end.
"""

import math
from collections.abc import Sequence

import numpy as np

from choosery.core.experiment import Experiment
from choosery.core.rules.constraints import Constraint
from choosery.kernels.design.rules import Ties

_MOST_ENTRIES = 250_000
"""In one table, for one alternative. What is larger is left to rejection, like rules between alternatives."""

_Table = tuple[list[int], np.ndarray]
"""Attributes in the order of choice, and whether their levels fit: [alternative, level + 1 of each]."""


def tie_levels(
    experiment: Experiment, values: np.ndarray, possible: np.ndarray, texts: Sequence[str]
) -> Ties:
    """``possible`` [alternative, attribute, level] is what may be shown, ending with "not shown"."""
    order, states = _order_of_choice(experiment), 1 + (~np.isnan(values)).sum(axis=1)
    possible = np.roll(possible, 1, axis=2)
    constraints = list(Constraint.parsed(experiment, texts))
    tables = _own_tables(constraints, values, order, states)
    strides, fits = np.zeros((len(order), len(order)), np.int64), {}
    for a in reversed(order):
        scope, joint = [a], possible[:, a, : states[a]]
        for table in [table for table in tables if table[0][-1] == a]:
            wider = [b for b in order if b in scope or b in table[0]]
            if math.prod(states[wider].tolist()) <= _MOST_ENTRIES:
                scope, joint = wider, _spread((scope, joint), wider) & _spread(table, wider)
        if (joint != _spread(([a], possible[:, a, : states[a]]), scope)).any():
            strides[a, scope] = [math.prod(joint.shape[n + 2 :]) for n in range(len(scope))]
            fits[a] = joint.reshape(len(joint), -1)
            if len(scope) > 1:
                tables.append((scope[:-1], joint.max(axis=-1)))
    tied, start = [a for a in order if a in fits], np.zeros(len(order), np.int64)
    start[tied] = np.cumsum([0, *(fits[a].shape[1] for a in tied)])[:-1]
    return Ties(
        np.array(tied, np.int64),
        strides,
        start,
        np.hstack([np.empty((len(possible), 0), bool), *(fits[a] for a in tied)]),
        np.isin(range(len(order)), [a for each in constraints for _, a in each.slots.values()]),
    )


def leaders(ties: Ties, a: int) -> list[int]:
    """The attributes whose levels decide which levels of ``a`` fit."""
    return [b for b in np.argsort(-ties.strides[a], kind="stable").tolist() if b != a and ties.strides[a, b]]


def fitting_pairs(ties: Ties, allowed: np.ndarray, leader: int, a: int) -> np.ndarray:
    """[alternative, level of ``leader``, level of ``a``]: whether the ties let them be shown together."""
    scope, index = [*leaders(ties, a), a], ties.start[a]
    levels = [np.flatnonzero(allowed[:, b].any(axis=0)) for b in scope]
    fits = np.ones((len(allowed), *map(len, levels)), bool)
    for b, level in zip(scope, np.ix_(*levels), strict=True):
        index = index + ties.strides[a, b] * (level + 1)
        fits &= allowed[:, b, level]
    others = tuple(n + 1 for n, b in enumerate(scope) if b not in (leader, a))
    pairs = np.zeros((len(allowed), allowed.shape[2], allowed.shape[2]), bool)
    pairs[:, levels[scope.index(leader)][:, None], levels[-1]] = (fits & ties.fits[:, index]).any(axis=others)
    return pairs


def _order_of_choice(experiment: Experiment) -> list[int]:
    """Brands before sizes before prices, whatever their order in the study file."""
    keys = [(not a.named, bool(a.direction), len(a.levels), a.name) for a in experiment.attributes]
    return sorted(range(len(keys)), key=keys.__getitem__)


def _own_tables(
    constraints: Sequence[Constraint], values: np.ndarray, order: list[int], states: np.ndarray
) -> list[_Table]:
    """One for each set of attributes that constraints on a single alternative name."""
    tables: dict[tuple[int, ...], np.ndarray] = {}
    for constraint in constraints:
        whose, attributes = map(set, zip(*constraint.slots.values(), strict=True))
        scope = [a for a in order if a in attributes]
        if len(whose) == 1 and math.prod(states[scope].tolist()) <= _MOST_ENTRIES:
            bound = list({j for slots in constraint.placings() for j, _ in slots.values()})
            shape = len(constraint.experiment.labels), *states[scope]
            tables.setdefault(tuple(scope), np.ones(shape, bool))[bound] &= constraint.holds(values, scope)
    return [(list(scope), fits) for scope, fits in tables.items()]


def _spread(table: _Table, scope: list[int]) -> np.ndarray:
    """The table with an axis for each attribute of a wider ``scope``."""
    return np.expand_dims(table[1], [n + 1 for n, a in enumerate(scope) if a not in table[0]])
