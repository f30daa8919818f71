"""Each person's estimates, from the chains' running sums and thinned snapshots."""

import math
from itertools import islice

import numpy as np

from choosery.core.fit import INTERVAL, Individuals
from choosery.estimate.bayes.problem import Problem
from choosery.estimate.bayes.sampling import Trace, personal_draws

_AT_ONCE = 2**17


def individuals(problem: Problem, traces: list[Trace]) -> Individuals:
    """Takes the snapshots out of ``traces`` a few at a time, so that they are never held twice."""
    scaled = problem.scaled
    sums = np.sum([trace.moments for trace in traces], axis=0) / sum(trace.sweeps for trace in traces)
    first, second = (problem.by_person(each) for each in sums)
    unit = scaled.unit * np.exp(scaled.offset * scaled.model.logged)

    draws = np.empty((sum(len(trace.snapshots.rows) for trace in traces), *first.shape), np.float32)
    snapshots = (trace.snapshots.rows.pop(0) for trace in traces for _ in range(len(trace.snapshots.rows)))
    for some in np.array_split(draws, min(len(draws), math.ceil(draws.size / _AT_ONCE))):
        blocks = np.stack(list(islice(snapshots, len(some))), axis=1)
        some[:] = scaled.latent(problem.by_person(blocks)).swapaxes(0, 1)

    transform = scaled.model.transform
    ends = np.stack([_interval(draws[..., k]) for k in range(len(unit))], axis=-1)
    low, high = np.sort(transform.keeping(False).natural(ends), axis=0)
    kept = np.ascontiguousarray(draws[:: math.ceil(len(draws) / personal_draws(problem))])
    mean = scaled.origin.values(unit * first + scaled.offset * ~scaled.model.logged)
    sd = unit * np.sqrt((second - first**2).clip(0))
    # The running sums hold no products of two coefficients, and an order ties each to its neighbours.
    grown = scaled.model.within(scaled.model.blocks.tastes) & scaled.growth.any()
    values = transform.natural(draws) if grown.any() or len(transform.rows) else draws
    for k in np.flatnonzero(scaled.origin.sheared | grown):
        sd[:, k] = values[..., k].std(axis=0, ddof=1, dtype=float)
    mean[:, grown] = values[..., grown].mean(axis=0, dtype=float)
    for k in np.flatnonzero(transform.restricted):
        low[:, k], high[:, k] = _interval(values[..., k])
    return Individuals(mean, sd, low, high, kept)


def _interval(draws: np.ndarray) -> np.ndarray:
    """[2, person]. The k-th of n ordered draws has k / (n + 1) below it on average, however small n is."""
    ordered = np.ascontiguousarray(draws.T)
    # Sorting rows is several times quicker than np.quantile's partial sorts.
    ordered.sort()
    count = len(draws)
    places = (np.array([1 - INTERVAL, 1 + INTERVAL]) / 2 * (count + 1) - 1).clip(0, count - 1)
    below, above = (ordered[:, end(places).astype(int)].astype(float) for end in (np.floor, np.ceil))
    return (below + places % 1 * (above - below)).T
