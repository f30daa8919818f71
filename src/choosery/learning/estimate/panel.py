"""Everybody's trials in one table of wins, which makes a likelihood cost well under a microsecond."""

import math

import numpy as np

from choosery.errors import LimitError
from choosery.kernels.lanes import WIDTH, aligned_zeros
from choosery.kernels.learning.likelihood import PADDING
from choosery.kernels.learning.model import W
from choosery.kernels.learning.panel import TrialPanel
from choosery.learning.data.trials import Trials
from choosery.learning.estimate.history import History
from choosery.learning.limits import MOST_BYTES
from choosery.learning.model import WIDER_MU, Model
from choosery.runtime.threads import thread_count
from choosery.runtime.work import each

W_CELLS = 33
"""One for each bound, and a prime number between, so that no simple fraction lies on an edge."""
_SIMPLE_DENOMINATORS = range(2, 11)
# A problem's trials times its distinct sums of half a sample, which are looked up for each cell of w.
_AFFORDABLE_LOOK_UPS = 600_000


def panel_of(trials: Trials, model: Model, threads: int | None) -> TrialPanel:
    cells, rows = _shape(model)
    edges = _edges(trials)
    if (size := _bytes(model, WIDTH * int(edges[-1]))) > MOST_BYTES:
        raise LimitError(
            f"{trials.source}: the joint estimate would need {size / 2**30:.1f} GB, and the limit is "
            f"{MOST_BYTES // 2**30}. Use a sample of the people, or lower the upper bound of mu."
        )
    ws = _tabulated_ws(model)
    facts, wins = (
        aligned_zeros((count, edges[-1], WIDTH), np.float32) for count in (len(PADDING), cells * rows)
    )

    def fill(person: int) -> None:
        history, blocks = History.of(trials, person, model), slice(edges[person], edges[person + 1])
        facts[:, blocks] = history.facts
        wins[:, blocks] = history.wins(model.mus, ws).reshape(len(wins), -1, WIDTH)

    each(fill, range(len(trials.people)), "Counting samples", threads)
    return TrialPanel(facts, wins, edges, cells)


def affordable_threads(trials: int, model: Model, threads: int | None) -> int:
    """For work in which each thread holds a panel of its own."""
    model = model.but(mu=(1, WIDER_MU)) if "mu" in model.learnt else model
    return max(1, min(thread_count(threads), MOST_BYTES // _bytes(model, trials)))


def is_affordable(trials: Trials, model: Model) -> bool:
    """Whether the panel fits in memory, and its samples are quick to count."""
    runs = np.split((trials.payoff_a - trials.payoff_b).round(9), trials.run_edges[1:-1])
    draws = int(model.mus[-1]) // 2
    look_ups = max(
        len(run) * math.comb(min(len(np.unique(run)), model.memory) + draws - 1, draws) for run in runs
    )
    return look_ups <= _AFFORDABLE_LOOK_UPS and _bytes(model, WIDTH * int(_edges(trials)[-1])) <= MOST_BYTES


def scored_places(trials: Trials, panel: TrialPanel) -> np.ndarray:
    """Where each scored trial lies along the panel's blocks and lanes."""
    counts = _scored(trials)
    return np.arange(counts.sum()) + np.repeat(panel.edges[:-1] * WIDTH - counts.cumsum() + counts, counts)


def _tabulated_ws(model: Model) -> np.ndarray:
    """The bounds, and each cell's centre or else its simplest fraction, since those are where samples tie."""
    low, high = model.bounds[W]
    if low == high:
        return np.array([low])
    edges = np.linspace(low, high, W_CELLS - 1)
    ws = (edges[:-1] + edges[1:]) / 2
    for denominator in reversed(_SIMPLE_DENOMINATORS):
        fractions = (np.floor(edges[:-1] * denominator + 1e-9) + 1) / denominator
        ws = np.where(fractions < edges[1:], fractions, ws)
    return np.array([low, *ws, high])


def _edges(trials: Trials) -> np.ndarray:
    return np.append(0, np.maximum(-(-_scored(trials) // WIDTH), 1).cumsum())


def _bytes(model: Model, trials: int) -> int:
    return 4 * math.prod(_shape(model)) * trials


def _shape(model: Model) -> tuple[int, int]:
    """The cells of w, and the rows of wins for each."""
    return W_CELLS if "w" in model.varying else 1, int((model.mus + 1).sum())


def _scored(trials: Trials) -> np.ndarray:
    return np.bincount(trials.person[~trials.opens_run], minlength=len(trials.people))
