"""Choice probabilities averaged over a weighted crowd, without keeping each member's."""

import numpy as np

from choosery.kernels.compile import kernel
from choosery.kernels.lanes import WIDTH, in_lanes, load, store, total
from choosery.kernels.logit import softmax, utilities


def crowd_shares(
    x: np.ndarray, c: np.ndarray, offered: np.ndarray, gamma: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """[draw, task, slot], from ``gamma`` [draw, member, coefficient] and ``weights`` [draw, member]."""
    x, c, offered = (np.array(data, np.float64, order="C") for data in (x, c, offered))
    return _crowd_shares(x, c, offered, in_lanes(gamma.swapaxes(0, 1)), in_lanes(weights.T))


@kernel
def _crowd_shares(
    x: np.ndarray, c: np.ndarray, offered: np.ndarray, gamma: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    blocks, draws, count = gamma.shape[0], gamma.shape[1], x.shape[1]
    shares = np.empty((draws, len(x), count))
    v, p, sums = np.empty((count, WIDTH)), np.empty((count, WIDTH)), np.empty((count, WIDTH))
    for d in range(draws):
        for t in range(len(x)):
            for j in range(count):
                store(sums, 0.0, j)
            for block in range(blocks):
                utilities(x, c, t, gamma[block, d], v)
                softmax(v, offered, t, p)
                for j in range(count):
                    store(sums, load(sums, j) + load(weights, block, d) * load(p, j), j)
            for j in range(count):
                shares[d, t, j] = total(load(sums, j))
    return shares
