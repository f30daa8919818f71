"""The study's seven designs and its sixteen cases."""

from dataclasses import replace
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from choosery.comparison.comparing import Truth
from choosery.comparison.complexity.readings import TASKS, study_of
from choosery.comparison.plan import Arm, Case
from choosery.comparison.strategies import PLAIN, chooser_of_kind
from choosery.core.study import Study

KINDS = ("homogeneous", "heterogeneous", "sequential")
PUBLISHED = (*KINDS, *(kind + PLAIN for kind in KINDS))
DEFAULT = "default"
"""The product's default sequential design. No published finding is about it."""
DESIGNS = (*PUBLISHED, DEFAULT)
MISSPECIFICATIONS = ((0.0, 1.0), (0.5, 1.0), (0.0, 2.0), (0.5, 2.0))
"""δ and α: people come from N(μ + δ, αΣ)."""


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
GROUPS = {
    "base": SETTINGS[:1],
    "misspecified": SETTINGS[1:4],
    "no-complexity": SETTINGS[4:8],
    "full": SETTINGS[8:9],
    "others": SETTINGS[9:],
}
"""The cases, in the groups that can be run alone. No finding needs the last."""


@cache
def paper_study(covariance: str = "full", reading: str = "uncentred") -> Study:
    """A reading's population and the published sequential method, with our levels and measures."""
    study = study_of(reading)
    if covariance == "full":
        return study
    return study.with_prior(replace(study.prior, covariance=np.diag(study.prior.covariance.diagonal())))


def cases_of(reading: str, people: int) -> tuple[Case, ...]:
    studies = {covariance: paper_study(covariance, reading) for covariance in ("diagonal", "full")}
    arms = {covariance: _designs(study, people) for covariance, study in studies.items()}
    return tuple(
        Case(
            setting.name,
            *Truth(setting.shift, setting.inflation, setting.complexity).of(studies[setting.covariance]),
            arms[setting.covariance],
        )
        for setting in SETTINGS
    )


def _designs(study: Study, people: int) -> tuple[Arm, ...]:
    """The published six name their criteria, so that no default can change them."""
    published = (
        chooser_of_kind(assumed, kind).changed(design={"criterion": "individual"})
        for assumed in (study, study.without_complexity())
        for kind in ("homogeneous", "heterogeneous", "published")
    )
    default = study.changed(
        design={"criterion": None, "initial_tasks": None, "people": people}, adaptive=None
    )
    return tuple(Arm(name, TASKS, each) for name, each in zip(DESIGNS, (*published, default), strict=True))
