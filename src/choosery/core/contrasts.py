"""What a change in an alternative does to a person's utility. Part-worths and values in money rest on it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from choosery.core.model import Model
from choosery.core.tasks import Tasks

_STEP = 1e-5
# A term that must be worked out for every person and draw is averaged over no more profiles than this.
_MOST_PROFILES = 32


class Curve(NamedTuple):
    """One of `Utility.varying`, at some profiles."""

    term: int
    profiles: Tasks
    """Each is a task of its own."""
    weights: np.ndarray
    """[row, profile]."""


@dataclass(frozen=True, eq=False)
class Contrasts:
    """Changes in utility, one for each row."""

    model: Model
    linear: np.ndarray
    """[row, coefficient]: what each does to x, in the terms that are the same for everybody."""
    curves: tuple[Curve, ...] = ()

    def __len__(self) -> int:
        return len(self.linear)

    @classmethod
    def between(cls, model: Model, sets: Sequence[Tasks], weights: np.ndarray) -> Self:
        """Each row of ``weights`` [row, set] combines the mean utilities of some sets of profiles.

        The sets are alike but for what is changed. Products with a covariate are left out, as the tastes
        of a simulated population include them.
        """
        utility, bare = model.utility, [replace(each, context={}) for each in sets]
        means = [utility.code(each, without=utility.varying).mean(axis=(0, 1)) for each in bare]
        linear = np.pad(weights @ np.array(means), ((0, 0), (0, len(model.names) - len(model.terms))))
        curves = (_curve(model, k, bare, weights) for k in utility.varying)
        return cls(model, linear, tuple(curve for curve in curves if len(curve.profiles)))

    @classmethod
    def slope(
        cls, model: Model, profiles: Tasks, name: str, step: float, follow: Callable[[Tasks], Tasks] = replace
    ) -> Self:
        """For one unit more of an attribute. ``step`` is about its SD; ``follow`` moves its dependants."""
        a, step = model.experiment.names.index(name), _STEP * (step or 1.0)
        sets = [follow(with_value(profiles, a, profiles.values[..., a] + each)) for each in (-step, step)]
        return cls.between(model, sets, np.array([[-1.0, 1.0]]) / (2 * step))

    @classmethod
    def stacked(cls, model: Model, parts: Sequence[Self]) -> Self:
        ends = np.cumsum([0, *map(len, parts)])
        curves = [
            curve._replace(weights=np.pad(curve.weights, ((ends[n], ends[-1] - ends[n + 1]), (0, 0))))
            for n, part in enumerate(parts)
            for curve in part.curves
        ]
        return cls(
            model, np.vstack([np.empty((0, len(model.names))), *(p.linear for p in parts)]), (*curves,)
        )

    def select(self, rows: slice) -> Self:
        curves = tuple(curve._replace(weights=curve.weights[rows]) for curve in self.curves)
        return replace(self, linear=self.linear[rows], curves=curves)

    @cached_property
    def _rows(self) -> list[Self]:
        """Each with only the curves that it uses."""
        rows = (self.select(slice(n, n + 1)) for n in range(len(self)))
        return [replace(row, curves=tuple(c for c in row.curves if c.weights.any())) for row in rows]

    @property
    def involved(self) -> np.ndarray:
        """[coefficient]: whether some row depends on it."""
        involved = abs(self.linear).sum(axis=0) > 0
        for k, _, _ in self.curves:
            involved[k] = True
            involved[self.model.blocks.shapes] |= np.isin(
                self.model.utility.shapes, self.model.terms[k].variables
            )
        return involved

    def utilities(self, gamma: np.ndarray, facts: Tasks | None = None) -> np.ndarray:
        """[..., member, row], for people with the coefficients ``gamma`` [..., member, coefficient].

        The context of ``facts`` has each member's covariates. Without them, they are typical.
        """
        result = gamma @ self.linear.T
        for k, profiles, weights in self.curves:
            column = self.model.varying_column(k, profiles, gamma, facts)[..., 0]
            result = result + gamma[..., [k]] * (column @ weights.T)
        return result

    def in_turn(self, gamma: np.ndarray, facts: Tasks | None = None) -> np.ndarray:
        """[..., member]: `utilities`, where the members take one row each, in turn."""
        result = np.empty(gamma.shape[:-1])
        for n, row in enumerate(self._rows[: gamma.shape[-2]]):
            theirs = slice(n, None, len(self))
            own = None if facts is None else facts.select(theirs)
            result[..., theirs] = row.utilities(gamma[..., theirs, :], own)[..., 0]
        return result


def with_value(profiles: Tasks, a: int, value: float | np.ndarray) -> Tasks:
    """The profiles with attribute a set, wherever they show it."""
    values = profiles.values.copy()
    values[..., a] = np.where(np.isnan(values[..., a]), np.nan, value)
    return replace(profiles, values=values)


def profiles_in(tasks: Tasks, cells: np.ndarray) -> Tasks:
    """The alternatives at these positions, task × slots + slot, each as a task of its own."""
    t, slot = np.divmod(cells, tasks.label.shape[1])
    at, context = (t[:, None], slot[:, None]), {name: column[t] for name, column in tasks.context.items()}
    return Tasks(tasks.values[at], tasks.available[at], tasks.label[at], tasks.labels, context)


def _curve(model: Model, k: int, sets: list[Tasks], weights: np.ndarray) -> Curve:
    """Profiles that are the same to the term are merged, and dropped if their weights cancel."""
    term, count = model.terms[k], len(sets[0])
    read = [a for a, name in enumerate(model.experiment.names) if name in term.variables]
    for kept in np.arange(count), np.unique(np.arange(_MOST_PROFILES) * count // _MOST_PROFILES):
        profiles = Tasks.joined([each.select(kept) for each in sets])
        keys = np.column_stack([profiles.values[:, 0, read], profiles.label * bool(term.labels)])
        keys = np.nan_to_num(keys, nan=np.inf)
        _, first, which = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        if len(first) <= _MOST_PROFILES * len(sets):
            break
    merged = np.zeros((len(first), len(weights)))
    np.add.at(merged, which.ravel(), weights.T.repeat(len(kept), axis=0) / len(kept))
    counts = abs(merged).max(axis=1) > 1e-9 * abs(weights).max()
    return Curve(k, profiles.select(first[counts]), merged[counts].T)
