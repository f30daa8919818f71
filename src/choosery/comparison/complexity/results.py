"""The study's fits, looked up by case and design."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from choosery.comparison.complexity.setting import MEAN, MEASURES, TASKS, Setting, paper_study
from choosery.comparison.scoring import BY_MEDIANS


@dataclass(frozen=True, eq=False)
class Results:
    fits: pd.DataFrame

    @property
    def replications(self) -> int:
        return int(self.fits["replication"].max())

    def by_medians(self) -> "Results":
        """With posterior medians as the estimates, wherever the fitted model has complexity."""
        medians = self.fits.filter(like=BY_MEDIANS).rename(columns=lambda name: name.removeprefix(BY_MEDIANS))
        return Results(self.fits.assign(**medians.fillna(self.fits[medians.columns])))

    def of(self, setting: Setting, design: str) -> pd.DataFrame:
        """A row for each replication."""
        return self._groups[setting.name, design]

    def difficulty(self, setting: Setting, design: str) -> pd.DataFrame:
        """[replication, task position]: the mean `_difficulty` of the tasks asked there."""
        own = self.of(setting, design)["complexity"]
        return pd.DataFrame(_difficulty(np.array(own.tolist())), own.index, range(1, TASKS + 1))

    @cached_property
    def random_difficulty(self) -> np.ndarray:
        """The `_difficulty` of a sample of all possible tasks."""
        model = paper_study().model
        return _difficulty(model.complexity(model.typical_tasks))

    @cached_property
    def _groups(self) -> dict[tuple[str, str], pd.DataFrame]:
        return dict(iter(self.fits.set_index("replication").groupby(["case", "strategy"])))


def _difficulty(measures: np.ndarray) -> np.ndarray:
    """One number for a task's complexity: how far it lowers the average person's log scale."""
    return -measures @ MEAN[-len(MEASURES) :]
