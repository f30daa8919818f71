"""The near-orthogonal baseline: the best design for someone who is indifferent between all levels."""

import numpy as np

from choosery.core.population import Population
from choosery.core.study import Study
from choosery.design.criteria.base import Criterion
from choosery.design.criteria.logit import Pooled


def neutral_criterion(study: Study) -> Criterion:
    """Pooled D-error with every level an effect of its own, all worth 0, and no complexity."""
    given, rules = study.settings, study.experiment.rules
    effects = {name: {"coding": "effects"} for name, each in given.attributes.items() if not each.pivot}
    plain = dict.fromkeys(("complexity", "centre", "common", "lognormal", "space", "price", "interactions"))
    design = {"kind": "homogeneous", "criterion": "pooled"}
    neutral = study.changed(prior=None, model=plain, design=design)
    for candidate in neutral.changed(attributes=effects), neutral:
        size = len(candidate.model.names)
        nothing = Population(candidate.model.names, np.zeros(size), *np.zeros((2, size, size)))
        criterion = Pooled(candidate.with_prior(nothing))
        enough = criterion.fewest_tasks <= (rules.tasks or 0) * rules.blocks
        # With too few tasks, or levels that only some alternatives have, the study's own coding must do.
        if enough and not criterion.unidentified(study.model.typical_tasks):
            break
    return criterion
