"""The normal population of latent traits: its prior, its density, and proposals for changing it."""

import math

import numpy as np

from choosery.kernels.compile import helper, inlined, subroutine
from choosery.kernels.learning.chain import Population

# The priors: mean ~ N(0, 1), SD ~ Gamma(2, rate _SD_RATE) and correlations ~ LKJ(_LKJ).
_SD_RATE, _LKJ = 3.0, 2.0


@inlined
def normal_share(z: float) -> float:
    return 0.5 * math.erfc(-z / math.sqrt(2.0))


@inlined
def conditional_mean(
    latents: np.ndarray, person: int, latent: int, population: Population, precision: np.ndarray
) -> float:
    """Of one latent, given the person's others."""
    pull = 0.0
    for other in range(len(precision)):
        residual = latents[person, other] - population.mean[other] - population.shifts[person, other]
        pull += precision[latent, other] * residual
    return latents[person, latent] - pull / precision[latent, latent]


@helper
def propose(
    mean: np.ndarray,
    covariance: np.ndarray,
    latent: int,
    stretching: bool,
    correlated: bool,
    step: float,
    rng: np.random.Generator,
    mixture: np.ndarray,
) -> float:
    """Stretch one latent about its mean, or shift it and mix the others in. Return the log Jacobian.

    Either map is as likely as its inverse. ``mixture`` gets the new latent's weights on the old ones.
    """
    size, move = len(covariance), step * rng.standard_normal()
    mixing = correlated and not stretching and latent < size
    for other in range(size):
        mixture[other] = step * rng.standard_normal() / math.sqrt(covariance[other, other]) if mixing else 0.0
    # Trials pin down how a trait follows the others better than how it varies besides. So half of the
    # stretches leave the part that the others explain, and with it the covariances.
    partly = correlated and stretching and rng.random() < 0.5
    if partly:
        precision = np.empty((size, size))
        invert(covariance, precision)
        for other in range(size):
            mixture[other] = math.expm1(move) * precision[latent, other] / precision[latent, latent]
    if not stretching:
        mean[latent] += move
    if latent < size:
        mixture[latent] = math.exp(move) if stretching else 1.0
        _mix(covariance, latent, mixture)
    return (2 if partly else size + 1) * move if stretching else 0.0


@subroutine
def propose_along(
    mean: np.ndarray, covariance: np.ndarray, latent: int, stretching: bool, move: float, slopes: np.ndarray
) -> float:
    """Shift one latent, in units of its SD, or stretch it. The others follow by their regression on it.

    Where latents are almost collinear, no one of them can move far by itself.
    """
    size, variance = len(covariance), covariance[latent, latent]
    for other in range(size):
        slopes[other] = covariance[latent, other] / variance
    gain = variance * math.expm1(2 * move) if stretching else 0.0
    for row in range(size):
        mean[row] += 0.0 if stretching else move * math.sqrt(variance) * slopes[row]
        for column in range(size):
            covariance[row, column] += gain * (slopes[row] * slopes[column])
    return 2 * size * move if stretching else 0.0


@subroutine
def propose_about(
    mean: np.ndarray,
    covariance: np.ndarray,
    latent: int,
    pivot: float,
    log_factor: float,
    mixture: np.ndarray,
) -> float:
    """As `propose`, for a stretch about a fixed point, which moves the mean too."""
    for other in range(len(covariance)):
        mixture[other] = math.exp(log_factor) if other == latent else 0.0
    mean[latent] = pivot + mixture[latent] * (mean[latent] - pivot)
    _mix(covariance, latent, mixture)
    return (len(covariance) + 2) * log_factor


@subroutine
def _mix(covariance: np.ndarray, latent: int, mixture: np.ndarray) -> None:
    variance = 0.0
    for other in range(len(covariance)):
        between = 0.0
        for source in range(len(covariance)):
            between += mixture[source] * covariance[source, other]
        covariance[latent, other] = between
        variance += mixture[other] * between
    for other in range(len(covariance)):
        covariance[other, latent] = covariance[latent, other]
    covariance[latent, latent] = variance


@subroutine
def log_density(
    mean: np.ndarray,
    covariance: np.ndarray,
    precision: np.ndarray,
    centre: np.ndarray,
    moments: np.ndarray,
    people: int,
) -> float:
    """The prior times the density of people's latents, from their mean and second moments."""
    log_determinant, distance = invert(covariance, precision), 0.0
    for row in range(len(covariance)):
        for column in range(len(covariance)):
            scatter = moments[row, column] + mean[row] * (mean[column] - 2 * centre[column])
            distance += precision[row, column] * scatter
    return log_prior(mean, covariance, log_determinant) - 0.5 * people * (log_determinant + distance)


@subroutine
def log_prior(mean: np.ndarray, covariance: np.ndarray, log_determinant: float) -> float:
    """As a density over the covariance's own elements."""
    size, density = len(covariance), (_LKJ - 1) * log_determinant
    for latent in range(len(mean)):
        density -= 0.5 * mean[latent] * mean[latent]
    for latent in range(size):
        sd = math.sqrt(covariance[latent, latent])
        density -= _SD_RATE * sd + (size - 1 + 2 * (_LKJ - 1)) * math.log(sd)
    return density


@subroutine
def invert(matrix: np.ndarray, inverse: np.ndarray) -> float:
    """Gauss–Jordan, which a positive definite matrix allows without pivoting. Return the log determinant."""
    copy(matrix, inverse)
    determinant = 1.0
    for pivot in range(len(matrix)):
        determinant *= inverse[pivot, pivot]
        scale, inverse[pivot, pivot] = 1.0 / inverse[pivot, pivot], 1.0
        for column in range(len(matrix)):
            inverse[pivot, column] *= scale
        for row in range(len(matrix)):
            if row != pivot:
                factor, inverse[row, pivot] = inverse[row, pivot], 0.0
                for column in range(len(matrix)):
                    inverse[row, column] -= factor * inverse[pivot, column]
    return math.log(determinant)


@subroutine
def copy(source: np.ndarray, target: np.ndarray) -> None:
    """``target[:] = source``, which would take seconds to compile."""
    for place in range(source.size):
        target.flat[place] = source.flat[place]
