"""The criterion that a study asks for."""

from choosery.core.study import Study
from choosery.design.criteria.base import Criterion
from choosery.design.criteria.logit import Individual, Pooled
from choosery.design.criteria.panel import WHOLE_STUDY, Panel
from choosery.errors import InputError, LimitError

MOST_COEFFICIENTS = 200


def criterion_of(study: Study, tasks: int) -> Criterion:
    """What a search minimises, for a design of this many tasks in all."""
    rules = study.experiment.rules
    if rules.criterion == WHOLE_STUDY:
        return Panel(study, WHOLE_STUDY)
    return reported_criterion(study, tasks)


def reported_criterion(study: Study, tasks: int) -> Criterion:
    """The one under which D-errors are reported: the study's own, or else one that other tools report."""
    rules = study.experiment.rules
    if len(study.model.names) > MOST_COEFFICIENTS:
        raise LimitError(
            f"{study.source}: has {len(study.model.names)} coefficients; the limit for a design is "
            f"{MOST_COEFFICIENTS}. Code attributes with many levels as linear, or merge levels."
        )
    pooled, individual, panel = (
        kind(study, rules.minimise or "d_error") for kind in (Pooled, Individual, Panel)
    )
    if rules.criterion == "individual" and not individual.free.any():
        raise InputError(
            f"{study.source}, prior: the individual criterion needs something to learn, but no "
            'coefficient has an sd or a doubt. Add them, or set criterion = "pooled".'
        )
    fixed = rules.kind == "homogeneous" and tasks >= pooled.fewest_tasks
    usual = pooled if fixed or not individual.free.any() else individual
    return {each.kind: each for each in (pooled, individual, panel)}.get(rules.criterion or "", usual)
