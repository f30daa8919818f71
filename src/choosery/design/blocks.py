"""Split tasks into versions that each show the levels about equally often."""

import numpy as np

from choosery.core.admissible import TaskSpace

_WORK = 3_000_000


def level_features(space: TaskSpace, groups: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """[task, feature]: how often each group of alternatives shows each level."""
    _, attributes, width = space.rules.allowed.shape
    varied = groups >= 0
    cells = (groups[varied, None] * attributes + np.arange(attributes)) * width + levels[:, varied] % width
    used, feature = np.unique(cells, return_inverse=True)
    features = np.zeros((len(levels), len(used)), np.float32)
    np.add.at(features, (np.arange(len(levels))[:, None], feature.reshape(len(levels), -1)), 1)
    return features


def balanced_versions(
    features: np.ndarray, version: np.ndarray, kept: int, rng: np.random.Generator
) -> np.ndarray:
    """Improve ``version`` [task] by swaps that lower Σ count² over versions and features.

    The first ``kept`` tasks stay where they are. Early on, some swaps that raise it are taken too.
    """
    version, totals = version.copy(), np.zeros((version.max() + 1, features.shape[1]), np.float32)
    np.add.at(totals, version, features)
    free, home = features[kept:], version[kept:]
    best, rise = version.copy(), 0.0
    if len(np.unique(home)) < 2:
        return best
    sizes, fits = (free**2).sum(axis=1), totals @ free.T
    everyone = np.arange(len(free))
    steps = max(4 * len(free), min(40 * len(free), _WORK // len(free)))
    for step, i in enumerate(rng.integers(len(free), size=steps)):
        overlap, a = free @ free[i], home[i]
        costs = fits[home, i] - fits[a, i] + fits[a] - fits[home, everyone] + sizes + sizes[i] - 2 * overlap
        costs[home == a] = np.inf
        heat = max(0.0, 1 - 1.3 * step / steps)
        j = int((costs - heat * rng.gumbel(size=len(free))).argmin())
        if costs[j] <= heat * rng.exponential():
            moved = free @ free[j] - overlap
            fits[a] += moved
            fits[home[j]] -= moved
            home[i], home[j] = home[j], a
            rise += costs[j]
            if rise < 0:
                best, rise = version.copy(), 0.0
    return best
