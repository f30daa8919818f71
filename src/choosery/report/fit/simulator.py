"""The what-if simulator: the crowd that `predict` averages over, and a form to change its scenario."""

import base64
from typing import Any

import numpy as np
from markupsafe import Markup

from choosery.analysis.crowd import Crowd
from choosery.analysis.holdout import held_out
from choosery.analysis.market.scenarios import seen_range
from choosery.analysis.tastes import unit_of
from choosery.core.attribute import Attribute
from choosery.core.fit import Fit
from choosery.core.measures import MEASURES
from choosery.core.model import Model
from choosery.io.tasks.shown import named_alternatives
from choosery.pages.document import templates
from choosery.report.fit.part import Part

MOST_COEFFICIENTS = 150
MOST_ALTERNATIVES = 50
_TASKS_SEARCHED = 2000


def what_if(fit: Fit) -> Part:
    model = fit.study.model
    if len(model.names) > MOST_COEFFICIENTS or len(fit.choices.tasks.labels) > MOST_ALTERNATIVES:
        return Part("What if", ["This model is too large for the simulator. Use “choosery predict”."])
    (sample,) = Crowd.everybody(fit).best()
    data = {
        "attributes": [_attribute(fit, a) for a in range(len(model.experiment.attributes))],
        "alternatives": _alternatives(fit),
        "terms": _terms(model),
        "measures": [
            {"name": name, "centre": centre, "typed": name not in MEASURES}
            for name, centre in zip(model.measures, model.centre.tolist(), strict=True)
        ],
        "nesting": sample.nesting[0].tolist(),
        "crowd": base64.b64encode(sample.gamma.astype("<f4").tobytes()).decode(),
    }
    form = templates().get_template("simulator.html").render(data=data, trusted=fit.converged)
    intro = (
        "Change the alternatives to see the share of people who would choose each. These are the shares that "
        "“choosery predict” gives, which adds intervals."
    )
    return Part("What if", [intro, Markup(form)])


def _attribute(fit: Fit, a: int) -> dict[str, Any]:
    attribute = fit.study.experiment.attributes[a]
    ends, seen = seen_range(fit, a), fit.choices.tasks.values[:_TASKS_SEARCHED, :, a]
    listed: Any = []
    if attribute.named or attribute.coding != "linear":
        listed = attribute.values
    elif ends == (0, 1) and np.isin(seen[~np.isnan(seen)], ends).all():
        listed = ends
    return {
        "name": attribute.name,
        "label": attribute.label,
        "unit": unit_of(attribute),
        "options": [{"value": float(value), "text": attribute.shown(value)} for value in listed],
        "range": attribute.range,
        "seen": ends,
        "direction": attribute.direction,
    }


def _alternatives(fit: Fit) -> list[dict[str, Any]]:
    """They start as in one of the study's fullest tasks, a hold-out if there is one."""
    experiment, tasks = fit.study.experiment, fit.choices.tasks
    start = int((2 * tasks.available.sum(axis=1) + held_out(fit)).argmax())
    nests = list(fit.study.settings.model.nests.values())
    alternatives = []
    for n, name in enumerate(tasks.labels):
        shown = (tasks.label == n) & tasks.available
        if not shown.any():
            continue
        t = start if shown[start].any() else int(shown.any(axis=1).argmax())
        values = [
            _shown_or_first(attribute, value) if experiment.has(name, attribute) else None
            for attribute, value in zip(
                experiment.attributes, tasks.values[t, shown[t].argmax()], strict=True
            )
        ]
        label = getattr(experiment.alternatives.get(name), "label", None)
        alternatives.append(
            {
                "name": name,
                "label": label or (f"Option {name}" if name.isdigit() else name),
                "offered": t == start,
                "optOut": name in experiment.opt_outs,
                "nest": next((g for g, members in enumerate(nests) if name in members), len(nests)),
                "values": values,
            }
        )
    return alternatives + _spare(fit, alternatives)


def _spare(fit: Fit, alternatives: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Where names mean nothing to the model, one more alternative can be launched."""
    if fit.study.experiment.labelled or named_alternatives(fit.study):
        return []
    like = next(each for each in alternatives if not each["optOut"])
    return [like | {"name": "", "label": "New option", "offered": False}]


def _shown_or_first(attribute: Attribute, value: float) -> float:
    return float(value if np.isfinite(value) else attribute.values[0] if attribute.levels else 0.0)


def _terms(model: Model) -> list[dict[str, Any]]:
    """Covariates need no factor, as the crowd's coefficients for their interactions are zero."""
    names = model.experiment.names
    return [
        {
            "alternative": term.alternative,
            "factors": [
                {
                    "attribute": names.index(factor.variable.name),
                    "codes": None
                    if factor.variable.coding == "linear"
                    else factor.variable.code(factor.variable.values)[:, factor.column].tolist(),
                }
                for factor in term.factors
                if factor.variable.name in names
            ],
        }
        for term in model.terms
    ]
