"""Models with fewer traits, and simple baselines, ranked on problems that they were not fitted to."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from choosery.errors import InputError, check_count
from choosery.learning.data.complete import complete_trials
from choosery.learning.data.problems import Game, Problem, ProblemsSource, parse_problems, recordings
from choosery.learning.data.trials import Trials, TrialsSource
from choosery.learning.estimate.fitting import fit_traits
from choosery.learning.estimate.likelihood import chances_of_choices
from choosery.learning.estimate.panel import affordable_threads, panel_of, scored_places
from choosery.learning.estimate.sampling import BRIEF, sample
from choosery.learning.model import TRAITS, Model, ModelSource, as_model
from choosery.learning.simulate.averages import average_play
from choosery.learning.simulate.observation import observed_statistics
from choosery.learning.simulate.playing import drawing_from
from choosery.learning.simulate.scoring import Target, as_target
from choosery.runtime.seeds import stream
from choosery.runtime.work import each

FULL, INDEPENDENT, POINT = "all traits, correlated", "all traits, independent", "all traits, point estimates"
FOLDS = 3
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
    folds: int = FOLDS,
    explore_a: float | None = None,
    model: ModelSource = None,
    seed: int = 0,
    threads: int | None = None,
) -> pd.DataFrame:
    """Rank models by how well they predict known people's choices in held-out problems.

    The problems are split into ``folds``; each is predicted from the others. ``model`` is always fitted with
    and without correlations. Beside it stand ``models``, by name, or else its usual reductions (each trait
    shared, fixed or tied) and four baselines. The columns are:

    - ``traits``: how many traits differ freely between people
    - ``log_likelihood`` and ``per_trial``: of the held-out choices, each given the trials before it
    - ``gain`` and ``gain_se``: the log-likelihood less the full model's, with its standard error over people
    - ``impossible``: held-out choices that were given no chance at all
    - ``nmsd``: of simulated play in the held-out problems. Give the games as ``problems`` to simulate whole
      groups; otherwise each person meets the payoffs that were recorded.
    """
    parsed, model = complete_trials(trials, explore_a), as_model(model)
    model.require_whole("The full model of a comparison")
    own = {name: Candidate(as_model(each)) for name, each in (models or {}).items()}
    candidates = full_candidates(model) | own if own else usual_candidates(model)
    games = None if problems is None else parse_problems(problems, explore_a)
    return ranked(parsed, candidates, games, folds, seed, threads)


def ranked(
    trials: Trials,
    candidates: Mapping[str, Candidate],
    games: list[Problem] | None,
    folds: int,
    seed: int,
    threads: int | None,
) -> pd.DataFrame:
    if len(trials.problems) < 2:
        raise InputError(f"{trials.source}: holding out a problem needs at least two. Add more problems.")
    check_count("folds", folds, 2, 100)
    games = games if games and isinstance(games[0], Game) else None
    fold_of = stream(seed, "folds").permutation(len(trials.problems)) % folds
    splits = [fold_of[trials.problem] == fold for fold in np.unique(fold_of)]
    target = _target(trials, games)

    def score(name: str) -> tuple[np.ndarray, int, float]:
        candidate, probabilities, predictions = candidates[name], np.ones(len(trials.person)), []
        for fold, held in enumerate(splits):
            test = trials.select(held)
            rng = stream(seed, "fold", fold)
            probabilities[held & ~trials.opens_run], traits = predict_held_out(
                trials.select(~held), test, candidate, rng
            )
            names = {trials.problems[problem] for problem in np.unique(test.problem)}
            playable = [game for game in games if game.name in names] if games else recordings(test)
            predictions.append(
                average_play(playable, drawing_from(traits), candidate.model, _GROUPS, 2, seed, 1)
            )
        with np.errstate(divide="ignore"):
            by_person = np.bincount(trials.person, np.log(probabilities))
        nmsd = target.deviations(target.aligned(pd.concat(predictions))).mean() if target else np.nan
        return by_person, int((probabilities == 0).sum()), nmsd

    threads = affordable_threads(len(trials.person), candidates[FULL].model, threads)
    scores = each(score, list(candidates), "Comparing", threads)
    by_person, impossible, nmsd = map(np.array, zip(*scores, strict=True))
    with np.errstate(invalid="ignore"):
        gains = pd.DataFrame(by_person - by_person[0])
        errors = gains.std(axis=1, skipna=False).to_numpy() * np.sqrt(len(trials.people))
    columns = {
        "traits": [len(candidate.model.personal) for candidate in candidates.values()],
        "log_likelihood": by_person.sum(axis=1),
        "per_trial": by_person.sum(axis=1) / (~trials.opens_run).sum(),
        "gain": gains.sum(axis=1, skipna=False).to_numpy(),
        "gain_se": errors,
        "impossible": impossible,
        "nmsd": nmsd,
    }
    ranking = pd.DataFrame(columns, pd.Index(candidates, name="model"))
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
    """The probability of each scored choice of ``test``, and rows of traits that stand for the population."""
    model = candidate.model
    if not (candidate.jointly and model.varying):
        traits = fit_traits(train, model=model, threads=1)[list(TRAITS)].to_numpy()
        return chances_of_choices(test, traits, model, 1), traits
    posterior = sample(train, model, candidate.correlated, BRIEF, rng, 1)
    panel = panel_of(test, posterior.model, 1)
    return posterior.probabilities(panel)[scored_places(test, panel)], posterior.traits.reshape(
        -1, len(TRAITS)
    )
