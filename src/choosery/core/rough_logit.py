"""A quick pooled logit in plain NumPy, for signs and starting values."""

from typing import NamedTuple

import numpy as np

from choosery.core.tasks import Choices
from choosery.runtime.seeds import stream

_FIRST_TASKS = 1000
_MOST_STEPS = 30


class RoughLogit(NamedTuple):
    tastes: np.ndarray
    classical: np.ndarray
    """Their covariance."""
    clustered: np.ndarray
    """The same, by person."""


def some_tasks(choices: Choices) -> np.ndarray:
    """[task]: a sample that is enough for a rough fit. Even steps could meet the same task of each person."""
    return stream(0, "some tasks").permutation(len(choices)) < _FIRST_TASKS


def rough_logit(x: np.ndarray, choices: Choices) -> RoughLogit:
    """Newton's method on ``x`` [task, slot, taste].

    This may run before the answers are checked, so a standard normal prior, for each root mean square of a
    column, keeps it finite if they cannot identify the model.
    """
    offered, size = choices.tasks.available, x.shape[2]
    weight = choices.weight / (choices.weight.mean() or 1.0)
    x = (x - x[np.arange(len(x)), choices.chosen][:, None]) * offered[..., None]
    unit = np.sqrt((x**2).mean(axis=(0, 1)))
    unit[unit == 0] = 1.0
    x /= unit
    beta = np.zeros(size)
    for _ in range(_MOST_STEPS):
        utility = np.where(offered, x @ beta, -np.inf)
        probability = np.exp(utility - utility.max(axis=1, keepdims=True))
        probability /= probability.sum(axis=1, keepdims=True)
        expected = np.einsum("tj,tjk->tk", probability, x)
        rows = ((x - expected[:, None]) * np.sqrt(probability * weight[:, None])[..., None]).reshape(-1, size)
        covariance = np.linalg.inv(rows.T @ rows + np.eye(size))
        step = covariance @ (-weight @ expected - beta)
        beta += step / max(1.0, abs(step).max())
        if abs(step).max() < 1e-3:
            break
    influence = np.add.reduceat(weight[:, None] * expected, choices.starts[:-1]) @ covariance / unit
    return RoughLogit(beta / unit, covariance / np.outer(unit, unit), influence.T @ influence)
