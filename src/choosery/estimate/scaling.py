"""Answers in internal units, so that no prior, start or tolerance depends on the unit of an attribute."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from choosery.core.fit import PopulationDraws
from choosery.core.model import Coded, Model
from choosery.core.tasks import Choices
from choosery.estimate.origin import Origin


@dataclass(frozen=True, eq=False)
class Scaled:
    """A latent value in the data's units is ``offset + unit * internal``, at the `origin` given."""

    model: Model
    choices: Choices
    coded: Coded
    """Each column of x is centred within its task and has an SD of 1 there. Each column of c has an SD
    of 1, and keeps the model's centre."""
    explanatory: np.ndarray
    """[person, explanatory column], with an SD of 1."""
    unit: np.ndarray
    offset: np.ndarray
    explanatory_unit: np.ndarray
    attribute_sd: np.ndarray
    """[taste]: the SD of its column within tasks, in the data's units."""
    origin: Origin

    @classmethod
    def of(cls, model: Model, choices: Choices, *, centred: bool = False) -> Self:
        """Scale the answers that estimation uses. A column that never varies is left as it is."""
        x, c, offered = model.code(choices.tasks)
        explanatory = model.code_explanatory(choices.first_tasks)
        origin = Origin.centring(model, choices, x, explanatory) if centred else Origin.unmoved(model)
        # Differences come first, so that a column which is constant within a task becomes exactly 0.
        x -= x[np.arange(len(x)), offered.argmax(axis=1)][:, None]
        x *= offered[..., None]
        x -= (x.sum(axis=1) / offered.sum(axis=1)[:, None])[:, None]
        x *= offered[..., None]
        x_sd = _or_one(np.sqrt(np.einsum("tjk,tjk->k", x, x) / offered.sum()))
        c_sd, explanatory_sd = _or_one(c.std(axis=0)), _or_one(explanatory.std(axis=0))
        x /= x_sd

        size = 1 / np.concatenate([x_sd, c_sd])
        if model.numeraire >= 0:
            size[: len(x_sd)] *= np.where(np.arange(len(x_sd)) == model.numeraire, 1.0, x_sd[model.numeraire])
        unit, offset = np.where(model.logged, 1.0, size), np.where(model.logged, np.log(size), 0.0)
        coded = Coded(x, c / c_sd, offered)
        return cls(
            model,
            choices,
            coded,
            explanatory / explanatory_sd,
            unit,
            offset,
            1 / explanatory_sd,
            x_sd,
            origin,
        )

    def latent(self, internal: np.ndarray) -> np.ndarray:
        """Latent values [..., coefficient] in the data's units."""
        return self.origin.values(self.offset + self.unit * internal)

    def population(self, internal: PopulationDraws) -> PopulationDraws:
        """Populations in the data's units."""
        covariance = internal.covariance
        centred = PopulationDraws(
            self.latent(internal.mean),
            covariance * np.outer(self.unit, self.unit) if covariance.any() else covariance,
            internal.shift * np.outer(self.explanatory_unit, self.unit),
            internal.membership * np.append(1.0, self.explanatory_unit)[:, None],
            internal.nesting,
        )
        return self.origin.population(centred)


def _or_one(sd: np.ndarray) -> np.ndarray:
    return np.where(sd > 0, sd, 1.0)
