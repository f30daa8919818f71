"""Answers as conjoint analysis in political science takes them: a row for each profile that was shown."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from choosery.core.attribute import Attribute
from choosery.core.provenance import estimable, with_history
from choosery.core.study import Study
from choosery.core.tasks import Choices
from choosery.errors import InputError, LimitError
from choosery.io.answers.choices import parse_choices
from choosery.io.answers.derived import derived_attributes
from choosery.io.answers.files import Answers

MOST_UNLISTED_LEVELS = 100
MOST_COLUMNS = 2000


@dataclass(frozen=True, eq=False)
class Profiles:
    """Opt-outs and status quos have no rows, since nothing in them is random. They can still be chosen."""

    study: Study
    choices: Choices
    """The tasks, each with its first pick; under dual response, the forced choice."""
    task: np.ndarray
    """[profile]: a position in ``choices``, never falling."""
    slot: np.ndarray
    attributes: tuple[Attribute, ...]
    """Without those that are made from others."""
    values: tuple[np.ndarray, ...]
    """[attribute][level]: of the levels that were shown, in the study's order."""
    levels: np.ndarray
    """[profile, attribute]: positions in ``values``."""

    @classmethod
    def of(cls, study: Study, answers: Answers) -> Self:
        study, stages = parse_choices(study, answers)
        _check_kind(study)
        choices = study.model.response.whole(with_history(study, stages))[0]
        choices = choices.select(estimable(choices) & (choices.weight > 0))
        tasks, experiment = choices.tasks, study.experiment
        task, slot = np.nonzero(tasks.available & ~tasks.among(experiment.fixed))
        if len(choices.people) < 2 or not len(task):
            raise InputError("the answers: errors clustered by person need two people or more. Add answers.")
        made = derived_attributes(study, tasks).formulas
        attributes = tuple(each for each in experiment.attributes if each.name not in made)
        columns = [tasks.values[task, slot, experiment.names.index(each.name)] for each in attributes]
        values = tuple(_shown(*each, study.source) for each in zip(attributes, columns, strict=True))
        check_columns(sum(map(len, values)), study.source)
        levels = [pd.Index(own).get_indexer(column) for own, column in zip(values, columns, strict=True)]
        return cls(study, choices, task, slot, attributes, values, np.column_stack(levels))

    @cached_property
    def chosen(self) -> np.ndarray:
        return (self.choices.chosen[self.task] == self.slot).astype(float)

    @property
    def person(self) -> np.ndarray:
        return self.choices.person[self.task]

    def cells(self, attributes: list[int]) -> np.ndarray:
        """[profile]: a number for each combination of these attributes' levels that occurs."""
        cells = np.zeros(len(self.task), int)
        for a in attributes:
            cells = pd.factorize(cells * len(self.values[a]) + self.levels[:, a])[0]
        return cells


def check_columns(count: int, source: str) -> None:
    if count > MOST_COLUMNS:
        raise LimitError(
            f"{source}: the levels, with the combinations of those that are restricted together, number "
            f"{count:,}; the limit is {MOST_COLUMNS:,}. Merge levels, or leave attributes out."
        )


def _check_kind(study: Study) -> None:
    study.check_has_tasks()
    experiment = study.experiment
    if experiment.has_items:
        raise InputError(
            f"{study.source}: marginal means and AMCEs compare profiles, and this study picks among single "
            "items or levels. Use choosery scores, which gives counts too."
        )
    if not experiment.attributes:
        raise InputError(f"{study.source}: marginal means and AMCEs are of attributes' levels. Add some.")
    for each in (each for each in experiment.attributes if each.settings.pivot):
        raise InputError(
            f"{study.source}, attributes.{each.name}.pivot: its levels follow each person's own value, so "
            "they are not randomised. Fit a model instead."
        )


def _shown(attribute: Attribute, column: np.ndarray, source: str) -> np.ndarray:
    place = f"{source}, attributes.{attribute.name}"
    if np.isnan(column).any():
        raise InputError(
            f"{place}: some profiles do not show it, as with shown_attributes or an attribute of only some "
            "alternatives. Marginal means and AMCEs need full profiles. Fit a model instead."
        )
    found = np.unique(column)
    if len(found) > max(MOST_UNLISTED_LEVELS, len(attribute.levels)):
        raise LimitError(
            f"{place}: has {len(found):,} different values, and each would be a level; the limit is "
            f"{MOST_UNLISTED_LEVELS}. Round it into bands under [data.columns]."
        )
    return pd.unique(np.append(attribute.values[np.isin(attribute.values, found)], found))
