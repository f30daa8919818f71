"""The ways to change a task. They keep each alternative to its options; `count_faults` judges the rest.

A move is a row [way, first, second, third]. ``state`` is a random stream: one uint64 in an array.
"""

import numpy as np

from choosery.kernels.compile import inlined
from choosery.kernels.design.rules import HIDDEN, Rules, overlaps, scramble

COORDINATE, SWAP, PROFILE, RANDOM, LISTED, LEADING = range(6)
"""LEADING changes one slot, as COORDINATE does, and then the slots that are tied to it."""
VARYING, HELD, LEFT_OUT = range(3)


def coordinate_moves(rules: Rules) -> np.ndarray:
    """Every other level in each slot, every swap between two alternatives, and some random changes."""
    slots = np.argwhere(rules.counts > 1).tolist()
    ways = np.where((rules.ties.strides > 0).sum(axis=0) > rules.ties.strides.diagonal(), LEADING, COORDINATE)
    moves = [(ways[a], j, a, rules.options[j, a, n]) for j, a in slots for n in range(rules.counts[j, a])]
    moves += [(SWAP, j, a, i) for j, a in slots for i in range(j) if rules.counts[i, a] > 1]
    # Under these rules, some tasks can be reached only by changing several slots at once.
    if len(rules.program) or len(rules.caps) or rules.hidden or rules.overlap > 0:
        moves += [(RANDOM, 0, 0, 0)] * (2 * len(slots))
    return np.array(moves, np.int64).reshape(-1, 4)


def profile_counts(rules: Rules) -> np.ndarray:
    """[alternative]: the size of its full factorial, as a float because it may be vast."""
    return rules.counts.prod(axis=1, dtype=float)


def profile_moves(rules: Rules) -> np.ndarray:
    """Every profile in the place of each alternative."""
    counts = enumerate(profile_counts(rules))
    moves = [(PROFILE, j, n, 0) for j, count in counts if count > 1 for n in range(int(count))]
    return np.array(moves, np.int64).reshape(-1, 4)


def random_state(rng: np.random.Generator) -> np.ndarray:
    return rng.integers(2**64, size=1, dtype=np.uint64)


@inlined
def uniform(state: np.ndarray) -> float:
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    return (scramble(state[0]) >> np.uint64(11)) * 2.0**-53


@inlined
def copy_task(source: np.ndarray, target: np.ndarray) -> None:
    for j in range(source.shape[0]):
        for a in range(source.shape[1]):
            target[j, a] = source[j, a]


@inlined
def make_move(rules: Rules, move: np.ndarray, task: np.ndarray, state: np.ndarray) -> bool:
    """Change ``task`` in place. False, with nothing changed, if the move does not apply to it."""
    way, j, a, third = move[0], move[1], move[2], move[3]
    if way in (COORDINATE, LEADING):
        if task[j, a] == third or task[j, a] == HIDDEN or not _fits(rules, task, j, a, third):
            return False
        task[j, a] = third
        if way == LEADING:
            fit_levels(rules, task, j, state)
    elif way == SWAP:
        mine, theirs = task[j, a], task[third, a]
        if mine == theirs or not (rules.allowed[j, a, theirs] and rules.allowed[third, a, mine]):
            return False
        if not (_fits(rules, task, j, a, theirs) and _fits(rules, task, third, a, mine)):
            return False
        task[j, a], task[third, a] = theirs, mine
    elif way == PROFILE:
        digits = move[2]
        for b in range(task.shape[1]):
            if task[j, b] != HIDDEN:
                task[j, b] = rules.options[j, b, digits % rules.counts[j, b]]
            digits //= rules.counts[j, b]
    else:
        mutate(rules, task, state)
    return True


@inlined
def mutate(rules: Rules, task: np.ndarray, state: np.ndarray) -> None:
    """A small random change: to one or two slots of an alternative, or to one or two whole attributes."""
    alternatives, attributes = task.shape
    a, b = int(uniform(state) * attributes), int(uniform(state) * attributes)
    first, second = _role(rules, task, a), _role(rules, task, b)
    j, uniform_draw = int(uniform(state) * alternatives), uniform(state)
    if first == VARYING and second == VARYING and uniform_draw < 0.75:
        task[j, a] = _any_option(rules, j, a, state)
        if uniform_draw < 0.35:
            task[j, b] = _any_option(rules, j, b, state)
        fit_levels(rules, task, j, state)
        return
    # A constraint may demand one level throughout the task, which can then only change everywhere at once.
    if first == VARYING and uniform_draw > 0.85 and rules.ties.constrained[a] and overlaps(rules, task, a):
        b, first, second = a, HELD, HELD
    if (
        (rules.hideable[a] or second != LEFT_OUT)
        and (rules.hideable[b] or first != LEFT_OUT)
        and uniform_draw > 0.25
    ):
        first, second = second, first
    for n in range(1 + (first != second)):
        fill_attribute(rules, task, b if n else a, second if n else first, state)
    for i in range(alternatives):
        fit_levels(rules, task, i, state)


@inlined
def fit_levels(rules: Rules, task: np.ndarray, j: int, state: np.ndarray) -> None:
    """Replace each level of alternative j that does not fit those before it by a random one that does."""
    ties = rules.ties
    for n in range(len(ties.order)):
        a = ties.order[n]
        row = _row(rules, task, j, a)
        if task[j, a] == HIDDEN or ties.fits[j, row + task[j, a]]:
            continue
        fitting = 0
        for option in range(rules.counts[j, a]):
            level = rules.options[j, a, option]
            fitting += ties.fits[j, row + level]
            # Reservoir sampling.
            if ties.fits[j, row + level] and uniform(state) * fitting < 1:
                task[j, a] = level


@inlined
def fill_attribute(rules: Rules, task: np.ndarray, a: int, role: int, state: np.ndarray) -> None:
    """Give an attribute random levels in all alternatives: each its own, the same one, or none."""
    held = HIDDEN
    for j in range(len(task)):
        level = HIDDEN if role == LEFT_OUT else _any_option(rules, j, a, state)
        if role == HELD and rules.varied[j] and level != HIDDEN:
            held = level if held == HIDDEN else held
            level = held if rules.allowed[j, a, held] else level
        task[j, a] = level


@inlined
def _fits(rules: Rules, task: np.ndarray, j: int, a: int, level: int) -> bool:
    return rules.ties.strides[a, a] == 0 or rules.ties.fits[j, _row(rules, task, j, a) + level]


@inlined
def _row(rules: Rules, task: np.ndarray, j: int, a: int) -> int:
    """The entry of `Ties.fits` for the first level of ``a``, given the alternative's other levels."""
    row = rules.ties.start[a] - task[j, a]
    for b in range(task.shape[1]):
        row += rules.ties.strides[a, b] * (task[j, b] + 1)
    return row


@inlined
def _role(rules: Rules, task: np.ndarray, a: int) -> int:
    for j in range(len(task)):
        if task[j, a] == HIDDEN and rules.options[j, a, 0] != HIDDEN:
            return LEFT_OUT
    return HELD if rules.overlap > 0 and overlaps(rules, task, a) else VARYING


@inlined
def _any_option(rules: Rules, j: int, a: int, state: np.ndarray) -> int:
    return rules.options[j, a, int(uniform(state) * rules.counts[j, a])]
