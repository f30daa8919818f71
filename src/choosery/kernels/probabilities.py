"""Choice probabilities and coefficients for many tasks and many draws at once."""

import numpy as np

from choosery.kernels.compile import kernel
from choosery.kernels.lanes import WIDTH, from_lanes, in_lanes
from choosery.kernels.logit import softmax, to_coefficients, utilities


def probabilities(x: np.ndarray, c: np.ndarray, offered: np.ndarray, gamma: np.ndarray) -> np.ndarray:
    """[draw, task, alternative], for tasks that every row of ``gamma`` [draw, coefficient] faces."""
    x, c, offered = (np.array(data, np.float64, order="C") for data in (x, c, offered))
    return from_lanes(_shared_tasks(x, c, offered, in_lanes(gamma)), len(gamma))


def paired_probabilities(x: np.ndarray, c: np.ndarray, offered: np.ndarray, gamma: np.ndarray) -> np.ndarray:
    """[task, alternative], where each task has its own row of ``gamma`` [task, coefficient]."""
    return from_lanes(_own_tasks(in_lanes(x), in_lanes(c), in_lanes(offered), in_lanes(gamma)), len(gamma))


def coefficients(latent: np.ndarray, signs: np.ndarray, numeraire: int) -> np.ndarray:
    """``to_coefficients`` for each row of ``latent`` [draw, coefficient]."""
    return from_lanes(_coefficients(in_lanes(latent), signs, numeraire), len(latent))


@kernel
def _shared_tasks(x: np.ndarray, c: np.ndarray, offered: np.ndarray, gamma: np.ndarray) -> np.ndarray:
    p = np.empty((len(gamma), x.shape[0], x.shape[1], WIDTH))
    v = np.empty((x.shape[1], WIDTH))
    for block in range(len(gamma)):
        for t in range(len(x)):
            utilities(x, c, t, gamma[block], v)
            softmax(v, offered, t, p[block, t])
    return p


@kernel
def _own_tasks(x: np.ndarray, c: np.ndarray, offered: np.ndarray, gamma: np.ndarray) -> np.ndarray:
    p = np.empty((len(x), x.shape[1], WIDTH))
    v = np.empty((x.shape[1], WIDTH))
    for block in range(len(x)):
        utilities(x, c, block, gamma[block], v)
        softmax(v, offered, block, p[block])
    return p


@kernel
def _coefficients(latent: np.ndarray, signs: np.ndarray, numeraire: int) -> np.ndarray:
    gamma = np.empty(latent.shape)
    for block in range(len(latent)):
        to_coefficients(latent[block], signs, numeraire, gamma[block])
    return gamma
