"""The constraints that are about one product, tested on any values and not only on a design's levels."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from choosery.core.experiment import Experiment
from choosery.core.expressions import Expression
from choosery.core.rules.constraints import slot_of
from choosery.core.tasks import Tasks
from choosery.errors import InputError


@dataclass(frozen=True, eq=False)
class ProductRule:
    experiment: Experiment
    expression: Expression
    attributes: dict[str, int]
    """The position of each variable's attribute."""
    label: str | None
    """The alternative that it is about; None for each one that the design varies."""

    def applies_to(self, label: str) -> bool:
        return label == self.label if self.label else label not in self.experiment.fixed

    def broken(self, tasks: Tasks) -> np.ndarray:
        """[task, slot]."""
        variables = {
            name: self.experiment.attributes[a].variable(tasks.values[..., a])
            for name, a in self.attributes.items()
        }
        applies = tasks.available & tasks.among(list(filter(self.applies_to, tasks.labels)))
        return applies & ~self.expression.holds(variables.__getitem__)


def product_rules(experiment: Experiment) -> list[ProductRule]:
    """Not those between alternatives, which shape tasks, nor those on a pivot, which suit one person."""
    rules = []
    for text in experiment.rules.constraints:
        # A study that was only fitted never had its constraints checked, and no task was made under them.
        with suppress(InputError):
            expression = Expression.parse(text, experiment.source)
            slots = {name: slot_of(experiment, name, expression.place) for name in expression.names}
            whose, attributes = {each for each, _ in slots.values()}, {n: a for n, (_, a) in slots.items()}
            if len(whose) == 1 and not any(
                experiment.attributes[a].settings.pivot for a in attributes.values()
            ):
                (one,) = whose
                label = experiment.labels[one] if isinstance(one, int) else None
                rule = ProductRule(experiment, expression, attributes, label)
                rule.broken(Tasks.complete(np.zeros((1, 1, len(experiment.names))), [""]))
                rules.append(rule)
    return rules
