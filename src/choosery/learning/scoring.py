"""Observed behaviour by block, and the normalised mean squared deviation (nMSD) of predictions from it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from choosery.errors import InputError, listed
from choosery.io.tables import Source, Table, read_table
from choosery.kernels.lanes import from_lanes, in_lanes
from choosery.learning import published
from choosery.learning.playing import block_edges, tallied
from choosery.learning.problems import Game, Problem, ProblemsSource, Recording, parse_problems, recordings
from choosery.learning.simulation import Moments, check_blocks, moments, statistics_table
from choosery.learning.trials import Trials, TrialsSource, parse_trials


def observed_statistics(
    trials: TrialsSource,
    problems: ProblemsSource | None = None,
    *,
    blocks: int | None = 2,
) -> pd.DataFrame:
    """What people did in each problem and block, in the form of `simulate_statistics`.

    Give the games as ``problems`` to get entry, efficiency and alternation by group. Without them, each
    person counts alone, and the statistics are a_rate and alternation.
    """
    check_blocks(blocks)
    # No statistic depends on the chance of A when exploring, so it need not be given.
    table = trials if isinstance(trials, Trials) else read_table(trials).without("explore_a")
    parsed, known = parse_trials(table, 0.5), [] if problems is None else parse_problems(problems)
    games = {game.name: game for game in known if isinstance(game, Game)}
    alone = ((each, each.rows[:, None]) for each in recordings(parsed) if isinstance(each, Recording))

    def measure(problem: Problem, rows: np.ndarray) -> Moments:
        choices = in_lanes(parsed.chose_a[rows].swapaxes(1, 2))
        by_group = tallied(problem, choices, block_edges(rows.shape[2], blocks))
        return problem, moments(from_lanes(by_group, len(rows)))

    return statistics_table(measure(*part) for part in (_groups(parsed, games) if games else alone))


def _groups(trials: Trials, games: dict[str, Game]) -> Iterator[tuple[Problem, np.ndarray]]:
    """Each game that was played, with the rows [group, player, trial] of its trials."""
    runs: dict[int, dict[int, list[range]]] = defaultdict(lambda: defaultdict(list))
    for start, stop in zip(trials.run_edges[:-1], trials.run_edges[1:], strict=True):
        if trials.group[start] < 0 or np.ptp(trials.group[start:stop]):
            raise InputError(
                f"{trials.source}, person {trials.people[trials.person[start]]}, problem "
                f"{trials.problems[trials.problem[start]]}: is not in one fixed group, which efficiency "
                "needs. Fill in the column group."
            )
        runs[trials.problem[start]][trials.group[start]].append(range(start, stop))
    for problem, groups in sorted(runs.items()):
        place, game = (
            f"{trials.source}, problem {trials.problems[problem]}",
            games.get(trials.problems[problem]),
        )
        if game is None:
            raise InputError(f"{place}: is not among the games. Add it to them.")
        for group, members in groups.items():
            if [len(run) for run in members] != [game.trials] * game.players:
                raise InputError(
                    f"{place}, group {trials.groups[group]}: is not {game.players} people with {game.trials} "
                    "trials each. Complete the group, leave it out, or give the game a column trials."
                )
        yield game, np.array(list(groups.values()))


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
        table = read_table(source)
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
    cells = pd.MultiIndex.from_arrays([table.text("problem"), block])
    table.refuse(cells.duplicated(), "block", "Give each problem and block one row.")
    wanted = pd.MultiIndex.from_product([problems, range(1, blocks + 1)])
    rows = cells.get_indexer(wanted)
    if (rows < 0).any():
        absent = listed(f"problem {problem} block {number}" for problem, number in wanted[rows < 0])
        raise InputError(f"{table.source}: has no row for {absent}. Add what is missing.")
    values = np.column_stack([table.select(rows).numbers(column, needed) for column in columns])
    return values.reshape(len(problems), blocks, len(columns))
