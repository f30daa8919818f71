"""Run the chains until they agree, keeping a bounded, evenly thinned record."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from choosery.core.population import PopulationDraws
from choosery.estimate.bayes.chain import Chain, batches
from choosery.estimate.bayes.diagnostics import Diagnosis, Targets, diagnose
from choosery.estimate.bayes.problem import Problem
from choosery.estimate.bayes.tuning import first_tuning
from choosery.estimate.bayes.warmup import warm_up
from choosery.kernels.bayes.arrays import Tuning
from choosery.runtime.progress import progress
from choosery.runtime.seeds import stream
from choosery.runtime.threads import Mapper, thread_pool

_MOST_KEPT, _MOST_KEPT_NUMBERS = 2000, 4_000_000
_MOST_SNAPSHOTS, _MOST_SNAPSHOT_NUMBERS = 640, 80_000_000
_FEWEST_PERSONAL, _MOST_PERSONAL, _PERSONAL_NUMBERS = 200, 2000, 1_000_000
# Warm-up starts again, longer, if the chains look like needing this many times its length.
_SLOW = 25
# After that and this many draws, chains give up if they look like needing this many times the cap.
_FAIR_TRIAL, _FAR = 1500, 2


def personal_draws(problem: Problem) -> int:
    """The most that a fit keeps of each person. With few, a surprising answer's chance is rough."""
    numbers = len(problem.place) * len(problem.panel.slides)
    return min(max(_PERSONAL_NUMBERS // numbers, _FEWEST_PERSONAL), _MOST_PERSONAL)


class Thinned:
    """Rows of every ``stride``-th sweep. The stride doubles whenever there would be more than ``most``."""

    def __init__(self, most: int) -> None:
        self.most, self.stride = most, 1
        self.rows: list[np.ndarray] = []

    def make_room(self, sweeps: int) -> None:
        while math.ceil(sweeps / self.stride) > self.most:
            self.stride *= 2
            self.rows = self.rows[::2]

    def wants(self, sweeps: np.ndarray) -> np.ndarray:
        return sweeps % self.stride == 0


class Trace:
    """What is kept of one chain after warm-up."""

    def __init__(self, chain: Any, targets: Targets) -> None:
        """``chain`` is a `Chain` or a `MixtureChain`."""
        panel, model, chains = chain.problem.panel, chain.problem.scaled.model, targets.chains
        kept = min(_MOST_KEPT, _MOST_KEPT_NUMBERS // (model.settings.mixture * len(panel.slides) ** 2))
        kept = max(kept, math.ceil(6 * targets.ess / chains), 800)
        snapshots = max(_MOST_SNAPSHOTS, personal_draws(chain.problem))
        snapshots = min(snapshots, _MOST_SNAPSHOT_NUMBERS // (panel.weight.size * len(panel.slides)))
        self.chain, self.sweeps = chain, 0
        self.kept = {part: Thinned(kept) for part in chain.kept}
        self.snapshots = Thinned(max(2, max(snapshots, 100) // chains))
        self.moments = np.zeros(())

    def make_room(self, sweeps: int) -> None:
        for each in *self.kept.values(), self.snapshots:
            each.make_room(sweeps)

    def extend(self, tuning: Tuning, count: int) -> None:
        sweeps = np.arange(self.sweeps, self.sweeps + count)
        wanted = self.snapshots.wants(sweeps)
        record = self.chain.record(np.zeros(count), np.where(wanted, wanted.cumsum() - 1, -1))
        self.chain.advance(tuning, record)
        for part, kept in self.kept.items():
            kept.rows += list(getattr(record, part)[kept.wants(sweeps)])
        self.snapshots.rows += [snapshot.copy() for snapshot in record.snapshots]
        self.moments = self.moments + record.moments
        self.sweeps += count


@dataclass(frozen=True, eq=False)
class Posterior:
    draws: PopulationDraws
    """In the data's units, chain after chain."""
    kept: dict[str, np.ndarray]
    """The same draws as the sampler records them."""
    diagnosis: Diagnosis
    traces: list[Trace]
    warm_up: int
    """Sweeps of each chain that were thrown away."""
    tuning: Tuning


def sample(problem: Problem, targets: Targets, *, seed: int, threads: int | None) -> Posterior:
    """Warm up and draw. If the draws show that warm-up was too short, they join it, and it is repeated."""
    chains = [Chain(problem, stream(seed, "chain", n)) for n in range(targets.chains)]
    tuning, length, discarded = first_tuning(problem), targets.warm_up, 0
    with thread_pool(threads) as run, progress("Hierarchical Bayes") as advance:
        while True:
            tuning = warm_up(chains, tuning, length, run, advance)
            discarded += length
            traces = [Trace(chain, targets) for chain in chains]
            for draws, kept, diagnosis in checks(traces, tuning, targets, length, run, advance):
                sweeps, shortfall = traces[0].sweeps, diagnosis.shortfall
                hopeless = length > targets.warm_up and (
                    not diagnosis.min_ess
                    or (sweeps >= _FAIR_TRIAL and sweeps * shortfall > _FAR * targets.draws)
                )
                if shortfall <= 1 or sweeps >= targets.draws or hopeless:
                    if not diagnosis.complete:
                        diagnosis = diagnose(problem.scaled.model, draws, targets, run, last=True)
                    return Posterior(draws, kept, diagnosis, traces, discarded, tuning)
                if min(sweeps * shortfall, targets.draws) > _SLOW * length >= 3 * sweeps:
                    break
            discarded += sweeps
            length *= 3


def checks(
    traces: list[Trace],
    tuning: Tuning,
    targets: Targets,
    warm_up: int,
    run: Mapper,
    advance: Callable[..., None],
) -> Iterator[tuple[PopulationDraws, dict[str, np.ndarray], Diagnosis]]:
    """Run on, and stop to look when the targets should be met, or after twice as long."""
    chain, sweeps, note = traces[0].chain, targets.first_check(warm_up), ""
    while True:
        for trace in traces:
            trace.make_room(sweeps)
        for batch in batches(chain.sweeps_at_once(tuning), sweeps - traces[0].sweeps):
            run(partial(Trace.extend, tuning=tuning, count=batch), traces)
            advance(note=f"{traces[0].sweeps:,} draws a chain{note}")
        kept = {
            part: np.array([row for trace in traces for row in trace.kept[part].rows]) for part in chain.kept
        }
        draws = chain.population(kept)
        diagnosis = diagnose(chain.problem.scaled.model, draws, targets, run, last=False)
        yield draws, kept, diagnosis
        note = f"; last ESS {diagnosis.min_ess:.0f}, R-hat {diagnosis.max_rhat:.3f}"
        sweeps = min(math.ceil(sweeps * np.clip(diagnosis.shortfall, 1.2, 2.0)), targets.draws)
