"""Log-likelihoods and scores at given coefficients, with sixteen tasks to a block of lanes."""

import numpy as np

from choosery.kernels.compile import kernel
from choosery.kernels.lanes import WIDTH, filled, load, store
from choosery.kernels.stage import CodedTasks, StageScratch, log_probability
from choosery.kernels.transform import Transform, to_coefficients, to_latent_score


@kernel
def logit_terms(
    blocks: CodedTasks,
    design: np.ndarray,
    unit: np.ndarray,
    coefficients: np.ndarray,
    transform: Transform,
    scratch: StageScratch,
    out: np.ndarray,
) -> None:
    """Add each task's latent score, then its log-likelihood, to its ``unit`` [block, lanes] of ``out``.

    In every task the chosen alternative comes first, and padding has the unit −1. A task's latent values are
    its row of ``design`` [block, column, lanes] times the ``coefficients`` [column, coefficient].
    """
    size, gamma = coefficients.shape[1], scratch.gamma
    terms = np.empty((size + 1, WIDTH))
    score = terms[:size]
    for t in range(len(unit)):
        for k in range(size):
            value = filled(gamma, 0.0)
            for column in range(len(coefficients)):
                value += load(design, t, column) * coefficients[column, k]
            store(gamma, value, k)
            store(score, 0.0, k)
        to_coefficients(gamma, transform, gamma)
        store(terms, log_probability(blocks, t, 0, scratch, score), size)
        to_latent_score(gamma, transform, score)
        for lane in range(WIDTH):
            row = unit[t, lane]
            if row >= 0:
                for k in range(size + 1):
                    out[row, k] += terms[k, lane]
