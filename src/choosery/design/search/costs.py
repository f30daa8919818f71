"""What the default rules cost: a shorter search without each shows how much lower the error could be."""

import time
from dataclasses import replace
from typing import Any

from choosery.design.criteria.choice import criterion_of
from choosery.design.scoring.efficiency import design_errors
from choosery.design.search.finding import Found, Search

_SHARE_OF_EFFORT = 0.25


def rule_costs(search: Search, found: Found, error: float) -> dict[str, float]:
    """By rule, the fraction that it adds to ``error``. A rule is left out if time ran out for it."""
    study, rules = search.study, search.study.experiment.rules
    if rules.algorithm in ("random", "orthogonal"):
        return {}
    in_force: dict[Any, bool] = {"balance": bool(rules.balance), "dominance": search.avoids_dominance}
    criterion, costs = criterion_of(study, search.shape.total), {}
    for rule in filter(in_force.get, in_force):
        left = found.stop.deadline - time.monotonic()
        if found.stop.early or left <= 0:
            break
        rival = replace(search, relaxed=rule, effort=search.effort * _SHARE_OF_EFFORT).run(left)
        if rival.stop.early:
            break
        errors = design_errors(criterion, rival.tasks, search.seed, [criterion.error])
        costs[rule] = max(0.0, error / errors[criterion.error] - 1)
    return costs
