"""One person's most likely traits: branch and bound over μ and the steps of w."""

import math
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np

from choosery.kernels.learning.likelihood import SURPRISE
from choosery.kernels.learning.model import EPSILON, LOG_ZERO, PI, RHO, W
from choosery.kernels.learning.search import NEGLIGIBLE, bound_ranges, climb_each
from choosery.learning.estimate.history import History, log_of
from choosery.learning.model import Model
from choosery.runtime.work import checkpoint

MOST_STEPS = 500_000
"""For one person and μ. Past this, a grid in w is refined instead, and the optimum is approximate."""

_SAME_W = 1e-10
_BRANCHES = 4
_TRIALS_PER_CALL = 2_000_000
# Small surprises feel a far smaller π than large ones do, so each scale of π can have its own peak.
_LOG_PI_CUTS = -700.0, -100.0, -25.0, -7.0, -2.0, -0.5
_WIDEST_BOX = 0.25
# With fewer, noise can outweigh the curvature in ρ, and leave a peak at each bound.
_FEW_TRIALS = 200
_GRID, _REFINEMENTS, _REFINED_PEAKS = 33, 2, 4


@dataclass(frozen=True)
class Peak:
    log_likelihood: float
    mu: int
    w: float
    point: np.ndarray
    """ε, log π and ρ."""

    def traits(self, model: Model) -> np.ndarray:
        epsilon, log_pi, rho = self.point
        pi = next((bound for bound in model.bounds[PI] if log_of(bound) == log_pi), math.exp(log_pi))
        return np.array([epsilon, pi, self.mu, rho, self.w])


def most_likely(history: History, model: Model) -> tuple[Peak, bool]:
    """The maximum, and whether it is approximate."""
    boxes, (least_w, most_w) = boxes_within(model.bounds, history), model.bounds[W]
    searches, peaks = [], []
    for mu in model.mus.tolist():
        turns = history.turns(mu, most_w + _SAME_W, MOST_STEPS) if least_w < most_w else None
        if turns is None:
            peaks.append(_refine_grid(history, mu, model.bounds[W], boxes))
        else:
            searches.append(_StepSearch(history, mu, model.bounds[W], boxes, *turns))
    approximate = bool(peaks) and least_w < most_w
    best, leader = max((peak.log_likelihood for peak in peaks), default=-np.inf), None
    while unfinished := [search for search in searches if len(search.ranges)]:
        for search in unfinished:
            if (value := search.branch(best)) > best:
                best, leader = value, search
    if leader := leader or (None if peaks else searches[0]):
        peaks = peaks_at(history, leader.mu, np.array([leader.best_w]), boxes)
    return _highest(peaks), approximate


def peaks_at(history: History, mu: int, ws: np.ndarray, boxes: np.ndarray) -> list[Peak]:
    tops = climbed(history, history.wins(np.array([mu]), ws), boxes)
    return [Peak(top[3], mu, w, top[:3]) for w, top in zip(ws, tops, strict=True)]


def climbed(history: History, wins: np.ndarray, boxes: np.ndarray) -> np.ndarray:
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
    rhos = _pieces(bounds[RHO], least=2 if history.scored < _FEW_TRIALS else 1)
    boxes = product(_pieces(bounds[EPSILON], least=1), pis, rhos)
    return np.array(list(boxes)).transpose(0, 2, 1).copy()


def _pieces(bounds: np.ndarray, least: int) -> list[tuple[float, float]]:
    low, high = bounds
    count = max(least, math.ceil((high - low) / _WIDEST_BOX)) if low < high else 1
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


def _refine_grid(history: History, mu: int, w_bounds: np.ndarray, boxes: np.ndarray) -> Peak:
    ws, spacing = np.linspace(w_bounds[0], w_bounds[1], _GRID, retstep=True)
    peaks = peaks_at(history, mu, np.unique(ws), boxes)
    for _ in range(_REFINEMENTS if spacing else 0):
        spacing /= 5
        leading = sorted(peaks, key=lambda peak: -peak.log_likelihood)[:_REFINED_PEAKS]
        around = np.add.outer([peak.w for peak in leading], spacing * np.array([-4, -3, -2, -1, 1, 2, 3, 4]))
        peaks += peaks_at(history, mu, np.unique(around.clip(*w_bounds)), boxes)
    return _highest(peaks)


def _highest(peaks: list[Peak]) -> Peak:
    return max(peaks, key=lambda peak: peak.log_likelihood)
