"""A design's D-error, A-error and variance of willingness to pay, on fresh draws."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from choosery.core.tasks import Tasks
from choosery.design.criterion import Criterion
from choosery.design.versions import without_holdouts
from choosery.runtime.seeds import sobol_normals, stream

_MOST_DRAWS, _FEWEST_DRAWS = 2**14, 2**6
_WORK = 6e9
_ENTRIES_AT_ONCE = 2**19


def versions_of(design: Tasks) -> list[Tasks]:
    """Each version's tasks, without the hold-outs."""
    version = pd.Series(design.context["version"])
    return [design.select(rows) for v, rows in version.groupby(version).indices.items() if v > 0]


def judged_parts(criterion: Criterion, design: Tasks) -> list[Tasks]:
    return versions_of(design) if criterion.by_version else [without_holdouts(design)]


def design_errors(
    criterion: Criterion, design: Tasks, seed: int, wanted: Sequence[str] = (), *, effort: float = 1.0
) -> dict[str, float]:
    """``d_error`` and the other errors ``wanted``. They are infinite if the model is not identified."""
    parts, names = judged_parts(criterion, design), list(dict.fromkeys(["d_error", *wanted]))
    if criterion.kind == "pooled" and any(criterion.unidentified(part) for part in parts):
        return dict.fromkeys(names, np.inf)
    focuses = [criterion.focus(name) for name in names[1:]]
    logs = np.hstack(
        [
            _log_errors(criterion, total + criterion.precision, focuses)
            for part, latent in zip(parts, _fresh_draws(criterion, parts, seed, effort), strict=True)
            for total in _information_in_pieces(criterion, part, latent)
        ]
    )
    with np.errstate(over="ignore"):
        means = np.exp(logs.mean(axis=1)) if criterion.geometric else np.exp(logs).mean(axis=1)
    return dict(zip(names, means.tolist(), strict=True))


def warm_up_scoring(criterion: Criterion) -> None:
    """Load the kernel and the Sobol points' library, so that `design_errors` need not wait for them."""
    experiment = criterion.study.experiment
    firsts = [[values[0] for values in alternative] for alternative in experiment.options]
    task = Tasks.complete(np.array([firsts]), experiment.labels)
    criterion.information(criterion.shown(task), _fresh_draws(criterion, [task], 0, effort=0.0)[0])


def _information_in_pieces(criterion: Criterion, tasks: Tasks, latent: np.ndarray) -> Iterator[np.ndarray]:
    """`Criterion.information`, in pieces that are quick and small."""
    step = max(16, _ENTRIES_AT_ONCE // (latent.shape[1] ** 2 * (1 + len(tasks) // 200)))
    shown = criterion.shown(tasks)
    for start in range(0, len(latent), step):
        yield criterion.information(shown, latent[start : start + step])


def _fresh_draws(criterion: Criterion, parts: list[Tasks], seed: int, effort: float) -> np.ndarray:
    """[part, draw, coefficient]: a Sobol sequence, which no search uses."""
    dimensions, size = int(criterion.uncertain.sum()), len(criterion.free)
    if not dimensions:
        return np.tile(criterion.study.prior.mean, (len(parts), 1, 1))
    work = size**2 * (parts[0].available.size + 8 * size)
    each = 2 ** int(np.log2(max(_FEWEST_DRAWS, effort * min(_MOST_DRAWS, _WORK / work) / len(parts))))
    normals = sobol_normals(each * len(parts), dimensions, stream(seed, "fresh draws"))
    return criterion.latent(normals).reshape(len(parts), each, size)


def _log_errors(criterion: Criterion, information: np.ndarray, focuses: list[np.ndarray]) -> np.ndarray:
    """[error, draw]."""
    sign, log_determinant = np.linalg.slogdet(information)
    singular = ~(sign > 0)
    logs = [-log_determinant / criterion.free.sum()]
    if focuses:
        covariance = np.linalg.inv(
            np.where(singular[:, None, None], np.eye(information.shape[1]), information)
        )
        logs += [np.log(abs(np.tensordot(covariance, rows.T @ rows))) for rows in focuses]
    return np.where(singular, np.inf, logs)
