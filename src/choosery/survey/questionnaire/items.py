"""The questions of a study, with what it leaves open worked out and what contradicts itself refused."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from choosery.core.answer_columns import answer_columns
from choosery.core.experiment import COLUMNS
from choosery.core.levels_shown import option_labels
from choosery.core.numerals import numerals
from choosery.core.provenance import CHOSEN_BY, STEP
from choosery.core.response import DECLINED
from choosery.core.settings.section import as_text
from choosery.core.settings.survey import QuestionKind, QuestionSettings
from choosery.core.study import Study
from choosery.errors import InputError, unknown_name
from choosery.io.tables.cells import folded
from choosery.survey.questionnaire.questions import Item
from choosery.survey.questionnaire.variants import assigned

_KINDS_WITH_KEY = {
    "options": ("choice", "choices", "grid"),
    "accept": ("choice", "choices"),
    "quotas": ("choice",),
    "accept_range": ("number", "scale"),
    "minimum": ("number",),
    "maximum": ("number",),
    "scale": ("scale", "grid"),
    "rows": ("grid",),
    "other": ("choice", "choices"),
    "exclusive": ("choices",),
    "shuffle": ("choice", "choices", "grid"),
    "correct": ("choice", "choices", "number"),
}
_OF_TRIALS = re.compile(r"problem|trial|choice|group|explore_a|reward|outcome|payoff(_.*)?|available_.*")
"""The columns that mean something to `read_trials`."""
_NEEDED_BY_KEY = {"pinned": "shuffle", "feedback": "correct", "tries": "correct"}


def study_items(study: Study) -> tuple[Item, ...]:
    """The study's questions, and a plain one for each covariate or pivot that nothing else gives."""
    needed = own_names(study)
    items = [_item(study, name, given) for name, given in study.settings.survey.questions.items()]
    known = {*assigned(study), *(name for item in items for name in _names(item))}
    items += [_item(study, name, QuestionSettings()) for name in needed if name not in known]
    for item in items:
        place = f"{study.source}, survey.questions.{item.name}"
        # A covariate is named as its column is, such as hh.income.
        if item.name not in needed and not re.fullmatch(r"\w[\w -]*", item.name):
            raise InputError(f"{place}: name it with letters, digits and underscores, and word it with text.")
        _check_keys(item, place)
        _check_values(item, place)
        for key in (key for key in _names(item) if key in needed):
            _check_needed(study, item, key, place)
    _check_names(study, items)
    return tuple(items)


def own_names(study: Study) -> tuple[str, ...]:
    """The facts about a person that the model and the design use."""
    return tuple(dict.fromkeys([*(each.name for each in study.model.asked), *study.experiment.pivots]))


def _names(item: Item) -> list[str]:
    """All that a covariate or pivot could mean it by."""
    return list(dict.fromkeys((item.name, *item.all_keys, *(each.name for each in item.variables))))


def _levels(study: Study, name: str) -> tuple[str, ...]:
    covariate = study.model.covariate_settings.get(name)
    return tuple(map(as_text, covariate.levels or ())) if covariate else ()


def _item(study: Study, name: str, given: QuestionSettings) -> Item:
    options, labels = given.options or _levels(study, name), option_labels(study, name)
    language = numerals(study.settings.survey.language)
    kind: QuestionKind = "choice" if options else "number"
    if given.scale:
        points = range(given.scale[0], given.scale[1] + 1)
        kind, options = "scale", tuple(map(str, points))
        labels = {str(point): language.write(point) for point in points} | given.labels
    item = Item(
        name, given.kind or ("grid" if given.rows else kind), options, labels, given.minimum, given, language
    )
    if item.kind == "number" and given.minimum is None:
        return replace(item, minimum=_least_own_value(study, name))
    return item


def _least_own_value(study: Study, name: str) -> float | None:
    """The lowest own value that keeps pivoted levels from vanishing or turning negative."""
    bounds = []
    for attribute in study.experiment.attributes:
        pivot = attribute.settings.pivot
        if pivot and pivot.on == name and pivot.typical > 0 and attribute.values.min() >= 0:
            unit = 10.0**-pivot.decimals
            bounds.append(unit if pivot.by == "ratio" else pivot.typical - attribute.values.min())
    return round(float(max(bounds)), 10) if bounds else None


