"""Which alternatives share a nest."""

import numpy as np

from choosery.core.model import Model
from choosery.core.tasks import Tasks
from choosery.errors import IdentificationError, InputError, listed, unknown_name


def nest_members(model: Model, tasks: Tasks) -> np.ndarray:
    """[task, nest + 1, slot]: 1.0 for an available member. The last nest holds those in no other."""
    nested = np.stack([tasks.among(labels) for labels in model.settings.nests.values()], axis=1)
    members = np.concatenate([nested, ~nested.any(axis=1, keepdims=True)], axis=1)
    return (members & tasks.available[:, None]).astype(float)


def check_nests(model: Model, tasks: Tasks) -> None:
    """Refuse nests that overlap, or whose λ these tasks cannot reveal."""
    place = f"{model.experiment.source}, model.nests"
    labels = [label for nest in model.settings.nests.values() for label in nest]
    for label in labels:
        if label not in tasks.labels:
            raise unknown_name(place, "alternative", label, tasks.labels)
        if labels.count(label) > 1:
            raise InputError(f'{place}: "{label}" is listed twice. Put each alternative in one nest at most.')
    inside = nest_members(model, tasks)[:, :-1].sum(axis=2)
    outside = tasks.available.sum(axis=1)[:, None] - inside
    revealed = (inside > 1).any(axis=0) & (outside > 0).any(axis=0)
    if hidden := [name for name, seen in zip(model.settings.nests, revealed, strict=True) if not seen]:
        raise IdentificationError(
            f"{place}: {listed(hidden)} cannot be estimated. A nest needs two alternatives that are offered "
            "together, and some alternative outside it. Change or remove it."
        )
