"""A fit that knows a segment which its model did not.

People's own estimates are pulled towards the whole population, so averaging them makes a segment look
ordinary, and surely so. Instead the segment's answers are fitted on their own. Where they are too few, or
cannot identify the model, all the answers are fitted again with membership as a covariate.
"""

import logging
from collections.abc import Iterator
from dataclasses import fields, replace
from weakref import WeakKeyDictionary

import numpy as np

from choosery.core.collinearity import collinear
from choosery.core.fit import Fit
from choosery.errors import InputError
from choosery.estimate.fitting import Method, fit_choices, method_named

log = logging.getLogger(__name__)

MEMBERSHIP = "in the segment"
# With fewer people, large-sample intervals are too narrow, and a spread is better borrowed from the rest.
_FEWEST_ALONE = 30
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
    failure = ""
    for method, alone in _ways(fit, inside):
        how = "on its own" if alone else "as a covariate"
        log.info("The model does not know this segment, so it is fitted %s, by %s.", how, method.name)
        study = fit.study if alone else fit.study.changed(covariates={MEMBERSHIP: {}})
        used = fit.used & member if alone else fit.used
        try:
            refit = fit_choices(study, choices, method, used=used, seed=fit.seed)
        except InputError as error:
            failure = str(error)
            continue
        # Results are marked with the first fit's verdict, so a worse one must not pass under it.
        if refit.converged or not fit.converged:
            for caution in refit.cautions:
                log.warning("In the segment's own fit: %s", caution)
            return refit
        failure = " ".join(refit.problems)
    raise InputError(
        f"segment: its tastes could not be estimated. Widen it, or simplify the model. {failure}"
    )


def _ways(fit: Fit, inside: np.ndarray) -> Iterator[tuple[Method, bool]]:
    """Methods to try, best first, and whether each is to see the segment alone.

    Alone comes first because a covariate cannot move a spread, a common coefficient or the tastes of a class,
    and a prior pulls its effects towards zero. Hierarchical Bayes comes last, and copes with few people.
    """
    known = {each.name for each in fields(method_named(fit.method))}  # type: ignore[arg-type]
    if fit.options.get("prior") == "weak":
        # On the few answers of a segment, that prior inflates the tastes.
        known.remove("prior")
    own = method_named(fit.method, **{name: fit.options[name] for name in known & fit.options.keys()})
    weights = fit.choices.person_weights[inside]
    if round(weights.sum() ** 2 / (weights @ weights or 1.0)) >= _FEWEST_ALONE:
        yield own, True
        if fit.method in ("logit", "mixed"):
            yield own, False
    yield (own if fit.method == "hb" else method_named("hb")), False
