"""Baselines for effects-coded problems. Each returns levels [task, alternative, attribute], from 0.

Run as a script, in choicedesign's own environment, it reads a problem as JSON and prints a design.
"""

import json
import sys
import time

import numpy as np


def numpy_exchange(problem: dict, seconds: float, draws: int = 256) -> np.ndarray:
    """Coordinate exchange from random starts, vectorised over draws, until the time is up."""
    rng, counts = np.random.default_rng(0), problem["levels"]
    beta = problem["mean"] + problem["doubt"] * rng.standard_normal((draws, len(problem["mean"])))
    codes = [np.vstack([np.eye(count - 1), -np.ones(count - 1)]) for count in counts]

    def information(task: np.ndarray) -> np.ndarray:
        x = np.hstack([code[levels] for code, levels in zip(codes, task.T, strict=True)])
        p = np.exp(beta @ x.T)
        p /= p.sum(axis=1, keepdims=True)
        z = x - (p @ x)[:, None]
        return (z * p[..., None]).mT @ z

    def error(total: np.ndarray) -> float:
        return float(
            np.exp(-np.linalg.slogdet(total + 1e-9 * np.eye(beta.shape[1]))[1] / beta.shape[1]).mean()
        )

    best, deadline = (np.inf, np.empty(0)), time.perf_counter() + seconds
    while time.perf_counter() < deadline:
        design = rng.integers(counts, size=(problem["tasks"], problem["alternatives"], len(counts)))
        total, now, before = sum(map(information, design)), 1e300, np.inf
        while now < before and time.perf_counter() < deadline:
            before = now
            for task in design:
                rest = total - information(task)
                for j, a in np.ndindex(task.shape):
                    for level in set(range(counts[a])) - {task[j, a]}:
                        trial = task.copy()
                        trial[j, a] = level
                        if (found := error(candidate := rest + information(trial))) < now:
                            task[:], total, now = trial, candidate, found
        best = min(best, (now, design), key=lambda each: each[0])
    return best[1]


def choicedesign(problem: dict, seconds: float, draws: int = 64) -> np.ndarray:
    """Its default algorithm, random swapping."""
    from choicedesign.design import EffDesign
    from choicedesign.expressions import Attribute, Parameter

    counts, alternatives = problem["levels"], range(problem["alternatives"])
    tastes = [
        Parameter(f"b{k}", *pair)
        for k, pair in enumerate(zip(problem["mean"], problem["doubt"], strict=True))
    ]
    columns = [
        [Attribute(f"alt{j}_x{a}", list(range(n))) for a, n in enumerate(counts)] for j in alternatives
    ]

    def utility(own: list) -> object:
        coded = [
            (x == level) - (x == n - 1) for x, n in zip(own, counts, strict=True) for level in range(n - 1)
        ]
        return sum(taste * x for taste, x in zip(tastes, coded, strict=True))

    search = EffDesign([x for own in columns for x in own], problem["tasks"])
    utilities = {j + 1: utility(own) for j, own in enumerate(columns)}
    found = search.optimise(
        search.gen_initdesign(seed=0), utilities, bayes_draws=draws, time_lim=seconds / 60, seed=0
    )
    return found[0].drop(columns="CS").to_numpy(int).reshape(problem["tasks"], len(columns), len(counts))


if __name__ == "__main__":
    print(json.dumps(choicedesign(json.loads(sys.argv[1]), float(sys.argv[2])).tolist()))
