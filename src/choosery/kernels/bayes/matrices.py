"""Small double-precision matrix products, written to ``out``, for the population's own algebra."""

import numpy as np

from choosery.kernels.compile import helper, inlined


@helper
def multiply(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    for a in range(out.shape[0]):
        for b in range(out.shape[1]):
            out[a, b] = 0.0
        for k in range(right.shape[0]):
            entry = left[a, k]
            if entry != 0:
                for b in range(out.shape[1]):
                    out[a, b] += entry * right[k, b]


@helper
def sandwich(outer: np.ndarray, inner: np.ndarray, spare: np.ndarray) -> None:
    """Replace the lower triangle of the symmetric ``inner``, given in full, by that of outer·inner·outer'."""
    multiply(outer, inner, spare)
    for a in range(len(inner)):
        for b in range(a + 1):
            inner[a, b] = row_product(spare, a, outer, b)


@inlined
def row_product(left: np.ndarray, a: int, right: np.ndarray, b: int) -> float:
    product = 0.0
    for k in range(left.shape[1]):
        product += left[a, k] * right[b, k]
    return product


@helper
def divide_lower(lower: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    """lower⁻¹ · right."""
    for a in range(len(out)):
        inverse = 1.0 / lower[a, a]
        for b in range(len(out)):
            entry = right[a, b]
            for k in range(a):
                entry -= lower[a, k] * out[k, b]
            out[a, b] = entry * inverse


@helper
def copy(source: np.ndarray, out: np.ndarray) -> None:
    for a in range(out.shape[0]):
        for b in range(out.shape[1]):
            out[a, b] = source[a, b]
