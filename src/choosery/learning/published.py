"""Figures from the papers, which are used as presets and as the claims to check."""

import numpy as np

L = np.array(
    [
        [1.0, 0.0, 0.0, 0.0, 0.0],
        [0.0, 0.99, 0.0, 0.0, 0.0],
        [0.0, 0.0, 1.0, 0.0, 0.0],
        [0.0, 0.0, 0.0, 0.80, 0.0],
        [0.0, 0.10, 0.0, -0.60, 1.0],
    ]
)
"""Lindsay's (2011) estimate."""

CORRELATIONS = {("epsilon", "pi"): -0.38, ("epsilon", "w"): -0.31, ("pi", "w"): 0.24, ("rho", "w"): -0.27}
"""The correlations of Lindsay's point estimates that are significant at 1%."""

NMSD = {"estimation": (1.34, 1.37), "competition": (1.17, 1.19)}
"""With and without correlations, on each set of games."""

VARIANCES = np.array([[0.0016, 0.1370, 0.0018], [0.0015, 0.1188, 0.0015]])
"""nMSD's divisors: [block, entry and efficiency and alternation]."""

PEOPLE = 120
EXPLORE_ENTRY = 0.66

RARE_GAIN_BOUNDS = {"epsilon": (0, 0.24), "pi": (0, 1), "mu": (1, 5), "rho": (0, 0.12), "w": (0, 1)}
RARE_GAIN_RATES = {
    "safe, high": 0.25,
    "safe, low": 0.11,
    "risky, high": 0.81,
    "risky, low": 0.82,
    "overall": 0.41,
}
"""Nevo and Erev's (2012) predicted rates of risking (+10 with probability .1, else −1) against a sure 0,
by the last choice and the risky option's last payoff."""
