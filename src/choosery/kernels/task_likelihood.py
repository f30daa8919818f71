"""Log-likelihoods and scores at given coefficients, with sixteen tasks to a block of lanes."""

from typing import NamedTuple

import numpy as np

from choosery.kernels.compile import inlined, kernel
from choosery.kernels.lanes import WIDTH, Lanes, filled, load, store
from choosery.kernels.logit import add_score, softmax, to_coefficients, to_latent_score, utilities
from choosery.kernels.nested import NestSpace, nest_space, nested_softmax


class TaskBlocks(NamedTuple):
    """Arrays [block, ..., lanes]."""

    x: np.ndarray
    c: np.ndarray
    offered: np.ndarray
    picked: np.ndarray
    """[block, alternative, lanes]: 1 for the chosen one."""
    design: np.ndarray
    """[block, column, lanes]: a task's latent values are its design row times the coefficients."""
    unit: np.ndarray
    """[block, lanes]: the row of the result that each task adds to; −1 for padding."""


@kernel
def logit_terms(
    blocks: TaskBlocks, coefficients: np.ndarray, signs: np.ndarray, numeraire: int, out: np.ndarray
) -> None:
    """Add each task's latent score, then its log-likelihood, to ``out`` [unit, coefficient + 1]."""
    count, size = blocks.x.shape[1], coefficients.shape[1]
    latent, gamma, terms = np.empty((size, WIDTH)), np.empty((size, WIDTH)), np.empty((size + 1, WIDTH))
    v, residual = np.empty((count, WIDTH)), np.empty((count, WIDTH))
    for t in range(len(blocks.x)):
        _begin(blocks.design, t, coefficients, latent, terms)
        to_coefficients(latent, signs, numeraire, gamma)
        scale = utilities(blocks.x, blocks.c, t, gamma, v)
        log_chance = -softmax(v, blocks.offered, t, residual)
        for j in range(count):
            log_chance += load(blocks.picked, t, j) * load(v, j)
            store(residual, load(blocks.picked, t, j) - load(residual, j), j)
        add_score(blocks.x, blocks.c, t, scale, v, residual, terms)
        to_latent_score(gamma, signs, numeraire, terms)
        store(terms, log_chance, size)
        _add_to_units(terms, blocks.unit, t, out)


@kernel
def nested_terms(
    blocks: TaskBlocks,
    coefficients: np.ndarray,
    signs: np.ndarray,
    numeraire: int,
    members: np.ndarray,
    lambdas: np.ndarray,
    out: np.ndarray,
) -> None:
    """As ``logit_terms``, with the score of each nest's log λ before the log-likelihood."""
    count, size, nests = blocks.x.shape[1], coefficients.shape[1], len(lambdas)
    latent, gamma = np.empty((size, WIDTH)), np.empty((size, WIDTH))
    terms = np.empty((size + nests + 1, WIDTH))
    v, residual = np.empty((count, WIDTH)), np.empty((count, WIDTH))
    space = nest_space(nests, count)
    for t in range(len(blocks.x)):
        _begin(blocks.design, t, coefficients, latent, terms)
        to_coefficients(latent, signs, numeraire, gamma)
        scale = utilities(blocks.x, blocks.c, t, gamma, v)
        log_chance = -nested_softmax(v, members[t], lambdas, space, residual)
        log_chance += _nested_slopes(v, blocks.picked[t], members[t], lambdas, space, residual, terms[size:])
        add_score(blocks.x, blocks.c, t, scale, v, residual, terms)
        to_latent_score(gamma, signs, numeraire, terms)
        store(terms, log_chance, size + nests)
        _add_to_units(terms, blocks.unit, t, out)


@inlined
def _nested_slopes(
    v: np.ndarray,
    picked: np.ndarray,
    members: np.ndarray,
    lambdas: np.ndarray,
    space: NestSpace,
    residual: np.ndarray,
    nest_score: np.ndarray,
) -> Lanes:
    """Turn the probabilities in ``residual`` into ∂ log p / ∂v, and return log q + λ I of the choice."""
    numerator = filled(v, 0.0)
    for j in range(len(v)):
        store(residual, -load(residual, j), j)
    for g in range(len(lambdas)):
        taken, utility, average = filled(v, 0.0), filled(v, 0.0), filled(v, 0.0)
        for j in range(len(v)):
            taken += load(members, g, j) * load(picked, j)
            utility += load(picked, j) * load(v, j)
            average += load(space.within, g, j) * load(v, j)
        sharpness, inclusive = 1.0 / lambdas[g], load(space.inclusive, g)
        for j in range(len(v)):
            q = load(space.within, g, j)
            store(residual, load(residual, j) + taken * (q + sharpness * (load(picked, j) - q)), j)
        between = (taken - load(space.shares, g)) * (inclusive - average)
        store(nest_score, between - taken * sharpness * (utility - average), g)
        numerator += taken * (sharpness * (utility - inclusive) + inclusive)
    return numerator


@inlined
def _begin(
    design: np.ndarray, t: int, coefficients: np.ndarray, latent: np.ndarray, terms: np.ndarray
) -> None:
    for k in range(len(latent)):
        value = filled(latent, 0.0)
        for column in range(len(coefficients)):
            value += load(design, t, column) * coefficients[column, k]
        store(latent, value, k)
        store(terms, 0.0, k)


@inlined
def _add_to_units(terms: np.ndarray, unit: np.ndarray, t: int, out: np.ndarray) -> None:
    for lane in range(WIDTH):
        row = unit[t, lane]
        if row >= 0:
            for k in range(len(terms)):
                out[row, k] += terms[k, lane]
