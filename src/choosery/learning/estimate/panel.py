"""Everybody's trials in one table of wins, which makes a likelihood cost well under a microsecond."""

import numpy as np

from choosery.errors import LimitError
from choosery.kernels.lanes import WIDTH, aligned_zeros
from choosery.kernels.learning.likelihood import PADDING
from choosery.kernels.learning.model import W
from choosery.kernels.learning.panel import Panel
from choosery.learning.data.trials import Trials
from choosery.learning.estimate.history import History
from choosery.learning.model import Model
from choosery.runtime.threads import thread_count
from choosery.runtime.work import each

W_CELLS = 32
MOST_BYTES = 2 * 2**30


def panel_of(trials: Trials, model: Model, threads: int | None) -> Panel:
    cells, rows = _shape(model)
    edges = np.append(0, np.maximum(-(-_scored(trials) // WIDTH), 1).cumsum())
    if (size := 4 * cells * rows * WIDTH * int(edges[-1])) > MOST_BYTES:
        raise LimitError(
            f"{trials.source}: the joint estimate would need {size / 2**30:.1f} GB, and the limit is "
            f"{MOST_BYTES // 2**30}. Use a sample of the people, or lower the upper bound of mu."
        )
    ws = model.trait_at(W, (np.arange(cells) + 0.5) / cells)
    facts, wins = (
        aligned_zeros((count, edges[-1], WIDTH), np.float32) for count in (len(PADDING), cells * rows)
    )

    def fill(person: int) -> None:
        history, blocks = History.of(trials, person, model), slice(edges[person], edges[person + 1])
        facts[:, blocks] = history.facts
        wins[:, blocks] = history.wins(model.mus, ws).reshape(len(wins), -1, WIDTH)

    each(fill, range(len(trials.people)), "Counting samples", threads)
    return Panel(facts, wins, edges, cells)


def affordable_threads(trials: int, model: Model, threads: int | None) -> int:
    """For work in which each thread holds a panel of its own."""
    cells, rows = _shape(model)
    return max(1, min(thread_count(threads), MOST_BYTES // (4 * cells * rows * trials)))


def scored_places(trials: Trials, panel: Panel) -> np.ndarray:
    """Where each scored trial lies along the panel's blocks and lanes."""
    counts = _scored(trials)
    return np.arange(counts.sum()) + np.repeat(panel.edges[:-1] * WIDTH - counts.cumsum() + counts, counts)


def _shape(model: Model) -> tuple[int, int]:
    """The cells of w, and the rows of wins for each."""
    return W_CELLS if "w" in model.varying else 1, int((model.mus + 1).sum())


def _scored(trials: Trials) -> np.ndarray:
    return np.bincount(trials.person[~trials.opens_run], minlength=len(trials.people))
