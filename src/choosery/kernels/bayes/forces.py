"""The people's force on the population: slopes of their part of the log target, with u held.

That part is Σ weight · (log-likelihood − ½ d'Σ⁻¹d − log det C). The force is taken both before and after
each person's leap, in the shares ``leap.before`` and ``leap.after``.
"""

import numpy as np

from choosery.kernels.bayes.arrays import Leap, Panel, Tuning, Work
from choosery.kernels.bayes.standardise import symmetric_entry
from choosery.kernels.compile import inlined
from choosery.kernels.information import solve_upper
from choosery.kernels.lanes import Lanes, filled, load, store


@inlined
def clear(sums: np.ndarray) -> None:
    for side in range(2):
        for a in range(sums.shape[1]):
            for b in range(sums.shape[2]):
                store(sums, 0.0, side, a, b)


@inlined
def add_forces(panel: Panel, tuning: Tuning, b: int, leap: Leap, work: Work) -> None:
    block, pair, forces, weight = work.block, work.pair, work.forces, load(panel.weight, b)
    for a in range(len(panel.random)):
        store(forces.response, _shared_out(leap, pair.slope, a), a)
        store(forces.peak, load(block.offset, a), a)
    solve_upper(block.factor, forces.response)
    solve_upper(block.factor, forces.peak)
    information, sums = tuning.information[b], forces.mean[forces.side[b]]
    for k in range(len(information)):
        force = _shared_out(leap, pair.score, k)
        for a in range(len(panel.random)):
            force -= symmetric_entry(information, k, panel.random[a]) * load(forces.response, a)
        for e in range(len(sums)):
            store(sums, load(sums, e, k) + weight * force * load(panel.explanatory, b, e), e, k)
    _invert(block.factor, forces.inverse)
    _set_product(leap, work)
    _add_precision_force(leap, weight, work, forces.precision[forces.side[b]])


@inlined
def _shared_out(leap: Leap, both: np.ndarray, a: int) -> Lanes:
    return leap.before * load(both, 0, a) + leap.after * load(both, 1, a)


@inlined
def _invert(factor: np.ndarray, inverse: np.ndarray) -> None:
    for a in range(len(factor)):
        for b in range(a + 1):
            entry = filled(factor, 1.0 if a == b else 0.0)
            for k in range(b, a):
                entry -= load(factor, a, k) * load(inverse, k, b)
            store(inverse, entry * load(factor, a, a), a, b)


@inlined
def _set_product(leap: Leap, work: Work) -> None:
    """Φ(u slope' + I) C⁻¹, where Φ keeps the lower triangle and halves the diagonal, as in the derivative
    of a Cholesky factor."""
    position, slope, inverse = work.pair.position, work.pair.slope, work.forces.inverse
    for b in range(len(inverse)):
        before, after = filled(inverse, 0.0), filled(inverse, 0.0)
        for a in range(b, len(inverse)):
            half = 0.5 * load(inverse, a, b)
            old, new = load(slope, 0, a) * half, load(slope, 1, a) * half
            entry = leap.before * (load(position, 0, a) * (before + old) + half)
            entry += leap.after * (load(position, 1, a) * (after + new) + half)
            store(work.forces.product, entry, a, b)
            before, after = before + 2.0 * old, after + 2.0 * new


@inlined
def _add_precision_force(leap: Leap, weight: Lanes, work: Work, sums: np.ndarray) -> None:
    """The symmetric part of −½ d d' − response · peak' − inverse' · product."""
    deviation, (_, _, _, inverse, product, peak, response) = work.pair.deviation, work.forces
    for a in range(len(inverse)):
        old, new = leap.before * load(deviation, 0, a), leap.after * load(deviation, 1, a)
        for b in range(a + 1):
            one = old * load(deviation, 0, b) + load(response, a) * load(peak, b)
            other = new * load(deviation, 1, b) + load(response, b) * load(peak, a)
            for k in range(a, len(inverse)):
                one += load(inverse, k, a) * load(product, k, b)
                other += load(inverse, k, b) * load(product, k, a)
            store(sums, load(sums, a, b) - 0.5 * weight * (one + other), a, b)
