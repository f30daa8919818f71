"""Each person's maximum-likelihood traits, and how far to trust them."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from choosery.kernels.learning.model import MU, W
from choosery.learning.data.complete import complete_trials
from choosery.learning.data.mapping import MappingSource
from choosery.learning.data.traits import traits_table
from choosery.learning.data.trials import Trials, TrialsSource
from choosery.learning.estimate.optimum import Optimum, boxes_within, maximised, most_likely, peaks_at
from choosery.learning.learners.isaw.history import History
from choosery.learning.model import TRAITS, WIDER_MU, Model, ModelSource, as_model
from choosery.runtime.work import each

# Half of χ²'s 95% point on one degree of freedom.
_REJECTED = 1.92
_LEVEL, _NO_GAIN = 0.05, 1e-6


def fit_traits(
    trials: TrialsSource,
    *,
    explore_a: float | None = None,
    model: ModelSource = None,
    mapping: MappingSource | None = None,
    threads: int | None = None,
) -> pd.DataFrame:
    """Each person's most likely traits within any bounds that the model gives, and otherwise learnt ranges.

    Beside person, the five traits, log_likelihood and the number of scored trials, three columns qualify
    the estimates. ``at_bound`` names the continuous traits that sit on a bound. ``not_identified`` names
    the traits for which a likelihood-ratio test at 5% rejects neither bound. ``approximate`` is true
    where w has too many steps to try, so that a refined grid stood in for them or a larger μ was not tried.
    The last columns record the model, for whatever reads the table.
    """
    parsed, given = complete_trials(trials, explore_a, mapping), as_model(model)
    given.require_whole("Fitting each person alone")
    whole = given.for_estimation()
    # One person's trials say so little of ρ that needless room would fill its estimates with noise.
    for tried in [whole.but(rho=given.settings.rho)] * ("rho" in given.learnt) + [whole]:
        fit = partial(_fit_person, parsed, tried, whole)
        gains, traits, *rest = zip(
            *each(fit, range(len(parsed.people)), "Fitting people", threads), strict=True
        )
        if not _rejects_bound(np.array(gains)):
            break
    columns = "log_likelihood", "trials", "at_bound", "not_identified", "approximate"
    return traits_table(parsed.people, np.array(traits), given, **dict(zip(columns, rest, strict=True)))


def _fit_person(trials: Trials, model: Model, whole: Model, person: int) -> tuple:
    """What the person's log-likelihood would gain from the bounds of ``whole``, and then their row."""
    history, gain = History.of(trials, person, model), 0.0
    peak, approximate = most_likely(history, model)
    if model is not whole:
        freed = peaks_at(history, peak.mu, np.array([peak.w]), boxes_within(whole.bounds, history))[0]
        gain = float(freed.log_likelihood) - float(peak.log_likelihood)
    traits = peak.traits(model)
    most_mu = WIDER_MU if "mu" in model.learnt and not approximate else model.mus[-1]
    remarks = _at_bound(traits, model), _not_identified(history, peak, model, max(most_mu, peak.mu))
    return gain, traits, peak.log_likelihood, history.scored, *map(" ".join, remarks), approximate


def _rejects_bound(gains: np.ndarray) -> bool:
    """A pooled likelihood-ratio test, with a degree of freedom for each person whom the bound holds back."""
    held_back = gains[gains > _NO_GAIN]
    return len(held_back) > 0 and chdtrc(len(held_back), 2 * held_back.sum()) < _LEVEL


def _at_bound(traits: np.ndarray, model: Model) -> list[str]:
    on_bound = (abs(traits[:, None] - model.bounds) < 1e-9).any(axis=1)
    return [trait for trait in model.varying if trait != "mu" and on_bound[TRAITS.index(trait)]]


def _not_identified(history: History, peak: Optimum, model: Model, most_mu: int) -> list[str]:
    """ε, π and ρ are fitted afresh at each bound, while μ and w stay unless it is their turn."""
    boxes = boxes_within(model.bounds, history)
    wins = history.wins(np.array([peak.mu]), np.array([peak.w, *model.bounds[W]]))

    def with_trait_at(trait: int, end: int) -> float:
        if trait == W:
            return maximised(history, wins[1 + end : 2 + end], boxes)[0, 3]
        value = model.bounds[trait, end]
        if trait == MU:
            value = most_mu if end else value
            same = value == peak.mu
            return (
                peak if same else peaks_at(history, int(value), np.array([peak.w]), boxes)[0]
            ).log_likelihood
        bounds = model.bounds.copy()
        bounds[trait] = value
        return maximised(history, wins[:1], boxes_within(bounds, history))[0, 3]

    floor = peak.log_likelihood - _REJECTED
    return [
        trait
        for trait in model.varying
        if all(with_trait_at(TRAITS.index(trait), end) >= floor for end in (0, 1))
    ]
