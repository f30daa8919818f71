"""The pace of the population's straight moves follows the overall size of the tastes.

Where thin answers let that size wander, steps of one length are too long for small tastes and too short for
large ones. A pace that depended on the state would need a Jacobian. So each trajectory draws an auxiliary
*gauge*, normal about the log size. Only the factor on all tastes moves it, and it sets the pace.
"""

import math

import numpy as np

from choosery.kernels.bayes.arrays import Algebra, Panel, Tuning
from choosery.kernels.bayes.matrices import invert_lower, product
from choosery.kernels.compile import inlined

GAUGE_SD = 0.25


@inlined
def draw_gauge(panel: Panel, algebra: Algebra, rng: np.random.Generator) -> None:
    invert_lower(algebra.root, algebra.slopes.factor)
    algebra.gauge[0] = math.log(_square_size(panel, algebra)) / 2 + GAUGE_SD * rng.standard_normal()


@inlined
def add_gauge_slopes(panel: Panel, algebra: Algebra) -> tuple[float, float]:
    """Add to ``algebra.slopes``, just filled. Return the gauge's log density, and its slope in the gauge."""
    square = _square_size(panel, algebra)
    pull = (algebra.gauge[0] - math.log(square) / 2) / GAUGE_SD**2
    for k in range(len(panel.transform.signs)):
        algebra.slopes.on_mean[0, k] += panel.scalable[k] * pull * algebra.mean[0, k] / square
    for a in range(len(panel.random)):
        algebra.slopes.on_covariance[a, a] += panel.scalable[panel.random[a]] * pull / (2 * square)
    return -0.5 * (pull * GAUGE_SD) ** 2, -pull


@inlined
def set_pace(panel: Panel, tuning: Tuning, algebra: Algebra) -> None:
    """Scale the entries of ``algebra.force``, a force or a move, for the normal tastes' means and √SDs."""
    pace, (columns, size) = math.exp(tuning.pacing * (algebra.gauge[0] - tuning.log_size)), algebra.mean.shape
    for k in range(size):
        for e in range(columns * panel.scalable[k]):
            algebra.force[e * size + k] *= pace
    for a in range(len(panel.random)):
        if panel.scalable[panel.random[a]]:
            algebra.force[columns * size + a] *= math.sqrt(pace)


@inlined
def _square_size(panel: Panel, algebra: Algebra) -> float:
    """The sum of squares of the normal tastes' means and SDs."""
    square, factor = 0.0, algebra.slopes.factor
    for k in range(len(panel.transform.signs)):
        square += panel.scalable[k] * algebra.mean[0, k] ** 2
    for a in range(len(panel.random)):
        square += panel.scalable[panel.random[a]] * product(factor[a], factor[a], a + 1)
    return square
