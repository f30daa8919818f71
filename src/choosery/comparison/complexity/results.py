"""One reading's fits, looked up by case and design."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from choosery.comparison.complexity.readings import MEASURES, TASKS
from choosery.comparison.complexity.scores import BY_MEDIANS
from choosery.comparison.complexity.setting import Setting, paper_study


@dataclass(frozen=True, eq=False)
class Results:
    reading: str
    fits: pd.DataFrame
    """Cases may be missing, and may differ in their number of replications."""

    def has(self, settings: Iterable[Setting]) -> bool:
        return {setting.name for setting in settings} <= set(self.fits["case"])

    def by_medians(self) -> Self:
        """With posterior medians as the estimates, wherever the fitted model has complexity."""
        medians = self.fits.filter(like=BY_MEDIANS).rename(columns=lambda name: name.removeprefix(BY_MEDIANS))
        return replace(self, fits=self.fits.assign(**medians.fillna(self.fits[medians.columns])))

    def of(self, setting: Setting, design: str) -> pd.DataFrame:
        """A row for each replication."""
        return self._groups[setting.name, design]

    def difficulty(self, setting: Setting, design: str) -> pd.DataFrame:
        """[replication, task position]: the mean `_difficulty` of the tasks asked there."""
        own = self.of(setting, design)["complexity"]
        return pd.DataFrame(self._difficulty(np.array(own.tolist())), own.index, range(1, TASKS + 1))

    @cached_property
    def random_difficulty(self) -> np.ndarray:
        """The `_difficulty` of a sample of all possible tasks."""
        model = paper_study("full", self.reading).model
        return self._difficulty(model.complexity(model.typical_tasks))

    @cached_property
    def _groups(self) -> dict[tuple[str, str], pd.DataFrame]:
        return dict(iter(self.fits.set_index("replication").groupby(["case", "strategy"])))

    def _difficulty(self, measures: np.ndarray) -> np.ndarray:
        """One number for a task's complexity: how far it lowers the average person's log scale."""
        return -measures @ paper_study("full", self.reading).prior.mean[-len(MEASURES) :]


def by_reading(fits: pd.DataFrame) -> list[Results]:
    return [Results(str(reading), own) for reading, own in fits.groupby("reading", sort=False)]
