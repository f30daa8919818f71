"""The tasks that a design may use, and how kernels code them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from choosery.core.measures import MEASURES
from choosery.core.model import Model
from choosery.core.rules.admissible import TaskSpace
from choosery.core.rules.arrays import without_dominance
from choosery.core.study import Study
from choosery.kernels.design.coding import Coding
from choosery.runtime.seeds import stream

# A prior gives an attribute a direction if this share of its draws agree on each step between levels.
_AGREEMENT = 0.975
_DRAWS = 2048


def design_space(study: Study, seen: np.ndarray | None = None, *, strict: bool = False) -> TaskSpace:
    """Dominance follows ``better`` and, where that is missing, a prior that leaves no doubt of the order.

    With ``strict``, it is a fault even where the study allows it.
    """
    space = TaskSpace.of(study.experiment, study.model.terms, seen)
    if study.experiment.rules.allow_dominated and not strict:
        return space
    return replace(space, rules=without_dominance(space.rules, _ranks(study, space)))


def task_coding(model: Model, space: TaskSpace, own: Mapping[str, float | str] | None = None) -> Coding:
    """`Model.code` as tables, for a person with these covariates and own values, else the typical one."""
    experiment, own = model.experiment, own or {}
    values = space.rules.values.copy()
    for a, attribute in enumerate(experiment.attributes):
        if (pivot := attribute.settings.pivot) and pivot.on in own:
            values[a] = attribute.for_person(values[a], float(own[pivot.on]))
    person = space.tasks(space.rules.options[None, :, :, 0], **{k: np.array([v]) for k, v in own.items()})
    weight = np.array(
        [[term.alternative in (None, j) for term in model.terms] for j in experiment.labels], float
    )
    follows = np.zeros((len(model.terms), 2), np.int64)
    factors = np.ones((len(model.terms), 2, values.shape[1]))
    for k, term in enumerate(model.terms):
        for n, factor in enumerate(term.factors):
            if factor.variable.name in experiment.names:
                follows[k, n] = experiment.names.index(factor.variable.name)
                factors[k, n] = factor.variable.code(values[follows[k, n]])[:, factor.column]
            else:
                factors[k, n] = model.code_covariate(factor.variable, person)[0, factor.column]
    measures = [-1 if name in model.functions else MEASURES.index(name) for name in _computable(model)]
    coding = Coding(
        weight, follows, factors, follows, np.array(measures, np.int64), model.centre.astype(float)
    )
    return in_order(coding, np.arange(len(follows)), len(values))


def in_order(coding: Coding, tastes: np.ndarray, attributes: int) -> Coding:
    """The coding of these tastes, in this order."""
    follows, factors = coding.attribute[tastes], coding.factor[tastes]
    reach = np.tile(np.array([len(tastes), 0], np.int64), (attributes, 1))
    k, n = np.nonzero(np.ptp(factors, axis=2))
    np.minimum.at(reach[:, 0], follows[k, n], k)
    np.maximum.at(reach[:, 1], follows[k, n], k + 1)
    weight = np.ascontiguousarray(coding.weight[:, tastes])
    return coding._replace(weight=weight, attribute=follows, factor=factors, reach=reach)


def _computable(model: Model) -> tuple[str, ...]:
    """The measures, after refusing any that is only a column of the data."""
    if any(name not in MEASURES and name not in model.functions for name in model.measures):
        model.complexity(model.typical_tasks)
    return model.measures


def _ranks(study: Study, space: TaskSpace) -> np.ndarray:
    model, rank = study.model, space.rules.goodness.copy()
    names = sorted(model.names)
    normals = stream(0, "directions").standard_normal((_DRAWS, len(names)))
    tastes = model.coefficients(study.prior.draws(normals[:, [names.index(n) for n in model.names]]))
    for a, attribute in enumerate(study.experiment.attributes):
        own = [k for k, term in enumerate(model.terms) if any(f.variable is attribute for f in term.factors)]
        if attribute.direction or [model.names[k] for k in own] != list(attribute.columns):
            continue
        known = ~np.isnan(space.rules.values[a])
        worth = tastes[:, own] @ attribute.code(space.rules.values[a, known]).T
        order = worth.mean(axis=0).argsort()
        if ((np.diff(worth[:, order]) > 0).mean(axis=0) >= _AGREEMENT).all():
            rank[a, known] = order.argsort()
    return rank
