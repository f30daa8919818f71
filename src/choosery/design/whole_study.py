"""What the fixed and the adaptive criterion of the whole study both assume of the fit that will follow."""

import numpy as np

from choosery.core.experiment import Experiment
from choosery.core.model import Model
from choosery.core.population import Population
from choosery.design.quantities import slopes
from choosery.design.units import taste_metric

TASKS_KNOWN = 0.25
"""Before the study, each mean is known as well as from this share of one typical task."""
FACTOR_SD = 0.4
"""The prior SD of the logarithm of a factor on all SDs."""
_FIRST_FIT = 200


def doubt(model: Model, people: float, earlier: int = 0) -> float:
    """A fit shrinks tastes by about doubt / (doubt + evidence), as a James–Stein estimate would.

    The evidence is one person's log likelihood ratio against choosing at random. Toss-ups bring none, however
    informative they are. A large study is also fitted long before it ends, so only its first people count.
    """
    return len(model.terms) / min(people, max(_FIRST_FIT, 3 * earlier))


def compared_slots(experiment: Experiment) -> np.ndarray:
    """[slot]: those between which a choice is evidence. Spurning an opt-out shows only one taste."""
    varied = np.array([label not in experiment.fixed for label in experiment.labels])
    return varied | (varied.sum() < 2)


def mean_size(model: Model, prior: Population) -> float:
    """The squared size of the mean tastes under `taste_metric`."""
    tastes = len(model.terms)
    jacobian = slopes(model.transform.coefficients, prior.mean)[:tastes, :tastes]
    scaling = np.linalg.solve(jacobian, model.transform.coefficients(prior.mean)[:tastes])
    return float(np.sum((taste_metric(model, prior) @ scaling) ** 2))
