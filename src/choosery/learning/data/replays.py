"""The payoffs that simulated players meet when they play recorded trials again."""

from dataclasses import dataclass, replace

import numpy as np

from choosery.learning.data.trials import MISSED, Trials

_NEAREST = 10


@dataclass(frozen=True, eq=False)
class Replay:
    choice: np.ndarray
    """[row]: the choice to take where the player does not make one, as in a run's first trial."""
    payoffs: np.ndarray
    """[row, option]: what each would pay."""
    shown_if_chosen: np.ndarray
    """[row]."""
    shown_otherwise: np.ndarray
    """[row, option]."""
    uniform: np.ndarray
    """[row]: a random draw for the choice."""

    def played(self, trials: Trials, choice: np.ndarray) -> Trials:
        """The trials with these choices, and the payoffs that they would have shown."""
        chosen = choice[:, None] == np.arange(len(trials.options))
        seen = np.where(chosen, self.shown_if_chosen[:, None], self.shown_otherwise)
        return replace(trials, choice=choice, payoffs=np.where(seen, self.payoffs, np.nan))


class Replays:
    """Each row keeps its kind of feedback, and the payoffs that were seen.

    An unseen payoff is drawn from the ten nearest in time that the option showed in that run; failing those,
    from the option in that problem, and then from all that were seen.
    """

    def __init__(self, trials: Trials) -> None:
        self.trials, seen = trials, ~np.isnan(trials.payoffs)
        chosen = trials.choice[:, None] == np.arange(len(trials.options))
        self.shown_if_chosen, forgone = (seen & chosen).any(axis=1), seen & ~chosen
        self.shown_otherwise = forgone | (chosen & forgone.any(axis=1, keepdims=True))
        self.unseen = np.nonzero(~seen)
        self.pool, self.first, self.count = _pools(trials, seen, *self.unseen)

    def draw(self, rng: np.random.Generator) -> Replay:
        payoffs = self.trials.payoffs.copy()
        payoffs[self.unseen] = self.pool[self.first + rng.integers(self.count)]
        shown = self.shown_if_chosen, self.shown_otherwise
        return Replay(self.trials.choice, payoffs, *shown, rng.random(len(payoffs)))


def _pools(
    trials: Trials, seen: np.ndarray, row: np.ndarray, option: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Seen payoffs in one array, with where each unseen one's pool starts there, and its size."""
    seen_option, seen_row = np.nonzero(seen.T)
    rows, problems = len(trials.run), len(trials.problems)
    by_time, run = seen_option * rows + seen_row, trials.run[row]
    start, here, stop = (
        np.searchsorted(by_time, option * rows + each)
        for each in (trials.run_edges[run], row, trials.run_edges[run + 1])
    )
    count = np.minimum(stop - start, _NEAREST)
    first = np.clip(here - _NEAREST // 2, start, stop - count)
    payoffs, by_problem = (
        trials.payoffs[seen_row, seen_option],
        seen_option * problems + trials.problem[seen_row],
    )
    order, wanted = np.argsort(by_problem, kind="stable"), option * problems + trials.problem[row]
    start, stop = (np.searchsorted(by_problem[order], wanted, side) for side in ("left", "right"))
    first, count = np.where(count > 0, [first, count], [len(payoffs) + start, stop - start])
    first, count = np.where(count > 0, first, 0), np.where(count > 0, count, max(len(payoffs), 1))
    return np.concatenate([payoffs, payoffs[order], [0.0]]), first, count


def fresh_starts(trials: Trials, rng: np.random.Generator) -> np.ndarray:
    """The choices, with each run's first drawn evenly from the options that were available."""
    rows = np.flatnonzero((trials.choice != MISSED) & ~trials.follows_choice)
    keys = rng.random((len(rows), len(trials.options)))
    choice = trials.choice.copy()
    choice[rows] = (keys if trials.available is None else keys * trials.available[rows]).argmax(axis=1)
    return choice
