"""How often the group test raises a false alarm on simulated players who interact but whose traits do not."""

import numpy as np
import pandas as pd

from choosery import learning
from choosery.learning.checks.groups import permutation_test
from choosery.learning.data.reading import parse_trials
from choosery.learning.model import TRAITS

PERMUTATIONS = 199


def p_values(repeats: int, people: int, games: int, likeness: float = 0.0) -> pd.DataFrame:
    """The overall p-value of each experiment. ``likeness`` is the correlation that sorts people by π."""
    rows = []
    for seed in range(repeats):
        rng, traits = np.random.default_rng(seed), learning.draw_traits(people, seed=seed)
        rank = likeness * traits["pi"] / traits["pi"].std() + np.sqrt(1 - likeness**2) * rng.normal(
            size=people
        )
        table = learning.simulate_trials(
            learning.random_games(games, seed=seed), traits.iloc[rank.argsort()], seed=seed
        )
        trials = parse_trials(table)
        points = learning.fit_traits(trials, threads=1)[list(TRAITS)]
        tests = {
            "posterior means": learning.group_effects(
                trials, permutations=PERMUTATIONS, seed=seed, threads=1
            ),
            "point estimates": permutation_test(trials, points, PERMUTATIONS, rng),
        }
        rows.append({name: test.loc["any", "p_value"] for name, test in tests.items()})
    return pd.DataFrame(rows)


if __name__ == "__main__":
    for repeats, people, games, likeness in (100, 40, 1, 0.0), (30, 40, 5, 0.0), (15, 40, 5, 0.7):
        alarms = (p_values(repeats, people, games, likeness) <= 0.05).mean().round(3).to_dict()
        print(
            f"{repeats} experiments, {people} people, {games} games, likeness {likeness}: {alarms}",
            flush=True,
        )
