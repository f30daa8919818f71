"""Small double-precision matrix algebra for the population. A triangle's other half is never read."""

import numpy as np

from choosery.kernels.compile import inlined


@inlined
def multiply(lower: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    """The matrix product of two lower triangular matrices."""
    for a in range(len(out)):
        for b in range(a + 1):
            entry = 0.0
            for k in range(b, a + 1):
                entry += lower[a, k] * right[k, b]
            out[a, b] = entry


@inlined
def invert_lower(lower: np.ndarray, out: np.ndarray) -> None:
    for a in range(len(out)):
        out[a, a] = 1.0 / lower[a, a]
        for b in range(a):
            entry = 0.0
            for k in range(b, a):
                entry -= lower[a, k] * out[k, b]
            out[a, b] = entry * out[a, a]


@inlined
def product(left: np.ndarray, right: np.ndarray, length: int) -> float:
    """The dot product of the first entries of two vectors."""
    result = 0.0
    for k in range(length):
        result += left[k] * right[k]
    return result


@inlined
def own_precision(root: np.ndarray, a: int) -> float:
    """(Σ⁻¹)_aa."""
    precision = 0.0
    for k in range(a, len(root)):
        precision += root[k, a] * root[k, a]
    return precision


@inlined
def apply(vector: np.ndarray, matrix: np.ndarray, scale: float, out: np.ndarray) -> None:
    """Add scale · vector' matrix to ``out``."""
    # Four rows at a time, so that ``out`` is read and written a quarter as often.
    whole = len(vector) // 4 * 4
    for a in range(0, whole, 4):
        w, x, y, z = scale * vector[a], scale * vector[a + 1], scale * vector[a + 2], scale * vector[a + 3]
        for b in range(len(out)):
            out[b] += w * matrix[a, b] + x * matrix[a + 1, b] + y * matrix[a + 2, b] + z * matrix[a + 3, b]
    for a in range(whole, len(vector)):
        entry = scale * vector[a]
        for b in range(len(out)):
            out[b] += entry * matrix[a, b]


@inlined
def copy(source: np.ndarray, out: np.ndarray) -> None:
    for a in range(out.shape[0]):
        for b in range(out.shape[1]):
            out[a, b] = source[a, b]
