"""A study: its settings, and the experiment, model and prior that follow from them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from choosery.core.bandit import check_bandit
from choosery.core.contrasts import Follow
from choosery.core.experiment import Experiment
from choosery.core.ignoring import prior_shares
from choosery.core.labels import Labels
from choosery.core.measures import MEASURES, MeasureFunction
from choosery.core.model import RANDOM_SCALE, Model
from choosery.core.population import Population
from choosery.core.prior import assumed_names, check_prior_names, prior_population
from choosery.core.settings.study import StudySettings
from choosery.core.signs import money_sign_in
from choosery.core.tasks import Choices
from choosery.core.terms import interaction_sides
from choosery.errors import InputError, listed


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    settings: StudySettings
    source: str = "the study"
    """Its file's name, for messages."""
    folder: Path = Path()
    """Where the files that it names are looked for."""
    functions: Mapping[str, MeasureFunction] = field(default_factory=dict)

    @classmethod
    def from_dict(cls, given: Mapping[str, Any], source: str = "the study", folder: Path = Path()) -> Self:
        """A study from the tables that a study file would hold."""
        study = cls(StudySettings.checked(dict(given), source), source, folder)
        study.model.check()
        check_bandit(study.experiment, study.settings)
        prior_shares(study.model, study.settings.prior)
        if all(each.levels for each in (*study.experiment.attributes, *study.model.scale_covariates)):
            check_prior_names(study.model, study.settings.prior)
        return study

    def __repr__(self) -> str:
        lotteries = self.settings.lotteries
        return f"<Study {self.title!r}: {lotteries.file if lotteries else ', '.join(self.model.names)}>"

    @property
    def title(self) -> str:
        return self.settings.title

    @property
    def data_files(self) -> list[Path]:
        """Those that are read along with the answers."""
        return [self.folder / name for name in (self.settings.data.design, self.settings.data.people) if name]

    @cached_property
    def experiment(self) -> Experiment:
        return Experiment.of(self.settings, self.source)

    @cached_property
    def model(self) -> Model:
        return Model(self.experiment, self.settings.model, self.settings.covariates, self.functions)

    @cached_property
    def labels(self) -> Labels:
        """What readers see in place of names, as in ``study.labels("seat.wide")``."""
        return Labels(self.model)

    @cached_property
    def prior(self) -> Population:
        """For design and simulation. Estimation has priors of its own."""
        return prior_population(self.model, self.settings.prior)

    @property
    def assumed(self) -> tuple[str, ...]:
        """The coefficients whose prior is a weak default."""
        return assumed_names(self.model, self.settings.prior)

    @property
    def assumptions(self) -> list[str]:
        """What to tell the user about `assumed`: one sentence, or none."""
        sentence = f"The study has no prior for {listed(self.assumed)}, so weak ones were assumed."
        return [sentence] if self.assumed else []

    def check_has_tasks(self) -> None:
        """Refuse a repeated-choice experiment, which has no design or model of choices."""
        if self.settings.lotteries:
            raise InputError(
                f"{self.source}: [lotteries] makes it a repeated-choice experiment, which has no attributes "
                "to design, print or fit. Run it with choosery serve, write its trials with choosery "
                "export, and fit those with choosery learn fit."
            )

    def to_dict(self) -> dict[str, Any]:
        """The tables of a study file that gives this study."""
        return self.settings.model_dump(mode="json", exclude_unset=True, exclude_none=True)

    def changed(self, **sections: Any) -> Self:
        """A copy with some keys changed, as in ``study.changed(design={"tasks": 8})``. None removes a key."""
        study = self.from_dict(with_changes(self.to_dict(), sections), self.source, self.folder)
        return replace(study, functions=self.functions) if self.functions else study

    def with_prior(self, prior: Population) -> Self:
        """A copy whose prior is this population. The shares of classes that ignore attributes stay."""
        shares = {"ignoring": self.settings.prior.ignoring or None}
        return self.changed(prior=None).changed(prior=shares | _prior_tables(prior))

    def without_ignoring(self) -> Self:
        """A copy in which everybody attends to every attribute."""
        return self.changed(model={"ignoring": None}, prior={"ignoring": None})

    def with_measure(self, name: str, function: MeasureFunction) -> Self:
        """A copy with one more measure of complexity, worked out by ``function`` from each task's rows."""
        if name in MEASURES:
            raise InputError(f'"{name}" is a built-in measure. Give your function another name.')
        study = replace(self, functions={**self.functions, name: function})
        return study.changed(model={"complexity": list(dict.fromkeys([*self.model.measures, name]))})

    def with_common(self, names: Sequence[str]) -> Self:
        """A copy in which these coefficients too are the same for all people.

        An error component or the random scale is then nothing, and so is left out.
        """
        model, given = self.model, self.settings.model
        dropped = model.disturbances & np.isin(model.names, names)
        gone, study = np.array(model.names)[dropped].tolist(), self
        if gone:
            kept = given.random_scale and RANDOM_SCALE not in gone
            study = self._without(dropped, error_components=dict.fromkeys(gone), random_scale=kept)
        common = (name for name in (*given.common, *names) if name not in gone)
        return study.changed(model={"common": list(dict.fromkeys(common))})

    def without_complexity(self) -> Self:
        """The same model without its measures of complexity."""
        return self._without(self.model.within(self.model.blocks.complexity), complexity=None, centre=None)

    def without_interactions_of(self, covariate: str) -> Self:
        """The same model without the interactions that hold this covariate."""
        model = self.model
        dropped = np.isin(
            model.names, [t.name for t in model.terms if covariate in t.variables and t.factors]
        )
        gone = set(np.array(model.groups)[dropped])
        kept = [each for each in model.settings.interactions if ":".join(interaction_sides(each)) not in gone]
        return self._without(dropped, interactions=kept) if gone else self

    def with_picks(self, design: Mapping[str, Any], **form: Any) -> Self:
        """A copy that asks for another answer, under these keys of ``[design]`` and ``[model]``.

        What the study says of its own later picks is left out.
        """
        scales = np.isin(self.model.names, self.model.response.scales)
        plain = self._without(scales, best_worst=None, stage_scale=None)
        return plain.changed(design=design, model=form)

    @cached_property
    def as_plain_logit(self) -> Self:
        """The model that a search for tasks can price: without nests, or any scale but complexity's.

        Shape parameters and the scales of later picks are fixed at the prior's means. Those picks are
        sequential.
        """
        model = self.model
        dropped = ~model.within(model.blocks.tastes, model.blocks.complexity)
        if not dropped.any() and model.settings.best_worst == "sequential":
            return self
        values = model.transform.natural(self.prior.mean)[model.blocks.shapes].tolist()
        shapes = zip(model.utility.shapes, values, strict=True)
        fixed = {name: dict.fromkeys(("start", "low", "high"), value) for name, value in shapes}
        logs = dict(zip(model.names, self.prior.mean.tolist(), strict=True))
        scales = {
            pick.group: math.exp(logs[pick.scale]) if pick.scale else abs(pick.factor)
            for pick in model.response.picks[1:]
        }
        later = {"stage_scale": scales or False, "best_worst": None} if model.response.has_later_picks else {}
        return self._without(dropped, parameters=fixed, nests=None, scale=None, random_scale=None, **later)

    def _without(self, dropped: np.ndarray, **changes: Any) -> Self:
        """With these changes under ``[model]``, and no mention of the coefficients [bool] that they drop."""
        model, given = self.model, self.settings.model
        names, groups = np.array(model.names), np.array(model.groups)
        gone = {*names[dropped], *groups[dropped]} - {*names[~dropped], *groups[~dropped]}
        for key in "common", "uniform", "triangular":
            changes[key] = [name for name in getattr(given, key) if name not in gone] or None
        changes |= {key: dict.fromkeys(gone) for key in ("held", "bounds") if getattr(given, key)}
        prior: dict[str, Any] = dict.fromkeys(gone & self.settings.prior.beliefs.keys())
        for key in "covariance", "doubt_covariance":
            if table := getattr(self.settings.prior, key):
                kept = [i for i, name in enumerate(table.order) if name not in gone]
                matrix = np.array(table.matrix)[np.ix_(kept, kept)].tolist()
                prior[key] = {"order": [table.order[i] for i in kept], "matrix": matrix}
        return self.changed(model=changes, prior=prior)

    def with_money_sign(self, sign: int) -> Self:
        """A copy in which money is gained if the sign is positive, and otherwise paid."""
        return self.changed(model={"money": "gained" if sign > 0 else "paid"})

    def with_money_from(self, choices: Choices, follow: Follow | None = None) -> Self:
        """A copy that says whether money is paid or gained, from the data if the study leaves it open."""
        model = self.model
        if model.settings.money or not (
            follow or model.prices or model.price_attribute in model.in_formulas or model.numeraire >= 0
        ):
            return self
        return self.with_money_sign(model.stated_money_sign or money_sign_in(model, choices, follow))

    def frozen_on(self, choices: Choices) -> Self:
        """A copy with ranges, centres and the sign of money written out, from the data where they are open.

        With random θ another centre is another model, so a fit keeps this copy.
        """
        tasks, ranges = choices.tasks, {}
        for a, attribute in enumerate(self.experiment.attributes):
            seen = tasks.values[..., a][tasks.available & ~tasks.among(self.experiment.opt_outs)]
            if not attribute.levels and not attribute.range and not np.isnan(seen).all():
                ranges[attribute.name] = {"range": [np.nanmin(seen), np.nanmax(seen)]}
        one_each, shares = choices.first_tasks, choices.person_weights / len(choices.people)
        covariates = {
            each.name: {"centre": (shares @ self.model.code_covariate(each, one_each)).tolist()}
            for each in self.model.explanatory
            if self.model.covariate_settings[each.name].centre is None
        }
        for each in (
            each for each in self.model.covariates if not each.levels and each.name not in covariates
        ):
            read = any(each.name in term.variables for term in self.model.utility.formulas)
            if read and self.model.covariate_settings[each.name].centre is None:
                covariates[each.name] = {"centre": [self.model.code_covariate(each, tasks).mean()]}
        study = self.changed(attributes=ranges, covariates=covariates) if ranges or covariates else self
        study = study.with_money_from(choices)
        measures, centres = study.model.measures, study.model.known_centres
        if not measures or (len(centres) == len(measures) and centres == study.settings.model.centre):
            return study
        if len(centres) < len(measures):
            centres = dict(zip(measures, study.model.complexity(tasks).mean(axis=0), strict=True)) | centres
        return study.changed(model={"centre": centres})


def with_changes(base: Any, changes: Any) -> Any:
    """Tables with some keys changed, at any depth. None removes a key."""
    if not isinstance(changes, Mapping):
        return changes
    merged = dict(base) if isinstance(base, Mapping) else {}
    for key, change in changes.items():
        merged[key] = with_changes(merged.get(key), change)
    return {key: value for key, value in merged.items() if value is not None}


def _prior_tables(prior: Population) -> dict[str, Any]:
    tables: dict[str, Any] = {
        name: {"mean": mean} for name, mean in zip(prior.names, prior.mean, strict=True)
    }
    for single, key, matrix in (
        ("sd", "covariance", prior.covariance),
        ("doubt", "doubt_covariance", prior.doubt),
    ):
        matrix, names = (matrix + matrix.T) / 2, np.array(prior.names, object)
        linked = (matrix - np.diag(matrix.diagonal())).any(axis=1)
        if linked.any():
            tables[key] = {"order": tuple(names[linked]), "matrix": matrix[np.ix_(linked, linked)].tolist()}
        for name, variance in zip(names[~linked], matrix.diagonal()[~linked], strict=True):
            tables[name][single] = variance**0.5
    return tables
