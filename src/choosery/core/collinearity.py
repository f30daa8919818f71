"""Which coefficients a matrix of cross-products, or of information, cannot tell apart."""

import numpy as np

_SMALLEST_EIGENVALUE = 1e-10


def collinear(products: np.ndarray) -> np.ndarray:
    """[column]: whether it takes part in a linear combination that is always 0, in any units."""
    size = np.sqrt(products.diagonal())
    size = np.where(size > 0, size, 1.0)
    values, vectors = np.linalg.eigh(products / np.outer(size, size))
    return np.linalg.norm(vectors[:, values < _SMALLEST_EIGENVALUE], axis=1) > 1e-4


def independent(columns: np.ndarray) -> np.ndarray:
    """[column]: whether it is no linear combination of those before it. For codes of about unit size."""
    # Gaussian elimination on the cross-products, passing over each column that has nothing left.
    rest, found = columns.T @ columns, np.zeros(columns.shape[1], bool)
    for k in range(len(found)):
        if rest[k, k] > 1e-6:
            found[k] = True
            rest = rest - np.outer(rest[k], rest[k] / rest[k, k])
    return found
