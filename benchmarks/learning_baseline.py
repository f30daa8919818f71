"""I-SAW as a researcher writes it in NumPy and SciPy. It shares no code with choosery; tests use it too."""

from math import comb

import numpy as np
import pandas as pd
from scipy.optimize import minimize

BOUNDS = (0, 0.24), (0, 0.6), (0, 0.2)
"""Of ε, π and ρ."""


class Person:
    def __init__(self, rows: pd.DataFrame, explore_a: float = 0.5, invariant: bool = True) -> None:
        self.pasts, facts = [], []
        for _, run in rows.groupby("problem"):
            payoffs, chose_a = (
                run[["payoff_a", "payoff_b"]].to_numpy(float),
                (run["choice"] == "A").to_numpy(),
            )
            last, mean, mean_gap = (payoffs[0].mean(), payoffs[0].mean(), 0) if invariant else (0, 0, 1e-5)
            for t in range(1, len(run)):
                gap = (abs(last - payoffs[t - 1]) + abs(mean - payoffs[t - 1])).sum() / 4
                surprise = gap / (mean_gap + gap) if gap > 1e-9 else invariant and t == 1
                facts.append((chose_a[t], chose_a[t - 1], surprise))
                mean_gap += (gap - mean_gap) / len(run)
                last, mean = payoffs[t - 1], payoffs[:t].mean(axis=0)
                self.pasts.append(payoffs[:t, 0] - payoffs[:t, 1])
        self.chose_a, self.last_a, self.surprise = np.array(facts, float).T
        self.explore_a = explore_a

    def exploit(self, mu: int, ws: np.ndarray) -> np.ndarray:
        """[w, draws that are the latest trial, trial]: the chance that exploiting gives A."""
        table = np.empty((len(ws), mu + 1, len(self.pasts)))
        for trial, past in enumerate(self.pasts):
            values, counts = np.unique(past, return_counts=True)
            sums, probabilities = np.zeros(1), np.ones(1)
            for latest in range(mu, -1, -1):
                lead = np.outer(1 - ws, (sums + latest * past[-1]) / mu) + (ws * past.mean())[:, None]
                table[:, latest, trial] = np.where(abs(lead) <= 1e-9, 0.5, lead > 0) @ probabilities
                if latest:
                    sums, probabilities = (
                        np.add.outer(sums, values).ravel(),
                        np.outer(probabilities, counts / len(past)).ravel(),
                    )
        return table

    def log_likelihood(self, traits: np.ndarray, exploit: np.ndarray) -> float:
        (epsilon, pi, rho), mu = traits, len(exploit) - 1
        weights = np.array([comb(mu, k) * rho**k * (1 - rho) ** (mu - k) for k in range(mu + 1)])
        inertia = pi**self.surprise
        a = epsilon * self.explore_a + (1 - epsilon) * (
            inertia * self.last_a + (1 - inertia) * (weights @ exploit)
        )
        return float(np.log(np.maximum(np.where(self.chose_a, a, 1 - a), 1e-300)).sum())

    def fit(self, ws: np.ndarray, starts: tuple = ((0.12, 0.3, 0.1),), bounds: tuple = BOUNDS) -> float:
        """The best log-likelihood that L-BFGS-B finds at any μ and any of these values of w."""
        return max(
            -minimize(lambda x, table: -self.log_likelihood(x, table), start, (table,), bounds=bounds).fun
            for mu in (1, 2, 3)
            for table in self.exploit(mu, ws)
            for start in starts
        )
