"""One person's trials, in the form that the likelihood kernels take."""

import math
from dataclasses import dataclass

import numpy as np

from choosery.errors import LimitError
from choosery.kernels.lanes import WIDTH, aligned_zeros
from choosery.kernels.learning.exploit import SIDE, SURPRISED, TOO_MANY, fill_wins, list_turns, trace
from choosery.kernels.learning.likelihood import PADDING, fill_chances
from choosery.kernels.learning.model import LOG_ZERO
from choosery.learning.data.trials import Trials
from choosery.learning.model import Model
from choosery.runtime.work import checkpoint

_MOST_SUMS = 2**19


@dataclass(frozen=True, eq=False)
class History:
    whose: str
    memory: int
    fields: np.ndarray
    edges: np.ndarray
    facts: np.ndarray
    scored: int
    """The number of trials that are not the first of a problem."""

    @classmethod
    def of(cls, trials: Trials, person: int, model: Model) -> "History":
        rows = slice(*trials.person_edges[person : person + 2])
        opens, chose_a, explore_a = trials.opens_run[rows], trials.chose_a[rows], trials.explore_a[rows]
        edges, scored = np.append(np.flatnonzero(opens), len(opens)), np.flatnonzero(~opens)
        fields = np.empty((SIDE + 1, len(opens)))
        fields[SIDE] = np.where(chose_a, 1.0, -1.0)
        trace(trials.payoff_a[rows], trials.payoff_b[rows], edges, model.first_gap, model.invariant, fields)
        facts = aligned_zeros((len(PADDING), max(1, math.ceil(len(scored) / WIDTH)) * WIDTH))
        facts.T[:] = PADDING
        before, first = np.append(0, chose_a.cumsum()), edges[opens.cumsum()[scored] - 1]
        share_of_a = (before[scored] - before[first]) / (scored - first)
        facts[:, : len(scored)] = (
            np.where(chose_a, explore_a, 1 - explore_a)[scored],
            chose_a[scored] == chose_a[scored - 1],
            fields[SURPRISED, scored - 1],
            np.where(chose_a[scored], share_of_a, 1 - share_of_a),
        )
        whose = f"{trials.source}, person {trials.people[person]}"
        return cls(whose, model.memory, fields, edges, _in_blocks(facts), len(scored))

    def wins(self, mus: np.ndarray, ws: np.ndarray) -> np.ndarray:
        """The chance that exploiting gives each choice: [w, each μ's k, block, lanes]."""
        wins = aligned_zeros((len(ws), int((mus + 1).sum()), self.facts[0].size))
        room, run = self._room((int(mus[-1]) + 1) // 2), 0
        while run < len(self.edges) - 1:
            checkpoint()
            run = fill_wins(self.fields, self.edges, run, self.memory, mus, ws, room, wins)
            if run == TOO_MANY:
                raise LimitError(
                    f"{self.whose}: a problem has too many different payoffs to count every sample of "
                    f"{mus[-1]}. Round the payoffs, lower the upper bound of mu, or limit the memory."
                )
        return _in_blocks(wins)

    def turns(self, mu: int, most_w: float, limit: int) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
        """The counts, shares and turns of `list_turns`, or None if there are over ``limit`` turns."""
        counts, shares = np.zeros((2, mu + 1, self.facts[0].size))
        turns = np.empty((limit, 3))
        listed = list_turns(
            self.fields, self.edges, self.memory, most_w, self._room(mu), counts, shares, turns
        )
        return None if listed == TOO_MANY else (_in_blocks(counts), _in_blocks(shares), turns[:listed])

    def probabilities(self, traits: np.ndarray) -> np.ndarray:
        """The probability of each scored choice."""
        epsilon, pi, mu, rho, w = traits
        out = np.empty_like(self.facts[0])
        fill_chances(
            self.facts, self.wins(np.array([int(mu)]), np.array([w]))[0], epsilon, log_of(pi), rho, out
        )
        return out.ravel()[: self.scored]

    def _room(self, draws: int) -> int:
        pool = min(int(np.diff(self.edges).max(initial=1)), self.memory)
        return min(2 * math.comb(pool + draws, draws), _MOST_SUMS)


def log_of(pi: float) -> float:
    return math.log(pi) if pi > 0 else LOG_ZERO


def _in_blocks(places: np.ndarray) -> np.ndarray:
    return places.reshape(*places.shape[:-1], -1, WIDTH)
