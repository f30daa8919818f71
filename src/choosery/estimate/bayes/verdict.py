"""What a reader must be told about a posterior: why not to trust it, or what to trust it less for."""

import math
from collections.abc import Iterator

import numpy as np

from choosery.core.fit import Individuals
from choosery.core.provenance import tasks_chosen_by
from choosery.errors import listed
from choosery.estimate.bayes.diagnostics import Diagnosis
from choosery.estimate.bayes.sensitivity import Sensitivity
from choosery.estimate.scaling import Scaled

_MOST_NAMED = 3
# In standard errors, for a prior twice the size.
_RESTS_ON_PRIOR = 0.5
_ALMOST_DETERMINISTIC = 0.95
# In the logarithm of the overall size of the tastes.
_LOOSE_SCALE = 0.25
_SOME_DRAWS, _SOME_TASKS = 8, 5000
# More draws are advised only if this many a chain should be enough.
_MOST_ADVISED = 200_000
ONE_TASK = (
    "Each person answered one task, which cannot show how people differ. Use the method logit, with "
    "covariates for the differences that you know of."
)


def problems(diagnosis: Diagnosis, scaled: Scaled, draws: int) -> tuple[str, ...]:
    """Empty if the chains met their targets, with this many ``draws`` each."""
    if diagnosis.shortfall <= 1:
        return ()
    table = diagnosis.table
    if len(stuck := table.index[table["ess"] == 0]):
        return (
            f"A chain is stuck or failed in {listed(stuck)}. "
            "Look for extreme values in the data, or try another seed.",
        )
    slow = diagnosis.shortfalls[diagnosis.shortfalls > 1].nlargest(_MOST_NAMED).index
    found, wanted = table.loc[slow[0]], diagnosis.wanted.loc[slow[0]]
    checks = {
        f"an R-hat of {found.rhat:.3f} (wanted: under {wanted.rhat:.3f})": found.rhat >= wanted.rhat,
        f"a bulk ESS of {found.ess:.0f} (wanted: {wanted.ess:g})": found.ess < wanted.ess,
        f"a tail ESS of {found.tail_ess:.0f} (wanted: {wanted.ess:g})": found.tail_ess < wanted.ess,
    }
    failed = ", and ".join(text for text, fails in checks.items() if fails)
    others = f"; {listed(slow[1:])} fell short too" * (len(slow) > 1)
    return (
        f"After {draws:,} draws a chain, {slow[0]} has {failed}{others}. "
        + _remedy(diagnosis, scaled, slow[0], draws),
    )


def _remedy(diagnosis: Diagnosis, scaled: Scaled, worst: str, draws: int) -> str:
    if scaled.choices.one_task_each:
        return ONE_TASK
    model = scaled.model
    if model.settings.mixture > 1:
        simpler = "give the mixture fewer components"
    elif diagnosis.table.index.get_loc(worst) >= diagnosis.main:
        simpler = "set correlated = false under [model]"
    elif model.random[model.blocks.complexity].any():
        simpler = 'set common = ["complexity"] under [model]'
    elif not model.random.any():
        simpler = "use the method logit, which fits this model without draws"
    else:
        simpler = "list coefficients that the answers say little about under model.common"
    # Twice the estimate, since that is rough.
    needed = 1000 * math.ceil(2 * draws * diagnosis.shortfall / 1000)
    if needed > _MOST_ADVISED:
        return f"More draws would not be enough: {simpler}."
    return f"Allow {needed:,} draws, or {simpler}."


def cautions(scaled: Scaled, people: Individuals, found: Sensitivity) -> Iterator[str]:
    """About chains that converged."""
    if scaled.choices.one_task_each and scaled.model.random.any():
        yield f"The SDs, and the overall size of the tastes, rest on the prior. {ONE_TASK}"
        return
    if (share := _share_without_noise(scaled, people)) > _ALMOST_DETERMINISTIC:
        yield (
            f"The choices are almost deterministic: people's tastes alone give {share:.0%} of them. "
            "That bounds the overall size of the tastes only from below. Read ratios and shares, not sizes."
        )
    # What moves only with the overall size is not named again.
    named = found.shifts > max(_RESTS_ON_PRIOR, found.scale_shift)
    resting = found.shifts[named].sort_values(ascending=False).index
    if found.scale_doubt > _LOOSE_SCALE and tasks_chosen_by(scaled.choices, "adaptive").any():
        yield (
            "The overall size of the tastes rests on the prior. Adaptive tasks are close calls, and these "
            "answers cannot tell that from noise, so tastes may be several times too small, and shares too "
            "even. More tasks for each person, with more alternatives in each, would settle it."
        )
    elif found.scale_shift > _RESTS_ON_PRIOR:
        yield (
            "The overall size of the tastes rests partly on the prior: one twice as wide would change it by "
            f"about {found.scale_factor - 1:.0%}. Ratios and shares depend on it far less. More tasks "
            "for each person, or more alternatives in each, would settle it."
        )
    if len(resting):
        yield (
            f"These rest partly on the prior: {listed(resting)}. One twice as wide would move each by over "
            "half a standard error."
        )


def _share_without_noise(scaled: Scaled, people: Individuals) -> float:
    """The share of answers that are the person's best alternative, over draws of their tastes."""
    model, choices = scaled.model, scaled.choices
    some = slice(None, None, len(choices) // _SOME_TASKS + 1)
    tasks, draws = choices.tasks.select(some), people.draws[:: math.ceil(len(people.draws) / _SOME_DRAWS)]
    gamma = model.transform.coefficients(draws[:, choices.person[some]].astype(float))
    utility = np.array(
        [np.einsum("tjk,tk->tj", model.code_tastes(tasks, g[0]), g[:, model.blocks.tastes]) for g in gamma]
    )
    utility = np.where(tasks.available, utility, -np.inf)
    return float((utility.argmax(axis=2) == choices.chosen[some]).mean())
