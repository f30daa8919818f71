"""The weights of whole people."""

import numpy as np

from choosery.core.tasks import Choices
from choosery.errors import InputError


def panel_weights(choices: Choices, method: str) -> np.ndarray:
    """[person], for a likelihood that takes each person's answers jointly."""
    if (uneven := choices.weight != choices.weight[choices.starts[choices.person]]).any():
        raise InputError(
            f"{choices.place(int(uneven.argmax()))}: the weight differs from that of this person's first "
            f"task. The method {method} weights whole people: give each one weight, or use the method logit."
        )
    return choices.person_weights
