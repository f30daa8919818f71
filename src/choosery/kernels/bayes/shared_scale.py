"""The log density of the prior under which tastes share a scale, and its slopes.

It is stated on tastes in utility, at the median person: a lognormal taste or a value in money is its latent
value's image a, and changes of the latent value count d = ∂a/∂latent times. Every factor but one is the
same when all tastes are multiplied by one number. That one is the prior of the total spread of utility.
The density is with respect to the means, the covariates' effects and the logarithms of the SDs.

A constant whose origin is learnt counts by the SD that is left after its regression on the numeric tastes.
That SD is the same at every origin, and given the correlations at any one it is a fixed multiple of the
constant's SD there. So this density is normalised at every origin, and favours none.
"""

import math

import numpy as np

from choosery.kernels.bayes.arrays import Origins, Panel, ScalePrior, Slopes
from choosery.kernels.bayes.matrices import invert_lower, product
from choosery.kernels.compile import inlined, subroutine

TOTAL_SHAPE = 12.0
"""Of the gamma on the square root of the total spread."""
SD_SHAPE = 2.5
"""Of the Dirichlet on the normal tastes' SDs."""
MEAN_SCALE, MEAN_DEGREES = 0.4, 1.0
"""Of the means' t. The scale is over the mean of those SDs."""
LEAST_SIZE = 0.5
"""Stands for that mean if no normal taste is random."""
EFFECT_DEGREES = 3.0


@subroutine
def log_density(panel: Panel, prior: ScalePrior, mean: np.ndarray, root: np.ndarray, out: Slopes) -> float:
    """Fill ``out`` too."""
    _begin(panel, mean, root, out)
    _set_variances(prior.origins, out)
    density = _total_spread(panel, prior, out) + _directions(panel, prior, out)
    density += _own_units(panel, prior, mean, out)
    _to_covariance(prior.origins, out)
    return density + _to_latent(panel, out)


@inlined
def _begin(panel: Panel, mean: np.ndarray, root: np.ndarray, out: Slopes) -> None:
    invert_lower(root, out.factor)
    for a in range(len(root)):
        out.on_log_sd[a] = 0.0
        for b in range(a + 1):
            out.covariance[a, b] = out.covariance[b, a] = product(out.factor[a], out.factor[b], b + 1)
            out.on_covariance[a, b] = out.on_covariance[b, a] = 0.0
    for e in range(mean.shape[0]):
        for k in range(mean.shape[1]):
            out.on_mean[e, k] = 0.0
    for k in range(len(panel.transform.signs)):
        unit = 1.0
        if 0 <= panel.transform.numeraire != k:
            unit = -panel.transform.signs[panel.transform.numeraire] * math.exp(
                mean[0, panel.transform.numeraire]
            )
        out.unit[k] = (
            unit * panel.transform.signs[k] * math.exp(mean[0, k]) if panel.transform.signs[k] else unit
        )
        out.on_log_unit[k] = 0.0
        for e in range(len(mean)):
            out.utility[e, k] = out.unit[k] * (1.0 if panel.transform.signs[k] and not e else mean[e, k])


@inlined
def _set_variances(origins: Origins, out: Slopes) -> None:
    """Gram–Schmidt under Σ gives the constants' residuals."""
    size, numbers, rows = len(out.variance), origins.numbers, out.residuals
    for a in range(size):
        out.variance[a] = out.covariance[a, a]
    for n in range(len(numbers)):
        _set_residual(numbers[n], numbers, n, out)
    for c in origins.constants:
        _set_residual(c, numbers, len(numbers), out)
        out.variance[c] = product(rows[c], out.covariance[c], size)


@inlined
def _set_residual(a: int, numbers: np.ndarray, count: int, out: Slopes) -> None:
    """Of coefficient a on the first ``count`` numbers, whose own residuals are set."""
    rows, size = out.residuals, len(out.variance)
    for b in range(size):
        rows[a, b] = a == b
    for n in range(count):
        k = numbers[n]
        slope = product(rows[a], out.covariance[k], size) / product(rows[k], out.covariance[k], size)
        for b in range(size):
            rows[a, b] -= slope * rows[k, b]


@inlined
def _to_covariance(origins: Origins, out: Slopes) -> None:
    """Move the slopes in the log SDs to Σ. A residual's variance is r'Σr, and least at its own r."""
    size = len(out.variance)
    for c in origins.constants:
        slope, out.on_log_sd[c] = 0.5 * out.on_log_sd[c] / out.variance[c], 0.0
        for a in range(size):
            for b in range(size):
                out.on_covariance[a, b] += slope * out.residuals[c, a] * out.residuals[c, b]
    for a in range(size):
        out.on_covariance[a, a] += 0.5 * out.on_log_sd[a] / out.variance[a]


@inlined
def _total_spread(panel: Panel, prior: ScalePrior, out: Slopes) -> float:
    """A gamma density for √T, where T² is the mean over people of β' metric β."""
    tastes, random, square = len(panel.transform.signs), panel.random, 0.0
    for e in range(len(out.utility)):
        for k in range(tastes):
            out.on_utility[e, k] = product(prior.metric[k], out.utility[e], tastes)
            square += out.on_utility[e, k] * out.utility[e, k]
    varying = _varying_tastes(panel)
    for a in range(varying):
        for b in range(varying):
            weight = out.unit[random[a]] * out.unit[random[b]] * prior.metric[random[a], random[b]]
            out.on_covariance[a, b] = weight
            square += weight * out.covariance[a, b]
    relative = math.sqrt(math.sqrt(square) / prior.total)
    out.on_sizes[0] = TOTAL_SHAPE * (relative - 1.0) / 2
    slope = -out.on_sizes[0] / square
    for e in range(len(out.utility)):
        for k in range(tastes):
            out.on_utility[e, k] *= slope
    for a in range(varying):
        for b in range(varying):
            out.on_covariance[a, b] *= slope / 2
            out.on_log_unit[random[a]] += 2 * out.on_covariance[a, b] * out.covariance[a, b]
    return TOTAL_SHAPE * (math.log(relative) - relative)


