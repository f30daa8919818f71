"""A learning rule as a tape of operations, run trial by trial on 64 runs at a time.

One kernel serves every rule, so a new one needs no compiler. Each operation works on four blocks of lanes,
which spreads the cost of decoding it. ``registers`` is [register and block, lanes]: first a step's inputs,
then the traits' latents, the memory, the constants, and the operations' results.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from choosery.kernels.compile import inlined, kernel, subroutine
from choosery.kernels.lane_math import exp, log, sqrt
from choosery.kernels.lanes import WIDTH, aligned_zeros, filled, load, store, where

BLOCKS = 4
BATCH = BLOCKS * WIDTH
OPERATIONS = (
    "multiply_add", "multiply", "add", "subtract", "where", "keep", "equal", "less", "exp", "log", "divide",
    "maximum", "minimum", "absolute", "sqrt", "weigh", "recall",
)  # fmt: skip
(
    _MULTIPLY_ADD, _MULTIPLY, _ADD, _SUBTRACT, _WHERE, _KEEP, _EQUAL, _LESS, _EXP, _LOG, _DIVIDE,
    _MAXIMUM, _MINIMUM, _ABSOLUTE, _SQRT, _WEIGH, _RECALL,
) = range(len(OPERATIONS))  # fmt: skip
# A memory that fades for long would turn subnormal, which slows some processors a hundredfold.
_FORGOTTEN = 1e-25


class StepTape(NamedTuple):
    of_traits: np.ndarray
    """[operation, 5]: its kind, its result's register and three operands. These depend on traits alone."""
    of_step: np.ndarray
    constants: np.ndarray
    memories: int
    registers: int
    series: int
    """How many series over a run's trials are held: those that are recalled, and their weights by age."""
    result: int


class StepPanel(NamedTuple):
    """A step takes in one trial of each run in a batch, and gives a result for the next trial."""

    tape: StepTape
    inputs: np.ndarray
    """[step, input, block, lanes]."""
    edges: np.ndarray
    """Each batch's first step, and the end."""
    changes: np.ndarray
    """[step]: the row of ``cells`` to take traits from, or −1 to keep them."""
    cells: np.ndarray
    """[change, set of traits, run]. A second set, if any, is that of the next trial."""
    people: np.ndarray
    """[batch, run]; −1 past the last run."""
    registers: np.ndarray = np.empty(0)
    series: np.ndarray = np.empty(0)
    totals: np.ndarray = np.empty(0)

    def with_own_room(self) -> "StepPanel":
        """Ready for one thread to run."""
        longest, dtype = np.diff(self.edges).max(initial=1), self.inputs.dtype.type
        return self._replace(
            registers=aligned_zeros((self.tape.registers * BLOCKS, WIDTH), dtype),
            series=aligned_zeros((self.tape.series, longest, BLOCKS, WIDTH), dtype),
            totals=aligned_zeros((BLOCKS, WIDTH)),
        )


@kernel
def run_steps(panel: StepPanel, values: np.ndarray, sums: np.ndarray, results: np.ndarray) -> None:
    """From the latents ``values`` [cell, trait], sum the results by person: −∞ if any is no number.

    ``results`` [step, block, lanes] gets each step's own, unless it is empty.
    """
    _run(panel, values, sums, results, len(results))


