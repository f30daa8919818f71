"""The study's population, its six designs and its sixteen cases."""

from itertools import product
from typing import NamedTuple

import numpy as np

from choosery.comparison.comparing import Truth
from choosery.comparison.plan import Arm, Case
from choosery.comparison.strategies import PLAIN, chooser_of_kind
from choosery.core.population import Population
from choosery.core.study import Study

TASKS = 9
FIRST_STAGE = 4
MEASURES = ("tradeoffs", "dispersion", "dispersion_spread")
KINDS = ("homogeneous", "heterogeneous", "sequential")
DESIGNS = (*KINDS, *(kind + PLAIN for kind in KINDS))
MISSPECIFICATIONS = ((0.0, 1.0), (0.5, 1.0), (0.0, 2.0), (0.5, 2.0))
"""δ and α: people come from N(μ + δ, αΣ)."""

# From appendix C of Danthurebandara, Yu and Vandebroek (2015): three tastes, then three θ.
MEAN = np.array([3.054, 0.922, 0.019, -0.194, -1.062, -1.948])
COVARIANCE = np.array(
    [
        [0.418, 0.111, -0.013, 0.082, 0.034, 0.060],
        [0.111, 0.051, -0.001, 0.025, 0.010, 0.005],
        [-0.013, -0.001, 0.016, 0.000, 0.002, -0.012],
        [0.082, 0.025, 0.000, 0.146, -0.135, -0.047],
        [0.034, 0.010, 0.002, -0.135, 0.239, -0.083],
        [0.060, 0.005, -0.012, -0.047, -0.083, 0.375],
    ]
)


class Setting(NamedTuple):
    covariance: str = "diagonal"
    complexity: bool = True
    shift: float = 0.0
    inflation: float = 1.0

    @property
    def name(self) -> str:
        effect = "" if self.complexity else ", no complexity"
        return f"{self.covariance} Σ{effect}, δ = {self.shift:g}, α = {self.inflation:g}"


SETTINGS = tuple(
    Setting(covariance, complexity, *wrong)
    for covariance, complexity, wrong in product(("diagonal", "full"), (True, False), MISSPECIFICATIONS)
)


def paper_study(covariance: str = "full") -> Study:
    """The published population and sequential method, with our levels and measures."""
    tables = {
        "title": "Sequential design with choice complexity",
        "attributes": {name: {"levels": [1, 2, 3], "better": "higher"} for name in "abc"},
        "model": {"complexity": MEASURES, "centre": False},
        "design": {
            "alternatives": 3,
            "tasks": TASKS,
            "initial_tasks": FIRST_STAGE,
            "allow_dominated": True,
            "balance": False,
        },
    }
    study = chooser_of_kind(Study.from_dict(tables, "the published study"), "published")
    spread = COVARIANCE if covariance == "full" else np.diag(COVARIANCE.diagonal())
    return study.with_prior(Population(study.model.names, MEAN, spread, np.zeros_like(spread)))


def cases() -> tuple[Case, ...]:
    studies = {covariance: paper_study(covariance) for covariance in ("diagonal", "full")}
    arms = {covariance: _six_designs(study) for covariance, study in studies.items()}
    return tuple(
        Case(
            setting.name,
            *Truth(setting.shift, setting.inflation, setting.complexity).of(studies[setting.covariance]),
            arms[setting.covariance],
        )
        for setting in SETTINGS
    )


def _six_designs(study: Study) -> tuple[Arm, ...]:
    choosers = (
        chooser_of_kind(assumed, kind).changed(design={"criterion": "individual"})
        for assumed in (study, study.without_complexity())
        for kind in KINDS
    )
    return tuple(Arm(name, TASKS, chooser) for name, chooser in zip(DESIGNS, choosers, strict=True))
