"""The likelihood of a block of people, and its information, in latent values."""

import numpy as np

from choosery.kernels.bayes.arrays import Panel, TaskScratch
from choosery.kernels.compile import inlined
from choosery.kernels.information import add_information, centred_slopes
from choosery.kernels.lanes import Lanes, filled, load, store
from choosery.kernels.logit import add_score, softmax, to_coefficients, to_latent_score, utilities


@inlined
def set_latent(centre: np.ndarray, deviation: np.ndarray, random: np.ndarray, latent: np.ndarray) -> None:
    for k in range(len(centre)):
        store(latent, load(centre, k), k)
    for a in range(len(random)):
        store(latent, load(centre, random[a]) + load(deviation, a), random[a])


@inlined
def log_likelihood(panel: Panel, b: int, task: TaskScratch) -> Lanes:
    """Of the latent values in ``task.gamma``, which are overwritten."""
    to_coefficients(task.gamma, panel.signs, panel.numeraire, task.gamma)
    result = filled(task.gamma, 0.0)
    for t in range(panel.starts[b], panel.starts[b + 1]):
        utilities(panel.x, panel.c, t, task.gamma, task.v)
        result += load(task.v, 0) - softmax(task.v, panel.offered, t, task.p)
    return result


@inlined
def log_likelihood_and_score(panel: Panel, b: int, task: TaskScratch, score: np.ndarray) -> Lanes:
    """`log_likelihood`, whose gradient goes to ``score``."""
    x, c, offered, gamma, v, p = panel.x, panel.c, panel.offered, task.gamma, task.v, task.p
    to_coefficients(gamma, panel.signs, panel.numeraire, gamma)
    for k in range(len(score)):
        store(score, 0.0, k)
    result = filled(gamma, 0.0)
    for t in range(panel.starts[b], panel.starts[b + 1]):
        scale = utilities(x, c, t, gamma, v)
        result += load(v, 0) - softmax(v, offered, t, p)
        for j in range(len(p)):
            store(p, (0.0 if j else 1.0) - load(p, j), j)
        add_score(x, c, t, scale, v, p, score)
    to_latent_score(gamma, panel.signs, panel.numeraire, score)
    return result


@inlined
def add_score_and_information(
    panel: Panel, b: int, task: TaskScratch, score: np.ndarray, information: np.ndarray
) -> None:
    """At the latent values in ``task.gamma``, which are overwritten.

    The information is the expected one in the tastes, but the observed one wherever θ enters.
    """
    gamma, v, p, z = task
    to_coefficients(gamma, panel.signs, panel.numeraire, gamma)
    for t in range(panel.starts[b], panel.starts[b + 1]):
        scale = utilities(panel.x, panel.c, t, gamma, v)
        softmax(v, panel.offered, t, p)
        centred_slopes(panel.x, panel.c, t, scale, v, p, z)
        for j in range(len(z)):
            to_latent_score(gamma, panel.signs, panel.numeraire, z[j])
        for k in range(len(score)):
            store(score, load(score, k) + load(z, 0, k), k)
        add_information(z, p, filled(p, 1.0), information)
        _bend(panel.c, t, z[0], information)


@inlined
def _bend(c: np.ndarray, t: int, score: np.ndarray, information: np.ndarray) -> None:
    """Utility is not linear in θ: ∂²v/∂θ∂γ = c ∂v/∂γ. So c times the task's score is curvature too.

    It averages 0 over possible answers, but for one person's it is as large as the expected information.
    """
    tastes = len(score) - c.shape[1]
    for a in range(tastes, len(score)):
        for k in range(a + 1):
            store(information, load(information, a, k) - load(c, t, a - tastes) * load(score, k), a, k)
