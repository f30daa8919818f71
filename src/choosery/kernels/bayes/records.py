"""Keep people's values from one sweep."""

import math
from typing import Any

import numpy as np

from choosery.kernels.bayes.arrays import Panel, Scratch
from choosery.kernels.bayes.likelihood import set_latent
from choosery.kernels.bayes.standardise import set_centre
from choosery.kernels.compile import inlined
from choosery.kernels.lanes import filled, load, store
from choosery.kernels.transform import to_natural


@inlined
def keep_people(
    panel: Panel,
    block: Scratch,
    deviation: np.ndarray,
    level: float,
    gamma: np.ndarray,
    record: Any,
    sweep: int,
) -> None:
    """Add them to the ``record``'s moments, and to its snapshots if it wants this sweep."""
    moments, shrink = record.moments, math.exp(-level)
    for b in range(len(panel.weight)):
        set_centre(panel.explanatory[b], block)
        set_latent(block.centre, deviation[b], panel.random, gamma)
        for k in range(len(panel.slides)):
            value = load(gamma, k) * (shrink if panel.shrinks[k] else 1.0) - level * panel.slides[k]
            store(gamma, value, k)
            if record.slots[sweep] >= 0:
                store(record.snapshots, value, record.slots[sweep], b, k)
        to_natural(gamma, panel.transform, gamma)
        for k in range(len(panel.slides)):
            wide = filled(moments, load(gamma, k))
            store(moments, load(moments, 0, b, k) + wide, 0, b, k)
            store(moments, load(moments, 1, b, k) + wide * wide, 1, b, k)
