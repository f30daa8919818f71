"""Every sum that a few draws from past trials can give, with the number of ways to get it.

Row n of ``sums`` holds, in rising order, the ``sizes[n]`` distinct sums of n draws; the last row is
scratch space. Counting each sum once takes the place of listing all tⁿ samples.
"""

import numpy as np

from choosery.kernels.compile import helper, inlined, subroutine


@helper
def empty_sums(depth: int, room: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    sums, ways = np.empty((depth + 2, room)), np.empty((depth + 2, room))
    sums[0, 0], ways[0, 0] = 0.0, 1.0
    return sums, ways, np.ones(depth + 1, np.int64)


@subroutine
def recall(
    sums: np.ndarray,
    ways: np.ndarray,
    sizes: np.ndarray,
    differences: np.ndarray,
    first: int,
    latest: int,
    memory: int,
    tolerance: float,
) -> bool:
    """Bring the sums from the trial before ``latest`` up to it. False if they outgrow their room."""
    start = latest
    if latest == first or latest - first >= memory:
        start = max(first, latest + 1 - memory)
        for draws in range(1, len(sizes)):
            sizes[draws] = 0
    for trial in range(start, latest + 1):
        for draws in range(len(sizes) - 1, 0, -1):
            orders = 1.0
            for repeats in range(1, draws + 1):
                orders = orders * (draws - repeats + 1) / repeats
                shift = repeats * differences[trial]
                if not _merge(sums, ways, sizes, draws, draws - repeats, shift, orders, tolerance / 100):
                    return False
    return True


@inlined
def _merge(
    sums: np.ndarray,
    ways: np.ndarray,
    sizes: np.ndarray,
    into: int,
    source: int,
    shift: float,
    orders: float,
    rounding: float,
) -> bool:
    """Add the shifted sums of row ``source`` to row ``into``."""
    scratch, olds, kept, size = len(sizes), sizes[into], 0, 0
    if olds + sizes[source] > sums.shape[1]:
        return False
    for added in range(sizes[source]):
        new, count = sums[source, added] + shift, orders * ways[source, added]
        while kept < olds and sums[into, kept] < new - rounding:
            sums[scratch, size], ways[scratch, size] = sums[into, kept], ways[into, kept]
            kept, size = kept + 1, size + 1
        if kept < olds and sums[into, kept] <= new + rounding:
            ways[into, kept] += count
        else:
            sums[scratch, size], ways[scratch, size] = new, count
            size += 1
    sizes[into] = olds + size - kept
    if size > kept:
        for place in range(olds - kept):
            sums[scratch, size + place] = sums[into, kept + place]
            ways[scratch, size + place] = ways[into, kept + place]
        for place in range(sizes[into]):
            sums[into, place], ways[into, place] = sums[scratch, place], ways[scratch, place]
    return True
