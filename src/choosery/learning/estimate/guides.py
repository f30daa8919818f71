"""Fit each person's guide to their draws in warm-up: a mixture of normals, over the population's density."""

import numpy as np

from choosery.kernels.lanes import in_lanes
from choosery.kernels.learning.guides import Guide
from choosery.runtime.work import each

_ITERATIONS, _PEOPLE_AT_ONCE = 8, 64
# A mixture also has a flat component, which proposes from the population and can find a peak that was missed.
_FLAT = 0.05
# A few imagined draws, with this share of the overall covariance, keep a component from collapsing.
_IMAGINED_SPREAD = 0.3


def flat_guide(people: int, size: int) -> Guide:
    shapes = (people, 1, size, size), (people, 1, size), (people, 1), (people, 1)
    return Guide(*(in_lanes(np.zeros(shape)) for shape in shapes))


def learnt_guide(
    draws: np.ndarray, means: np.ndarray, covariance: np.ndarray, components: int, threads: int | None
) -> Guide:
    """From ``draws`` [person, draw, latent] under a population with these means [person, latent]."""
    whiten = np.linalg.inv(np.linalg.cholesky(covariance))

    def fit(first: int) -> list[np.ndarray]:
        some = slice(first, first + _PEOPLE_AT_ONCE)
        weights, centres, covariances = _mixtures((draws[some] - means[some, None]) @ whiten.T, components)
        # A likelihood can only narrow the population, which is standard normal here.
        shares, axes = np.linalg.eigh(covariances)
        shares = shares.clip(1e-6, 1)
        curvature = (axes * (1 / shares - 1)[..., None, :]) @ axes.swapaxes(2, 3)
        pull = centres + np.einsum("pkab,pkb->pka", curvature, centres)
        level = (
            np.log(weights * (1 - _FLAT)) - (np.log(shares).sum(axis=2) + (pull * centres).sum(axis=2)) / 2
        )
        # Back from the whitened latents to the latents themselves.
        curvature, pull = whiten.T @ curvature @ whiten, pull @ whiten
        shift = np.einsum("pkab,pb->pka", curvature, means[some])
        level -= np.einsum("pka,pa->pk", pull + shift / 2, means[some])
        parts = curvature, pull + shift, level, np.log(weights * (1 - _FLAT))
        if components == 1:
            return list(parts)
        flat = 0, 0, np.log(_FLAT), np.log(_FLAT)
        return [np.insert(part, part.shape[1], last, axis=1) for part, last in zip(parts, flat, strict=True)]

    fits = each(fit, range(0, len(draws), _PEOPLE_AT_ONCE), "Tuning", threads)
    return Guide(*(in_lanes(np.concatenate(parts)) for parts in zip(*fits, strict=True)))


def _mixtures(draws: np.ndarray, components: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Weights [person, component], centres and covariances, by EM from slices of the longest axis."""
    people, count, size = draws.shape
    middle = draws.mean(axis=1, keepdims=True)
    draws = draws - middle
    overall = draws.swapaxes(1, 2) @ draws / count + 1e-6 * np.eye(size)
    squares = (draws[..., None] * draws[..., None, :]).reshape(people, count, -1)
    features = np.concatenate([np.ones((people, count, 1)), draws, squares], axis=2)
    ranks = (draws @ np.linalg.eigh(overall)[1][..., -1:])[..., 0].argsort(axis=1).argsort(axis=1)
    shares = (ranks[:, None] * components // count == np.arange(components)[:, None]).astype(float)
    imagined = size + 2
    for _ in range(_ITERATIONS if components > 1 else 1):
        sums = shares @ features
        counts = sums[..., :1] + 1e-9
        centres = sums[..., 1 : size + 1] / counts
        moments = sums[..., size + 1 :].reshape(*centres.shape, size)
        scatter = moments - (counts * centres)[..., None] * centres[..., None, :]
        covariances = (scatter + imagined * _IMAGINED_SPREAD * overall[:, None]) / (
            counts[..., None] + imagined
        )
        weights = (counts[..., 0] + imagined) / (count + components * imagined)
        precisions = np.linalg.inv(covariances)
        pulls = np.einsum("pkab,pkb->pka", precisions, centres)
        levels = np.log(weights) - (np.linalg.slogdet(covariances)[1] + (pulls * centres).sum(axis=2)) / 2
        factors = levels[..., None], pulls, -precisions.reshape(people, components, -1) / 2
        logs = np.concatenate(factors, axis=2) @ features.swapaxes(1, 2)
        shares = np.exp(logs - logs.max(axis=1, keepdims=True))
        shares /= shares.sum(axis=1, keepdims=True)
    return weights, centres + middle, covariances
