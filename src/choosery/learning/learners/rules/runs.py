"""Runs of trials side by side, in the form that a tape reads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from choosery.errors import LimitError
from choosery.kernels.lanes import WIDTH, aligned_zeros
from choosery.kernels.learning.steps import BATCH, BLOCKS, StepPanel, StepTape, run_steps
from choosery.learning.data.conditions import Cells
from choosery.learning.data.trials import MISSED, Trials
from choosery.learning.limits import MOST_BYTES


@dataclass(frozen=True, eq=False)
class Runs:
    """A step takes in the row ``now``, and gives a result for the row ``then``. Both are [step, run]."""

    source: str
    now: np.ndarray
    then: np.ndarray
    real: np.ndarray
    """False past a run's end, where its last step is repeated."""
    number: np.ndarray
    """[step]: counted from 1 in each batch."""
    edges: np.ndarray
    people: np.ndarray
    changes: np.ndarray
    cells: np.ndarray

    @classmethod
    def of(cls, trials: Trials, cells: Cells, wanted: np.ndarray) -> "Runs":
        """Up to each run's last ``wanted`` row. Rows with neither a choice nor a payoff are passed over."""
        last = np.full(len(trials.run_edges) - 1, -1)
        last[trials.run[wanted]] = np.flatnonzero(wanted)
        happened = (trials.choice != MISSED) | ~np.isnan(trials.payoffs).all(axis=1)
        rows = np.flatnonzero(happened & (np.arange(len(wanted)) <= last[trials.run]))
        _, starts, lengths = np.unique(trials.run[rows], return_index=True, return_counts=True)
        # Runs of like length share a batch, so that little is padding.
        order = np.argsort(-lengths, kind="stable")
        padded = np.append(order, np.full(-len(order) % BATCH, order[-1:].sum())).reshape(-1, BATCH)
        starts, steps = starts[padded], lengths[padded] - 1
        is_run = (np.arange(padded.size) < len(order)).reshape(padded.shape)
        edges = np.append(0, steps[:, 0].cumsum())
        batch = np.repeat(np.arange(len(padded)), steps[:, 0])
        step = (np.arange(edges[-1]) - edges[batch])[:, None]
        place = starts[batch] + np.minimum(step, steps[batch] - 1)
        now, then = rows[place], rows[place + 1]
        sets = np.stack([cells.of_row[now], cells.of_row[then]], axis=1).astype(np.int32)
        sets = sets[:, :1] if (sets[:, 0] == sets[:, 1]).all() else sets
        changed = (step[:, 0] == 0) | (sets != np.roll(sets, 1, axis=0)).any(axis=(1, 2))
        return cls(
            trials.source,
            now,
            then,
            (step < steps[batch]) & is_run[batch],
            step + 1,
            edges,
            np.where(is_run, trials.person[rows[starts]], -1),
            np.where(changed, changed.cumsum() - 1, -1),
            np.ascontiguousarray(sets[changed]),
        )

    def panel(
        self, tape: StepTape, names: Sequence[Any], read: Callable[[Any], Any], dtype: type
    ) -> StepPanel:
        """``read`` gives the input of each name, as [step, run]."""
        if (size := self.now.size * len(names) * np.dtype(dtype).itemsize) > MOST_BYTES:
            raise LimitError(
                f"{self.source}: the estimate would need {size / 2**30:.1f} GB, and the limit is "
                f"{MOST_BYTES // 2**30}. Use a sample of the people."
            )
        inputs = aligned_zeros((len(self.now), len(names), BATCH), dtype)
        for n, name in enumerate(names):
            inputs[:, n] = read(name)
        blocks = inputs.reshape(*inputs.shape[:2], BLOCKS, WIDTH)
        return StepPanel(tape, blocks, self.edges, self.changes, self.cells, self.people).with_own_room()

    def results(self, panel: StepPanel, values: np.ndarray) -> np.ndarray:
        """[step, run]."""
        results = np.empty((len(self.now), BLOCKS, WIDTH), panel.inputs.dtype)
        run_steps(panel, np.ascontiguousarray(values), np.empty(self.people.max(initial=0) + 1), results)
        return results.reshape(self.now.shape)
