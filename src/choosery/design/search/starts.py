"""Many starts of the exchange, side by side, keeping the best."""

import copy
import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from choosery.design.search.exchanger import Exchanger, Given
from choosery.design.search.schedule import FINAL_PENALTY, Plan
from choosery.design.search.search_run import SearchRun
from choosery.kernels.design.exchange import BLOCKS, ERROR, MOVES, WORTH, State
from choosery.kernels.design.matrices import Draws
from choosery.kernels.lanes import WIDTH
from choosery.runtime.seeds import stream

_STARTS, _SWEEPS = 8, 100
# Without draws a sweep is cheap and exact, so the last tenth of a percent is worth having.
_POINT_PRIOR_FACTOR = 16
_LEAST_WORK, _MOST_WORK = 3e7, 5e9
_QUICK_SWEEPS = 4
_FINALISTS, _POLISHING_SHARE, _MOST_FINAL_BLOCKS = 2, 0.2, 128


def plan_for(exchanger: Exchanger, groups: int, final: int) -> Plan:
    """At most this many groups of draws, and final blocks."""
    dimensions, size = int(exchanger.criterion.uncertain.sum()), len(exchanger.order)
    group = min(-(-2 * dimensions // WIDTH), 6) or 1
    # Each final block holds two matrices, and costs an inversion at every visit.
    final = min(final, max(2 * group, 40_000 // size**2))
    groups, final = (groups, final) if dimensions else (1, 1)
    shown = exchanger.pool.shape[2] - exchanger.space.rules.hidden
    moves = exchanger.quick_moves, len(exchanger.menu.moves)
    return Plan(
        group,
        groups,
        min(groups, int(np.clip(4096 // size**2, 1, 10))),
        final,
        *moves,
        shown,
        exchanger.balanced,
    )


@dataclass(eq=False)
class Contest:
    """The starts for ``count`` tasks, which are one of several ``parts`` that share the session's effort."""

    exchanger: Exchanger
    count: int
    given: Given
    search_run: SearchRun
    part: int = 0
    parts: int = 1

    def __post_init__(self) -> None:
        self._plan, self._starts, self._sweeps = _budget(
            self.exchanger,
            max(self.count, 1),
            self.search_run.effort * self.exchanger.criterion.effort,
            self.parts,
        )
        self._states = {0: self.exchanger.start(self.count, self._rng(0, "start"), self.given)}
        self._scores: dict[int, float] = {}
        self._worth = 0.0
        self._searching = self.count > 0 and self.exchanger.space.experiment.rules.algorithm != "random"

    @property
    def levels(self) -> np.ndarray:
        """The best tasks so far."""
        return self._states[[*self._ranking(), 0][0]].levels.copy()

    def draft(self) -> bool:
        """Make one brief start, so that stopping early still leaves a finished design. False if stopped."""
        with self.search_run.stop.on_interrupt():
            if self._searching and not self.search_run.stop():
                self._follow(0, self._states[0], self._plan.cooling(_QUICK_SWEEPS, self._rng(0, "schedule")))
        return bool(self._scores)

    def improve(self) -> None:
        if not self._scores:
            return
        with self.search_run.stop.on_interrupt():
            self.search_run.run(self._cool, range(1, self._starts + 1))
            self.search_run.run(self._polish, self._ranking()[:_FINALISTS])

    @cached_property
    def _draws(self) -> Draws:
        criterion = self.exchanger.criterion
        normals = self._plan.normals(int(criterion.uncertain.sum()), self._rng(0, "draws"))
        return self.exchanger.draws(criterion.latent(normals))

    def _ranking(self) -> list[int]:
        return [n for _, n in sorted((score, n) for n, score in self._scores.copy().items())]

    def _rng(self, n: int, purpose: str) -> np.random.Generator:
        return stream(self.search_run.seed, purpose, self.part, n)

    def _cool(self, n: int) -> None:
        if not self.search_run.stop():
            state = self.exchanger.start(self.count, self._rng(n, "start"), self.given)
            self._follow(n, state, self._plan.cooling(self._sweeps, self._rng(n, "schedule")))
            self.search_run.advance(1 / self._starts / self.parts)

    def _polish(self, n: int) -> None:
        # On a copy, so that Ctrl-C never meets a design that is half changed.
        self._follow(n, copy.deepcopy(self._states[n]), self._plan.polishing())

    def _follow(self, n: int, state: State, schedule: np.ndarray) -> None:
        """Run the schedule and, unless stopped, score the result on the final draws."""
        exchanger, tally = self.exchanger, state.tally
        if not exchanger.run(state, self._draws, schedule, self.search_run.stop):
            return
        exchanger.run(state, self._draws, self._plan.judging())
        self._worth = self._worth or state.gauges[WORTH]
        error = state.gauges[ERROR] if exchanger.goal.geometric else np.log(state.gauges[ERROR] + 1e-300)
        squares = (tally.counts**2 * tally.weight[:, None]).sum() * exchanger.balanced
        self._states[n] = state
        self._scores[n] = exchanger.goal.free * error + FINAL_PENALTY * self._worth * squares


def _budget(exchanger: Exchanger, count: int, effort: float, parts: int) -> tuple[Plan, int, int]:
    """The plan, the number of starts, and the number of cooling sweeps in each."""
    plan = plan_for(exchanger, int(np.clip(64 * effort / parts, 16, 64)), _MOST_FINAL_BLOCKS)
    rows = plan.cooling(_SWEEPS, np.random.default_rng(0))
    start = count * len(rows) * exchanger.criterion.visit_work(rows[:, BLOCKS].mean(), rows[:, MOVES].mean())
    usual = _STARTS * start
    if not exchanger.criterion.uncertain.any():
        usual = max(usual, min(_POINT_PRIOR_FACTOR * usual, _MOST_WORK / 3 / parts))
    work = np.clip(usual, _LEAST_WORK / parts, _MOST_WORK / parts) * effort
    # Effort goes equally to more starts and to longer ones. An even number suits two threads.
    starts = 2 * max(1, round(math.sqrt(work / start * max(_STARTS, work / start / effort)) / 2))
    per_block = exchanger.criterion.visit_work(1, plan.all_moves) - exchanger.criterion.visit_work(
        0, plan.all_moves
    )
    affordable = _POLISHING_SHARE * work / (per_block * count * len(plan.polishing()) * _FINALISTS)
    plan = replace(plan, final=min(plan.final, max(2 * plan.group, int(affordable))))
    return plan, starts, max(_QUICK_SWEEPS, round(_SWEEPS * work / start / starts))
