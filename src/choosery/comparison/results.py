"""The result of comparing strategies."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from choosery.comparison import summaries
from choosery.comparison.plan import Fielding
from choosery.comparison.recommendation import Recommendation, recommend


@dataclass(frozen=True, eq=False)
class Comparison:
    """What `run_study` found. Intervals cover 95% of the Monte Carlo error, for these particular designs."""

    title: str
    truth: str
    people: int
    tasks: int
    """The length at which strategies are set side by side."""
    fits: pd.DataFrame
    """A row for each replication, strategy and length."""
    fielding: dict[str, Fielding]
    """By strategy, what it takes to field it."""

    @property
    def baseline(self) -> str:
        """The first strategy."""
        return str(self.fits["strategy"].iloc[0])

    @cached_property
    def summary(self) -> pd.DataFrame:
        """strategy, tasks, outcome, estimate, sd, low, high."""
        return summaries.summary(self.fits, ["strategy", "tasks"])

    @cached_property
    def main_fits(self) -> pd.DataFrame:
        """The fits at `tasks`; for a design given in full, at its own length."""
        lengths = self.fits.groupby("strategy")["tasks"].transform("nunique")
        return self.fits[(self.fits["tasks"] == self.tasks) | (lengths == 1)]

    @cached_property
    def changes(self) -> pd.DataFrame:
        """Outcomes minus the baseline's, paired: strategy, outcome, estimate, sd, low, high."""
        return summaries.paired_changes(self.main_fits, self.baseline)

    @property
    def recommendation(self) -> str:
        """One sentence: which strategy to use, and what the paired intervals show for it."""
        return self._recommendation.sentence

    @property
    def recommended(self) -> str:
        """The simplest strategy that no other beats on means, individuals, willingness to pay or shares.

        If each is beaten on something, it is the one beaten on the fewest.
        """
        return self._recommendation.strategy

    @cached_property
    def _recommendation(self) -> Recommendation:
        return recommend(self.main_fits, self.fielding)

    @cached_property
    def tasks_needed(self) -> pd.DataFrame:
        """By strategy, the tasks that give the baseline's individual RMSE: estimate, low, high.

        Minus or plus infinity means fewer, or more, than any length that was tried.
        """
        target = self.main_fits[self.main_fits["strategy"] == self.baseline]["rmse_individual"]
        needed = {
            strategy: summaries.tasks_needed(
                fits.pivot(index="replication", columns="tasks", values="rmse_individual"), target
            )
            for strategy, fits in self.fits.groupby("strategy", sort=False)
        }
        return pd.DataFrame(needed).T.rename_axis("strategy")

    @property
    def convergence(self) -> pd.DataFrame:
        """By strategy: fits, unconverged, median_ess, median_rhat."""
        return summaries.convergence(self.fits, ["strategy"])
