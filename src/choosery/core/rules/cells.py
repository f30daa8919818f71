"""The combinations of two attributes' levels that a study allows."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from choosery.core.experiment import Experiment
from choosery.core.rules.products import product_rules
from choosery.core.tasks import Tasks

_MOST_CELLS = 50_000
"""Over all alternatives. The limit on coefficients leaves few interactions that are larger."""


@dataclass(frozen=True, eq=False)
class Cells:
    experiment: Experiment
    pair: tuple[str, ...]
    grid: Tasks
    """A task for each combination, with a slot for each alternative that has both attributes."""
    allowed: np.ndarray
    """[combination, alternative]: whether its own levels and the constraints on these two permit it."""

    @classmethod
    def with_bans(cls, experiment: Experiment, pair: Sequence[str], ignored: Collection[str]) -> Self | None:
        """None unless these are two categorical attributes, and some of their cells are banned."""
        if len(pair) != 2 or len(set(pair) & set(experiment.names)) != 2:
            return None
        a, b = attributes = [experiment.attribute(name) for name in pair]
        # Where the study lists no alternatives, one without a name stands for those of the data.
        known = [*experiment.labels, *[""] * (experiment.rules.alternatives is None)]
        labels = [n for n in known if n not in ignored and experiment.has(n, a) and experiment.has(n, b)]
        if (
            "linear" in (a.coding, b.coding)
            or not 0 < len(a.levels) * len(b.levels) * len(labels) <= _MOST_CELLS
        ):
            return None
        positions = [experiment.names.index(name) for name in pair]
        values = np.full((len(a.levels) * len(b.levels), len(labels), len(experiment.names)), np.nan)
        allowed = np.ones(values.shape[:2], bool)
        for attribute, at, levels in zip(attributes, positions, np.meshgrid(a.values, b.values), strict=True):
            values[..., at] = levels.reshape(-1, 1)
            allowed &= np.stack(
                [np.isin(levels.ravel(), experiment.own_values(n, attribute)) for n in labels], 1
            )
        grid = Tasks.complete(values, labels)
        for rule in product_rules(experiment):
            if set(rule.attributes.values()) <= set(positions):
                allowed &= ~rule.broken(grid)
        return None if allowed.all() else cls(experiment, tuple(pair), grid, allowed)

    def breached_by(self, tasks: Tasks) -> bool:
        """Whether an alternative in these tasks shows a combination that is banned for it."""
        positions = [self.experiment.names.index(name) for name in self.pair]
        unlisted = [label for label in tasks.labels if label not in self.experiment.labels]
        for slot, label in enumerate(self.grid.labels):
            shown = tasks.values[..., positions][
                tasks.available & tasks.among([label] if label else unlisted)
            ]
            banned = self.grid.values[~self.allowed[:, slot], slot][:, positions]
            if any((shown == cell).all(axis=1).any() for cell in banned):
                return True
        return False
