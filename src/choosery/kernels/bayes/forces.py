"""The people's force on the population: slopes of their part of the log target, with u held.

That part is Σ weight · (log-likelihood − ½ d'Σ⁻¹d − log det C). The force is taken both before and after
each person's step, in the shares ``leapfrog.before`` and ``leapfrog.after``.
"""

import numpy as np

from choosery.kernels.bayes.arrays import LeapfrogStep, Panel, Tuning, Work
from choosery.kernels.bayes.standardise import symmetric_entry
from choosery.kernels.compile import inlined
from choosery.kernels.information import solve_upper
from choosery.kernels.lanes import Lanes, load, store


@inlined
def clear(sums: np.ndarray) -> None:
    for side in range(2):
        for a in range(sums.shape[1]):
            for b in range(sums.shape[2]):
                store(sums, 0.0, side, a, b)


@inlined
def add_forces(panel: Panel, tuning: Tuning, b: int, leapfrog: LeapfrogStep, work: Work) -> None:
    block, pair, forces, weight = work.block, work.pair, work.forces, load(panel.weight, b)
    for a in range(len(panel.random)):
        store(forces.response, _shared_out(leapfrog, pair.slope, a), a)
        store(forces.peak, load(block.offset, a), a)
    solve_upper(block.factor, forces.response)
    solve_upper(block.factor, forces.peak)
    information, sums = tuning.information[b], forces.mean[forces.side[b]]
    for k in range(len(information)):
        force = _shared_out(leapfrog, pair.score, k)
        for a in range(len(panel.random)):
            force -= symmetric_entry(information, k, panel.random[a]) * load(forces.response, a)
        for e in range(len(sums)):
            store(sums, load(sums, e, k) + weight * force * load(panel.explanatory, b, e), e, k)
    _add_precision_force(leapfrog, weight, work, forces.precision[forces.side[b]])


@inlined
def _shared_out(leapfrog: LeapfrogStep, both: np.ndarray, a: int) -> Lanes:
    return leapfrog.before * load(both, 0, a) + leapfrog.after * load(both, 1, a)


@inlined
def _add_precision_force(leapfrog: LeapfrogStep, weight: Lanes, work: Work, sums: np.ndarray) -> None:
    """The symmetric part of S − ½ d d' − response · peak', where S is the slope that passes through C.

    The slope in C is the lower triangle of −(d − peak) slope' − diag(1 / C_aa), and equals that of 2 S C.
    So S follows column by column, from the last.
    """
    factor, deviation, slope = work.block.factor, work.pair.deviation, work.pair.slope
    through, peak, response = work.forces.through_factor, work.forces.peak, work.forces.response
    for b in range(len(factor) - 1, -1, -1):
        old, new, pivot = (
            leapfrog.before * load(slope, 0, b),
            leapfrog.after * load(slope, 1, b),
            load(factor, b, b),
        )
        old_own, new_own = leapfrog.before * load(deviation, 0, b), leapfrog.after * load(deviation, 1, b)
        for a in range(len(factor) - 1, b - 1, -1):
            was, now = load(deviation, 0, a), load(deviation, 1, a)
            entry = -0.5 * ((was - load(peak, a)) * old + (now - load(peak, a)) * new)
            if a == b:
                entry -= 0.5 * (leapfrog.before + leapfrog.after) * pivot
            for k in range(len(factor) - 1, b, -1):
                entry -= load(through, a, k) * load(factor, k, b)
            entry *= pivot
            store(through, entry, a, b)
            store(through, entry, b, a)
            direct = was * old_own + now * new_own
            direct += load(response, a) * load(peak, b) + load(response, b) * load(peak, a)
            store(sums, load(sums, a, b) + weight * (entry - 0.5 * direct), a, b)
