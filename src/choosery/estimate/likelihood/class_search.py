"""The search for the highest of a latent class likelihood's many peaks."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from choosery.estimate.likelihood.class_likelihood import ClassLikelihood
from choosery.estimate.likelihood.optimiser import maximise
from choosery.runtime.seeds import stream
from choosery.runtime.work import checkpoint, each

_TOLERANCE = 1e-3
_SAME_OPTIMUM = 0.05
_ENOUGH_AT_BEST = 3
_LEADERS = 4
# A leader is left once every class has been replaced this many times in vain.
_IDLE_ROUNDS = 3


class LocalOptimum(NamedTuple):
    value: float
    parameters: np.ndarray


@dataclass(frozen=True, eq=False)
class ClassSearch:
    likelihood: ClassLikelihood
    pooled: np.ndarray
    seed: int

    def best(self, starts: int, threads: int | None) -> tuple[np.ndarray, int]:
        """The parameters at the highest peak found, and how many starts ended there.

        Renewed leaders count as one, since they tend to meet at lesser peaks too.
        """
        title = f"{self.likelihood.count} classes"
        optima = sorted(
            each(self._from_random, range(starts), title, threads), key=lambda local: -local.value
        )
        best = optima[0]
        if _reaching(best, optima) < min(_ENOUGH_AT_BEST, starts):
            renewed = each(self._renewed, list(enumerate(optima[:_LEADERS])), title, threads)
            best = max(renewed, key=lambda local: local.value)
        return best.parameters, max(1, _reaching(best, optima))

    def _from_random(self, start: int) -> LocalOptimum:
        rng = stream(self.seed, "start", self.likelihood.count, start)
        return self._maximise(self.likelihood.start(self.pooled, rng))

    def _renewed(self, leader: tuple[int, LocalOptimum]) -> LocalOptimum:
        """Replace one class at a time. A lesser peak has most classes right, which a new start would lose."""
        (rank, local), count = leader, self.likelihood.count
        rng, tries, last_rise = stream(self.seed, "renewal", count, rank), 0, 0
        while tries < last_rise + _IDLE_ROUNDS * count:
            fresh = self.likelihood.start(self.pooled, rng)
            found = self._maximise(self.likelihood.with_class_of(local.parameters, fresh, tries % count))
            tries += 1
            if found.value > local.value + _SAME_OPTIMUM:
                local, last_rise = found, tries
        return local

    def _maximise(self, start: np.ndarray) -> LocalOptimum:
        def objective(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            # One maximisation can be long, and Ctrl-C reaches only the main thread.
            checkpoint()
            return self.likelihood(parameters)

        optimum = maximise(objective, start, _TOLERANCE, constraints=self.likelihood.constraints)
        return LocalOptimum(float(np.nan_to_num(optimum.value, nan=-np.inf)), optimum.parameters)


def _reaching(best: LocalOptimum, optima: list[LocalOptimum]) -> int:
    return sum(local.value >= best.value - _SAME_OPTIMUM for local in optima)
