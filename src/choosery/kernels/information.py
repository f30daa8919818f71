"""Fisher information of one task, and the small matrix algebra that goes with it, on lanes.

Matrices are [row, column, lanes]; only the lower triangle is read or written.
"""

import numpy as np

from choosery.kernels.compile import inlined
from choosery.kernels.lane_math import log, sqrt
from choosery.kernels.lanes import Lanes, filled, load, store


@inlined
def centred_slopes(
    x: np.ndarray, c: np.ndarray, t: int, scale: Lanes, v: np.ndarray, p: np.ndarray, z: np.ndarray
) -> None:
    """Write z_j − z̄ to ``z`` [alternative, coefficient, lanes], with z_j = [s·x_j, v_j·c], z̄ = Σ p_j z_j."""
    count, tastes = x.shape[1], x.shape[2]
    for k in range(tastes):
        mean = filled(z, 0.0)
        for j in range(count):
            mean += load(p, j) * load(x, t, j, k)
        for j in range(count):
            store(z, scale * (load(x, t, j, k) - mean), j, k)
    mean = filled(z, 0.0)
    for j in range(count):
        mean += load(p, j) * load(v, j)
    for m in range(c.shape[1]):
        for j in range(count):
            store(z, (load(v, j) - mean) * load(c, t, m), j, tastes + m)


@inlined
def add_information(z: np.ndarray, p: np.ndarray, weight: Lanes, information: np.ndarray) -> None:
    """Add weight · Σ_j p_j (z_j − z̄)(z_j − z̄)' to ``information``, given the centred slopes."""
    for j in range(z.shape[0]):
        mass = weight * load(p, j)
        for a in range(z.shape[1]):
            weighted = mass * load(z, j, a)
            for b in range(a + 1):
                store(information, load(information, a, b) + weighted * load(z, j, b), a, b)


@inlined
def cholesky(matrix: np.ndarray, size: int, factor: np.ndarray) -> None:
    """Factor the leading block as L L'; ``factor`` may be ``matrix``. The diagonal holds 1 / L_aa.

    Lanes that are not positive definite end with NaN or infinity.
    """
    for a in range(size):
        for b in range(a + 1):
            rest = load(matrix, a, b)
            for k in range(b):
                rest -= load(factor, a, k) * load(factor, b, k)
            store(factor, 1.0 / sqrt(rest) if a == b else rest * load(factor, b, b), a, b)


@inlined
def log_determinant(factor: np.ndarray, size: int) -> Lanes:
    """The log determinant of the leading block of the matrix that ``cholesky`` factored."""
    result = filled(factor, 0.0)
    for a in range(size):
        result -= 2.0 * log(load(factor, a, a))
    return result


@inlined
def solve_lower(factor: np.ndarray, vector: np.ndarray) -> None:
    """Replace ``vector`` [row, lanes] by L⁻¹ vector."""
    for a in range(vector.shape[0]):
        rest = load(vector, a)
        for b in range(a):
            rest -= load(factor, a, b) * load(vector, b)
        store(vector, rest * load(factor, a, a), a)


@inlined
def solve_upper(factor: np.ndarray, vector: np.ndarray) -> None:
    """Replace ``vector`` [row, lanes] by L'⁻¹ vector."""
    for a in range(vector.shape[0] - 1, -1, -1):
        rest = load(vector, a)
        for b in range(a + 1, vector.shape[0]):
            rest -= load(factor, b, a) * load(vector, b)
        store(vector, rest * load(factor, a, a), a)