@inlined
def _directions(panel: Panel, prior: ScalePrior, out: Slopes) -> float:
    """Dirichlet shares for the SDs. Given those, a multivariate t for the means, and a t for each effect."""
    tastes, random, means = len(panel.transform.signs), panel.random, out.utility[0]
    varying, count, summed, density = _varying_tastes(panel), 0, 0.0, 0.0
    for a in range(varying):
        if not panel.transform.signs[random[a]]:
            sd = abs(out.unit[random[a]]) * math.sqrt(out.variance[a])
            count, summed, density = count + 1, summed + sd, density + SD_SHAPE * math.log(sd)
    usual_sd = summed / count if count else LEAST_SIZE
    squares, free = 0.0, 0
    for k in range(tastes):
        free += not panel.held[k]
        squares += means[k] * product(prior.mean_metric[k], means, tastes)
    width = MEAN_DEGREES * (MEAN_SCALE * usual_sd) ** 2
    power = MEAN_DEGREES - count * SD_SHAPE
    density += power * math.log(usual_sd) - (free + MEAN_DEGREES) / 2 * math.log(width + squares)
    pull = (free + MEAN_DEGREES) / (width + squares)
    on_usual_sd = power - pull * width

    size_square, on_size = squares / tastes + usual_sd**2, 0.0
    for a in range(varying):
        k = random[a]
        if not panel.transform.signs[k]:
            for e in range(1, 1 + _effects(panel, out, k)):
                part, on_effect = _student(out.utility[e, k], prior.effect[k] ** 2 * size_square)
                density += part
                on_size -= 1.0 + on_effect * out.utility[e, k]
                out.on_utility[e, k] += on_effect
    for k in range(tastes):
        out.on_utility[0, k] += (on_size / (tastes * size_square) - pull) * product(
            prior.mean_metric[k], means, tastes
        )
    out.on_sizes[1], out.on_sizes[2] = on_size, 0.0
    on_usual_sd += on_size * usual_sd**2 / size_square
    for a in range(varying):
        k = random[a]
        if not panel.transform.signs[k]:
            slope = SD_SHAPE + on_usual_sd * abs(out.unit[k]) * math.sqrt(out.variance[a]) / summed
            out.on_log_sd[a] += slope
            # A value in money and each of its effects bring a Jacobian; the mean's is counted later.
            out.on_log_unit[k] += slope + _effects(panel, out, k)
            density += _effects(panel, out, k) * math.log(abs(out.unit[k]))
    return density


@inlined
def _own_units(panel: Panel, prior: ScalePrior, mean: np.ndarray, out: Slopes) -> float:
    """Logarithms and the scale have no unit: gamma SDs and t effects, of fixed sizes."""
    density = 0.0
    for a in range(len(panel.random)):
        k = panel.random[a]
        if k >= len(panel.transform.signs) or panel.transform.signs[k]:
            relative = math.sqrt(out.variance[a]) / prior.own_sd[k]
            density += prior.own_shape[k] * (math.log(relative) - relative)
            out.on_log_sd[a] += prior.own_shape[k] * (1.0 - relative)
            out.on_sizes[2] -= prior.own_shape[k] * (1.0 - relative)
            for e in range(1, 1 + _effects(panel, out, k)):
                part, out.on_mean[e, k] = _student(mean[e, k], prior.effect[k] ** 2)
                density += part
                out.on_sizes[1] -= 1.0 + out.on_mean[e, k] * mean[e, k]
    return density


@inlined
def _to_latent(panel: Panel, out: Slopes) -> float:
    """Apply the chain rule, and return the log Jacobian of the means."""
    density = 0.0
    for k in range(len(panel.transform.signs)):
        density += math.log(abs(out.unit[k])) * (not panel.held[k])
        on_log_unit = out.on_log_unit[k] + (not panel.held[k])
        for e in range(len(out.utility)):
            on_log_unit += out.on_utility[e, k] * out.utility[e, k]
            if e or not panel.transform.signs[k]:
                out.on_mean[e, k] += out.on_utility[e, k] * out.unit[k]
        if panel.transform.signs[k]:
            out.on_mean[0, k] += on_log_unit
        if 0 <= panel.transform.numeraire != k:
            out.on_mean[0, panel.transform.numeraire] += on_log_unit
    return density


@inlined
def _effects(panel: Panel, out: Slopes, k: int) -> int:
    """How many effects of covariates this random coefficient has."""
    return 0 if panel.held[k] else len(out.utility) - 1


@inlined
def _student(value: float, square_scale: float) -> tuple[float, float]:
    """The log density of Student's t, and its slope."""
    width = EFFECT_DEGREES * square_scale
    density = -0.5 * (math.log(width) + (EFFECT_DEGREES + 1) * math.log1p(value * value / width))
    return density, -(EFFECT_DEGREES + 1) * value / (width + value * value)


@inlined
def _varying_tastes(panel: Panel) -> int:
    """They come first among the random coefficients."""
    count = 0
    for k in panel.random:
        count += k < len(panel.transform.signs)
    return count