@subroutine
def _run(panel: StepPanel, values: np.ndarray, sums: np.ndarray, results: np.ndarray, kept: Any) -> None:
    registers, series, totals = panel.registers, panel.series, panel.totals
    tape, first_trait = panel.tape, panel.inputs.shape[1]
    first_memory = first_trait + panel.cells.shape[1] * values.shape[1]
    for constant in range(len(tape.constants)):
        _fill(registers, first_memory + tape.memories + constant, tape.constants[constant])
    for person in range(len(sums)):
        sums[person] = 0.0
    for batch in range(len(panel.people)):
        first, stop = panel.edges[batch], panel.edges[batch + 1]
        for memory in range(tape.memories):
            _fill(registers, first_memory + memory, 0.0)
        for block in range(BLOCKS):
            store(totals, 0.0, block)
        for step in range(first, stop):
            if panel.changes[step] >= 0:
                _gather(panel.cells, panel.changes[step], values, registers, first_trait)
                _execute(tape.of_traits, registers, series, stop - first - 1)
            for field in range(first_trait):
                for block in range(BLOCKS):
                    store(registers, load(panel.inputs, step, field, block), field * BLOCKS + block)
            _execute(tape.of_step, registers, series, step - first)
            for block in range(BLOCKS):
                result = load(registers, tape.result * BLOCKS + block)
                store(totals, load(totals, block) + filled(totals, result), block)
                if step < kept:
                    store(results, result, step, block)
        for run in range(BATCH):
            if panel.people[batch, run] >= 0:
                total = totals[run // WIDTH, run % WIDTH]
                sums[panel.people[batch, run]] += total if math.isfinite(total) else -math.inf


@inlined
def _fill(registers: np.ndarray, register: int, value: float) -> None:
    for block in range(BLOCKS):
        store(registers, value, register * BLOCKS + block)


@inlined
def _gather(cells: np.ndarray, change: int, values: np.ndarray, registers: np.ndarray, first: int) -> None:
    traits = values.shape[1]
    for which in range(cells.shape[1]):
        for run in range(BATCH):
            cell = np.uint64(cells[change, which, run])
            for trait in range(traits):
                registers.flat[(first + which * traits + trait) * BATCH + run] = values[cell, trait]


@subroutine
def _execute(operations: np.ndarray, r: np.ndarray, series: np.ndarray, latest: int) -> None:
    """``latest`` counts the trial from 0. An operand of a series is its place in ``series``."""
    for i in range(len(operations)):
        kind, out = operations[i, 0], BLOCKS * np.int64(operations[i, 1])
        a, b, c = (
            BLOCKS * np.int64(operations[i, 2]),
            BLOCKS * np.int64(operations[i, 3]),
            BLOCKS * np.int64(operations[i, 4]),
        )
        if kind == _MULTIPLY_ADD:
            for n in range(BLOCKS):
                store(r, load(r, a + n) * load(r, b + n) + load(r, c + n), out + n)
        elif kind == _MULTIPLY:
            for n in range(BLOCKS):
                store(r, load(r, a + n) * load(r, b + n), out + n)
        elif kind == _ADD:
            for n in range(BLOCKS):
                store(r, load(r, a + n) + load(r, b + n), out + n)
        elif kind == _SUBTRACT:
            for n in range(BLOCKS):
                store(r, load(r, a + n) - load(r, b + n), out + n)
        elif kind == _WHERE:
            for n in range(BLOCKS):
                store(r, where(load(r, a + n) == 0, load(r, c + n), load(r, b + n)), out + n)
        elif kind == _KEEP:
            for n in range(BLOCKS):
                store(r, where(abs(load(r, a + n)) < _FORGOTTEN, 0.0, load(r, a + n)), out + n)
        elif kind == _EQUAL:
            for n in range(BLOCKS):
                store(r, where(load(r, a + n) == load(r, b + n), filled(r, 1.0), 0.0), out + n)
        elif kind == _LESS:
            for n in range(BLOCKS):
                store(r, where(load(r, a + n) < load(r, b + n), filled(r, 1.0), 0.0), out + n)
        elif kind == _EXP:
            for n in range(BLOCKS):
                store(r, exp(load(r, a + n)), out + n)
        elif kind == _LOG:
            for n in range(BLOCKS):
                store(r, log(load(r, a + n)), out + n)
        elif kind == _DIVIDE:
            for n in range(BLOCKS):
                store(r, load(r, a + n) / load(r, b + n), out + n)
        elif kind == _MAXIMUM:
            for n in range(BLOCKS):
                store(r, max(load(r, a + n), load(r, b + n)), out + n)
        elif kind == _MINIMUM:
            for n in range(BLOCKS):
                store(r, min(load(r, a + n), load(r, b + n)), out + n)
        elif kind == _ABSOLUTE:
            for n in range(BLOCKS):
                store(r, abs(load(r, a + n)), out + n)
        elif kind == _SQRT:
            for n in range(BLOCKS):
                store(r, sqrt(load(r, a + n)), out + n)
        elif kind == _WEIGH:
            for age in range(latest + 1):
                log_age = log(filled(r, age + 1.0))
                for n in range(BLOCKS):
                    store(series, max(exp(-log_age * load(r, a + n)), _FORGOTTEN), out // BLOCKS, age, n)
        else:
            _recall(r, series, a, b // BLOCKS, c // BLOCKS, latest, out)


@inlined
def _recall(
    r: np.ndarray, series: np.ndarray, new: Any, weights: Any, past: Any, latest: int, out: Any
) -> None:
    for n in range(BLOCKS):
        store(series, load(r, new + n), past, latest, n)
    # The four blocks are summed side by side, so that no addition waits for the one before.
    w = x = y = z = filled(r, 0.0)
    for age in range(latest + 1):
        w += load(series, weights, age, 0) * load(series, past, latest - age, 0)
        x += load(series, weights, age, 1) * load(series, past, latest - age, 1)
        y += load(series, weights, age, 2) * load(series, past, latest - age, 2)
        z += load(series, weights, age, 3) * load(series, past, latest - age, 3)
    store(r, w, out)
    store(r, x, out + 1)
    store(r, y, out + 2)
    store(r, z, out + 3)


@inlined
def refit_steps(
    panel: StepPanel,
    cell_edges: np.ndarray,
    first: int,
    stop: int,
    old_values: np.ndarray,
    old_fits: np.ndarray,
    values: np.ndarray,
    fits: np.ndarray,
) -> None:
    """Everybody is scored together, and afresh."""
    _run(panel, values, fits, panel.inputs[0], np.int64(0))
