"""A study's search problem, packed once for the exchange kernel."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from choosery.core.rules.admissible import TaskSpace
from choosery.core.tasks import Tasks
from choosery.design.balance import Balance
from choosery.design.criterion import Criterion
from choosery.design.space import in_order, task_coding
from choosery.errors import LimitError
from choosery.kernels.design.coding import Coding
from choosery.kernels.design.exchange import BLOCKS, MOVES, Bench, Menu, State, exchange
from choosery.kernels.design.matrices import Draws, Goal, Shown, lanes_of, work_for
from choosery.kernels.design.moves import (
    LISTED,
    coordinate_moves,
    profile_counts,
    profile_moves,
    random_state,
)
from choosery.kernels.design.pricing import Changes, removed_for
from choosery.kernels.design.rules import scratch_for

MOST_PROFILES = 100_000
_FEW_PROFILES = 1500
_LISTED_TASKS, _LISTED_PER_VISIT = 4096, 256
_WORK_PER_CALL = 3e7


@dataclass(frozen=True, eq=False)
class Given:
    """What a search starts from and must fit in with."""

    kept: Tasks | None = None
    """Tasks that count towards its information and its balance."""
    taken: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))
    """The keys of tasks that it must not repeat."""
    leaning: np.ndarray | float = 0.0
    """Added to the counts of levels, so that ties go to those that other versions show least."""


@dataclass(frozen=True, eq=False)
class Exchanger:
    """Tastes are in order of name here, so that the order in the study file cannot change the result."""

    criterion: Criterion
    space: TaskSpace
    pool: np.ndarray
    """Different admissible tasks, to start from."""
    error: str
    """What to minimise."""
    balanced: bool

    @classmethod
    def of(
        cls, criterion: Criterion, space: TaskSpace, judged: int, needed: int, rng: np.random.Generator
    ) -> Self:
        """For designs that are judged on ``judged`` tasks, where ``needed`` different ones must exist."""
        model, rules = criterion.model, space.experiment.rules
        wanted = _LISTED_TASKS if model.functions else 256 + 8 * len(model.names)
        pool = space.distinct(1 if rules.allow_repeated else needed, rng, wanted)
        criterion.check_reachable(judged, space.tasks(pool))
        error = "d_error" if rules.algorithm == "orthogonal" else rules.minimise
        return cls(criterion, space, pool, error, bool(rules.balance))

    def warm_up(self) -> None:
        """Compile or load the kernel, unless the tasks are only drawn at random."""
        if self.space.experiment.rules.algorithm == "random":
            return
        draws = self.draws(self.criterion.study.prior.mean[None])
        self.run(self.start(1, np.random.default_rng(0), Given()), draws, np.array([[0, 0, 0, 0, 1.0, 0]]))

    @cached_property
    def order(self) -> np.ndarray:
        model = self.criterion.model
        return np.append(
            np.argsort(model.names[: len(model.terms)]), range(len(model.terms), len(model.names))
        ).astype(int)

    @cached_property
    def coding(self) -> Coding:
        model = self.criterion.model
        return in_order(
            task_coding(model, self.space), self.order[: len(model.terms)], len(model.experiment.names)
        )

    @cached_property
    def menu(self) -> Menu:
        rules, algorithm = self.space.rules, self.space.experiment.rules.algorithm
        moves, profiles = coordinate_moves(rules), profile_counts(rules).max()
        if algorithm == "fedorov" and profiles > MOST_PROFILES:
            raise LimitError(
                f"{self.space.experiment.source}, design.algorithm: there are {profiles:,.0f} profiles, and "
                f"modified Fedorov tries at most {MOST_PROFILES:,}. Remove the line for coordinate exchange."
            )
        if (self.coding.measure < 0).any():
            moves = np.tile(np.array([LISTED, 0, 0, 0], np.int64), (_LISTED_PER_VISIT, 1))
        elif algorithm == "fedorov" or (algorithm != "coordinate" and profiles <= _FEW_PROFILES):
            moves = np.vstack([moves, profile_moves(rules)])
        return Menu(moves, self.pool, self._pool_shown.c, self.space.experiment.rules.allow_repeated)

    @cached_property
    def balance(self) -> Balance:
        return Balance(self.space, self.criterion.model.terms)

    @cached_property
    def quick_moves(self) -> int:
        """How many of the moves to try while cooling."""
        every = self.space.experiment.rules.algorithm == "fedorov" or (self.coding.measure < 0).any()
        return len(self.menu.moves if every else coordinate_moves(self.space.rules))

    @cached_property
    def goal(self) -> Goal:
        criterion, (x, c, _) = self.criterion, self._pool_shown
        slopes = criterion.draws(criterion.study.prior.mean[None], np.float64, self.order).own_slope[0, :, 0]
        typical = np.append(x.var(axis=1, dtype=float).mean(axis=0), c.var(axis=0, dtype=float)) * slopes**2
        # A floor, so that a start which cannot identify the model still has an error to lower.
        precision = criterion.precision[np.ix_(self.order, self.order)] + np.diag(1e-6 * typical)
        focus = np.ascontiguousarray(criterion.focus(self.error)[:, self.order], np.float32)
        # On a single draw the two means agree, and the logarithm of the D-error is the cheaper.
        geometric = criterion.geometric or not (criterion.uncertain.any() or len(focus))
        return Goal(precision.astype(np.float32), focus, int(criterion.free.sum()), geometric)

    def draws(self, latent: np.ndarray) -> Draws:
        return self.criterion.draws(latent, np.float32, self.order)

    def start(self, count: int, rng: np.random.Generator, given: Given) -> State:
        """A random design of ``count`` different tasks."""
        unused = np.flatnonzero(~np.isin(self._pool_keys, given.taken) | self.menu.may_repeat)
        picked = rng.choice(unused, count, replace=count > len(unused))
        levels, shown = self.pool[picked], Shown(*(array[picked] for array in self._pool_shown))
        counted = levels
        if given.kept is not None:
            shown = Shown(*map(np.concatenate, zip(shown, self._shown(given.kept), strict=True)))
            counted = np.vstack([levels, self.space.levels(given.kept.values)])
        keys = np.append(self._pool_keys[picked], given.taken)
        tally = self.balance.tally(counted, given.leaning)
        return State(levels, keys, shown, tally, random_state(rng), np.zeros(3))

    def run(
        self, state: State, draws: Draws, schedule: np.ndarray, stopped: Callable[[], bool] = bool
    ) -> bool:
        """Follow the schedule, in calls short enough to interrupt. False if it was ``stopped`` first."""
        blocks, visits = int(schedule[:, BLOCKS].max()), len(schedule) * len(state.levels)
        # A schedule without moves only scores the design, which its first visit does.
        visits = visits if schedule[:, MOVES].any() else 1
        step = max(1, int(_WORK_PER_CALL / self.visit_work(blocks, schedule[:, MOVES].max())))
        problem = self.space.rules, self.coding, self.menu, draws, self.goal, state, self._bench(blocks)
        for start in range(0, visits, step):
            if stopped():
                return False
            exchange(*problem, schedule, start, min(start + step, visits))
        return True

    def visit_work(self, blocks: float, moves: float) -> float:
        """The work of one visit to a task, in units of about a nanosecond on a recent processor."""
        size, rows, (alternatives, attributes) = len(self.order), len(self.goal.focus), self.pool.shape[1:]
        inversion = size**2 * (0.25 * size * (1 + size / 16) + 1.5 * alternatives + 0.5 * rows) + 300
        candidate = alternatives * (alternatives * (4 + rows) + 5 * len(self.coding.measure) + 10)
        return blocks * inversion + moves * (candidate * (1 + blocks / 8) + 2 * alternatives * attributes)

    @cached_property
    def _pool_shown(self) -> Shown:
        return self._shown(self.space.tasks(self.pool))

    @cached_property
    def _pool_keys(self) -> np.ndarray:
        return self.space.keys(self.pool)

    def _shown(self, tasks: Tasks) -> Shown:
        x, c, offered = self.criterion.model.code(tasks)
        arrays = x[..., self.order[: x.shape[2]]], c, offered
        return Shown(*(np.ascontiguousarray(array, np.float32) for array in arrays))

    def _bench(self, blocks: int) -> Bench:
        (alternatives, tastes), size = self.coding.weight.shape, len(self.order)
        rows, most = size + len(self.goal.focus), alternatives * tastes
        shapes = (1, 0, tastes), (1, size - tastes), (1, alternatives)
        return Bench(
            information=lanes_of(blocks, size, size),
            diagonal=lanes_of(size),
            errors=lanes_of(2, blocks),
            removed=removed_for(blocks, alternatives, size, rows),
            task=np.empty_like(self.pool[0]),
            trial=Shown(*(np.ones(shape, np.float32) for shape in shapes)),
            changes=Changes(np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most, np.float32)),
            work=work_for(alternatives, size, rows),
            scratch=scratch_for(self.space.rules),
        )