def _check_keys(item: Item, place: str) -> None:
    given = item.settings
    if odd := [row for row in given.rows if not re.fullmatch(r"\w+", row)]:
        raise InputError(f'{place}.rows: name "{odd[0]}" with letters, digits and underscores only.')
    changed = given.model_dump(exclude_defaults=True)
    for key, kinds in _KINDS_WITH_KEY.items():
        if key in changed and item.kind not in kinds:
            raise InputError(f"{place}: {key} does not go with a {item.kind} question. Change one.")
    for key, needed in _NEEDED_BY_KEY.items():
        if key in given.model_fields_set and not getattr(given, needed):
            raise InputError(f"{place}: {key} needs {needed}. Add that, or remove it.")
    if item.kind == "scale" and not given.scale:
        raise InputError(f"{place}: a rating needs its points. Add them, as in scale = [0, 10].")
    if item.kind == "grid" and not (given.rows and bool(given.options) != bool(given.scale)):
        raise InputError(f"{place}: a grid has rows, and either options or a scale. Give those.")
    if bool(item.options) == (item.kind in ("number", "text")):
        raise InputError(f'{place}: kind = "{item.kind}" does not fit. Choices, and only they, have options.')
    if (item.screens or given.quotas) and (given.when == "after" or not given.required):
        raise InputError(f"{place}: screening and quotas come first and need an answer. Remove the rest.")
    if given.correct and not given.required:
        raise InputError(f"{place}: a check needs an answer. Remove required.")
    if given.feedback and given.tries == 1:
        raise InputError(f"{place}: feedback is shown with the next try, and there is none. Raise tries.")


def _check_values(item: Item, place: str) -> None:
    given = item.settings
    if len(set(item.options)) < len(item.options) or not all(map(str.strip, item.options)):
        raise InputError(f"{place}: an option is empty or listed twice. Remove it.")
    named = [*given.labels, *given.quotas, *(given.accept or ()), *given.exclusive]
    named += [given.other] if given.other is not None else []
    _check_among(named, item.options, "option", place)
    _check_among(given.pinned, tuple(given.rows) or item.options, "row" if given.rows else "option", place)
    valid = (-math.inf if item.minimum is None else item.minimum, given.maximum)
    if any(high is not None and low > high for low, high in (valid, given.accept_range or valid)):
        raise InputError(f"{place}: its lowest value is above its highest. Swap them.")
    if item.kind != "number":
        _check_among(given.correct or (), item.options, "option", f"{place}.correct")
        return
    for right in given.correct or ():
        is_number = re.fullmatch(r"-?\d+(\.\d+)?(e[+-]?\d+)?", right)
        if not (is_number and valid[0] <= float(right) <= (math.inf if valid[1] is None else valid[1])):
            raise InputError(f'{place}.correct: "{right}" is no number that the question takes. Give one.')


def _check_among(names: Iterable[str], known: Sequence[str], kind: str, place: str) -> None:
    for name in names:
        if name not in known:
            raise unknown_name(place, kind, name, known)


def _check_needed(study: Study, item: Item, key: str, place: str) -> None:
    if item.settings.when == "after" or not item.settings.required or item.settings.show_if:
        raise InputError(
            f"{place}: a covariate or pivot needs everybody's answer before the tasks. "
            "Remove when, required and show_if."
        )
    variable, levels = next((each for each in item.variables if each.name == key), None), _levels(study, key)
    is_picked_pivot = item.options and key in study.experiment.pivots and not levels
    if not variable or variable.text or variable.tick or is_picked_pivot:
        raise InputError(f"{place}: ask a pivot as a number, and a covariate as a number or one choice.")
    if variable.options and not levels:
        raise InputError(f"{study.source}, covariates.{key}: list the question's options as levels.")
    if levels:
        taken = (key == item.name and item.settings.accept) or variable.options or map(str, variable.points)
        _check_among(taken, levels, f"level of covariates.{key}", place)


def _check_names(study: Study, items: Sequence[Item]) -> None:
    panel = study.settings.survey.panel
    ours = {*COLUMNS, CHOSEN_BY, STEP, DECLINED, *answer_columns(study.model.response)}
    asked = (key for item in items for key in {item.name, *item.all_keys})
    names = (*ours, *study.experiment.names, panel.id, *panel.keep, *assigned(study), *asked)
    if twice := [name for name, count in Counter(map(str.casefold, names)).items() if count > 1]:
        raise InputError(
            f'{study.source}: the answers would have two columns called "{twice[0]}". '
            "Rename the question, attribute, arms or panel parameter."
        )
    if study.settings.lotteries and (taken := [name for name in names if _OF_TRIALS.fullmatch(folded(name))]):
        raise InputError(
            f'{study.source}: "{taken[0]}" has a meaning of its own in a table of trials. '
            "Rename the question, arms or panel parameter."
        )
