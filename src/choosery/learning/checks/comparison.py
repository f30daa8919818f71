"""I-SAW with fewer traits, and simple baselines, ranked on choices that they were not fitted to."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from choosery.errors import InputError
from choosery.learning.checks.held_out import FOLDS, TWO_CHAINS, Fold, HoldOut, folds_of, ranking_of
from choosery.learning.data.complete import complete_trials
from choosery.learning.data.mapping import MappingSource
from choosery.learning.data.problems import Game, Problem, ProblemsSource, parse_problems, recordings
from choosery.learning.data.trials import Trials, TrialsSource
from choosery.learning.estimate.fitting import fit_traits
from choosery.learning.estimate.likelihood import chances_of_choices
from choosery.learning.estimate.sampling import sample
from choosery.learning.learners.isaw.learner import ISaw
from choosery.learning.learners.isaw.panel import affordable_threads
from choosery.learning.model import TRAITS, Model, ModelSource, as_model
from choosery.learning.simulate.averages import average_play
from choosery.learning.simulate.observation import observed_statistics
from choosery.learning.simulate.playing import drawing_from
from choosery.learning.simulate.scoring import Target, as_target

FULL, INDEPENDENT, POINT = "all traits, correlated", "all traits, independent", "all traits, point estimates"
_GROUPS = 2000


@dataclass(frozen=True)
class Candidate:
    model: Model
    correlated: bool = True
    jointly: bool = True


def usual_candidates(model: Model) -> dict[str, Candidate]:
    """The full model, its reductions and the baselines, which are all special cases of I-SAW."""
    varying = model.varying
    models = {f"{trait} shared": model.but(shared=[trait]) for trait in varying}
    # Without exploration, some held-out choice is sure to be impossible.
    for trait in (trait for trait in varying if trait != "epsilon"):
        least = getattr(model.settings, trait)[0]
        models[f"{trait} = {least:g}"] = model.but(**{trait: least})
    for follower, leader in ("rho", "w"), ("pi", "epsilon"):
        if {follower, leader} <= set(varying):
            models[f"{follower} tied against {leader}"] = model.but(tied={follower: f"-{leader}"})
    if {"mu", "rho"} < set(varying):
        models["mu and rho shared"] = model.but(shared=["mu", "rho"])
    models["all traits shared"] = model.but(shared=varying)
    if model.learnt:
        models["published bounds"] = model.but(bounds="published")
    else:
        models["wide bounds"] = model.but(epsilon=(0, 1), pi=(0, 1), rho=(0, 1), w=(0, 1))
    noisy = model.but(epsilon=(0, 1), pi=0, mu=1, rho=0, w=0)
    models["baseline: repeat the last choice"] = noisy.but(pi=1)
    models["baseline: best mean so far"] = noisy.but(w=1)
    models["baseline: last trial's winner"] = noisy.but(rho=1)
    models["baseline: chance"] = noisy.but(epsilon=1)
    reduced = {name: Candidate(each) for name, each in models.items()}
    return full_candidates(model) | {POINT: Candidate(model, jointly=False)} | reduced


def full_candidates(model: Model) -> dict[str, Candidate]:
    return {FULL: Candidate(model), INDEPENDENT: Candidate(model, correlated=False)}


def compare_models(
    trials: TrialsSource,
    models: Mapping[str, ModelSource] | None = None,
    *,
    problems: ProblemsSource | None = None,
    hold_out: HoldOut = "auto",
    folds: int = FOLDS,
    explore_a: float | None = None,
    model: ModelSource = None,
    mapping: MappingSource | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> pd.DataFrame:
    """Rank forms of I-SAW by how well they predict known people's held-out choices.

    ``model`` is always fitted with and without correlations. Beside it stand ``models``, by name, or else its
    usual reductions (each trait shared, fixed or tied) and four baselines. ``hold_out``, ``folds`` and the
    columns are as in `compare_learners`, with two differences. ``gain`` is over the full model. ``nmsd`` is
    of new players drawn from the population, in held-out problems: give the games as ``problems`` to simulate
    whole groups, or else each meets the payoffs that were recorded.
    """
    parsed, model = complete_trials(trials, explore_a, mapping), as_model(model)
    model.require_whole("The full model of a comparison")
    own = {name: Candidate(as_model(each)) for name, each in (models or {}).items()}
    candidates = full_candidates(model) | own if own else usual_candidates(model)
    games = None if problems is None else parse_problems(problems, explore_a)
    return ranked(parsed, candidates, games, folds_of(parsed, hold_out, folds, seed), seed, threads)


def ranked(
    trials: Trials,
    candidates: Mapping[str, Candidate],
    games: list[Problem] | None,
    folds: list[Fold],
    seed: int,
    threads: int | None,
) -> pd.DataFrame:
    games = games if games and isinstance(games[0], Game) else None
    target = _target(trials, games) if folds[0].test.counted is None else None

    def predict(
        candidate: Candidate, fold: Fold, rng: np.random.Generator
    ) -> tuple[np.ndarray, pd.DataFrame | None]:
        probabilities, traits = predict_held_out(fold.train, fold.test, candidate, rng)
        if not target:
            return probabilities, None
        names = {trials.problems[problem] for problem in np.unique(fold.test.problem)}
        playable = [game for game in games if game.name in names] if games else recordings(fold.test)
        return probabilities, average_play(
            playable, drawing_from(traits), candidate.model, _GROUPS, 2, seed, 1
        )

    threads = affordable_threads(len(trials.person), candidates[FULL].model, threads)
    predictors = {name: partial(predict, candidate) for name, candidate in candidates.items()}
    ranking, plays = ranking_of(trials, folds, predictors, FULL, seed, threads)
    ranking.insert(0, "traits", [len(candidate.model.personal) for candidate in candidates.values()])
    ranking["nmsd"] = [
        target.deviations(target.aligned(pd.concat(parts))).mean() if target else np.nan
        for parts in plays.values()
    ]
    return ranking.sort_values("log_likelihood", ascending=False)


def _target(trials: Trials, games: list[Problem] | None) -> Target | None:
    """None where people are too few, or problems too short, for nMSD to be defined."""
    observed = observed_statistics(trials, games)
    try:
        return as_target(observed, None)
    except InputError:
        return None


def predict_held_out(
    train: Trials, test: Trials, candidate: Candidate, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Each chain's probabilities of the scored choices of ``test``, and rows of traits for the population."""
    model = candidate.model
    if not (candidate.jointly and model.varying):
        known = train if train.counted is None else train.select(train.counted)
        traits = fit_traits(known, model=model, threads=1)[list(TRAITS)].to_numpy()
        return chances_of_choices(test, traits, model, 1)[None, test.scored[~test.opens_run]], traits
    posterior = sample(train, ISaw(model), TWO_CHAINS, rng, 1, correlated=candidate.correlated)
    return posterior.probabilities(test), posterior.traits.reshape(-1, len(TRAITS))
