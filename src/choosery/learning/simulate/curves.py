"""Observed learning curves, beside the bands that a fit predicts for them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from choosery.errors import InputError, check_count
from choosery.learning.data.conditions import cells_of, factor_values, factors_of
from choosery.learning.data.replays import Replay, Replays
from choosery.learning.data.trials import MISSED, Trials, labelled
from choosery.learning.estimate.joint import JointFit
from choosery.learning.estimate.posterior import Posterior
from choosery.runtime.seeds import stream
from choosery.runtime.work import checkpoint

SWITCHING, PAYOFF, EVERYBODY = "share switching", "mean payoff", "all"
_MOST_POINTS, _MOST_REPLAYS, _MOST_VALUES = 25, 10_000, 50_000_000


def learning_curves(
    fit: JointFit, *, by: str | None = None, replays: int = 200, seed: int = 0
) -> pd.DataFrame:
    """Each option's share, switching and the mean payoff by trial: observed, predicted, and a 95% band.

    The fitted people play their problems again, ``replays`` times. Each starts from their real first choice
    and then makes their own. ``by`` is "problem", or a column of conditions, for a curve at each level.
    Trials keep the file's numbers, and long problems are cut into 25 stretches, from ``first`` to ``last``.
    """
    trials = fit.trials
    check_count("replays", replays, 2, _MOST_REPLAYS)
    level, levels = _levels(trials, by)
    start, width = trials.trial.min(), -(-(np.ptp(trials.trial) + 1) // _MOST_POINTS)
    counted = trials.choice != MISSED
    points, point = np.unique(
        (level * _MOST_POINTS + (trials.trial - start) // width)[counted], return_inverse=True
    )
    check_count("replays", replays, 2, max(_MOST_VALUES // (len(points) * (len(trials.options) + 2)), 2))
    bins = np.full(len(counted), -1)
    bins[counted] = point
    played = replayed(fit.posterior, trials, replays, stream(seed, "curves"))
    simulated = np.array([behaviour(each, bins, len(points)) for each in played])
    low, high = np.quantile(simulated, [0.025, 0.975], axis=0)
    numbers = pd.Series(trials.trial[counted]).groupby(point).agg(first="min", last="max")
    places = numbers.assign(level=labelled(levels, points // _MOST_POINTS))[["level", "first", "last"]]
    curves = behaviour(trials, bins, len(points)), simulated.mean(axis=0), low, high
    names = [f"share choosing {option}" for option in trials.options] + [SWITCHING, PAYOFF]
    columns = "observed", "predicted", "low", "high"
    tables = [
        places.assign(
            statistic=name, **{column: each[:, n] for column, each in zip(columns, curves, strict=True)}
        )
        for n, name in enumerate(names)
    ]
    return pd.concat(tables).dropna(subset="observed").reset_index(drop=True)


def replayed(posterior: Posterior, trials: Trials, count: int, rng: np.random.Generator) -> Iterator[Trials]:
    """The trials as their people might have played them, each time with another draw of their traits."""
    cells, replays = cells_of(trials, posterior.structure.factors), Replays(trials)
    play = posterior.learner.player(trials, cells)
    for values in posterior.values(cells, np.arange(count) * len(posterior.latents) // count):
        checkpoint()
        replay: Replay = replays.draw(rng)
        yield replay.played(trials, play(values, replay))


def behaviour(trials: Trials, bins: np.ndarray, count: int) -> np.ndarray:
    """[bin, statistic]: each option's share, then switching and the payoff; NaN if there is none to count."""
    made = np.flatnonzero(trials.choice != MISSED)
    choice, bins, options = trials.choice[made], bins[made], len(trials.options)
    switched = np.where(trials.follows_choice[made], choice != np.roll(choice, 1), np.nan)
    wanted = bins >= 0
    counts = np.bincount((bins * options + choice)[wanted], minlength=count * options).reshape(count, options)
    with np.errstate(invalid="ignore"):
        columns = [counts / counts.sum(axis=1, keepdims=True)]
        for values in switched, trials.payoffs[made, choice]:
            known = wanted & ~np.isnan(values)
            columns.append(
                np.bincount(bins[known], values[known], count) / np.bincount(bins[known], None, count)
            )
    return np.column_stack(columns)


def _levels(trials: Trials, by: str | None) -> tuple[np.ndarray, tuple[str, ...]]:
    if by is None:
        return np.zeros(len(trials.person), int), (EVERYBODY,)
    if by == "problem":
        return trials.problem, trials.problems
    (factor,) = factors_of(trials, [by], ())
    if not factor.levels:
        raise InputError(f"{trials.source}: {by} is a number. Give a column of conditions to draw curves by.")
    return factor_values(trials, factor), factor.levels
