"""Is an opt-out's SD right at any origin of the numbers? Run ``python -m validation.bayes_origin``.

Simulated people answer ten random tasks of three night trains and an opt-out. Their liking for the opt-out
is independent of their other tastes beside one product: a free and instant trip, the average, or one halfway.
"""

import time

import numpy as np
import pandas as pd

import choosery

MEAN, SD = np.array([-0.04, -0.3, 0.5, 1.5, -5.0]), np.array([0.015, 0.2, 0.5, 1.0, 1.0])
LEVELS = {"price": [40, 60, 80, 100], "hours": [8, 10, 12], "seat": ["basic", "wide", "sleeper"]}
INDEPENDENT_AT = {"zero": (0, 0), "halfway": (35, 5), "the means": (70, 10)}
TASKS, STUDIES = 10, 15
STUDY = choosery.Study.from_dict(
    {
        "attributes": {name: {"levels": levels} for name, levels in LEVELS.items()},
        "alternatives": {"none": {"opt_out": True}},
    }
)


def answers(factor: np.ndarray, people: int, rng: np.random.Generator) -> pd.DataFrame:
    """From tastes whose covariance is factor · factor'."""
    tastes, shape = MEAN + rng.standard_normal((people, len(MEAN))) @ factor.T, (people, TASKS, 4)
    shown = {name: rng.choice(levels, shape) for name, levels in LEVELS.items()}
    price, hours, seat = shown.values()
    x = np.stack([price, hours, seat == "wide", seat == "sleeper", np.zeros(shape)], axis=-1)
    x[:, :, -1] = [0, 0, 0, 0, 1]
    utility = np.einsum("ntjk,nk->ntj", x, tastes) + rng.gumbel(size=shape)
    person, task, slot = np.indices(shape).reshape(3, -1)
    table = pd.DataFrame({name: values.ravel() for name, values in shown.items()})
    chosen = (utility == utility.max(axis=2, keepdims=True)).ravel()
    labels = np.array(["1", "2", "3", "none"])[slot]
    return (
        table[slot < 3]
        .reindex(table.index)
        .assign(person=person, task=task, alternative=labels, chosen=chosen)
    )


def recovery(independent_at: tuple[float, float], people: int, seed: int) -> dict[str, float]:
    """Of the opt-out's SD, in one study."""
    factor = np.diag(SD)
    factor[-1, :2] = SD[:2] * independent_at
    table, truth = answers(factor, people, np.random.default_rng([seed, people])), np.linalg.norm(factor[-1])
    start = time.process_time()
    fit = choosery.fit(STUDY, table, seed=seed, threads=1)
    seconds, found = time.process_time() - start, fit.spread.iloc[-1]
    low, high = np.quantile(np.sqrt(fit.draws.covariance[:, 0, -1, -1]), [0.025, 0.975])
    return {
        "truth": truth,
        "estimate": found["estimate"],
        "se": found["se"],
        "z": (found["estimate"] - truth) / found["se"],
        "covered": low < truth < high,
        "converged": fit.converged,
        "least ESS a second": fit.statistics["min_ess"] / seconds,
    }


def main() -> None:
    rows = {
        (people, name): pd.DataFrame(recovery(at, people, seed) for seed in range(STUDIES)).mean()
        for people in (80, 300)
        for name, at in INDEPENDENT_AT.items()
    }
    print(pd.DataFrame(rows).T.round(2).to_string())


if __name__ == "__main__":
    main()
