"""Spread the levels evenly over versions and over positions, which changes no task's information."""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from choosery.design.balance import Balance

_TASKS_AT_ONCE, _STEPS = 400, 30_000


def level_features(balance: Balance, levels: np.ndarray) -> np.ndarray:
    """[task, feature]: how often each group of alternatives shows each level, and each tied pair of them."""
    (_, tables, width), groups = balance.shape, balance.groups
    varied = groups >= 0
    shown = balance.cells(levels)[:, varied] % width
    cells = (groups[varied, None] * tables + np.arange(tables)) * width + shown
    used, feature = np.unique(cells, return_inverse=True)
    features = np.zeros((len(levels), len(used)), np.float32)
    np.add.at(features, (np.arange(len(levels))[:, None], feature.reshape(len(levels), -1)), 1)
    return features


def balanced_versions(
    features: np.ndarray,
    kept: np.ndarray,
    version: np.ndarray,
    rng: np.random.Generator,
    stopped: Callable[[], bool] = bool,
) -> np.ndarray:
    """Swap the tasks' ``version`` to lower Σ count² over versions and features.

    The first rows of ``features`` are tasks that stay in their versions, ``kept``.
    """
    totals = np.zeros((np.append(kept, version).max() + 1, features.shape[1]), np.float32)
    np.add.at(totals, np.append(kept, version), features)
    free, version = features[len(kept) :], version.copy()
    steps_per_task = np.clip(_STEPS // max(len(free), 1), 2, 40)
    # A few versions at a time, so that the work grows only in line with the design.
    batch = version % np.clip(len(free) // _TASKS_AT_ONCE, 1, max(len(totals) // 2, 1))
    for mine in (batch == n for n in np.unique(batch)):
        present, home = np.unique(version[mine], return_inverse=True)
        if len(present) > 1:
            fits = totals[present] @ free[mine].T
            version[mine] = present[
                _annealed(free[mine], fits, home, steps_per_task * len(home), rng, stopped)
            ]
    return version


def _annealed(
    features: np.ndarray,
    fits: np.ndarray,
    home: np.ndarray,
    steps: int,
    rng: np.random.Generator,
    stopped: Callable[[], bool],
) -> np.ndarray:
    """``fits`` [version, task] holds the product of each version's counts with each task's features."""
    sizes, everyone = (features**2).sum(axis=1), np.arange(len(home))
    heats = np.linspace(1, -0.3, steps).clip(0)
    for i, heat in zip(rng.integers(len(home), size=steps), heats, strict=True):
        if stopped():
            break
        overlap, a = features @ features[i], home[i]
        costs = fits[home, i] - fits[a, i] + fits[a] - fits[home, everyone] + sizes + sizes[i] - 2 * overlap
        costs[home == a] = np.inf
        j = (costs - heat * rng.gumbel(size=len(home))).argmin()
        if costs[j] <= heat * rng.gumbel():
            moved = features @ features[j] - overlap
            fits[a] += moved
            fits[home[j]] -= moved
            home[i], home[j] = home[j], a
    return home


def balanced_positions(
    balance: Balance, levels: np.ndarray, stopped: Callable[[], bool] = bool
) -> np.ndarray:
    """Let alike alternatives trade places within tasks, so that no level leans to one position."""
    space, groups = balance.space, balance.groups
    levels, attributes = levels.copy(), np.arange(levels.shape[2])
    pairs = [(i, j) for i, j in combinations(range(len(groups)), 2) if groups[i] == groups[j] >= 0]
    for i, j in pairs * int(np.clip(_STEPS // max(len(levels) * len(pairs), 1), 1, 4)):
        if stopped():
            break
        traded = levels.copy()
        traded[:, [i, j]] = levels[:, [j, i]]
        lead = np.zeros(space.rules.values.shape)
        np.add.at(lead, (attributes, levels[:, i]), 1)
        np.add.at(lead, (attributes, levels[:, j]), -1)
        for t in np.flatnonzero(~space.faults(traded)["constraints"]):
            mine, theirs = (attributes, levels[t, i]), (attributes, levels[t, j])
            if (lead[mine] - lead[theirs]).sum() > 2 * (levels[t, i] != levels[t, j]).sum():
                lead[mine] -= 2
                lead[theirs] += 2
                levels[t] = traded[t]
    return levels
