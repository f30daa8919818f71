"""A fit that knows a segment which its model did not.

People's own estimates are pulled towards the whole population, so averaging them makes a segment look
ordinary, and surely so. Instead the answers are fitted again, with membership as a covariate.
"""

import logging
from dataclasses import fields, replace
from weakref import WeakKeyDictionary

import numpy as np

from choosery.core.collinearity import collinear
from choosery.core.fit import Fit
from choosery.errors import InputError
from choosery.estimate.fitting import Method, fit_choices, method_named

log = logging.getLogger(__name__)

MEMBERSHIP = "in the segment"
# With fewer people on either side, large-sample intervals are too narrow.
_FEWEST_FOR_LIKELIHOOD = 30
_MOST_KEPT = 4
_refits: WeakKeyDictionary[Fit, dict[bytes, Fit]] = WeakKeyDictionary()


def with_segment(fit: Fit, inside: np.ndarray) -> Fit:
    """A fit of the same coefficients in which the people ``inside`` [person] have tastes of their own.

    The last few are kept, since one segment is often asked several questions.
    """
    columns = np.column_stack([fit.explanatory, inside])
    columns -= columns.mean(axis=0)
    if inside.all() or collinear(columns.T @ columns)[-1]:
        return fit
    kept, key = _refits.setdefault(fit, {}), inside.tobytes()
    if key not in kept:
        kept[key] = _refitted(fit, inside)
        if len(kept) > _MOST_KEPT:
            del kept[next(iter(kept))]
    return kept[key]


def _refitted(fit: Fit, inside: np.ndarray) -> Fit:
    member = inside[fit.choices.person]
    choices = replace(fit.choices, tasks=fit.choices.tasks.with_context(**{MEMBERSHIP: member.astype(float)}))
    failure = f"The method {fit.method} needs {_FEWEST_FOR_LIKELIHOOD} people in it, and as many outside."
    for method in _methods(fit, inside):
        log.info("The model does not know this segment, so it is fitted again with it, by %s.", method.name)
        # A covariate could only reweight classes, and a segment may differ in other ways. So it gets its own.
        alone = method.name == "classes"
        study = fit.study if alone else fit.study.changed(covariates={MEMBERSHIP: {}})
        used = fit.used & member if alone else fit.used
        try:
            refit = fit_choices(study, choices, method, used=used, seed=fit.seed)
        except InputError as error:
            failure = str(error)
            continue
        # Results are marked with the first fit's verdict, so a worse one must not pass under it.
        if refit.converged or not fit.converged:
            return refit
        failure = " ".join(refit.problems)
    raise InputError(
        f"segment: its tastes could not be estimated. Widen it, or declare its column under [covariates] "
        f"and fit again. {failure}"
    )


def _methods(fit: Fit, inside: np.ndarray) -> list[Method]:
    """The fit's own method, then hierarchical Bayes, whose prior copes with a small or extreme segment."""
    own = method_named(fit.method)
    options = {each.name for each in fields(own)} & fit.options.keys()  # type: ignore[arg-type]
    own = method_named(fit.method, **{name: fit.options[name] for name in options})
    if fit.method == "hb":
        return [own]
    weights = fit.choices.person_weights
    sizes = (each.sum() ** 2 / (each @ each or 1.0) for each in (weights[inside], weights[~inside]))
    enough = round(min(sizes)) >= _FEWEST_FOR_LIKELIHOOD
    return [own] * enough + ([] if fit.study.settings.model.nests else [method_named("hb")])
