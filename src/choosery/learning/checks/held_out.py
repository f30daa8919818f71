"""Predict choices that a model was not fitted to, and rank models with errors that leave nothing out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Literal

import numpy as np
import pandas as pd

from choosery.errors import InputError, check_count
from choosery.learning.data.trials import Trials
from choosery.learning.estimate.sampling import Effort
from choosery.runtime.seeds import stream
from choosery.runtime.work import each

HoldOut = Literal["auto", "problems", "trials"]
FOLDS = 3
TWO_CHAINS = Effort(2, 400, 400)
"""Predictions settle far sooner than the population's parameters, and the second chain measures the rest."""


@dataclass(frozen=True, eq=False)
class Fold:
    train: Trials
    test: Trials
    rows: np.ndarray
    """Those of ``test``, among all the trials."""


Predictor = Callable[[Fold, np.random.Generator], tuple[np.ndarray, Any]]
"""Gives each chain's probabilities of the scored choices of the test, and any simulated behaviour."""


def folds_of(trials: Trials, hold_out: HoldOut, count: int, seed: int) -> list[Fold]:
    """Sets of problems, each predicted from the others; or stretches of runs' second halves, from before."""
    check_count("folds", count, 2, 100)
    trials.check_scored()
    if hold_out not in ("auto", "problems", "trials"):
        raise InputError(f'hold_out is "{hold_out}". Give auto, problems or trials.')
    if hold_out == "problems" and len(trials.problems) < 2:
        raise InputError(f"{trials.source}: holding out a problem needs at least two. Hold out later trials.")
    if hold_out == "problems" or (hold_out == "auto" and holds_out_problems(trials)):
        fold_of = (stream(seed, "folds").permutation(len(trials.problems)) % count)[trials.problem]
        splits = [fold_of == fold for fold in np.unique(fold_of)]
        folds = [Fold(trials.select(~held), trials.select(held), np.flatnonzero(held)) for held in splits]
    else:
        rows = np.arange(len(trials.run))
        fold_of = (
            2 * count * (rows - trials.run_edges[trials.run]) // np.diff(trials.run_edges)[trials.run] - count
        )
        folds = [
            Fold(replace(trials, counted=fold_of < fold), replace(trials, counted=fold_of == fold), rows)
            for fold in range(count)
        ]
    if not (folds := [fold for fold in folds if fold.test.scored.any()]):
        raise InputError(
            f"{trials.source}: no choice is late enough to hold out. Learning needs more trials."
        )
    return folds


def holds_out_problems(trials: Trials) -> bool:
    """Whether most people have another problem to be known from."""
    return bool(np.median(np.bincount(trials.person[trials.opens_run])) >= 2)


def ranking_of(
    trials: Trials,
    folds: Sequence[Fold],
    predictors: Mapping[str, Predictor],
    reference: str | None,
    seed: int,
    threads: int | None,
) -> tuple[pd.DataFrame, dict[str, list[Any]]]:
    """The table, with gains over ``reference`` or else over the best; and each model's behaviour by fold."""

    def predict(job: tuple[str, int]) -> tuple[np.ndarray, Any]:
        return predictors[job[0]](folds[job[1]], stream(seed, "fold", job[1]))

    outcomes = iter(each(predict, list(product(predictors, range(len(folds)))), "Comparing", threads))
    logs, noises, behaviours = {}, {}, {}
    for name in predictors:
        chances, behaviours[name] = map(list, zip(*(next(outcomes) for _ in folds), strict=True))
        with np.errstate(divide="ignore", invalid="ignore"):
            logs[name] = np.concatenate([np.log(chains.mean(axis=0)) for chains in chances])
            by_chain = np.array([np.log(chains).sum(axis=1) for chains in chances])
            noises[name] = by_chain.var(axis=1).sum() / max(by_chain.shape[1] - 1, 1)
    reference = reference or max(logs, key=lambda name: logs[name].sum())
    rows = [fold.rows[fold.test.scored] for fold in folds]
    fold, held = np.repeat(np.arange(len(folds)), list(map(len, rows))), np.concatenate(rows)
    table = {}
    for name, own in logs.items():
        with np.errstate(invalid="ignore"):
            gains = own - logs[reference]
        people, splits = _variances(gains, trials.person[held], [fold, trials.problem[held]])
        chains = (noises[name] + noises[reference]) * (name != reference)
        table[name] = {
            "log_likelihood": own.sum(),
            "choices": len(own),
            "per_trial": own.mean(),
            "gain": gains.sum(),
            "gain_se": np.sqrt(people + splits + chains),
            "se_people": np.sqrt(people),
            "se_folds": np.sqrt(splits),
            "se_chains": np.sqrt(chains),
            "impossible": int(np.isinf(own).sum()),
        }
    return pd.DataFrame.from_dict(table, "index").rename_axis("model"), behaviours


def _variances(gains: np.ndarray, person: np.ndarray, splits: Sequence[np.ndarray]) -> tuple[float, float]:
    """Of the total: from the sample of people, and what the folds or the problems add, whichever is more.

    This is two-way clustering (Cameron, Gelbach and Miller 2011).
    """
    if not np.isfinite(gains).all():
        return np.nan, np.nan

    def clustered(*keys: np.ndarray) -> float:
        sums = pd.Series(gains - gains.mean()).groupby(list(keys)).sum()
        return float((sums**2).sum() * len(sums) / max(len(sums) - 1, 1))

    if not np.ptp(person):
        return 0.0, max(clustered(split) for split in (*splits, np.arange(len(gains))))
    return clustered(person), max(0.0, *(clustered(split) - clustered(split, person) for split in splits))
