"""Simulated people: their coefficients, and the facts that the study asks about them."""

from dataclasses import dataclass

import numpy as np

from choosery.core.population import Population
from choosery.core.study import Study
from choosery.errors import InputError, listed
from choosery.kernels.distributions import deviates
from choosery.runtime.seeds import stream

# People's own values scatter lognormally around a pivot's typical value, by about a quarter.
_OWN_VALUE_SPREAD = 0.25


@dataclass(frozen=True, eq=False)
class People:
    latent: np.ndarray
    """[person, coefficient], in the model's order."""
    facts: dict[str, np.ndarray]
    """Covariates and the values that attributes pivot on, each [person]."""

    def __len__(self) -> int:
        return len(self.latent)

    def own(self, person: int) -> dict[str, float | str]:
        return {name: column.item(person) for name, column in self.facts.items()}


def draw_people(study: Study, count: int, seed: int, truth: Population | None = None) -> People:
    """People from ``truth``, or from the study's prior with its mean taken as true."""
    # A stream for each name pairs the people of studies that share some coefficients.
    normals = [stream(seed, "people", name).standard_normal(count) for name in study.model.names]
    population = true_population(study, truth or study.prior)
    return People(
        population.people(deviates(np.column_stack(normals), study.model.distributions)),
        _facts(study, count, seed),
    )


def true_population(study: Study, truth: Population) -> Population:
    """``truth`` with the study's coefficients, in its order."""
    if missing := [name for name in study.model.names if name not in truth.names]:
        raise InputError(f"The true population lacks {listed(missing)}. Give every coefficient of the study.")
    return truth.only(study.model.names)


def _facts(study: Study, count: int, seed: int) -> dict[str, np.ndarray]:
    """Categories are equally common, and numbers are normal around their centre with their ``sd``."""
    facts = {}
    for covariate in study.model.covariates:
        rng = stream(seed, "facts", covariate.name)
        if covariate.levels:
            facts[covariate.name] = rng.choice(covariate.levels, count)
        else:
            given = study.model.covariate_settings[covariate.name]
            read = any(covariate.name in term.variables for term in study.model.utility.formulas)
            centre = study.model.utility.typical(covariate) if read or given.centre else 0.0
            facts[covariate.name] = (centre + given.sd * rng.standard_normal(count)).round(3)
    for attribute in study.experiment.attributes:
        if pivot := attribute.settings.pivot:
            ratio = stream(seed, "facts", pivot.on).lognormal(0.0, _OWN_VALUE_SPREAD, count)
            facts[pivot.on] = (pivot.typical * ratio).round(pivot.decimals)
    return facts
