"""The shared formulas against plain NumPy and finite differences."""

import numpy as np
import pytest
from scipy.special import log_softmax

from choosery.kernels.compile import kernel
from choosery.kernels.information import (
    add_information,
    centred_slopes,
    cholesky,
    log_determinant,
    solve_lower,
    solve_upper,
)
from choosery.kernels.lanes import WIDTH, filled, in_lanes, load, store
from choosery.kernels.logit import add_score, softmax, utilities
from choosery.kernels.probabilities import Market, paired_probabilities, probabilities
from choosery.kernels.transform import Transform, to_coefficients, to_latent_score

RNG = np.random.default_rng(1)
X, C = RNG.normal(size=(1, 4, 3)), RNG.normal(size=(1, 2))
OFFERED = np.array([[1.0, 0.0, 1.0, 1.0]])
GAMMA = RNG.normal(size=5) * 0.7


def free(signs, numeraire):
    return Transform.of(signs, numeraire, np.empty((0, 5)), np.empty(0), np.empty((0, 5)))


def log_p(gamma):
    v = np.exp(C[0] @ gamma[3:]) * (X[0] @ gamma[:3])
    return log_softmax(v[OFFERED[0] > 0])


def gradient(function, at, step=1e-4):
    return np.array([(function(at + d) - function(at - d)) / (2 * step) for d in np.eye(len(at)) * step])


@kernel
def score_and_information(x, c, offered, latent, transform):
    slots, size = x.shape[1], len(latent)
    gamma, score = np.empty((size, WIDTH)), np.zeros((size, WIDTH))
    v, p, z = np.empty((slots, WIDTH)), np.empty((slots, WIDTH)), np.empty((slots, size, WIDTH))
    information = np.zeros((size, size, WIDTH))
    to_coefficients(latent, transform, gamma)
    scale = utilities(x, c, 0, gamma, v)
    softmax(v, offered, 0, p)
    centred_slopes(x, c, 0, scale, v, p, z)
    add_information(z, p, filled(p, 1.0), information)
    for j in range(slots):
        store(p, (1.0 if j == 0 else 0.0) - load(p, j), j)
    add_score(x, c, 0, scale, v, p, score)
    to_latent_score(gamma, transform, score)
    return score, information


@kernel
def solve(matrix, vector, log_det):
    cholesky(matrix, len(matrix), matrix)
    store(log_det, log_determinant(matrix, len(matrix)))
    solve_lower(matrix, vector)
    solve_upper(matrix, vector)


def test_probabilities_ignore_unavailable_alternatives():
    market = Market(X, C, OFFERED)
    for p in probabilities(market, GAMMA[None])[0], paired_probabilities(market, GAMMA[None]):
        np.testing.assert_allclose(p[0, [0, 2, 3]], np.exp(log_p(GAMMA)), rtol=1e-12)
        assert p[0, 1] == 0


def test_utilities_of_a_thousand_give_finite_probabilities():
    x = np.array([[[1000.0], [-1000.0], [999.0]]])
    p = probabilities(Market(x, np.empty((1, 0)), np.ones((1, 3))), np.array([[1.0], [-1.0]]))[:, 0]
    np.testing.assert_allclose(p, [[1 / (1 + np.exp(-1)), 0, 1 / (1 + np.e)], [0, 1, 0]])


def test_information_is_the_expected_negative_hessian():
    """This settles the leading factor: exp(2c'θ), where the paper's equation 15 prints exp(c'θ)."""
    _, information = score_and_information(X, C, OFFERED, in_lanes(GAMMA[None])[0], free(np.zeros(3), -1))
    weights = np.exp(log_p(GAMMA))
    hessian = gradient(lambda at: gradient(lambda g: weights @ log_p(g), at), GAMMA)
    np.testing.assert_allclose(information[..., 0], np.tril(-hessian), atol=1e-6)


@pytest.mark.parametrize(
    ("signs", "numeraire"), [([0, 0, 0], -1), ([1, 0, -1], -1), ([0, -1, 0], 1), ([1, -1, 0], 1)]
)
def test_score_matches_finite_differences(signs, numeraire):
    signs = np.array(signs, float)

    def transformed(latent):
        tastes = np.where(signs, signs * np.exp(latent[:3]), latent[:3])
        if numeraire >= 0:
            tastes = np.where(np.arange(3) == numeraire, tastes, -tastes[numeraire] * tastes)
        return np.r_[tastes, latent[3:]]

    np.testing.assert_allclose(free(signs, numeraire).coefficients(GAMMA), transformed(GAMMA))
    score, _ = score_and_information(X, C, OFFERED, in_lanes(GAMMA[None])[0], free(signs, numeraire))
    np.testing.assert_allclose(score[:, 0], gradient(lambda at: log_p(transformed(at))[0], GAMMA), atol=1e-6)


def test_matrix_algebra_matches_lapack():
    rng = np.random.default_rng(2)
    roots, vectors = rng.normal(size=(WIDTH, 5, 8)), rng.normal(size=(WIDTH, 5))
    matrices = roots @ roots.mT
    solved, log_det = in_lanes(vectors)[0], np.empty(WIDTH)
    solve(in_lanes(matrices)[0], solved, log_det)
    np.testing.assert_allclose(solved.T, np.linalg.solve(matrices, vectors[..., None])[..., 0])
    np.testing.assert_allclose(log_det, np.linalg.slogdet(matrices)[1])
