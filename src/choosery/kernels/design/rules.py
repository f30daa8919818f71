"""The one rule for which tasks may be shown.

A task is an int64 array [alternative, attribute] of levels: positions in ``Rules.values``, or ``HIDDEN``.
Every table by level ends with an entry for ``HIDDEN``.
"""

from typing import NamedTuple

import numpy as np

from choosery.kernels.compile import inlined
from choosery.kernels.complexity import MEASURES, measure_task

HIDDEN = NONE = -1
FAULTS = ("dominated", "repeated_alternative", "constraints", "too_complex", "overlap")


class Ties(NamedTuple):
    """Which levels fit those chosen before them in one alternative. They guide moves, and judge no task."""

    order: np.ndarray
    """The attributes with levels that may not fit, each after those that it follows."""
    strides: np.ndarray
    """[attribute, attribute]: the step in the first one's table for a level of the second; else 0."""
    start: np.ndarray
    """[attribute]: where its table begins."""
    fits: np.ndarray
    """[alternative, entry]. "Not shown" comes first in these tables."""
    constrained: np.ndarray
    """[attribute]: whether any constraint names it, within an alternative or between them."""


class Rules(NamedTuple):
    values: np.ndarray
    """[attribute, level]."""
    goodness: np.ndarray
    """[attribute, level], for complexity."""
    rank: np.ndarray
    """[attribute, level]: everybody prefers a higher one; NaN where people may disagree."""
    options: np.ndarray
    """[alternative, attribute, option]: the levels that may be shown there."""
    counts: np.ndarray
    """[alternative, attribute]: how many options there are."""
    allowed: np.ndarray
    """[alternative, attribute, level]: whether it is among the options."""
    counted: np.ndarray
    """[alternative]: not an opt-out."""
    varied: np.ndarray
    """[alternative]: neither an opt-out nor a status quo."""
    kind: np.ndarray
    """[alternative]: the same for those that differ in nothing but their levels."""
    must_trade: np.ndarray
    """[alternative, alternative]: neither may dominate the other."""
    program: np.ndarray
    """[step, 5], the constraints; see `_broken_constraints`."""
    tables: np.ndarray
    ties: Ties
    caps: np.ndarray
    """[built-in measure], or empty if none is capped."""
    hideable: np.ndarray
    """[attribute]."""
    hidden: int
    """How many attributes each task leaves out."""
    overlap: int
    """How many attributes have one level across the alternatives; −1 for any number."""


class Scratch(NamedTuple):
    """Working memory. Each thread needs its own."""

    values: np.ndarray
    goodness: np.ndarray
    measures: np.ndarray
    results: np.ndarray
    faults: np.ndarray


def scratch_for(rules: Rules) -> Scratch:
    values, goodness = np.empty(rules.counts.shape), np.empty(rules.counts.shape)
    results, faults = np.empty(len(rules.program), np.int64), np.empty(len(FAULTS), np.int64)
    return Scratch(values, goodness, np.empty(len(MEASURES)), results, faults)


@inlined
def count_faults(rules: Rules, task: np.ndarray, scratch: Scratch) -> int:
    """0 if the task is admissible. ``scratch.faults`` is left with the count of each of ``FAULTS``."""
    dominated, repeated, too_complex, overlapping = 0, 0, 0, 0
    for j in range(len(task)):
        for i in range(j):
            if rules.counted[j] and rules.kind[i] == rules.kind[j]:
                shown, differing, wins, losses = _compare(rules, task, i, j)
                repeated += shown > 0 and differing == 0
                dominated += rules.must_trade[i, j] and differing > 0 and max(wins, losses) == differing
    broken = _broken_constraints(rules.program, rules.tables, task, scratch.results)
    if len(rules.caps):
        look_up(rules, task, scratch)
        measure_task(scratch.goodness, scratch.values, rules.counted, scratch.measures)
        for m in range(len(rules.caps)):
            too_complex += scratch.measures[m] > rules.caps[m] + 1e-9
    if rules.overlap >= 0:
        for a in range(task.shape[1]):
            overlapping += overlaps(rules, task, a)
        overlapping = abs(overlapping - rules.overlap)
    faults = scratch.faults
    faults[0], faults[1], faults[2] = dominated, repeated, broken
    faults[3], faults[4] = too_complex, overlapping
    return dominated + repeated + broken + too_complex + overlapping


@inlined
def look_up(rules: Rules, task: np.ndarray, scratch: Scratch) -> None:
    """Write the task's values and goodness to ``scratch``."""
    for j in range(task.shape[0]):
        for a in range(task.shape[1]):
            scratch.values[j, a] = rules.values[a, task[j, a]]
            scratch.goodness[j, a] = rules.goodness[a, task[j, a]]


@inlined
def overlaps(rules: Rules, task: np.ndarray, a: int) -> bool:
    """Whether several varied alternatives show this attribute, all at one level."""
    level, showing = HIDDEN, 0
    for j in range(len(task)):
        if rules.varied[j] and task[j, a] != HIDDEN:
            if showing and task[j, a] != level:
                return False
            level = task[j, a]
            showing += 1
    return showing > 1


@inlined
def task_key(rules: Rules, task: np.ndarray) -> np.uint64:
    """A 64-bit hash that ignores the order of alternatives of one kind. Equal keys mean a repeated task."""
    key = np.uint64(0)
    for j in range(task.shape[0]):
        profile = scramble(np.uint64(rules.kind[j] + 1))
        for a in range(task.shape[1]):
            profile = scramble(profile + np.uint64(task[j, a] + 2))
        key += profile
    return key


@inlined
def scramble(bits: np.uint64) -> np.uint64:
    """The output function of Steele, Lea and Flood's SplitMix64."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def _broken_constraints(
    program: np.ndarray, tables: np.ndarray, task: np.ndarray, results: np.ndarray
) -> int:
    """A step [j, a, states, table, target] adds one digit to an index: slot (j, a), or result a if j is NONE.

    A step with a table then looks the index up, giving a result or, without a target, a verdict.
    """
    broken, index = 0, 0
    for step in range(len(program)):
        j, a, table, target = program[step, 0], program[step, 1], program[step, 3], program[step, 4]
        index = index * program[step, 2] + (results[a] if j == NONE else task[j, a] + 1)
        if table != NONE:
            if target == NONE:
                broken += tables[table + index]
            else:
                results[target] = tables[table + index]
            index = 0
    return broken


@inlined
def _compare(rules: Rules, task: np.ndarray, i: int, j: int) -> tuple[int, int, int, int]:
    shown, differing, wins, losses = 0, 0, 0, 0
    for a in range(task.shape[1]):
        gap = rules.rank[a, task[i, a]] - rules.rank[a, task[j, a]]
        shown += task[i, a] != HIDDEN
        differing += task[i, a] != task[j, a]
        wins += gap > 0
        losses += gap < 0
    return shown, differing, wins, losses
