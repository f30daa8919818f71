"""One person's most likely traits: branch and bound over μ and the steps of w."""

import math
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Self

import numpy as np

from choosery.kernels.learning.likelihood import SURPRISE
from choosery.kernels.learning.model import EPSILON, LOG_ZERO, MOST_MU, PI, RHO, W
from choosery.kernels.learning.search import NEGLIGIBLE, bound_ranges, climb_each
from choosery.learning.learners.isaw.history import History, log_of
from choosery.learning.model import WIDER_MU, Model
from choosery.runtime.work import checkpoint

MOST_STEPS = 500_000
"""For one person and μ. Past this, a grid in w is refined instead, and the optimum is approximate."""

_SAME_W = 1e-10
_BRANCHES = 4
_TRIALS_PER_CALL = 2_000_000
# Small surprises feel a far smaller π than large ones do, so each scale of π can have its own peak.
_LOG_PI_CUTS = -700.0, -100.0, -25.0, -7.0, -2.0, -0.5
# With few trials, noise can outweigh the curvature in ρ, and leave more peaks. ε needs no cuts, since the
# log-likelihood is concave in it.
_FEW_TRIALS, _WIDEST_RHO, _WIDEST_RHO_IF_FEW = 200, 0.5, 0.15
_GRID, _REFINEMENTS, _REFINED_PEAKS = 33, 2, 4


@dataclass(frozen=True)
class Optimum:
    log_likelihood: float
    mu: int
    w: float
    point: np.ndarray
    """ε, log π and ρ."""

    def traits(self, model: Model) -> np.ndarray:
        epsilon, log_pi, rho = self.point
        pi = next((bound for bound in model.bounds[PI] if log_of(bound) == log_pi), math.exp(log_pi))
        return np.array([epsilon, pi, self.mu, rho, self.w])


def most_likely(history: History, model: Model) -> tuple[Optimum, bool]:
    """The maximum, and whether it is approximate.

    A learnt range of μ runs to `WIDER_MU`, and on while its top is the best. It ends early at a μ that has
    too many steps to list, and the maximum is then approximate.
    """
    boxes, w_bounds = boxes_within(model.bounds, history), model.bounds[W]
    searches = {mu: _StepSearch.of(history, mu, w_bounds, boxes) for mu in model.mus.tolist()}
    peaks = [_refine_grid(history, mu, w_bounds, boxes) for mu, search in searches.items() if not search]
    approximate = bool(peaks) and w_bounds[0] < w_bounds[1]
    peak = _best_of(history, list(filter(None, searches.values())), _highest(peaks) if peaks else None)
    mu = int(model.mus[-1])
    while "mu" in model.learnt and not approximate and (mu < WIDER_MU or peak.mu == mu < MOST_MU):
        mu += 1
        if not (search := _StepSearch.of(history, mu, w_bounds, boxes)):
            return peak, True
        peak = _best_of(history, [search], peak)
    return peak, approximate


def _best_of(history: History, searches: list["_StepSearch"], rival: Optimum | None) -> Optimum:
    """The maximum over these searches, unless the rival is as good."""
    best, leader = rival.log_likelihood + NEGLIGIBLE if rival else -np.inf, None
    while unfinished := [search for search in searches if len(search.ranges)]:
        for search in unfinished:
            if (value := search.branch(best)) > best:
                best, leader = value, search
    if rival and not leader:
        return rival
    leader = leader or searches[0]
    return peaks_at(history, leader.mu, np.array([leader.best_w]), leader.boxes)[0]


def peaks_at(history: History, mu: int, ws: np.ndarray, boxes: np.ndarray) -> list[Optimum]:
    tops = maximised(history, history.wins(np.array([mu]), ws), boxes)
    return [Optimum(top[3], mu, w, top[:3]) for w, top in zip(ws, tops, strict=True)]


