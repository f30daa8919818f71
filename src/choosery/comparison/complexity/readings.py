"""Three readings of the published population, since the paper's measures and levels are not known."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from choosery.core.population import Population
from choosery.core.study import Study
from choosery.io.study_file import load_study

TASKS = 9
FIRST_STAGE = 4
MEASURES = ("tradeoffs", "dispersion", "dispersion_spread")
SWISSMETRO = Path(__file__).with_name("swissmetro.toml")

READINGS = {
    "uncentred": "The published μ and Σ, with measures that are not centred: β is the taste in a task of no "
    "complexity.",
    "centred": "The published μ and Σ, with centred measures: β is the taste at average complexity.",
    "swissmetro": "The paper's own procedure: μ and Σ estimated from the Swissmetro data under our measures, "
    "not centred.",
}

# From appendix C of Danthurebandara, Yu and Vandebroek (2015): three tastes, then three θ.
_MEAN = np.array([3.054, 0.922, 0.019, -0.194, -1.062, -1.948])
_COVARIANCE = np.array(
    [
        [0.418, 0.111, -0.013, 0.082, 0.034, 0.060],
        [0.111, 0.051, -0.001, 0.025, 0.010, 0.005],
        [-0.013, -0.001, 0.016, 0.000, 0.002, -0.012],
        [0.082, 0.025, 0.000, 0.146, -0.135, -0.047],
        [0.034, 0.010, 0.002, -0.135, 0.239, -0.083],
        [0.060, 0.005, -0.012, -0.047, -0.083, 0.375],
    ]
)


def three_by_three(attributes: Sequence[str]) -> Study:
    """The published sequential method, with our levels and measures, and no prior."""
    tables = {
        "title": "Sequential design with choice complexity",
        "attributes": {name: {"levels": [1, 2, 3], "better": "higher"} for name in attributes},
        "model": {"complexity": MEASURES, "centre": False},
        "design": {
            "kind": "sequential",
            "alternatives": 3,
            "tasks": TASKS,
            "initial_tasks": FIRST_STAGE,
            "criterion": "individual",
            "allow_dominated": True,
            "balance": False,
        },
        "adaptive": {"criterion": "d-error"},
    }
    return Study.from_dict(tables, "the published study")


def study_of(reading: str) -> Study:
    """`three_by_three`, with this reading's population as its prior."""
    if reading == "swissmetro":
        return load_study(SWISSMETRO)
    study = three_by_three("abc").changed(model={"centre": reading == "centred"})
    return study.with_prior(Population(study.model.names, _MEAN, _COVARIANCE, np.zeros_like(_COVARIANCE)))
