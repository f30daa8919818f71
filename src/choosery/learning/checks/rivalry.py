"""Learners of every kind, ranked on held-out choices."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from choosery.errors import InputError
from choosery.learning.checks.held_out import FOLDS, TWO_CHAINS, Fold, HoldOut, folds_of, ranking_of
from choosery.learning.data.conditions import Factor, factors_of
from choosery.learning.data.mapping import MappingSource
from choosery.learning.data.reading import parse_trials
from choosery.learning.data.trials import MISSED, Trials, TrialsSource
from choosery.learning.estimate.sampling import sample
from choosery.learning.learners.catalogue import LearnerSource, as_learner, suited_to
from choosery.learning.learners.isaw.learner import ISaw
from choosery.learning.learners.isaw.panel import affordable_threads
from choosery.learning.learners.protocol import Learner
from choosery.learning.simulate.curves import behaviour, replayed

Learners = Sequence[LearnerSource] | Mapping[str, LearnerSource] | None
_REPLAYS = 30


def compare_learners(
    trials: TrialsSource,
    learners: Learners = None,
    *,
    hold_out: HoldOut = "auto",
    folds: int = FOLDS,
    by: Sequence[str] = (),
    explore_a: float | None = None,
    mapping: MappingSource | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> pd.DataFrame:
    """Rank ``learners``, or all the usual ones that suit the trials, on held-out choices.

    Where people played several problems, each of ``folds`` sets of problems is predicted from the others.
    Otherwise, or if ``hold_out`` is "trials", the second half of each problem is predicted in ``folds``
    stretches, each from the trials before it. ``by`` is as in `fit_jointly`, and a trait that it names is
    shifted in the learners that have it. The columns are:

    - ``traits``: how many traits differ freely between people
    - ``log_likelihood`` of so many held-out ``choices``, each given the trials before it, and ``per_trial``
    - ``gain`` and ``gain_se``: the log-likelihood less the best learner's, and its standard error
    - ``se_people``, ``se_folds`` and ``se_chains``: that error's parts, which add as squares
    - ``impossible``: held-out choices that were given no chance at all
    - ``nmsd``: how far simulated play is from the held-out shares and switching, by problem; 1 is noise
    """
    parsed = parse_trials(trials, explore_a, mapping)
    return ranked_learners(
        parsed, named(learners, parsed), folds_of(parsed, hold_out, folds, seed), by, seed, threads
    )


def named(learners: Learners, trials: Trials) -> dict[str, Learner]:
    if not learners:
        return suited_to(trials)
    if isinstance(learners, Mapping):
        found = {name: as_learner(each) for name, each in learners.items()}
    else:
        given = [learners] if isinstance(learners, str) else learners
        pairs = [(each, as_learner(each)) for each in given]
        found = {each if isinstance(each, str) else learner.name: learner for each, learner in pairs}
        if len(found) < len(pairs):
            raise InputError("Two learners have the same name. List each once, or give a dictionary by name.")
    for learner in found.values():
        if reason := learner.unsuited(trials):
            raise InputError(reason)
    return found


def ranked_learners(
    trials: Trials,
    learners: Mapping[str, Learner],
    folds: Sequence[Fold],
    by: Sequence[str],
    seed: int,
    threads: int | None,
    *,
    replays: int = _REPLAYS,
) -> pd.DataFrame:
    bins = _halves(trials, folds)
    count = 2 * len(trials.problems)

    def predict(
        learner: Learner, factors: Sequence[Factor], fold: Fold, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        posterior = sample(fold.train, learner, TWO_CHAINS, rng, 1, factors=factors)
        own = np.where(fold.test.counted if fold.test.counted is not None else True, bins[fold.rows], -1)
        sizes = np.bincount(own[own >= 0], minlength=count)[:, None]
        played = (behaviour(each, own, count) for each in replayed(posterior, fold.test, replays, rng))
        return posterior.probabilities(fold.test), sum(map(np.nan_to_num, played)) * sizes / max(replays, 1)

    traits = [trait for learner in learners.values() for trait in learner.latents]
    predictors = {
        name: partial(predict, learner, factors_of(trials, by, learner.latents, traits))
        for name, learner in learners.items()
    }
    for learner in learners.values():
        if isinstance(learner, ISaw):
            threads = affordable_threads(len(trials.person), learner.model, threads)
    ranking, behaviours = ranking_of(trials, folds, predictors, None, seed, threads)
    ranking.insert(0, "traits", [len(learner.personal) for learner in learners.values()])
    if replays:
        sizes = np.bincount(bins[bins >= 0], minlength=count).clip(1)[:, None]
        score = partial(_nmsd, *_observed(trials, bins, count))
        ranking["nmsd"] = [score(sum(parts) / sizes) for parts in behaviours.values()]
    return ranking.sort_values("log_likelihood", ascending=False, kind="stable")


def _halves(trials: Trials, folds: Sequence[Fold]) -> np.ndarray:
    """Each held-out choice's problem and half of its run's held-out trials, as one number; else −1."""
    held = np.zeros(len(trials.run), bool)
    for fold in folds:
        held[fold.rows if fold.test.counted is None else fold.rows[fold.test.counted]] = True
    held &= trials.choice != MISSED
    runs, bins = pd.Series(trials.run[held]).groupby(trials.run[held]), np.full(len(held), -1)
    bins[held] = 2 * trials.problem[held] + 2 * runs.cumcount() // runs.transform("size")
    return bins


def _observed(trials: Trials, bins: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The behaviour [problem, half, statistic], and its mean squared standard error [half, statistic]."""
    by_run = behaviour(
        trials, np.where(bins < 0, -1, 2 * trials.run + bins % 2), 2 * len(trials.run_edges) - 2
    )
    keys = [np.repeat(trials.problem[trials.opens_run], 2), np.arange(len(by_run)) % 2]
    variances = (pd.DataFrame(by_run).groupby(keys).sem() ** 2).groupby(level=1).mean().to_numpy()
    return behaviour(trials, bins, count).reshape(-1, *variances.shape), variances


def _nmsd(observed: np.ndarray, variances: np.ndarray, predicted: np.ndarray) -> float:
    """The options' shares count as one statistic, and switching as the other."""
    squares = np.ma.masked_invalid((predicted.reshape(observed.shape) - observed) ** 2).mean(axis=0)
    scores = squares / np.ma.masked_invalid(variances)
    return float(np.ma.filled((scores[:, :-2].mean() + scores[:, -2].mean()) / 2, np.nan))
