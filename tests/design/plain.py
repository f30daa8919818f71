"""Studies to test on, and the criteria written out again in plain NumPy."""

from itertools import permutations

import numpy as np

from choosery import Study, find_design
from choosery.io.tasks.designs import parse_design

ATTRIBUTES = {
    "price": {"levels": [10, 20, 30, 40, 50], "better": "lower"},
    "hours": {"levels": [1, 2, 3], "better": "lower"},
    "seat": {"levels": ["basic", "wide", "sleeper"], "better": "higher"},
    "wifi": {"levels": [0, 1], "better": "higher"},
}
PRIOR = {
    "price": {"mean": -0.04, "doubt": 0.01},
    "hours": {"mean": -0.4, "doubt": 0.1},
    "seat.wide": {"mean": 0.4, "doubt": 0.2},
    "seat.sleeper": {"mean": 1.0, "doubt": 0.2},
    "wifi": {"mean": 0.5, "doubt": 0.2},
}
NONE = {"none": {"opt_out": True}}


def trains(**changes):
    given = {"attributes": ATTRIBUTES, "prior": PRIOR, "design": {"alternatives": 2, "tasks": 10}}
    return Study.from_dict(given).changed(**changes)


def quick(study, **options):
    return find_design(study, **{"threads": 1, "effort": 0.1} | options)


def values_of(study, design):
    return parse_design(study, design).values


def information(study, tasks, latent):
    """Σ p (∂ log p)(∂ log p)', with the derivatives in the latent values taken numerically."""
    x, c, offered = study.model.code(tasks)

    def log_shares(point):
        gamma = study.model.transform.coefficients(point)
        v = np.exp(c @ gamma[x.shape[2] :])[:, None] * (x @ gamma[: x.shape[2]])
        return v - np.log((np.exp(v) * offered).sum(axis=1, keepdims=True))

    steps = 1e-6 * np.eye(len(latent))
    slopes = np.array([log_shares(latent + step) - log_shares(latent - step) for step in steps]) / 2e-6
    return np.einsum("tj,atj,btj->ab", np.exp(log_shares(latent)) * offered, slopes, slopes)


def dominated(values, directions):
    """How many tasks have an alternative that is nowhere better than another."""
    good = np.nan_to_num(values * directions)
    return sum(any((a >= b).all() for a, b in permutations(task, 2)) for task in good)


def distinct(values):
    return len({frozenset(map(bytes, task)) for task in np.ascontiguousarray(values)})
