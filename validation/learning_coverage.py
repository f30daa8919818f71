"""Errors and coverage under defaults, with truths inside and outside the published ranges.

The players come from plain NumPy. Give a number to have that many experiments of each family.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from choosery import learning
from validation.learning_players import TRAITS, binary_payoffs, lottery_payoffs, play, uniform_traits

_LARGE_POPULATION = 200_000
# An interval for a mean cannot straddle a bound, and is printed to three decimals.
_PRINTED = 0.0005


@dataclass(frozen=True)
class Family:
    ranges: dict = field(default_factory=dict)
    payoffs: Callable = lottery_payoffs
    shape: tuple[int, int, int] = 40, 5, 50
    """People, problems and trials."""
    invariant: bool = True
    origin: float = 0


_WIDE = {"epsilon": (0.1, 0.5), "pi": (0.5, 0.9), "mu": (1, 5), "rho": (0.1, 0.6), "w": (0.3, 1)}
FAMILIES = {
    "published ranges, first gap from 0": Family(invariant=False),
    "published ranges, payoffs + 100": Family(origin=100),
    "w = 0, payoffs 0 or 1, first gap from 0": Family({"w": 0}, binary_payoffs, invariant=False),
    "pi = 0 and w = 1": Family({"pi": 0, "w": 1}),
    "pi .5 to .9": Family({"pi": (0.5, 0.9)}),
    "mu 3 to 5": Family({"mu": (3, 5)}),
    "all beyond the published ranges": Family(_WIDE),
    "thin, published ranges": Family(shape=(20, 2, 20)),
    "thin, all beyond": Family(_WIDE, shape=(20, 2, 20)),
}


def experiment(name: str, number: int) -> pd.DataFrame:
    """A row for each trait."""
    family, rng = FAMILIES[name], np.random.default_rng([list(FAMILIES).index(name), number])
    everybody = uniform_traits(rng, _LARGE_POPULATION, **family.ranges)
    people = everybody[: family.shape[0]]
    trials = play(rng, people, family.payoffs(rng, *family.shape) + family.origin, family.invariant)
    fit, point = learning.fit_jointly(trials, threads=1), learning.fit_traits(trials, threads=1)
    found, truth, sd = fit.population, everybody[TRAITS].mean(), everybody[TRAITS].std()
    own, (low, high) = people[TRAITS].to_numpy(), np.quantile(fit.draws, [0.05, 0.95], axis=0)
    return (
        pd.DataFrame(
            {
                "truth": truth,
                "joint": found["mean"],
                "point": point[TRAITS].mean(),
                "means": truth.between(found["mean_low"] - _PRINTED, found["mean_high"] + _PRINTED),
                "sds": sd.between(found["sd_low"], found["sd_high"]).astype(float).where(sd > 0),
                "people": ((low <= own) & (own <= high)).mean(axis=0),
                "correlations": fit.correlations.eval("low <= 0 <= high").mean(),
                "converged": fit.converged,
            }
        )
        .rename_axis("trait")
        .assign(family=name)
    )


if __name__ == "__main__":
    repeats = int(sys.argv[1]) if sys.argv[1:] else 4
    rows = pd.concat(experiment(name, number) for name in FAMILIES for number in range(repeats))
    coverages = ["means", "sds", "correlations", "people", "converged"]
    by_trait = rows.groupby(["family", "trait"], sort=False)[["truth", "joint", "point", "means"]].mean()
    for table in by_trait, rows.groupby("family", sort=False)[coverages].mean(), rows[coverages].mean():
        print(table.round(3).to_string(), end="\n\n")
