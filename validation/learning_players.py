"""Simulated lone I-SAW players in plain NumPy. It shares no code with choosery; tests use it too."""

import numpy as np
import pandas as pd

TRAITS = ["epsilon", "pi", "mu", "rho", "w"]
PUBLISHED = {"epsilon": (0, 0.24), "pi": (0, 0.6), "mu": (1, 3), "rho": (0, 0.2), "w": (0, 0.8)}


def uniform_traits(rng: np.random.Generator, people: int, **ranges: float | tuple) -> pd.DataFrame:
    """Independent traits, uniform on the published ranges or on those given. One number fixes a trait."""
    columns = {}
    for trait, given in (PUBLISHED | ranges).items():
        low, high = np.broadcast_to(given, 2)
        columns[trait] = (
            rng.integers(low, high + 1, people) if trait == "mu" else rng.uniform(low, high, people)
        )
    return pd.DataFrame({"person": np.arange(1, people + 1), **columns})


def binary_payoffs(rng: np.random.Generator, people: int, problems: int, trials: int) -> np.ndarray:
    """[option, person, problem, trial]: each option pays 1 or 0, so samples often tie."""
    probabilities = rng.uniform(0.2, 0.8, (2, 1, problems, 1))
    return (rng.random((2, people, problems, trials)) < probabilities).astype(float)


def lottery_payoffs(rng: np.random.Generator, people: int, problems: int, trials: int) -> np.ndarray:
    """[option, person, problem, trial]: a sure payoff against a gamble of about equal worth."""
    low, gain = rng.integers(-20, 1, (problems, 1)), rng.integers(5, 41, (problems, 1))
    chance = rng.choice([0.1, 0.2, 0.5, 0.8, 0.9], (problems, 1))
    gamble = low + gain * (rng.random((people, problems, trials)) < chance)
    sure = np.round(low + gain * chance + rng.uniform(-2, 2, (problems, 1)), 1)
    return np.array(np.broadcast_arrays(sure, gamble))


def play(
    rng: np.random.Generator, traits: pd.DataFrame, payoffs: np.ndarray, invariant: bool = True
) -> pd.DataFrame:
    """A trials table. Unless ``invariant``, players expect payoffs of 0 before the first trial."""
    epsilon, pi, mu, rho, w = traits[TRAITS].to_numpy().T[..., None]
    shape, trials, differences = payoffs.shape[1:3], payoffs.shape[3], payoffs[0] - payoffs[1]
    chose_a = rng.random(differences.shape) < 0.5
    last = mean = payoffs[..., 0].mean(axis=0) if invariant else 0.0
    mean_gap = 0.0 if invariant else 1e-5
    for t in range(1, trials):
        seen = payoffs[..., t - 1]
        gap = (abs(last - seen) + abs(mean - seen)).sum(axis=0).round(9) / 4
        surprise = 1.0 if invariant and t == 1 else gap / np.where(gap > 0, mean_gap + gap, 1)
        mean_gap = mean_gap + (gap - mean_gap) / trials
        last, mean = seen, payoffs[..., :t].mean(axis=-1)
        draws = (*shape, int(mu.max()))
        recalled = np.where(rng.random(draws) < rho[..., None], t - 1, rng.integers(t, size=draws))
        sample = np.take_along_axis(differences, recalled, 2) * (np.arange(draws[2]) < mu[..., None])
        lead = (1 - w) * sample.sum(axis=2) / mu + w * (mean[0] - mean[1])
        coin = chose_a[..., t]
        exploited = np.where(abs(lead) < 1e-9, coin, lead > 0)
        planned = np.where(rng.random(shape) < pi**surprise, chose_a[..., t - 1], exploited)
        chose_a[..., t] = np.where(rng.random(shape) < epsilon, coin, planned)
    person, problem, trial = np.indices(chose_a.shape).reshape(3, -1)
    return pd.DataFrame(
        {
            "person": traits["person"].to_numpy()[person],
            "problem": problem + 1,
            "trial": trial + 1,
            "choice": np.where(chose_a.ravel(), "A", "B"),
            "payoff_a": payoffs[0].ravel(),
            "payoff_b": payoffs[1].ravel(),
        }
    )
