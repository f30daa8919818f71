"""Many starts of the exchange, side by side, keeping the best."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from choosery.design.exchanger import Exchanger, Given
from choosery.design.schedule import FINAL_PENALTY, Plan
from choosery.kernels.design.exchange import BLOCKS, ERROR, MOVES, WORTH, State
from choosery.kernels.lanes import WIDTH
from choosery.runtime.seeds import stream
from choosery.runtime.threads import Mapper

_STARTS, _SWEEPS = 16, 150
_LEAST_WORK, _MOST_WORK = 6e7, 6e9
_QUICK_SWEEPS = 4
_FINALISTS = 2


@dataclass
class Stop:
    """Whether to stop early: at a time limit, or after Ctrl-C."""

    deadline: float = math.inf
    interrupted: bool = False
    early: bool = False
    """Whether any work was cut short."""

    def __call__(self) -> bool:
        self.early |= self.interrupted or time.monotonic() > self.deadline
        return self.early


@dataclass(frozen=True)
class Session:
    """What the searches for one design share."""

    seed: int
    effort: float
    run: Mapper
    advance: Callable[..., None]
    stop: Stop = field(default_factory=Stop)


def plan_for(exchanger: Exchanger, groups: int = 64, final: int = 128) -> Plan:
    """At most this many groups of draws, and final blocks."""
    dimensions, size = int(exchanger.criterion.uncertain.sum()), len(exchanger.order)
    group = min(-(-2 * dimensions // WIDTH), 4) or 1
    # Each final block holds two matrices, and costs an inversion at every visit.
    final = min(final, max(2 * group, 40_000 // size**2))
    groups, final = (groups, final) if dimensions else (1, 1)
    shown = exchanger.pool.shape[2] - exchanger.space.rules.hidden
    moves = exchanger.quick_moves, len(exchanger.menu.moves)
    return Plan(group, groups, final, *moves, shown, exchanger.balanced)


def best_tasks(
    exchanger: Exchanger, count: int, given: Given, session: Session, part: int, parts: int
) -> np.ndarray:
    """The levels of the best ``count`` tasks found, as one of several ``parts`` that share the effort."""
    stop, plan = session.stop, plan_for(exchanger, final=max(128 // parts, 8))
    normals = plan.normals(int(exchanger.criterion.uncertain.sum()), stream(session.seed, "draws", part))
    draws = exchanger.draws(exchanger.criterion.latent(normals))
    lengths = _lengths(exchanger, plan, count, session.effort, parts)
    begun: dict[int, State] = {}
    scores: dict[int, float] = {}

    def judge(n: int) -> None:
        state = begun[n]
        exchanger.run(state, draws, plan.judging())
        error = state.gauges[ERROR] if exchanger.goal.geometric else np.log(state.gauges[ERROR])
        squares = (state.counts**2 * exchanger.menu.weight[:, None]).sum() * exchanger.balanced
        scores[n] = (
            exchanger.goal.free * error + FINAL_PENALTY * worth.setdefault(0, state.gauges[WORTH]) * squares
        )

    def cool(n: int) -> None:
        if n and stop():
            return
        rng = stream(session.seed, "start", part, n)
        state = begun[n] = exchanger.start(count, rng, given)
        if exchanger.run(state, draws, plan.cooling(lengths[n], rng), stop):
            judge(n)
        session.advance(lengths[n] / sum(lengths) / parts)

    def polish(n: int) -> None:
        if exchanger.run(begun[n], draws, plan.polishing(), stop):
            judge(n)

    worth: dict[int, float] = {}
    try:
        # The first start is brief, so that stopping early still leaves a finished design.
        cool(0)
        session.run(cool, range(1, len(lengths)))
        session.run(polish, sorted(scores, key=lambda n: (scores[n], n))[:_FINALISTS])
    except KeyboardInterrupt:
        stop.interrupted = stop.early = True
        if not begun:
            raise
    finished = dict(scores)
    return begun[min(finished, key=lambda n: (finished[n], n), default=0)].levels.copy()


def _lengths(exchanger: Exchanger, plan: Plan, count: int, effort: float, parts: int) -> list[int]:
    """The number of cooling sweeps in each start."""
    rows = plan.cooling(100, np.random.default_rng(0))
    sweep = count * exchanger.visit_work(rows[:, BLOCKS].mean(), rows[:, MOVES].mean())
    work = np.clip(_STARTS * _SWEEPS * sweep * parts, _LEAST_WORK, _MOST_WORK) * effort / parts
    sweeps = work / sweep
    starts = 2 * max(1, round(_STARTS / 2 * min(math.sqrt(sweeps / (_STARTS * _SWEEPS)), 8)))
    return [_QUICK_SWEEPS, *[max(_QUICK_SWEEPS, round(sweeps / starts))] * starts]
