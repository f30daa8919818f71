"""Weighted draws from one person's posterior: importance sampling, repaired when the weights collapse."""

from typing import NamedTuple

import numpy as np

from choosery.core.model import Coded, Model
from choosery.core.population import Population, square_root
from choosery.kernels.adaptive.posterior import Evidence, find_mode, move, place_points
from choosery.kernels.lanes import WIDTH, from_lanes, in_lanes
from choosery.runtime.seeds import sobol_normals, stream

_DEGREES_OF_FREEDOM = 10
_SMALLEST_EFFECTIVE_SHARE = 0.35
# The repair goes on until the average draw has moved this many times.
_ACCEPTED_MOVES = 2.0
_MOST_MOVES = 12
_FIRST_STRIDE = 0.45
# Keeps the weights finite even if every draw overflowed.
_LOWEST_LOG_DENSITY = -1e30


class Draws(NamedTuple):
    latent: np.ndarray
    """[block, coefficient, lanes]."""
    weight: np.ndarray
    """[block, lanes], summing to 1."""
    repaired: bool
    whitened: np.ndarray
    """[block, value, lanes]."""
    factor: np.ndarray
    """Of the curvature at the mode."""

    def rows(self) -> tuple[np.ndarray, np.ndarray]:
        """The latent values [draw, coefficient] and their weights."""
        return from_lanes(self.latent, self.weight.size), self.weight.ravel()


class PosteriorSampler:
    """Turns any person's answers into ``count`` draws, under one prior."""

    def __init__(self, model: Model, prior: Population, count: int, seed: int) -> None:
        from scipy.special import chdtri, ndtr

        covariance = prior.total_covariance
        self.root = root = square_root(covariance)[:, covariance.diagonal() > 0]
        self._prior = (_single(prior.mean), _single(root), model.transform)
        size = root.shape[1]
        normals = sobol_normals(count, size + 1, stream(seed, "posterior points"))
        chi_squares = chdtri(_DEGREES_OF_FREEDOM, ndtr(normals[:, :1]))
        points = normals[:, 1:] * np.sqrt(_DEGREES_OF_FREEDOM / chi_squares)
        log_proposal = -(_DEGREES_OF_FREEDOM + size) / 2 * np.log1p((points**2).sum(1) / _DEGREES_OF_FREEDOM)
        self._points, self._log_proposal = in_lanes(points, np.float32), in_lanes(log_proposal, np.float32)

    def evidence(self, coded: Coded, chosen: np.ndarray) -> Evidence:
        x, c, offered = map(_single, coded)
        return Evidence(x, c, offered, np.array(chosen, np.int64), *self._prior)

    def draws(self, evidence: Evidence, rng: np.random.Generator) -> Draws:
        """Multivariate t draws around the mode, weighted. Only a repair uses ``rng``."""
        mode, factor = find_mode(evidence)
        u, latent, log_density = place_points(evidence, mode, factor, self._points)
        log_weight = np.maximum(log_density, _LOWEST_LOG_DENSITY) - self._log_proposal
        weight = np.exp(log_weight - log_weight.max())
        weight /= weight.sum()
        if 1 / np.vdot(weight, weight) >= _SMALLEST_EFFECTIVE_SHARE * weight.size:
            return Draws(latent, weight, False, u, factor)
        u = _resampled(u, weight)
        _repair(evidence, factor, u, latent, rng)
        return Draws(latent, np.full_like(weight, 1 / weight.size), True, u, factor)


def _resampled(u: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Systematic resampling."""
    count, mass = weight.size, weight.cumsum(dtype=float)
    kept = np.searchsorted(mass, (np.arange(count) + 0.5) / count * mass[-1])
    block, lane = np.divmod(kept.reshape(weight.shape), WIDTH)
    return np.ascontiguousarray(u[block, :, lane].mT)


def _repair(
    evidence: Evidence, factor: np.ndarray, u: np.ndarray, latent: np.ndarray, rng: np.random.Generator
) -> None:
    """Spread resampled draws out again by moves that leave the posterior as it is."""
    stride, moves = _FIRST_STRIDE, 0.0
    for _ in range(_MOST_MOVES):
        noise = rng.standard_normal((len(u), u.shape[1] + 1, WIDTH), np.float32)
        noise[:, -1] = rng.random((len(u), WIDTH), np.float32)
        accepted = move(evidence, factor, stride, noise, u, latent)
        moves += accepted
        if moves >= _ACCEPTED_MOVES:
            return
        stride *= float(np.exp(accepted - 0.8))


def _single(values: np.ndarray) -> np.ndarray:
    return np.array(values, np.float32, order="C")
