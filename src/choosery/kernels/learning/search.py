"""The likelihood's maximum at given values of w, and bounds on it over whole ranges of steps.

A *box* limits ε, log π and ρ, and a *point* is a value of those three. Step 2g + 1 is the gth
breakpoint of w itself, where samples tie; step 2g is the open interval below it.
"""

import numpy as np

from choosery.kernels.compile import inlined, kernel
from choosery.kernels.learning.maximise import SCRATCH, maximise, slopes

NEGLIGIBLE = 1e-9
"""A gain in log-likelihood that is not worth a search."""


@kernel
def climb_each(facts: np.ndarray, wins: np.ndarray, boxes: np.ndarray, out: np.ndarray) -> None:
    """Fill [w, box, 4] with the best point, then its log-likelihood."""
    scratch = np.empty(SCRATCH)
    for cell in range(len(wins)):
        for box in range(len(boxes)):
            point = out[cell, box]
            for axis in range(3):
                point[axis] = (boxes[box, 0, axis] + boxes[box, 1, axis]) / 2
            point[3] = maximise(facts, wins[cell], boxes[box], point, -np.inf, scratch)


@kernel
def bound_ranges(
    facts: np.ndarray,
    start: np.ndarray,
    shares: np.ndarray,
    turns: np.ndarray,
    ranges: np.ndarray,
    boxes: np.ndarray,
    tops: np.ndarray,
    best: np.ndarray,
) -> None:
    """Bound the log-likelihood over each range of steps, given in rising order as [first, last].

    Each trial's wins are monotone in w, so giving every trial its better end bounds the whole range.
    ``tops`` [range, box, 4] holds a point and its bound, the parent range's on entry. ``best`` holds the
    best log-likelihood so far and its step. ``turns`` is sorted, with steps in place of values of w.
    """
    counts, scratch = start.copy(), np.empty(SCRATCH)
    last, upper = np.empty_like(start), np.empty_like(start)
    flat, flat_shares = counts.reshape(-1), shares.reshape(-1)
    flat_last, flat_upper = last.reshape(-1), upper.reshape(-1)
    reached = left = 0
    for each in range(len(ranges)):
        low, high = ranges[each, 0], ranges[each, 1]
        reached, left = _turn(flat, turns, reached, low), _turn(flat, turns, left, low - 1)
        for place in range(len(flat)):
            flat_upper[place] = flat[place]
        reached, left = _turn(flat, turns, reached, high), _turn(flat, turns, left, high - 1)
        for place in range(len(flat)):
            flat_last[place] = flat[place] * flat_shares[place]
            flat_upper[place] = max(flat_upper[place], flat[place]) * flat_shares[place]
        for box in range(len(boxes)):
            top = tops[each, box]
            if top[3] > best[0] + NEGLIGIBLE:
                top[3] = maximise(facts, upper, boxes[box], top, best[0], scratch)
            if top[3] > best[0] + NEGLIGIBLE:
                value = top[3] if low == high else slopes(facts, last, top, scratch[0], scratch[1])
                if value > best[0]:
                    best[0], best[1] = value, high


@inlined
def _turn(counts: np.ndarray, turns: np.ndarray, done: int, step: int) -> int:
    while done < len(turns) and turns[done, 0] <= step:
        counts[int(turns[done, 1])] += turns[done, 2]
        done += 1
    return done
