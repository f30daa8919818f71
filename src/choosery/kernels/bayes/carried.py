"""The posterior of the population with everybody held in standard form, and its gradient.

As the population moves, each person is carried to where their own posterior goes: those whose answers
say little follow it, and those whose answers say much stay.
"""

import numpy as np

from choosery.kernels.bayes.arrays import Forces, Panel, People, Scratch, Tuning, Work
from choosery.kernels.bayes.likelihood import log_likelihood, set_latent
from choosery.kernels.bayes.standardise import approximate, from_standard, population_term, symmetric_entry
from choosery.kernels.compile import inlined
from choosery.kernels.information import log_determinant, solve_upper
from choosery.kernels.lanes import Lanes, filled, load, store, total


@inlined
def carry_people(panel: Panel, tuning: Tuning, work: Work, people: People, moved: bool) -> float:
    """Σ weight · (log-likelihood − ½ d'Σ⁻¹d − log det C), with its slopes in ``work.forces``.

    If the population has ``moved``, ``people`` are first placed anew.
    """
    block, forces = work.block, work.forces
    _clear(forces.mean)
    _clear(forces.precision)
    density = 0.0
    for b in range(len(panel.weight)):
        deviation, score, weight = people.deviation[b], people.score[b], load(panel.weight, b)
        approximate(panel, tuning, b, block)
        if moved:
            from_standard(block, work.standard[b], deviation)
            set_latent(block.centre, deviation, panel.random, work.task.gamma)
            store(people.log_likelihood, log_likelihood(panel, b, work.task, score), b)
        own = load(people.log_likelihood, b) + population_term(block, panel.random, deviation, score)
        density += total(weight * (own - 0.5 * log_determinant(block.factor, len(deviation))))
        for a in range(len(deviation)):
            store(forces.response, load(block.slope, a), a)
            store(work.slopes, load(block.slope, a), b, a)
            store(forces.peak, load(block.offset, a), a)
        solve_upper(block.factor, forces.response)
        solve_upper(block.factor, forces.peak)
        _add_mean_force(panel, tuning.information[b], b, score, forces)
        _add_precision_force(block, work.standard[b], deviation, weight, forces)
    return density


@inlined
def _clear(sums: np.ndarray) -> None:
    for a in range(sums.shape[0]):
        for b in range(sums.shape[1]):
            store(sums, 0.0, a, b)


@inlined
def _add_mean_force(panel: Panel, information: np.ndarray, b: int, score: np.ndarray, forces: Forces) -> None:
    for k in range(len(score)):
        force = load(score, k)
        for a in range(len(panel.random)):
            force -= symmetric_entry(information, k, panel.random[a]) * load(forces.response, a)
        force *= load(panel.weight, b)
        for e in range(len(forces.mean)):
            store(forces.mean, load(forces.mean, e, k) + force * load(panel.explanatory, b, e), e, k)


@inlined
def _add_precision_force(
    block: Scratch, standard: np.ndarray, deviation: np.ndarray, weight: Lanes, forces: Forces
) -> None:
    """Add the symmetric part of −½ d d' − response · peak' − Y'Z, where Y = C⁻¹ and Z = Φ(u slope' + I) Y.

    Φ keeps the lower triangle and halves the diagonal, as in the derivative of a Cholesky factor.
    """
    size, factor, inverse, product = len(deviation), block.factor, forces.inverse, forces.product
    for a in range(size):
        for b in range(a + 1):
            entry = filled(factor, 1.0 if a == b else 0.0)
            for k in range(b, a):
                entry -= load(factor, a, k) * load(inverse, k, b)
            store(inverse, entry * load(factor, a, a), a, b)
    for b in range(size):
        above = filled(factor, 0.0)
        for a in range(b, size):
            half = 0.5 * load(inverse, a, b)
            term = load(block.slope, a) * half
            store(product, load(standard, a) * (above + term) + half, a, b)
            above += 2.0 * term
    for a in range(size):
        for b in range(a + 1):
            one = load(deviation, a) * load(deviation, b) + load(forces.response, a) * load(forces.peak, b)
            other = load(forces.response, b) * load(forces.peak, a)
            for k in range(a, size):
                one += load(inverse, k, a) * load(product, k, b)
                other += load(inverse, k, b) * load(product, k, a)
            store(forces.precision, load(forces.precision, a, b) - 0.5 * weight * (one + other), a, b)
