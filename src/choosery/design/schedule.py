"""How long a search runs, and what each sweep does. Effort is counted in work, so results can be repeated."""

from dataclasses import dataclass

import numpy as np

from choosery.kernels.lanes import WIDTH

# Heat is for one attribute's share of a task's worth. All were tuned on random studies.
_HOT, _COLD = 0.25, 0.01
_FIRST_PENALTY, _LAST_PENALTY = 0.1, 1.0
_LEARNING = 0.2
FINAL_PENALTY = 1.0
"""In tasks' worth, for each unit of squared imbalance."""
_GREEDY_SWEEPS = 6


@dataclass(frozen=True)
class Plan:
    """The draws are ``groups`` of ``group`` blocks each for cooling, then ``final`` blocks for judging."""

    group: int
    groups: int
    final: int
    moves: int
    """While cooling, the first this many moves are tried."""
    all_moves: int
    attributes: int
    balanced: bool

    def cooling(self, sweeps: int, rng: np.random.Generator) -> np.ndarray:
        """Falling heat on ever-changing draws, whose number grows, then greedy sweeps on fixed ones."""
        progress = np.linspace(0, 1, sweeps)
        heat = _HOT * (_COLD / _HOT) ** progress / self.attributes
        penalty = _FIRST_PENALTY * (_LAST_PENALTY / _FIRST_PENALTY) ** progress * _HOT / self.attributes
        used = np.minimum(2 ** np.floor(3.99 * progress**2), self.groups)
        first = rng.integers(self.groups - used + 1) * self.group
        columns = heat, penalty * self.balanced, _LEARNING, first, used * self.group, self.moves
        cooled = np.column_stack(np.broadcast_arrays(*columns)).astype(float)
        greedy = np.repeat(cooled[-1:], _GREEDY_SWEEPS + 3 * self.balanced, axis=0)
        greedy[:, 0] = 0
        if self.balanced:
            greedy[:, 1] = np.geomspace(penalty[-1], FINAL_PENALTY, 5)[
                np.minimum(1 + np.arange(len(greedy)), 4)
            ]
            greedy[4:, 2] = 0
        return np.vstack([cooled, greedy])

    def polishing(self, sweeps: int = _GREEDY_SWEEPS) -> np.ndarray:
        """Greedy sweeps with every move, on the final draws."""
        row = 0, FINAL_PENALTY * self.balanced, 0, self.group * self.groups, self.final, self.all_moves
        return np.tile(np.array(row, float), (sweeps, 1))

    def judging(self) -> np.ndarray:
        return self.polishing(1) * (1, 1, 1, 1, 1, 0)

    def normals(self, dimensions: int, rng: np.random.Generator) -> np.ndarray:
        """[draw, dimension]."""
        groups = matched_normals(self.groups, self.group * WIDTH, dimensions, rng)
        final = matched_normals(1, self.final * WIDTH, dimensions, rng) if self.final else ()
        return np.vstack([*groups, *final])


def matched_normals(sets: int, count: int, dimensions: int, rng: np.random.Generator) -> np.ndarray:
    """[set, draw, dimension]: mirrored pairs with an exact covariance, so a set integrates cubics exactly."""
    left, _, right = np.linalg.svd(rng.standard_normal((sets, count // 2, dimensions)), full_matrices=False)
    half = left @ right * np.sqrt(max(count // 2, dimensions))
    return np.stack([half, -half], axis=2).reshape(sets, count, dimensions)
