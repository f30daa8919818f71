"""A design's D-error, A-error and variance of willingness to pay, on fresh draws."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from choosery.core.tasks import Tasks
from choosery.design.criteria.base import Criterion
from choosery.design.versions import without_holdouts
from choosery.runtime.seeds import sobol_normals, stream

_MOST_DRAWS, _FEWEST_DRAWS = 2**14, 2**6
_WORK = 6e9


def versions_of(design: Tasks) -> list[Tasks]:
    """Each version's tasks, without the hold-outs."""
    version = pd.Series(design.context["version"])
    return [design.select(rows) for v, rows in version.groupby(version).indices.items() if v > 0]


def judged_parts(criterion: Criterion, design: Tasks) -> list[Tasks]:
    return versions_of(design) if criterion.by_version else [without_holdouts(design)]


def design_errors(
    criterion: Criterion, design: Tasks, seed: int, names: Sequence[str], *, effort: float = 1.0
) -> dict[str, float]:
    """These errors. Under the pooled criterion they are infinite if the model is not identified."""
    parts = judged_parts(criterion, design)
    draws = _fresh_draws(criterion, parts, seed, effort)
    logs = np.hstack([criterion.log_errors(*each, names) for each in zip(parts, draws, strict=True)])
    with np.errstate(over="ignore"):
        means = np.exp(logs.mean(axis=1)) if criterion.geometric else np.exp(logs).mean(axis=1)
    return dict(zip(names, means.tolist(), strict=True))


def warm_up_scoring(criterion: Criterion) -> None:
    """Load the kernel and the Sobol points' library, so that `design_errors` need not wait for them."""
    experiment = criterion.study.experiment
    firsts = [[values[0] for values in alternative] for alternative in experiment.options]
    task = Tasks.complete(np.array([firsts]), experiment.labels)
    criterion.information(task, _fresh_draws(criterion, [task], 0, effort=0.0)[0])


def _fresh_draws(criterion: Criterion, parts: list[Tasks], seed: int, effort: float) -> np.ndarray:
    """[part, draw, coefficient]: a Sobol sequence, which no search uses."""
    dimensions, size = int(criterion.uncertain.sum()), len(criterion.free)
    if not dimensions:
        return np.tile(criterion.study.prior.mean, (len(parts), 1, 1))
    work = size**2 * (parts[0].available.size + 8 * size)
    each = 2 ** int(
        np.log2(max(_FEWEST_DRAWS, effort * criterion.effort * min(_MOST_DRAWS, _WORK / work) / len(parts)))
    )
    normals = sobol_normals(each * len(parts), dimensions, stream(seed, "fresh draws"))
    return criterion.latent(normals).reshape(len(parts), each, size)
