"""How tasks are chosen for a person, and the record that answers keep of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import pandas as pd

from choosery.core.experiment import Experiment
from choosery.core.tasks import Choices, Tasks
from choosery.errors import InputError

CHOSEN_BY = "chosen_by"
"""The column that says how each task came about: fixed, individual, adaptive, or one of the extras."""
EXTRAS = ("holdout", "repeat", "attention")
"""Tasks that the policy never sees and that estimation leaves out."""
STEP = "step"
"""The column with each task's position among those that the policy chose, from 1; empty for extras."""
LEARNT_AT = (30, 90, 270, 810)
"""Prior version n is learnt once ``LEARNT_AT[n - 1]`` people have finished."""


@dataclass(frozen=True, eq=False)
class History:
    """All that a policy may know of one person."""

    respondent: int
    """Their number, from 0. It keys their random streams."""
    version: int
    """Their version of a fixed design, from 0."""
    values: np.ndarray
    """[task, alternative, attribute]: the policy's tasks so far as shown, in the experiment's orders."""
    chosen: np.ndarray
    """[task]: the position of the alternative that they picked."""
    declined: np.ndarray | None = None
    """[task], under dual response: whether they then preferred the opt-out."""
    own: Mapping[str, float | str] = field(default_factory=dict)
    """Their covariates, and the values that attributes pivot on."""
    prior_version: int = 0
    """Which of the priors learnt during fieldwork serves them; 0 is the study's own."""


@dataclass(frozen=True, eq=False)
class Question:
    values: np.ndarray
    """[alternative, attribute], as this person sees them."""
    chosen_by: str


class Policy(Protocol):
    """Stateless: the next task depends only on the study, the history and the policy's seed."""

    @property
    def length(self) -> int:
        """Tasks per person, without extras."""

    @property
    def versions(self) -> int: ...

    @property
    def holdouts(self) -> Tasks:
        """Tasks for everybody that never enter a history, before any pivot."""

    @property
    def prepared(self) -> Tasks | None:
        """The tasks made beforehand. Given them and the seed, `make_policy` remakes this policy quickly."""

    def next_task(self, history: History) -> Question: ...


def as_shown(experiment: Experiment, values: np.ndarray, own: Mapping[str, Any]) -> np.ndarray:
    """Values [..., alternative, attribute] for the typical person, moved by each pivot.

    ``own`` holds one person's values, or one for each task. Without one, the typical value stands.
    """
    shown = values.copy()
    for a, attribute in enumerate(experiment.attributes):
        if pivot := attribute.settings.pivot:
            value = np.asarray(own.get(pivot.on, pivot.typical), float)[..., None]
            shown[..., a] = attribute.for_person(values[..., a], value)
    return shown


def tasks_chosen_by(choices: Choices, *ways: str) -> np.ndarray:
    """[task]: whether it came about in one of these ways."""
    if CHOSEN_BY not in choices.tasks.context:
        return np.full(len(choices), "fixed" in ways)
    return pd.Series(choices.tasks.context[CHOSEN_BY]).isin(ways).to_numpy()


def check_histories(choices: Choices, source: str) -> None:
    """Refuse adaptive tasks without the earlier answers that they were chosen from."""
    adaptive = tasks_chosen_by(choices, "adaptive")
    if not adaptive.any():
        return
    if STEP not in choices.tasks.context:
        raise InputError(f'{source}: adaptive answers need their "{STEP}" column. Export them again.')
    step = pd.Series(pd.to_numeric(choices.tasks.context[STEP], errors="coerce"))
    present = step.groupby(choices.person).rank(method="dense")
    if (broken := adaptive & (present != step).to_numpy()).any():
        raise InputError(
            f"{source}, {choices.place(int(broken.argmax()))}: this task was chosen from earlier answers, "
            "and some of those are missing. Estimates would be biased. Keep each person's first tasks; "
            "leave out only whole people or their last tasks."
        )