def maximised(history: History, wins: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """For each w, the best point and its log-likelihood. Of boxes that are as good, the first is taken."""
    tops = np.empty((len(wins), len(boxes), 4))
    climb_each(history.facts, wins, boxes, tops)
    values = tops[..., 3]
    first = (values >= values.max(axis=1, keepdims=True) - NEGLIGIBLE).argmax(axis=1)
    return tops[np.arange(len(wins)), first]


def boxes_within(bounds: np.ndarray, history: History) -> np.ndarray:
    """[box, low and high, 3]: the bounds of ε, log π and ρ, cut up so that a box holds one peak."""
    low, high = map(log_of, bounds[PI])
    surprises = history.facts[SURPRISE]
    # Below this, π is as good as 0 in every trial.
    floor = max(math.log(NEGLIGIBLE / 1e3) / surprises[surprises > 0].min(initial=1.0), _LOG_PI_CUTS[0])
    cuts = [low if low > LOG_ZERO else min(floor, high)]
    cuts += [cut for cut in _LOG_PI_CUTS if cuts[0] < cut < high]
    pis = [(low, low)] * (low == LOG_ZERO < high) + list(pairwise([*cuts, high]))[::-1]
    rhos = _pieces(bounds[RHO], _WIDEST_RHO_IF_FEW if history.scored < _FEW_TRIALS else _WIDEST_RHO)
    boxes = product([tuple(bounds[EPSILON])], pis, rhos)
    return np.array(list(boxes)).transpose(0, 2, 1).copy()


def _pieces(bounds: np.ndarray, widest: float) -> list[tuple[float, float]]:
    low, high = bounds
    count = max(1, math.ceil((high - low) / widest))
    return list(pairwise([*(low + (high - low) * piece / count for piece in range(count)), high]))


class _StepSearch:
    """The ranges of steps, for one μ, that may still hold the maximum."""

    def __init__(
        self,
        history: History,
        mu: int,
        w_bounds: np.ndarray,
        boxes: np.ndarray,
        counts: np.ndarray,
        shares: np.ndarray,
        turns: np.ndarray,
    ) -> None:
        turns = turns.take(np.argsort(turns[:, 0]), axis=0)
        earlier = turns[:, 0] < w_bounds[0] - _SAME_W
        ws = np.concatenate([w_bounds[:1], turns[:, 0].clip(*w_bounds), w_bounds[1:]])
        opens = np.diff(ws, prepend=-1.0) > _SAME_W
        self.breakpoints = ws[opens]
        self.breakpoints[-1] = w_bounds[1]
        turns[:, 0] = np.where(earlier, -1, 2 * np.cumsum(opens)[1:-1] - 1)
        self.mu, self.boxes, self.data = mu, boxes, (history.facts, counts, shares, turns)
        self.per_call = max(1, _TRIALS_PER_CALL // (history.facts[0].size * len(boxes)))
        self.ranges = np.array([[1, 2 * len(self.breakpoints) - 1]])
        self.tops = np.column_stack([boxes.mean(axis=1), np.full(len(boxes), np.inf)])[None]
        self.best = np.array([-np.inf, 1.0])

    @classmethod
    def of(cls, history: History, mu: int, w_bounds: np.ndarray, boxes: np.ndarray) -> Self | None:
        """None if there are too many steps."""
        turns = history.turns(mu, w_bounds[1] + _SAME_W, MOST_STEPS)
        return None if turns is None else cls(history, mu, w_bounds, boxes, *turns)

    @property
    def best_w(self) -> float:
        step = int(self.best[1])
        return (self.breakpoints[(step - 1) // 2] + self.breakpoints[step // 2]) / 2

    def branch(self, rival: float) -> float:
        """Split and bound each range that could beat ``rival``; return the best value now known."""
        self.best[0] = rival
        first, last = self.ranges.T[:, :, None]
        edges = first + (last + 1 - first) * np.arange(_BRANCHES + 1) // _BRANCHES
        parent, branch = np.nonzero(edges[:, 1:] > edges[:, :-1])
        ranges, tops = (
            np.column_stack([edges[parent, branch], edges[parent, branch + 1] - 1]),
            self.tops[parent],
        )
        for start in range(0, len(ranges), self.per_call):
            checkpoint()
            some = slice(start, start + self.per_call)
            bound_ranges(*self.data, ranges[some], self.boxes, tops[some], self.best)
        alive = (ranges[:, 0] < ranges[:, 1]) & (tops[..., 3].max(axis=1) > self.best[0] + NEGLIGIBLE)
        self.ranges, self.tops = ranges[alive], tops[alive]
        return self.best[0]


def _refine_grid(history: History, mu: int, w_bounds: np.ndarray, boxes: np.ndarray) -> Optimum:
    ws, spacing = np.linspace(w_bounds[0], w_bounds[1], _GRID, retstep=True)
    peaks = peaks_at(history, mu, np.unique(ws), boxes)
    for _ in range(_REFINEMENTS if spacing else 0):
        spacing /= 5
        leading = sorted(peaks, key=lambda peak: -peak.log_likelihood)[:_REFINED_PEAKS]
        around = np.add.outer([peak.w for peak in leading], spacing * np.array([-4, -3, -2, -1, 1, 2, 3, 4]))
        peaks += peaks_at(history, mu, np.unique(around.clip(*w_bounds)), boxes)
    return _highest(peaks)


def _highest(peaks: list[Optimum]) -> Optimum:
    return max(peaks, key=lambda peak: peak.log_likelihood)
