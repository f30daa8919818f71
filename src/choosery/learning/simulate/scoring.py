"""The normalised mean squared deviation (nMSD) of predictions from observed behaviour."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from choosery.errors import InputError, listed
from choosery.io.tables.reading import Source, Table, read_table
from choosery.io.tables.spelling import respelled
from choosery.learning import published
from choosery.learning.data.problems import Game, Problem, ProblemsSource
from choosery.learning.simulate.averages import check_blocks
from choosery.learning.simulate.observation import observed_statistics


@dataclass(frozen=True, eq=False)
class Target:
    """Observed statistics, and the variances that put their deviations on one scale."""

    source: str
    problems: tuple[str, ...]
    statistics: list[str]
    values: np.ndarray
    """[problem, block, statistic]."""
    variances: np.ndarray
    """[block, statistic]."""

    @classmethod
    def read(cls, source: Source) -> "Target":
        table = replace(read_table(source), keys=("problem", "block"))
        statistics = list(Game.statistics if "entry" in table else Problem.statistics)
        problems, blocks = table.codes("problem")[1], int(table.integers("block").max())
        values = _cube(table, problems, blocks, statistics)
        if "entry" in table and blocks == len(published.VARIANCES):
            return cls(table.source, problems, statistics, values, published.VARIANCES)
        errors = _cube(table, problems, blocks, [f"{statistic}_se" for statistic in statistics], needed=False)
        variances = np.ma.masked_invalid(errors**2).mean(axis=0).filled(0.0)
        if not variances.all():
            raise InputError(
                f"{table.source}: nMSD needs statistics that vary between people. Add more people."
            )
        return cls(table.source, problems, statistics, values, variances)

    def deviations(self, predicted: np.ndarray, problem: int | slice = slice(None)) -> np.ndarray:
        return (predicted - self.values[problem]) ** 2 / self.variances

    def aligned(self, predictions: Source) -> np.ndarray:
        return _cube(read_table(predictions), self.problems, len(self.variances), self.statistics)


def as_target(observed: Source, problems: ProblemsSource | None) -> Target:
    """From a table of statistics, or from the trials themselves."""
    table = read_table(observed)
    if "choice" not in table:
        return Target.read(table)
    return Target.read(replace(read_table(observed_statistics(table, problems)), source=table.source))


def nmsd(predicted: Source, observed: Source, problems: ProblemsSource | None = None) -> pd.DataFrame:
    """Each statistic's and block's mean squared deviation over problems, and that over its variance.

    The mean of the column nmsd is the score. Games in two blocks use the published variances; anything else
    uses the mean squared standard error of the observations. ``observed`` holds statistics or trials; the
    trials of games also need the games, as ``problems``.
    """
    target, table = as_target(observed, problems), read_table(predicted)
    if "entry" in table and "entry" not in target.statistics:
        raise InputError(
            f"{target.source}: has no entry or efficiency to score. Give the games as --problems."
        )
    scores = target.deviations(target.aligned(table)).mean(axis=0)
    cells = pd.MultiIndex.from_product(
        [target.statistics, range(1, len(scores) + 1)], names=["statistic", "block"]
    )
    columns = {"msd": scores * target.variances, "variance": target.variances, "nmsd": scores}
    return pd.DataFrame({name: values.T.ravel() for name, values in columns.items()}, cells).reset_index()


def _cube(
    table: Table, problems: tuple[str, ...], blocks: int, columns: list[str], needed: bool = True
) -> np.ndarray:
    table = replace(table, keys=("problem", "block"))
    block = table.integers("block")
    check_blocks(blocks)
    table.refuse((block < 1) | (block > blocks), "block", f"Give 1 to {blocks}, as in the observations.")
    cells = pd.MultiIndex.from_arrays([respelled(table.text("problem"), problems), block])
    table.refuse(cells.duplicated(), "block", "Give each problem and block one row.")
    wanted = pd.MultiIndex.from_product([problems, range(1, blocks + 1)])
    rows = cells.get_indexer(wanted)
    if (rows < 0).any():
        absent = listed(f"problem {problem} block {number}" for problem, number in wanted[rows < 0])
        raise InputError(f"{table.source}: has no row for {absent}. Add what is missing.")
    values = np.column_stack([table.select(rows).numbers(column, needed) for column in columns])
    return values.reshape(len(problems), blocks, len(columns))
