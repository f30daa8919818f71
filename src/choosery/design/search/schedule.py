"""How long a search runs, and what each sweep does. Effort is counted in work, so results can be repeated."""

from dataclasses import dataclass

import numpy as np

from choosery.kernels.lanes import WIDTH
from choosery.runtime.seeds import matched_normals

# Heat is in one attribute's share of a task's worth. The penalty on imbalance is a multiple of the heat.
_HOT, _COLD = 0.1, 0.003
_FIRST_PENALTY, _LAST_PENALTY = 1.5, 2.5
_LEARNING = 1.0
FINAL_PENALTY = 1.0
"""In tasks' worth, for each unit of squared imbalance."""
_GREEDY_SWEEPS = 3


@dataclass(frozen=True)
class Plan:
    """The draws are ``groups`` of ``group`` blocks each for cooling, then ``final`` blocks for judging."""

    group: int
    groups: int
    most_groups: int
    """How many of them one sweep uses by the end of cooling."""
    final: int
    moves: int
    """While cooling, the first this many moves are tried."""
    all_moves: int
    attributes: int
    balanced: bool

    def cooling(self, sweeps: int, rng: np.random.Generator) -> np.ndarray:
        """Falling heat on ever-changing draws, whose number grows, then greedy sweeps on fixed ones."""
        heat = np.geomspace(_HOT, _COLD, sweeps) / self.attributes
        penalty = heat * np.geomspace(_FIRST_PENALTY, _LAST_PENALTY, sweeps)
        tightening = np.geomspace(penalty[-1], FINAL_PENALTY, (4 + sweeps // 10) * self.balanced)
        greedy = len(tightening) + _GREEDY_SWEEPS
        growth = np.geomspace(1, self.most_groups + 0.99, sweeps)
        used = np.pad(np.floor(growth), (0, greedy), "edge")
        first = rng.integers(self.groups - used + 1) * self.group
        first[-_GREEDY_SWEEPS:] = first[-1]
        columns = (
            np.pad(heat, (0, greedy)),
            np.concatenate([penalty, tightening, [FINAL_PENALTY] * _GREEDY_SWEEPS]) * self.balanced,
            np.repeat([_LEARNING, 0], [sweeps + len(tightening), _GREEDY_SWEEPS]),
            first,
            used * self.group,
            self.moves,
        )
        return np.column_stack(np.broadcast_arrays(*columns))

    def polishing(self, sweeps: int = 4) -> np.ndarray:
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
