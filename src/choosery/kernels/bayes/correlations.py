"""The prior on the correlations, when it learns how strong they are, and at which origin.

With ``extra`` more degrees of freedom, the density of Σ gains the factor exp(−extra · Q / 2), where
Q = log det Σ + Σ_a log (Σ⁻¹)_aa is 0 without correlations. Another origin shears Σ. That keeps det Σ and
volumes, and turns a number's (Σ⁻¹)_aa into d'Σ⁻¹d, where d = e_a + share · parts. A grid of extras and
origins is summed out.
"""

import math

import numpy as np

from choosery.kernels.bayes.arrays import Origins, Prior, Slopes
from choosery.kernels.bayes.matrices import own_precision, product
from choosery.kernels.compile import inlined, subroutine


@subroutine
def weigh_grid(prior: Prior, root: np.ndarray, out: Slopes) -> float:
    """Fill ``out.weights`` and ``out.ratios``, and return the log of the summed factor."""
    shared, weights = prior.shared, out.weights
    dependence, best, summed = 0.0, -np.inf, 0.0
    for a in range(len(root)):
        dependence += math.log(own_precision(root, a) / root[a, a] ** 2)
    _set_ratios(shared.origins, root, out.ratios)
    for g in range(len(weights)):
        more = 0.0
        for n in range(out.ratios.shape[1]):
            more += math.log(out.ratios[g, n])
        of_origin = shared.origins.log_weights[g] - _linked_degrees(prior) * more / 2
        for i in range(weights.shape[1]):
            of_extra = shared.extra_log_weights[i] - shared.extra_degrees[i] * (dependence + more) / 2
            weights[g, i] = of_origin + of_extra
            best = max(best, weights[g, i])
    for g in range(len(weights)):
        for i in range(weights.shape[1]):
            weights[g, i] = math.exp(weights[g, i] - best)
            summed += weights[g, i]
    for g in range(len(weights)):
        for i in range(weights.shape[1]):
            weights[g, i] /= summed
    return best + math.log(summed)


@inlined
def draw_from_grid(
    prior: Prior, root: np.ndarray, out: Slopes, rng: np.random.Generator
) -> tuple[int, float]:
    """An origin and the extra degrees of freedom, given Σ."""
    weigh_grid(prior, root, out)
    left = rng.random()
    for g in range(len(out.weights)):
        for i in range(out.weights.shape[1]):
            left -= out.weights[g, i]
            if left < 0:
                return g, prior.shared.extra_degrees[i]
    return len(out.weights) - 1, prior.shared.extra_degrees[-1]


@inlined
def add_grid_slope(prior: Prior, root: np.ndarray, slopes: Slopes, share: float, out: np.ndarray) -> None:
    """Add this share of the symmetric slope in Σ⁻¹ of `weigh_grid`, which has just filled ``slopes``."""
    origins, extras, extra = prior.shared.origins, prior.shared.extra_degrees, 0.0
    for g in range(len(slopes.weights)):
        extra += product(slopes.weights[g], extras, len(extras))
    extra = share * extra / 2
    for a in range(len(root)):
        out[a, a] -= extra / own_precision(root, a)
        for b in range(len(root)):
            out[a, b] += extra * slopes.covariance[a, b]
    for g in range(1, len(slopes.weights)):
        power = 0.0
        for i in range(len(extras)):
            power += share * slopes.weights[g, i] * (_linked_degrees(prior) + extras[i]) / 2
        for n in range(len(origins.numbers)):
            a = origins.numbers[n]
            pull = power / own_precision(root, a)
            out[a, a] += pull
            add_outer(origins, g, n, -pull / slopes.ratios[g, n], out)


@inlined
def add_outer(origins: Origins, g: int, n: int, scale: float, out: np.ndarray) -> None:
    """Add scale · d d', for number n at origin g."""
    a, share = origins.numbers[n], origins.shares[g, n]
    out[a, a] += scale
    for c in origins.constants:
        entry = scale * share * origins.parts[n, c]
        out[a, c] += entry
        out[c, a] += entry
        for other in origins.constants:
            out[c, other] += entry * share * origins.parts[n, other]


@inlined
def _linked_degrees(prior: Prior) -> float:
    partners = 0
    for each in prior.partners:
        partners = max(partners, each)
    return prior.degrees + partners


@inlined
def _set_ratios(origins: Origins, root: np.ndarray, ratios: np.ndarray) -> None:
    for n in range(len(origins.numbers)):
        a, cross, square = origins.numbers[n], 0.0, 0.0
        for k in range(len(root)):
            whitened = product(root[k], origins.parts[n], k + 1)
            square += whitened * whitened
            if k >= a:
                cross += whitened * root[k, a]
        own = own_precision(root, a)
        for g in range(len(ratios)):
            share = origins.shares[g, n]
            ratios[g, n] = 1.0 + share * (2 * cross + share * square) / own
