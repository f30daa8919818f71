"""Each person's maximum-likelihood traits, and how far to trust them."""

import numpy as np
import pandas as pd

from choosery.kernels.learning.model import MU, W
from choosery.learning.data.traits import traits_table
from choosery.learning.data.trials import TrialsSource, parse_trials
from choosery.learning.estimate.history import History
from choosery.learning.estimate.optimum import Peak, boxes_within, climbed, most_likely, peaks_at
from choosery.learning.model import TRAITS, Model, ModelSource, as_model
from choosery.runtime.work import each

# Half of χ²'s 95% point on one degree of freedom.
_REJECTED = 1.92


def fit_traits(
    trials: TrialsSource,
    *,
    explore_a: float | None = None,
    model: ModelSource = None,
    threads: int | None = None,
) -> pd.DataFrame:
    """Each person's most likely traits over all that they can be, or within any bounds that the model gives.

    Beside person, the five traits, log_likelihood and the number of scored trials, three columns qualify
    the estimates. ``at_bound`` names the continuous traits that sit on a bound. ``not_identified`` names
    the traits for which a likelihood-ratio test at 5% rejects neither bound. ``approximate`` is true
    where w has too many steps to try, so that a refined grid stood in for them or a larger μ was not tried.
    The last columns record the model, for whatever reads the table.
    """
    parsed, model = parse_trials(trials, explore_a), as_model(model).for_estimation()
    model.require_whole("Fitting each person alone")

    def fit_person(person: int) -> tuple:
        history = History.of(parsed, person, model)
        peak, approximate = most_likely(history, model)
        traits = peak.traits(model)
        remarks = _at_bound(traits, model), _not_identified(history, peak, model)
        return traits, peak.log_likelihood, history.scored, *map(" ".join, remarks), approximate

    traits, *rest = zip(*each(fit_person, range(len(parsed.people)), "Fitting people", threads), strict=True)
    columns = "log_likelihood", "trials", "at_bound", "not_identified", "approximate"
    return traits_table(parsed.people, np.array(traits), model, **dict(zip(columns, rest, strict=True)))


def _at_bound(traits: np.ndarray, model: Model) -> list[str]:
    on_bound = (abs(traits[:, None] - model.bounds) < 1e-9).any(axis=1)
    return [trait for trait in model.varying if trait != "mu" and on_bound[TRAITS.index(trait)]]


def _not_identified(history: History, peak: Peak, model: Model) -> list[str]:
    """ε, π and ρ are fitted afresh at each bound, while μ and w stay unless it is their turn."""
    boxes = boxes_within(model.bounds, history)
    wins = history.wins(np.array([peak.mu]), np.array([peak.w, *model.bounds[W]]))

    def with_trait_at(trait: int, end: int) -> float:
        if trait == W:
            return climbed(history, wins[1 + end : 2 + end], boxes)[0, 3]
        value = model.bounds[trait, end]
        if trait == MU:
            # A learnt range reaches as far as the person's own μ.
            value = max(value, peak.mu) if end else value
            same = value == peak.mu
            return (
                peak if same else peaks_at(history, int(value), np.array([peak.w]), boxes)[0]
            ).log_likelihood
        bounds = model.bounds.copy()
        bounds[trait] = value
        return climbed(history, wins[:1], boxes_within(bounds, history))[0, 3]

    floor = peak.log_likelihood - _REJECTED
    return [
        trait
        for trait in model.varying
        if all(with_trait_at(TRAITS.index(trait), end) >= floor for end in (0, 1))
    ]
