"""What people did, by problem and block."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from choosery.errors import InputError
from choosery.io.tables.reading import read_table
from choosery.io.tables.spelling import respelled
from choosery.kernels.lanes import from_lanes, in_lanes
from choosery.learning.data.complete import complete_trials
from choosery.learning.data.problems import (
    Game,
    Problem,
    ProblemsSource,
    Recording,
    parse_problems,
    recordings,
)
from choosery.learning.data.trials import Trials, TrialsSource
from choosery.learning.simulate.averages import Moments, check_blocks, moments, statistics_table
from choosery.learning.simulate.playing import block_edges, tallied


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
    parsed, known = complete_trials(table, 0.5), [] if problems is None else parse_problems(problems)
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
            games.get(respelled([trials.problems[problem]], games)[0]),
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
