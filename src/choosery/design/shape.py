"""How many tasks a design needs, and which of them exist already."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from choosery.core.study import Study
from choosery.core.tasks import Tasks
from choosery.errors import InputError, LimitError
from choosery.io.tables.reading import Source
from choosery.io.tasks.designs import parse_design

MOST_TASKS = 20_000
_PUBLISHED_FIRST_STAGE = 4


@dataclass(frozen=True, eq=False)
class Shape:
    versions: int
    length: int
    """Tasks in each version."""
    personal: bool
    """Whether a version is one person's own design, and so may repeat the tasks of others."""
    kept: Tasks
    kept_version: np.ndarray
    """[kept task], from 0."""
    holdouts: Tasks

    @classmethod
    def of(cls, study: Study, extend: Source | None) -> Self:
        experiment, rules = study.experiment, study.experiment.rules
        length = opening_length(study)
        if not length:
            raise InputError(
                f"{study.source}, design: every task is chosen as the person goes along, so there is "
                "nothing to design beforehand. Serve or simulate the study as it is."
            )
        if length * rules.blocks > MOST_TASKS:
            raise LimitError(
                f"{study.source}, design: tasks × blocks is {length * rules.blocks:,}; the limit is "
                f"{MOST_TASKS:,}. Ask for fewer blocks."
            )
        nothing = np.empty((0, len(experiment.options), len(experiment.names)))
        given = Tasks.complete(nothing, experiment.labels, version=np.empty(0, int))
        if extend is not None:
            given = parse_design(study, extend)
        held = given.context["version"] == 0
        version = pd.factorize(given.context["version"][~held], sort=True)[0]
        sizes = np.bincount(version, minlength=1)
        complete = len(version) == length * rules.blocks and held.sum() >= rules.holdout_tasks
        if complete or len(sizes) > rules.blocks or sizes.max() > length:
            raise InputError(
                f"{study.source}, design: asks for {rules.blocks} blocks of {length} tasks, but the design "
                f"to extend already has {len(sizes)} of up to {sizes.max()}. Raise tasks or blocks."
            )
        return cls(
            rules.blocks,
            length,
            rules.kind != "homogeneous",
            given.select(~held),
            version,
            given.select(held),
        )

    @property
    def total(self) -> int:
        return self.versions * self.length

    @property
    def missing(self) -> np.ndarray:
        """[version]: the number of tasks to find."""
        return self.length - np.bincount(self.kept_version, minlength=self.versions)


def tasks_per_person(study: Study) -> int:
    if (tasks := study.experiment.rules.tasks) is None:
        raise InputError(f"{study.source}, design: say how many tasks each person gets, such as tasks = 12.")
    return tasks


def opening_length(study: Study) -> int:
    """How many of a person's tasks are chosen before they answer any."""
    rules, tasks = study.experiment.rules, tasks_per_person(study)
    if rules.kind != "sequential":
        return tasks
    if rules.initial_tasks is None:
        return min(_PUBLISHED_FIRST_STAGE, tasks) if study.settings.adaptive.criterion == "d-error" else 0
    if rules.initial_tasks > tasks:
        raise InputError(
            f"{study.source}, design.initial_tasks: is {rules.initial_tasks}, but there are only {tasks} "
            "tasks. Lower it."
        )
    return rules.initial_tasks
