"""Each level's fair share of the showings, and how far a design is from it.

The levels of an attribute have equal shares. Where constraints tie it to others, those that fit have equal
shares within each combination of the others: a brand's prices, say. Rules between alternatives may put that
out of reach, so under constraints the shares are those of a sample of admissible tasks, raked towards it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from choosery.core.rules.admissible import TaskSpace
from choosery.core.rules.ties import fitting_pairs, leaders
from choosery.core.terms import Term
from choosery.kernels.design.balance import Pairs, Tally
from choosery.kernels.design.rules import HIDDEN

_SHOWINGS_PER_CELL, _FEWEST_SHOWINGS, _MOST_SHOWINGS = 64, 8192, 65_536
_RAKING_ROUNDS = 12
# Unbounded raking would meet `rail.price > coach.price` by keeping only tasks where they differ by one step.
_MOST_RAKING = 2.0
_NEARLY_WHOLE = 0.05


@dataclass(frozen=True, eq=False)
class Balance:
    """Tables and their cells are as in `kernels.design.balance`."""

    space: TaskSpace
    terms: Sequence[Term]

    @cached_property
    def groups(self) -> np.ndarray:
        """[alternative]: the first one with which it shares its balance of levels; −1 if it is fixed."""
        rules, experiment = self.space.rules, self.space.experiment
        own = {label for term in self.terms for label in term.labels}
        apart = experiment.rules.balance == "per_alternative"
        traits = [
            j if apart or label in own else rules.allowed[j].tobytes() + rules.ties.fits[j].tobytes()
            for j, label in enumerate(experiment.labels)
        ]
        first = [
            next(i for i, other in enumerate(traits) if other == trait and (rules.varied[i] or i == j))
            for j, trait in enumerate(traits)
        ]
        return np.where(rules.varied, first, -1).astype(np.int64)

    @cached_property
    def pairs(self) -> Pairs:
        """The pairs of attributes where a level of one rules out some levels of the other."""
        rules, attributes, cells = self.space.rules, [], []
        for a in rules.ties.order:
            for leader in leaders(rules.ties, a):
                fits = fitting_pairs(rules.ties, rules.allowed, leader, a)[rules.varied]
                if (fits != fits.any(axis=1, keepdims=True) & fits.any(axis=2, keepdims=True)).any():
                    used = fits.any(axis=0)
                    attributes.append((leader, a))
                    cells.append(np.where(used, used.cumsum().reshape(used.shape) - 1, HIDDEN))
        width = rules.allowed.shape[2]
        return Pairs(
            np.array(attributes, np.int64).reshape(-1, 2), np.array(cells, np.int64).reshape(-1, width, width)
        )

    @cached_property
    def shape(self) -> tuple[int, int, int]:
        """The numbers of alternatives, tables and cells."""
        alternatives, attributes, width = self.space.rules.allowed.shape
        cells = max(width, int(self.pairs.cell.max(initial=0)) + 2)
        return alternatives, attributes + len(self.pairs.cell), cells

    @cached_property
    def shares(self) -> np.ndarray:
        """[alternative, table, cell]: its fair share of the times that the alternative shows the table."""
        rules, shares = self.space.rules, np.zeros(self.shape)
        _, attributes, width = rules.allowed.shape
        shares[:, :attributes, :width] = rules.allowed / rules.counts[..., None]
        if self._constrained.any():
            raked = _proportions(self.counts(self._sample, self._raked_weights()))[self.groups]
            shares = np.where(rules.varied[:, None, None] & self._constrained[:, None], raked, shares)
        return shares

    @cached_property
    def rates(self) -> np.ndarray:
        """[table]: the share of tasks that show it, which is 1 unless profiles are partial."""
        rules = self.space.rules
        hideable = max(int(rules.hideable.sum()), 1)
        single = np.where(rules.hideable, 1 - rules.hidden / hideable, 1.0)
        first, second = self.pairs.attributes.T
        beside_another = 1 - rules.hidden / max(hideable - 1, 1)
        second_rate = np.where(rules.hideable[first] & rules.hideable[second], beside_another, single[second])
        return np.append(single, single[first] * second_rate)

    def cells(self, levels: np.ndarray) -> np.ndarray:
        """[task, alternative, table]: the cell that is shown."""
        (first, second), cell = self.pairs.attributes.T, self.pairs.cell
        return np.dstack([levels, cell[np.arange(len(cell)), levels[..., first], levels[..., second]]])

    def counts(self, levels: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """[group, table, cell], with ``weights`` [task] if given. A group goes by its first alternative."""
        counts, varied = np.zeros(self.shape), self.groups >= 0
        cells = self.groups[varied, None], np.arange(self.shape[1]), self.cells(levels)[:, varied]
        np.add.at(counts, cells, 1 if weights is None else weights[:, None, None])
        counts[..., HIDDEN] = 0
        return counts

    def tally(self, levels: np.ndarray, leaning: np.ndarray | float) -> Tally:
        """For a search that starts from these tasks. A cell may have its due rounded up or down."""
        due, counts = self._per_task * len(levels), self.counts(levels) + leaning
        if self._constrained.any():
            # Each attribute keeps its usual mean count, by which partial profiles choose what to show.
            usual, attributes = np.zeros(self.shape[:2]), levels.shape[2]
            usual[:, :attributes] = due.sum(axis=2)[:, :attributes] / self.space.rules.counts
            counts[..., :HIDDEN] += ((usual[..., None] - _midpoint(due)) * self._constrained[:, None])[
                ..., :HIDDEN
            ]
        return Tally(self.groups, self.pairs, self._weights, due > 0, counts, np.zeros_like(counts))

    def leaning(self, counts: np.ndarray) -> np.ndarray:
        """Half a showing for each cell that these counts already show more than its share."""
        return 0.5 * (counts > counts.sum(axis=2, keepdims=True) * self.shares + 1e-9)

    def random_leaning(self, tasks: int, rng: np.random.Generator) -> np.ndarray:
        """Rounds the due of tied pairs at random, so that different people see different ones."""
        leaning, paired = np.zeros(self.shape), np.s_[:, len(self.space.rules.values) :, :HIDDEN]
        due = self._per_task[paired] * tasks
        leaning[paired] = _midpoint(due) - due - rng.uniform(-0.5, 0.5, due.shape)
        return leaning

    @cached_property
    def _per_task(self) -> np.ndarray:
        """[group, table, cell]: the showings that are due to it in each task."""
        members = np.bincount(self.groups[self.groups >= 0], minlength=len(self.groups))
        return members[:, None, None] * self.shares * self.rates[:, None]

    @cached_property
    def _constrained(self) -> np.ndarray:
        """[table]."""
        return np.append(self.space.rules.ties.constrained, np.ones(len(self.pairs.cell), bool))

    @cached_property
    def _weights(self) -> np.ndarray:
        """[table]. Without these, partial profiles would show attributes of many levels most."""
        levels = self.space.rules.counts.max(axis=0).clip(2)
        single = levels / levels.min() if self.space.rules.hidden else np.ones(len(levels))
        return np.append(single, np.ones(len(self.pairs.cell)))

    @cached_property
    def _sample(self) -> np.ndarray:
        wanted = _SHOWINGS_PER_CELL * self.shape[2] * len(set(self.groups) - {-1})
        return self.space.showings(int(np.clip(wanted, _FEWEST_SHOWINGS, _MOST_SHOWINGS)))

    def _raked_weights(self) -> np.ndarray:
        """[task of the sample]: iterative proportional fitting, with a bounded factor for each level."""
        ties, varied = self.space.rules.ties, self.groups >= 0
        sample, margins = self._sample[:, varied], []
        for a in np.flatnonzero(ties.constrained).tolist():
            # Its levels are to be equal within a context: a group, and the levels that lead it.
            context = _numbered(
                [self.groups[varied], sample[..., a] == HIDDEN, *(sample[..., b] for b in leaders(ties, a))]
            )
            cell = _numbered([context, sample[..., a]])
            margins.append(
                (cell, context.ravel()[np.unique(cell, return_index=True)[1]], np.zeros(cell.max() + 1))
            )
        logs, slots, bound = np.zeros(len(sample)), sample.shape[1], np.log(_MOST_RAKING)
        # A task's weight has a factor for each alternative, so a whole step could overshoot.
        for cell, context_of, factors in margins * (_RAKING_ROUNDS * slots):
            shown = np.bincount(cell.ravel(), np.repeat(np.exp(logs - logs.max()), slots))
            even = (np.bincount(context_of, shown) / np.bincount(context_of))[context_of]
            step = (factors + np.log(even / shown) / slots).clip(-bound, bound) - factors
            factors += step
            logs += step[cell].sum(axis=1)
        return np.exp(logs - logs.max())


def _midpoint(due: np.ndarray) -> np.ndarray:
    """Halfway between the whole numbers on either side, so that a squared distance favours neither."""
    return (np.floor(due + _NEARLY_WHOLE) + np.ceil(due - _NEARLY_WHOLE)) / 2


def _proportions(counts: np.ndarray) -> np.ndarray:
    totals = counts.sum(axis=-1, keepdims=True)
    return np.divide(counts, totals, out=np.zeros_like(counts), where=totals > 0)


def _numbered(columns: Sequence[np.ndarray]) -> np.ndarray:
    """A number from 0 up for each combination of these arrays' values, which are −1 or more."""
    arrays = [array + 1 for array in np.broadcast_arrays(*columns)]
    keys = np.ravel_multi_index(arrays, [array.max() + 1 for array in arrays])
    return np.unique(keys, return_inverse=True)[1].reshape(keys.shape)
