"""How far each estimate would move if the prior expected sizes twice as large.

The slope of a posterior mean in any setting of the prior is the posterior covariance of the quantity with the
slope of the log prior. So the draws in hand are enough.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from choosery.estimate.bayes.diagnostics import main_quantities
from choosery.estimate.bayes.problem import Problem
from choosery.estimate.bayes.sampling import Posterior

# A shift counts only beyond this many of its own Monte Carlo errors.
_SURE = 2.0


class Sensitivity(NamedTuple):
    shifts: pd.Series
    """By quantity: the largest shift from doubling one of the prior's sizes, in standard errors."""
    scale_shift: float
    """The same for the logarithm of the overall size of the tastes."""
    scale_factor: float
    """What that shift would multiply the size by."""
    scale_doubt: float
    """The posterior SD of that logarithm."""


def sensitivity(problem: Problem, posterior: Posterior) -> Sensitivity:
    names, values = main_quantities(problem.scaled.model, posterior.draws)
    values = np.column_stack([values, log_size(problem, posterior.kept["means"], posterior.kept["roots"])])
    slopes = np.column_stack([posterior.kept["size_slopes"], *_fixed_size_slopes(problem, posterior)])
    slopes = np.log(2) * (slopes - slopes.mean(axis=0))
    shifts = ((values - values.mean(axis=0)) / values.std(axis=0)).T @ slopes / len(slopes)
    noise = _SURE * slopes.std(axis=0) / np.sqrt(posterior.diagnosis.min_ess)
    *each, scale = (abs(shifts) - noise).max(axis=1).clip(0)
    doubt = values[:, -1].std()
    return Sensitivity(pd.Series(each, names), scale, np.exp(abs(shifts[-1]).max() * doubt), doubt)


def log_size(problem: Problem, means: np.ndarray, roots: np.ndarray) -> np.ndarray:
    """[draw]: of the root sum of squares of the tastes' means and SDs in utility."""
    values, units = problem.in_utility(means)
    random = problem.panel.random[problem.panel.random < values.shape[1]]
    variances = (np.linalg.inv(roots)[:, : len(random)] ** 2).sum(axis=2)
    return np.log((values**2).sum(axis=1) + (units[:, random] ** 2 * variances).sum(axis=1)) / 2


def _fixed_size_slopes(problem: Problem, posterior: Posterior) -> tuple[np.ndarray, np.ndarray]:
    """Of the normal priors, and of the prior on Σ, up to a constant. A scale that is learnt has none."""
    prior, precisions = problem.prior, (posterior.kept["roots"] ** 2).sum(axis=1)
    normal = (prior.precision * ~prior.in_money * posterior.kept["means"] ** 2).sum(axis=(1, 2))
    if not prior.half_t:
        return normal, -precisions @ prior.scale
    own = ~prior.in_money[0, problem.panel.random] / prior.scale**2
    return normal, own / (prior.half_t * precisions + own) @ (prior.degrees + prior.partners + 1)
