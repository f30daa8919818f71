"""Games and lotteries, made at random."""

import numpy as np
import pandas as pd

from choosery.errors import check_count
from choosery.runtime.seeds import stream

_MOST_PROBLEMS = 100_000


def random_games(count: int, *, seed: int = 0) -> pd.DataFrame:
    """A table of four-player market entry games, with k in 2..7 and s in 2..6.

    One of H and −L is a whole number up to 10, and the other up to 100.
    """
    check_count("count", count, 1, _MOST_PROBLEMS)
    rng = stream(seed, "games")
    high, low = rng.permuted(rng.integers(1, [11, 101], (count, 2)), axis=1).T
    k, s = rng.integers(2, [8, 7], (count, 2)).T
    return pd.DataFrame(
        {"problem": np.arange(1, count + 1).astype(str), "k": k, "H": high, "L": -low, "s": s}
    )


def random_lotteries(count: int, *, seed: int = 0) -> pd.DataFrame:
    """A table of problems in which A is a sure payoff, and B a two-outcome lottery of about equal worth."""
    check_count("count", count, 1, _MOST_PROBLEMS)
    rng = stream(seed, "lotteries")
    low = rng.integers(-20, 11, count)
    high, chance = low + rng.integers(5, 41, count), rng.choice([5, 10, 20, 50, 80, 90, 95], count)
    sure = np.round(low + (high - low) * chance / 100 + rng.uniform(-1, 1, count), 1)
    return pd.DataFrame(
        {
            "problem": np.repeat(np.arange(1, count + 1), 3).astype(str),
            "option": ["A", "B", "B"] * count,
            "payoff": np.column_stack([sure, high, low]).ravel(),
            "probability": np.column_stack([np.full(count, 100), chance, 100 - chance]).ravel() / 100,
        }
    )
