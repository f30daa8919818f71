"""Random streams named by keys, so that results never depend on the order of work."""

import hashlib

import numpy as np

from choosery.errors import InputError


def stream(seed: int, *keys: int | str) -> np.random.Generator:
    """The generator for one named piece of work, such as ``stream(seed, "chain", 2)``."""
    if not 0 <= seed < 2**63:
        raise InputError(f"The seed is {seed}. Give a whole number from 0 to 2**63 - 1.")
    words = tuple(_word(key) if isinstance(key, str) else int(key) for key in keys)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=words))


def _word(key: str) -> int:
    return int.from_bytes(hashlib.blake2b(key.encode(), digest_size=8).digest())


def sobol_normals(count: int, dimensions: int, rng: np.random.Generator) -> np.ndarray:
    """Scrambled Sobol points as standard normals, [count, dimensions]. Powers of two balance best."""
    # scipy.stats takes a third of a second to import, which most commands need not pay.
    from scipy.special import ndtri
    from scipy.stats import qmc

    if dimensions == 0:
        return np.empty((count, 0))
    bits = 30
    points = qmc.Sobol(dimensions, bits=bits, rng=rng).random_base2((count - 1).bit_length())
    # Cell centres, because a point on 0 would be infinite.
    return ndtri(points[:count] + 0.5 ** (bits + 1))


def matched_normals(sets: int, count: int, dimensions: int, rng: np.random.Generator) -> np.ndarray:
    """[set, draw, dimension]: mirrored pairs with an exact covariance, so a set integrates cubics exactly."""
    left, _, right = np.linalg.svd(rng.standard_normal((sets, count // 2, dimensions)), full_matrices=False)
    half = left @ right * np.sqrt(max(count // 2, dimensions))
    return np.stack([half, -half], axis=2).reshape(sets, count, dimensions)
