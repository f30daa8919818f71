"""The model: it owns the coefficient names, and codes tasks for the kernels."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from choosery.core.attribute import Attribute
from choosery.core.experiment import Experiment
from choosery.core.measures import MEASURES, MeasureFunction, check_directions, measure
from choosery.core.rules.admissible import sample_tasks
from choosery.core.settings.attributes import AttributeSettings, CovariateSettings
from choosery.core.settings.model import ModelSettings
from choosery.core.settings.section import as_text
from choosery.core.tasks import Tasks
from choosery.core.terms import Term, utility_terms, within_limit
from choosery.errors import InputError, LimitError, listed, unknown_name
from choosery.kernels.probabilities import coefficients
from choosery.runtime.seeds import stream

MOST_COVARIATE_COLUMNS = 2000
PRICE_NAMES = ("price", "cost")
_TYPICAL_TASKS = 4096


class Coded(NamedTuple):
    """Tasks as the kernels take them."""

    x: np.ndarray
    """[task, slot, taste]; zeros where a slot is unavailable."""
    c: np.ndarray
    """[task, measure], centred."""
    offered: np.ndarray
    """[task, slot]: 1.0 or 0.0."""


@dataclass(frozen=True, eq=False)
class Model:
    """Coefficients are ordered as ``names``: the tastes β, then the complexity coefficients θ.

    Populations, priors and draws hold *latent* values, which are normal. `coefficients` turns them into
    what utility uses; the two differ only for lognormal tastes and in willingness-to-pay space.
    """

    experiment: Experiment
    settings: ModelSettings
    covariate_settings: Mapping[str, CovariateSettings]
    functions: Mapping[str, MeasureFunction]

    @cached_property
    def covariates(self) -> tuple[Attribute, ...]:
        """Facts that the study declares: about people or, if they are in interactions, about tasks too."""
        return tuple(
            Attribute(
                name,
                given.levels or (),
                AttributeSettings(coding="dummy" if given.levels else "linear"),
            )
            for name, given in self.covariate_settings.items()
        )

    @cached_property
    def explanatory(self) -> tuple[Attribute, ...]:
        """The covariates that shift the population's mean or its classes: those in no interaction."""
        interacted = {factor.variable.name for term in self.terms for factor in term.factors}
        return tuple(covariate for covariate in self.covariates if covariate.name not in interacted)

    @property
    def explanatory_names(self) -> tuple[str, ...]:
        return tuple(column for covariate in self.explanatory for column in covariate.columns)

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        return utility_terms(self.experiment, self.covariates, self.settings)

    @property
    def measures(self) -> tuple[str, ...]:
        return self.settings.complexity

    @cached_property
    def names(self) -> tuple[str, ...]:
        return (*(term.name for term in self.terms), *(f"complexity.{name}" for name in self.measures))

    @cached_property
    def omitted(self) -> set[str]:
        """The coefficients that banned cells leave out. What a study says of them is passed over."""
        whole = replace(self, settings=self.settings.model_copy(update={"banned_cells": "keep"}))
        return set(whole.names) - set(self.names)

    @cached_property
    def random(self) -> np.ndarray:
        """[coefficient]: whether it may differ between people."""
        return ~self.matching(self.settings.common, "common")

    @cached_property
    def signs(self) -> np.ndarray:
        """[taste]: ±1.0 where the value that a fit reports is ±exp(latent), else 0.0.

        That is a lognormal taste, and price in willingness-to-pay space. There, if money is gained, the
        others are amounts to accept, whose sign is the opposite of the taste's.
        """
        if self.numeraire < 0:
            return self.lognormal_signs
        signs = -self.money_sign * self.lognormal_signs + 0.0
        signs[self.numeraire] = self.money_sign
        return signs

    @cached_property
    def lognormal_signs(self) -> np.ndarray:
        """[taste]: its sign in utility if it is listed as lognormal, else 0.0."""
        signs = np.zeros(len(self.terms))
        for name, sign in self.settings.lognormal.items():
            matched = self.matching([name], "lognormal")
            if matched[len(signs) :].any():
                raise InputError(f"{self._place('lognormal')}: only tastes can be lognormal. Remove {name}.")
            signs[matched[: len(signs)]] = 1.0 if sign == "positive" else -1.0
        return signs

    @property
    def logged(self) -> np.ndarray:
        """[coefficient]: whether its latent value is a logarithm."""
        return np.pad(self.signs != 0, (0, len(self.measures)))

    @cached_property
    def price(self) -> int | None:
        """The position of the price coefficient, if there is one."""
        if self.settings.price is None:
            return next((self.names.index(n) for n in PRICE_NAMES if n in self.names), None)
        if self.settings.price not in (tastes := self.names[: len(self.terms)]):
            raise unknown_name(self._place("price"), "coefficient", self.settings.price, tastes)
        return self.names.index(self.settings.price)

    @cached_property
    def price_attribute(self) -> str | None:
        """The name of the attribute that is counted in money, however it is coded."""
        if self.price is not None:
            return self.terms[self.price].group
        return next((name for name in PRICE_NAMES if name in self.experiment.names), None)

    @cached_property
    def prices(self) -> dict[str | None, int]:
        """The position of each linear price coefficient, by its alternative; None stands for all."""
        return {
            term.alternative: k
            for k, term in enumerate(self.terms)
            if term.group == self.price_attribute
            if [factor.variable.coding for factor in term.factors] == ["linear"]
        }

    @cached_property
    def stated_money_sign(self) -> int:
        """1 if the study says that money is gained, −1 if it says that it is paid, else 0."""
        prices = list(self.prices.values()) if self.price is None else [self.price]
        lognormal = int(np.sign(self.lognormal_signs[prices].sum()))
        stated = {"gained": 1, "paid": -1, None: 0}[self.settings.money]
        if stated * lognormal < 0:
            raise InputError(
                f'{self._place("money")}: "{self.settings.money}" contradicts the sign that lognormal gives '
                f"{self.price_attribute}. Remove one of the two."
            )
        better = self.terms[prices[0]].factors[0].variable.direction if self.prices else 0
        return stated or lognormal or better

    @property
    def money_sign(self) -> int:
        """The sign that price should have in utility: 1 if money is gained, else −1."""
        return self.stated_money_sign or -1

    @property
    def numeraire(self) -> int:
        """The position of price in willingness-to-pay space, else −1."""
        if self.settings.space == "preference":
            return -1
        if self.price is None:
            raise InputError(f'{self._place("space")}: "wtp" needs a price. Name it with price = "...".')
        return self.price

    @cached_property
    def typical_tasks(self) -> Tasks:
        """A fixed sample of the tasks that the study allows."""
        return sample_tasks(self.experiment, _TYPICAL_TASKS, stream(0, "typical tasks"), self.terms)

    @cached_property
    def known_centres(self) -> dict[str, float]:
        """The centres that need no data: given, or the mean over typical tasks."""
        centre = self.settings.centre
        if centre is False:
            return dict.fromkeys(self.measures, 0.0)
        given = {} if centre is True else centre
        computable = [m for m in self.measures if m not in given and (m in MEASURES or m in self.functions)]
        if not (computable and self.experiment.designable):
            return given
        means = measure(self.experiment, self.typical_tasks, computable, self.functions).mean(axis=0)
        return dict(zip(computable, means.tolist(), strict=True)) | given

    @cached_property
    def centre(self) -> np.ndarray:
        """[measure]."""
        if missing := [name for name in self.measures if name not in self.known_centres]:
            raise InputError(
                f"{self._place('complexity')}: {listed(missing)} cannot be worked out from the study alone. "
                f"Give every attribute levels and use built-in measures ({listed(MEASURES)})."
            )
        return np.array([self.known_centres[name] for name in self.measures])

    def complexity(self, tasks: Tasks) -> np.ndarray:
        """[task, measure], not centred."""
        return measure(self.experiment, tasks, self.measures, self.functions)

    def code(self, tasks: Tasks) -> Coded:
        c = self.complexity(tasks) - self.centre
        return Coded(self.code_tastes(tasks), c, tasks.available.astype(float))

    def code_tastes(self, tasks: Tasks) -> np.ndarray:
        """[task, slot, taste]. Covariates that the tasks lack count as their base: 0, or the first level."""
        names = self.experiment.names
        used = {(f.variable.name, f.variable.own): f.variable for term in self.terms for f in term.factors}
        coded = {
            key: each.code(tasks.values[..., names.index(each.name)])
            if each.name in names
            else self.code_covariate(each, tasks)[:, None]
            for key, each in used.items()
        }
        x = np.empty((*tasks.available.shape, len(self.terms)))
        for k, term in enumerate(self.terms):
            column = (
                tasks.available & tasks.among([term.alternative]) if term.alternative else tasks.available
            )
            for factor in term.factors:
                column = column * coded[factor.variable.name, factor.variable.own][..., factor.column]
            x[..., k] = column
        return x

    def code_covariate(self, covariate: Attribute, tasks: Tasks) -> np.ndarray:
        """[task, column], not centred. The context holds numbers, or the names of levels."""
        if covariate.name not in tasks.context:
            return np.zeros((len(tasks), len(covariate.columns)))
        codes, distinct = pd.factorize(tasks.context[covariate.name], use_na_sentinel=False)
        place = f"{self.experiment.source}, covariates.{covariate.name}"
        values = [covariate.value_of(as_text(v) if covariate.named else v, place) for v in distinct.tolist()]
        return covariate.code(np.array(values, float))[codes]

    def code_explanatory(self, tasks: Tasks) -> np.ndarray:
        """[task, explanatory column], centred. Covariates that the tasks lack count as average."""
        columns = [np.empty((len(tasks), 0))]
        for covariate in self.explanatory:
            centre = (
                self.covariate_settings[covariate.name].centre if covariate.name in tasks.context else None
            )
            columns.append(self.code_covariate(covariate, tasks) - np.array(centre or 0.0))
        return np.hstack(columns)

    def coefficients(self, latent: np.ndarray) -> np.ndarray:
        """What utility uses, from latent values [..., coefficient]."""
        if not self.signs.any():
            return latent
        return coefficients(latent.reshape(-1, len(self.names)), self.signs, self.numeraire).reshape(
            latent.shape
        )

    def natural(self, latent: np.ndarray) -> np.ndarray:
        """Latent values [..., coefficient] as fits report them: no logarithms, and money in WTP space."""
        values, logged = latent.copy(), np.flatnonzero(self.signs)
        values[..., logged] = self.signs[logged] * np.exp(latent[..., logged])
        return values

    def matching(self, typed: Iterable[str], key: str) -> np.ndarray:
        """[coefficient]: whether it, or the group that it comes from, is among the names under ``key``."""
        groups = [*(term.group for term in self.terms), *["complexity"] * len(self.measures)]
        wanted = set(typed)
        if unknown := sorted(name for name in wanted - {*self.names, *groups} if name not in self.omitted):
            raise unknown_name(
                self._place(key), "coefficient", unknown[0], dict.fromkeys([*self.names, *groups])
            )
        return np.array(
            [bool({name, group} & wanted) for name, group in zip(self.names, groups, strict=True)]
        )

    def check(self) -> None:
        """Refuse a model that contradicts itself, before any long work."""
        if (columns := sum(len(each.columns) for each in self.covariates)) > MOST_COVARIATE_COLUMNS:
            raise LimitError(
                f"{self.experiment.source}, covariates: they are coded as {columns:,} columns; the limit is "
                f"{MOST_COVARIATE_COLUMNS:,}. Merge levels, or leave some covariates out."
            )
        within_limit(self.names, self.experiment)
        if twice := [name for name, count in Counter(self.names).items() if count > 1]:
            raise InputError(
                f"{self.experiment.source}: the model has {twice[0]} twice. Remove or rename one."
            )
        check_directions(self.experiment, self.measures, self._place("complexity"))
        for name in self.settings.centre if isinstance(self.settings.centre, dict) else ():
            if name not in self.measures:
                raise unknown_name(self._place("centre"), "measure", name, self.measures)
        for label in (label for labels in self.settings.nests.values() for label in labels):
            self.experiment.check_label(label, self._place("nests"))
        # Without levels, the names of some coefficients are known only once the data are read.
        if all(a.levels or a.coding == "linear" for a in self.experiment.attributes):
            _ = self.random, self.signs, self.money_sign

    def _place(self, key: str) -> str:
        return f"{self.experiment.source}, model.{key}"
