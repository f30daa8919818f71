"""One set of traits for everybody, by maximum likelihood."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.optimize import OptimizeResult, minimize
from scipy.special import stdtrit

from choosery.errors import InputError
from choosery.learning.data.conditions import cells_of
from choosery.learning.data.mapping import MappingSource
from choosery.learning.data.reading import parse_trials
from choosery.learning.data.trials import Trials, TrialsSource
from choosery.learning.estimate.fitting import fit_traits
from choosery.learning.learners.catalogue import LearnerSource, as_learner
from choosery.learning.learners.isaw.learner import ISaw
from choosery.learning.learners.rules.choosing import NO_NUMBER
from choosery.learning.learners.rules.rule import Rule
from choosery.learning.model import TRAITS
from choosery.runtime.seeds import stream
from choosery.runtime.work import checkpoint, each

_STARTS, _SAME_PEAK = 8, 0.01
# On the latents' scale: a share this far out is within a millionth of its end.
_FARTHEST = 8.0
_SLOPE_STEP, _CURVE_STEP = 1e-5, 1e-3
# A latent with a larger standard error could be anywhere.
_UNKNOWN = 4.0
ByPerson = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class PooledFit:
    model: str
    traits: pd.DataFrame
    """Each trait's estimate, and its 95% interval from low to high, clustered by person.
    There is none for a trait that is fixed, on a bound or not identified, or for I-SAW."""
    log_likelihood: float
    choices: int
    """Those scored: all but each problem's first."""
    parameters: int
    converged: bool
    """Whether the best peak was reached from more than one start. I-SAW's search needs no starts."""
    unsettled: tuple[str, ...] = ()
    """A rule's traits that are on a bound or not identified, so that their estimates mean little."""

    @property
    def aic(self) -> float:
        return 2 * self.parameters - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        return self.parameters * np.log(self.choices) - 2 * self.log_likelihood


def fit_pooled(
    trials: TrialsSource,
    *,
    model: LearnerSource = None,
    explore_a: float | None = None,
    mapping: MappingSource | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> PooledFit:
    """The one set of traits under which everybody's choices are most likely.

    People differ, so this is a baseline: `fit_jointly` describes them better. Its parameters are as there.
    """
    learner, parsed = as_learner(model), parse_trials(trials, explore_a, mapping)
    if reason := learner.unsuited(parsed):
        raise InputError(reason)
    parsed.check_scored()
    if isinstance(learner, Rule):
        return _pooled_rule(parsed, learner.prepared(parsed), seed, threads)
    assert isinstance(learner, ISaw)
    if learner.extended:
        raise InputError(
            f'{learner.name} has no pooled estimate. Fit it jointly, or list its traits as "shared".'
        )
    as_one = replace(parsed, people=("everybody",), person=np.zeros_like(parsed.person), problem=parsed.run)
    found = fit_traits(as_one, model=learner.model.but(shared=()), threads=threads).iloc[0]
    traits = pd.DataFrame({"estimate": found[list(TRAITS)].astype(float), "low": np.nan, "high": np.nan})
    counts = int(found["trials"]), len(learner.latents)
    return PooledFit(learner.name, traits.rename_axis("trait"), found["log_likelihood"], *counts, True)


def _pooled_rule(trials: Trials, rule: Rule, seed: int, threads: int | None) -> PooledFit:
    likelihood, signs = rule.likelihood(trials, cells_of(trials), dtype=np.float64), rule.signs
    # Somebody without a scored choice is no cluster.
    choices, scored = int(trials.scored.sum()), np.unique(trials.person[trials.scored])
    people = len(scored)

    def by_person(latents: np.ndarray) -> np.ndarray:
        return likelihood.by_person(np.tile(latents @ signs, (len(trials.people), 1)))[scored]

    def cost(latents: np.ndarray) -> float:
        checkpoint()
        return min(-by_person(latents).sum() / choices, 1e10)

    def climb(start: np.ndarray) -> OptimizeResult:
        bounds, options = (
            [(-_FARTHEST, _FARTHEST)] * len(start),
            {"ftol": 1e-13, "gtol": 1e-8, "maxfun": 50_000},
        )
        return minimize(cost, start, method="L-BFGS-B", jac="3-point", bounds=bounds, options=options)

    latents, errors, converged = np.zeros(len(signs)), np.zeros(len(signs)), True
    if len(signs):
        starts = (
            stream(seed, "starts").normal(0, 0.7, (_STARTS, len(signs)))
            * np.sign(np.arange(_STARTS))[:, None]
        )
        peaks = sorted(each(climb, list(starts), "Maximising", threads), key=lambda peak: peak.fun)
        latents, converged = peaks[0].x, (peaks[1].fun - peaks[0].fun) * choices < _SAME_PEAK
    if not np.isfinite(total := by_person(latents).sum()):
        raise InputError(f"{trials.source}: {rule.name} makes some choice impossible. {NO_NUMBER}")
    if len(signs):
        errors = _errors(by_person, latents) * stdtrit(people - 1 if people > 1 else choices, 0.975)
    estimate, low, high = rule.traits_at(
        (latents + np.multiply.outer([0, -1, 1], np.nan_to_num(errors))) @ signs
    )
    traits = pd.DataFrame(
        {"estimate": estimate, "low": low, "high": high}, pd.Index(list(rule.meanings), name="trait")
    )
    traits.loc[low == high, ["low", "high"]] = np.nan
    unsettled = tuple(name for name, error in zip(rule.latents, errors, strict=True) if np.isnan(error))
    return PooledFit(rule.name, traits, float(total), choices, len(signs), bool(converged), unsettled)


def _errors(by_person: ByPerson, latents: np.ndarray) -> np.ndarray:
    """Clustered by person, but never under the classical ones, since few people understate them."""

    def slopes(at: np.ndarray) -> np.ndarray:
        steps = _SLOPE_STEP * np.eye(len(at))
        return np.array([by_person(at + step) - by_person(at - step) for step in steps]) / (2 * _SLOPE_STEP)

    steps = _CURVE_STEP * np.eye(len(latents))
    curves = np.array([(slopes(latents - step) - slopes(latents + step)).sum(axis=1) for step in steps])
    sizes, axes = np.linalg.eigh(np.nan_to_num(curves + curves.T) / (4 * _CURVE_STEP))
    classical, scores = axes / sizes.clip(1e-9) @ axes.T, slopes(latents)
    people = scores.shape[1]
    clustered = ((classical @ scores) ** 2).sum(axis=1) * people / max(people - 1, 1)
    known = (np.diag(classical) < _UNKNOWN**2) & (abs(latents) < _FARTHEST)
    return np.where(known, np.sqrt(np.maximum(clustered, np.diag(classical))), np.nan)
