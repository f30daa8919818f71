"""Everybody's trials in one table of wins, which makes a likelihood cost well under a microsecond."""

import math

import numpy as np
import pandas as pd
from scipy.special import ndtri

from choosery.errors import LimitError
from choosery.kernels.lanes import WIDTH, aligned_zeros
from choosery.kernels.learning.likelihood import PADDING
from choosery.kernels.learning.model import W
from choosery.kernels.learning.panel import TrialPanel
from choosery.learning.data.conditions import Cells
from choosery.learning.data.trials import Trials
from choosery.learning.learners.isaw.history import History
from choosery.learning.limits import MOST_BYTES
from choosery.learning.model import WIDER_MU, Model
from choosery.runtime.threads import thread_count
from choosery.runtime.work import each

_W_STEPS = 33
"""One for each bound, and a prime number between, so that no simple fraction lies on an edge."""
_SIMPLE_DENOMINATORS = range(2, 11)
# A problem's trials times its distinct sums of half a sample, which are looked up for each step of w.
_AFFORDABLE_LOOK_UPS = 600_000


def panel_of(
    trials: Trials, cells: Cells, model: Model, bounds: np.ndarray, threads: int | None
) -> tuple[TrialPanel, np.ndarray]:
    """The panel, and where each scored choice lies along its blocks and lanes."""
    (steps, rows), cell = _shape(model), cells.of_row[trials.scored]
    edges = _edges(cell, len(cells.person))
    if (size := _bytes(model, WIDTH * int(edges[-1]))) > MOST_BYTES:
        raise LimitError(
            f"{trials.source}: the joint estimate would need {size / 2**30:.1f} GB, and the limit is "
            f"{MOST_BYTES // 2**30}. Use a sample of the people, or lower the upper bound of mu."
        )
    ws, places = (
        _tabulated_ws(model),
        WIDTH * edges[cell] + pd.Series(cell).groupby(cell).cumcount().to_numpy(),
    )
    facts, wins = (
        aligned_zeros((count, edges[-1] * WIDTH), np.float32) for count in (len(PADDING), steps * rows)
    )
    facts.T[:] = PADDING
    person_edges = np.searchsorted(trials.person[trials.scored], np.arange(len(trials.people) + 1))

    def fill(person: int) -> None:
        own, to = (
            slice(*trials.person_edges[person : person + 2]),
            places[slice(*person_edges[person : person + 2])],
        )
        if len(to):
            history, wanted = (
                History.of(trials, person, model),
                np.flatnonzero(trials.scored[own][~trials.opens_run[own]]),
            )
            facts[:, to] = history.facts.reshape(len(facts), -1)[:, wanted]
            wins[:, to] = history.wins(model.mus, ws).reshape(len(wins), -1)[:, wanted]

    each(fill, range(len(trials.people)), "Counting samples", threads)
    blocks = (each.reshape(len(each), -1, WIDTH) for each in (facts, wins))
    return TrialPanel(next(blocks), next(blocks), edges, steps, bounds, mu_cuts(model)), places


def mu_cuts(model: Model) -> np.ndarray:
    return ndtri(np.arange(1, len(model.mus)) / len(model.mus))


def affordable_threads(trials: int, model: Model, threads: int | None) -> int:
    """For work in which each thread holds a panel of its own."""
    model = model.but(mu=(1, WIDER_MU)) if "mu" in model.learnt else model
    return max(1, min(thread_count(threads), MOST_BYTES // _bytes(model, trials)))


def is_affordable(trials: Trials, model: Model) -> bool:
    """Whether the panel fits in memory, and its samples are quick to count."""
    runs = np.split((trials.payoff_a - trials.payoff_b).round(9), trials.run_edges[1:-1])
    draws = int(model.mus[-1]) // 2
    look_ups = max(
        len(run) * math.comb(min(len(np.unique(run, equal_nan=False)), model.memory) + draws - 1, draws)
        for run in runs
    )
    blocks = int(_edges(trials.person[trials.scored], len(trials.people))[-1])
    return look_ups <= _AFFORDABLE_LOOK_UPS and _bytes(model, WIDTH * blocks) <= MOST_BYTES


def _tabulated_ws(model: Model) -> np.ndarray:
    """The bounds, and each step's centre or else its simplest fraction, since those are where samples tie."""
    low, high = model.bounds[W]
    if low == high:
        return np.array([low])
    edges = np.linspace(low, high, _W_STEPS - 1)
    ws = (edges[:-1] + edges[1:]) / 2
    for denominator in reversed(_SIMPLE_DENOMINATORS):
        fractions = (np.floor(edges[:-1] * denominator + 1e-9) + 1) / denominator
        ws = np.where(fractions < edges[1:], fractions, ws)
    return np.array([low, *ws, high])


def _edges(cell: np.ndarray, cells: int) -> np.ndarray:
    """From each scored choice's cell."""
    return np.append(0, np.maximum(-(-np.bincount(cell, minlength=cells) // WIDTH), 1).cumsum())


def _bytes(model: Model, trials: int) -> int:
    return 4 * math.prod(_shape(model)) * trials


def _shape(model: Model) -> tuple[int, int]:
    """The steps of w, and the rows of wins for each."""
    return _W_STEPS if "w" in model.varying else 1, int((model.mus + 1).sum())
