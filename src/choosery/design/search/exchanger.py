"""A study's search problem, packed once for the exchange kernel."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from choosery.core.rules.admissible import TaskSpace
from choosery.core.tasks import Tasks
from choosery.design.balance import Balance
from choosery.design.criteria.base import Criterion
from choosery.design.space import in_order, task_coding
from choosery.errors import LimitError
from choosery.kernels.design.coding import Coding
from choosery.kernels.design.exchange import BLOCKS, MOVES, AnyGoal, Bench, Menu, State, exchange
from choosery.kernels.design.exchange_errors import Changes
from choosery.kernels.design.matrices import Draws, Shown, lanes_of
from choosery.kernels.design.moves import (
    LISTED,
    coordinate_moves,
    profile_counts,
    profile_moves,
    random_state,
)
from choosery.kernels.design.rules import scratch_for

MOST_PROFILES = 100_000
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
    others: Sequence[Tasks] = ()
    """Versions that other people answer, for a criterion that counts them."""


@dataclass(frozen=True, eq=False)
class Exchanger:
    """Tastes are in order of name here, so that the order in the study file cannot change the result."""

    criterion: Criterion
    space: TaskSpace
    pool: np.ndarray
    """Different admissible tasks, to start from."""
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
        return cls(criterion, space, pool, bool(rules.balance))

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
        elif algorithm == "fedorov" or (
            algorithm != "coordinate" and profiles <= self.criterion.few_profiles
        ):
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
    def goal(self) -> AnyGoal:
        return self.criterion.goal(
            self.order, self.criterion.typical_information(self._pool_shown, self.order)
        )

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
        parts = [shown, *map(self._shown, given.others)]
        shown = Shown(*map(np.concatenate, zip(*parts, strict=True)))
        versions = np.cumsum([0, *(len(part.x) for part in parts)])
        return State(levels, keys, shown, versions, tally, random_state(rng), np.zeros(3))

    def run(
        self, state: State, draws: Draws, schedule: np.ndarray, stopped: Callable[[], bool] = bool
    ) -> bool:
        """Follow the schedule, in calls short enough to interrupt. False if it was ``stopped`` first."""
        blocks, visits = int(schedule[:, BLOCKS].max()), len(schedule) * len(state.levels)
        # A schedule without moves only scores the design, which its first visit does.
        visits = visits if schedule[:, MOVES].any() else 1
        step = max(1, int(_WORK_PER_CALL / self.criterion.visit_work(blocks, schedule[:, MOVES].max())))
        problem = self.space.rules, self.coding, self.menu, draws, self.goal, state, self._bench(blocks)
        for start in range(0, visits, step):
            if stopped():
                return False
            exchange(*problem, schedule, start, min(start + step, visits))
        return True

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
        (alternatives, tastes), size = self.coding.start.shape, len(self.order)
        most, shapes = alternatives * tastes, ((1, 0, tastes), (1, size - tastes), (1, alternatives))
        return Bench(
            memory=self.criterion.memory(blocks),
            errors=lanes_of(3, blocks),
            task=np.empty_like(self.pool[0]),
            trial=Shown(*(np.ones(shape, np.float32) for shape in shapes)),
            changes=Changes(np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most, np.float32)),
            scratch=scratch_for(self.space.rules),
        )
