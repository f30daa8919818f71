import numpy as np
import pandas as pd
import pytest

from choosery import learning
from validation import plain_learners


@pytest.fixture
def worked():
    return pd.DataFrame(
        {
            "person": "p",
            "problem": "x",
            "trial": range(1, 7),
            "choice": list("AABABB"),
            "payoff_a": [3, -1, -3, 8, -3, 1],
            "payoff_b": [1, 1, -1, -1, 1, 1],
        }
    )


@pytest.fixture(scope="session")
def traits_of():
    def traits_of(people="p", **changed):
        usual = {"epsilon": 0.1, "pi": 0.4, "mu": 2, "rho": 0.15, "w": 0.3}
        return pd.DataFrame({"person": list(people), **usual | changed})

    return traits_of


@pytest.fixture(scope="session")
def games():
    return learning.random_games(4, seed=1)


@pytest.fixture(scope="session")
def players():
    return learning.draw_traits(32, correlation="published", seed=2)


@pytest.fixture(scope="session")
def played(games, players):
    return learning.simulate_trials(games, players, seed=3)


@pytest.fixture(scope="session")
def bandit():
    def bandit(people=6, problems=2, trials=12, options=2, **design):
        """Trials of plain delta learners, who see only what they chose unless ``design`` says otherwise."""
        rng, runs = np.random.default_rng(0), people * problems
        payoffs = rng.normal(np.linspace(0, 1, options), 1, (runs, trials, options)).round(1)
        traits = {"rate": 0.5, "sensitivity": 2, "stickiness": 0.3}
        return plain_learners.play("delta", traits, payoffs, rng, **design).table(np.arange(runs) // problems)

    return bandit
