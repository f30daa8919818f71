"""Balance in an adaptive design: what the next task may show without running ahead of the fair shares."""

import numpy as np

from choosery.design.balance import Balance
from choosery.kernels.design.balance import Room
from choosery.kernels.design.rules import HIDDEN


class Pace:
    """Only linear attributes are held to their shares, as their middle levels would seldom appear.

    A level with a taste of its own is shown as often as this person's doubt about it deserves.
    """

    def __init__(self, balance: Balance) -> None:
        experiment, self._balance = balance.space.experiment, balance
        linear = np.array([a.coding == "linear" and len(a.levels) > 2 for a in experiment.attributes])
        linear &= bool(experiment.rules.balance)
        followers = balance.pairs.attributes[:, 1]
        # An attribute that follows another is paced within each level of that one, and not overall.
        self._paced = np.append(linear & ~np.isin(range(len(linear)), followers), linear[followers])
        rules = balance.space.rules
        self._fixed = balance.cells(rules.options[None, ~rules.varied, :, 0])
        self._shares = np.empty((0, 0))
        if self._paced.any():
            self._shares = balance.shares.sum(axis=0) * balance.rates[:, None]

    def room(self, asked: np.ndarray, rng: np.random.Generator) -> Room:
        """A level may run one showing ahead of its share. ``asked`` holds the levels of the tasks so far."""
        pairs = self._balance.pairs
        if not self._paced.any():
            return Room(pairs, self._shares)
        shown = self._counted(self._balance.cells(asked))
        room = self._shares * (len(asked) + 1) + 1 - shown
        for table, cell in enumerate(pairs.cell, asked.shape[2]):
            # A status quo has no share in a pair, yet the kernel counts its showing.
            fixed = self._counted(self._fixed)[table, cell]
            varied = (shown[table, cell] - fixed * len(asked)) * (cell != HIDDEN)
            room[table, cell] = fixed + _room_within(self._shares[table, cell], varied, rng)
        room[~self._paced] = room[:, HIDDEN] = np.inf
        return Room(pairs, room)

    def _counted(self, cells: np.ndarray) -> np.ndarray:
        """[table, cell], over all alternatives."""
        counts = np.zeros_like(self._shares)
        np.add.at(counts, (np.arange(len(counts)), cells), 1)
        return counts


def _room_within(shares: np.ndarray, shown: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """[leading level, level]: the room in the next showing of each brand, say, for each of its prices.

    One person sees a brand only a few times. With a whole showing to spare, all would see the same prices,
    so the spare part is random. The price that is furthest behind always has room.
    """
    due = shares / shares.sum(axis=1, keepdims=True).clip(1e-12) * (shown.sum(axis=1, keepdims=True) + 1)
    room = np.where(shares > 0, due - shown + rng.random(shares.shape), 0)
    return np.where(room == room.max(axis=1, keepdims=True), room.clip(1), room.clip(0))
