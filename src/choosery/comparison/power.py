"""How many people a study needs: from the design's information, and by fitting simulated answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from choosery.analysis.planning.expected_precision import (
    critical_value,
    expected_errors,
    people_needed,
    planned_changes,
    planned_coefficients,
    power_at,
    precision_notes,
    with_people,
)
from choosery.analysis.simulated_population import SimulatedPopulation
from choosery.analysis.wtp import money_outcomes
from choosery.core.arms import warn_of_arms
from choosery.core.fit import Fit
from choosery.core.policy import Policy
from choosery.core.study import Study
from choosery.core.tasks import Tasks
from choosery.design.evaluating import evaluate_design
from choosery.design.finding import search_for
from choosery.design.policies import make_policy
from choosery.design.scoring.evaluation import Evaluation
from choosery.errors import IdentificationError, InputError, LimitError
from choosery.estimate.fitting import fit_choices
from choosery.io.tables.reading import Source
from choosery.report.sample_size import SampleSize
from choosery.runtime.progress import progress
from choosery.runtime.seeds import stream
from choosery.simulate.people import draw_people
from choosery.simulate.respondents import check_size, interview

USUAL_SIZES = (50, 100, 200, 400, 800)
SIMULATED_SIZE = 200
MOST_REPLICATIONS = 10_000
_PERSONAL_DESIGNS = 16
_FEW_PEOPLE = 50


@dataclass(frozen=True, eq=False, repr=False)
class Power:
    """Quantities are the median coefficients, and as ``wtp.NAME`` the medians of `willingness_to_pay`."""

    evaluation: Evaluation
    one_person: pd.DataFrame
    """By quantity: ``value``, and the analytic ``se`` times the root of the number of people."""
    sizes: tuple[int, ...]
    target: float
    alpha: float
    simulated: pd.DataFrame | None
    """By people and quantity: mean ``estimate`` and ``se``, ``sd`` of the estimates, ``power``, ``fits``."""
    method: str
    unusable: int
    """Simulated samples whose fit failed or did not converge. They count as not significant."""

    def __repr__(self) -> str:
        return self.needed.to_string(float_format="{:.4g}".format)

    @property
    def needed(self) -> pd.DataFrame:
        """By quantity: its ``value``, and the ``people`` needed to tell it from zero, also by simulation."""
        one = self.one_person
        table = pd.DataFrame({"value": one["value"], "people": people_needed(one, self.target, self.alpha)})
        if self.simulated is not None:
            largest = self.simulated.loc[max(self.sizes)]
            scaled = one.assign(se=largest["se"] * max(self.sizes) ** 0.5)
            table["people_simulated"] = people_needed(scaled, self.target, self.alpha)
        return table

    @cached_property
    def sample_size(self) -> SampleSize:
        return SampleSize(self.evaluation, self.one_person, self.target, self.alpha)

    @property
    def answer(self) -> str:
        """In words: how many people the attributes' effects and their values in money need."""
        verdict = self.sample_size.verdict
        return f"{verdict.headline} {verdict.detail} {self.sample_size.left_out}".strip()

    @property
    def expected(self) -> pd.DataFrame:
        """By people and quantity: the analytic ``se`` and ``power``."""
        tables = {n: with_people(self.one_person, n) for n in self.sizes}
        powers = {n: each[["se"]].assign(power=power_at(each, self.alpha)) for n, each in tables.items()}
        return pd.concat(powers, names=["people"])

    @property
    def notes(self) -> list[str]:
        study = self.evaluation.study
        notes = [f"Figures under {_FEW_PEOPLE} people are rough, since they rest on large-sample theory."]
        notes *= bool((self.needed["people"] < _FEW_PEOPLE).any())
        if not study.prior.covariance.any():
            notes.append("The prior has no sd, so these figures are for people who are all alike.")
        if planned_changes(study) and (measure := self.sample_size.measure).kind != "money":
            notes.append(f"The price is not money, so each value in it is a {measure.caption(measure.name)}.")
        elif planned_changes(study) and measure.gained:
            notes.append(
                f"More {measure.attribute.label} is preferred, so each value in money is a willingness to "
                "accept: what people must be paid for the change."
            )
        if study.experiment.rules.kind == "sequential":
            notes.append("The analytic figures are for as many tasks without adapting; simulation adapts.")
        if self.unusable:
            notes.append(
                f"{self.unusable} simulated samples gave no converged fit, and count as not significant."
            )
        notes += precision_notes(study) + self.evaluation.problems + self.evaluation.notes
        return list(dict.fromkeys(notes + study.assumptions))

    def write(self, path: str | Path) -> Path:
        """Write the tables and the plot as an .html page, or the plot alone as .png, .svg or .pdf."""
        from choosery.comparison.power_page import write_power

        return write_power(self, path)


def power_analysis(
    study: Study,
    design: Source | None = None,
    *,
    people: Sequence[int] | None = None,
    power: float = 0.8,
    alpha: float = 0.05,
    replications: int = 0,
    method: str | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Power:
    """Precision against sample size, if the prior's means and spreads are true. The test is two-sided.

    Without a ``design``, one is found. With ``replications``, that many samples of each size in ``people``
    are simulated and fitted by ``method``: by default "hb", or "logit" if the prior has no spread.
    """
    sizes = tuple(sorted(set(people or ((SIMULATED_SIZE,) if replications else USUAL_SIZES))))
    _check(sizes, power, alpha, replications)
    study.check_has_tasks()
    warn_of_arms(study)
    rules = study.experiment.rules
    if replications:
        check_size(study, sizes[-1], rules.tasks or 1)
    evaluation = evaluate_design(
        study, _stand_in(study, seed, threads) if design is None else design, seed=seed
    )
    study, simulated, unusable = evaluation.study, None, 0
    method = method or ("hb" if study.prior.covariance.any() or rules.kind == "sequential" else "logit")
    one_person = expected_errors(evaluation, threads)
    if replications:
        check_size(study, sizes[-1], evaluation.size["tasks"])
        fixed = evaluation.design if design is not None or rules.kind == "homogeneous" else None
        trial = _Trial(study, make_policy(study, fixed, seed=seed, threads=threads), method, threads)
        simulated, unusable = trial.summary(sizes, replications, alpha, seed, one_person.index)
    return Power(evaluation, one_person, sizes, power, alpha, simulated, method, unusable)


def _check(sizes: tuple[int, ...], power: float, alpha: float, replications: int) -> None:
    if sizes[0] < 1 or sizes[-1] > 10**9:
        raise InputError("Give numbers of people from 1 to 1,000,000,000.")
    if not 0 < alpha < power < 1:
        raise InputError(f"power is {power:g} and alpha {alpha:g}. Give fractions such as 0.8 and 0.05.")
    if replications == 1 or not 0 <= replications <= MOST_REPLICATIONS:
        raise LimitError(f"Asked for {replications:,} simulations. Give from 2 to {MOST_REPLICATIONS:,}.")


def _stand_in(study: Study, seed: int, threads: int | None) -> Tasks:
    """The study's design; or, where each person gets their own, a sample of such designs."""
    if study.experiment.rules.kind != "homogeneous":
        # Items get their usual number of versions, since a few sparse ones would barely link them.
        blocks = None if study.experiment.items else _PERSONAL_DESIGNS
        study = study.changed(design={"kind": "heterogeneous", "blocks": blocks}, adaptive=None)
    return search_for(study)(study, seed, threads).run().tasks


@dataclass(frozen=True, eq=False)
class _Trial:
    study: Study
    policy: Policy
    method: str
    threads: int | None

    def summary(
        self, sizes: Sequence[int], replications: int, alpha: float, seed: int, names: pd.Index
    ) -> tuple[pd.DataFrame, int]:
        tables, unusable = {}, 0
        with progress("Fitting simulated samples", len(sizes) * replications) as advance:
            for size in sizes:
                fits = []
                for own_seed in stream(seed, "power", size).integers(2**62, size=replications).tolist():
                    fits += self._estimates(size, own_seed)
                    advance()
                unusable += replications - len(fits)
                estimate, se = (
                    pd.DataFrame([fit[n] for fit in fits], columns=names, dtype=float) for n in (0, 1)
                )
                significant = (estimate.abs() > critical_value(alpha) * se).sum()
                columns = {"estimate": estimate.mean(), "se": se.mean(), "sd": estimate.std()}
                tables[size] = pd.DataFrame(
                    columns | {"power": significant / replications, "fits": len(fits)}
                )
        return pd.concat(tables, names=["people"]), unusable

    def _estimates(self, size: int, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """One sample's estimates and standard errors, or nothing if it gives no sound fit."""
        study = self.study
        answers = interview(study, self.policy, draw_people(study, size, seed, None), seed, self.threads)
        try:
            fit = fit_choices(study, answers.choices, self.method, seed=seed, threads=self.threads)
        except IdentificationError:
            return []
        if not fit.converged:
            return []
        # Quantiles, because a ratio such as willingness to pay has no mean or variance.
        ends = (np.quantile(each, [0.158655, 0.5, 0.841345], axis=0) for each in self._draws(fit))
        low, middle, high = np.hstack(list(ends))
        return [(middle, (high - low) / 2)]

    def _draws(self, fit: Fit) -> Iterator[np.ndarray]:
        """[draw, quantity] for the coefficients, then for willingness to pay."""
        model = fit.study.model
        yield model.transform.keeping(False).natural(fit.draws.moments()[0])[
            :, planned_coefficients(self.study)
        ]
        if found := planned_changes(self.study):
            # The analytic figures leave out terms with covariates, which puts those at their base.
            interacted = (each for each in model.covariates if each not in model.explanatory)
            base = {each.name: each.levels[0] if each.levels else 0.0 for each in interacted}
            read = {name for term in model.utility.formulas for name in term.variables}
            for each in (each for each in model.covariates if each.name in read and not each.levels):
                base[each.name] = self.study.model.utility.typical(each)
            population = SimulatedPopulation.everybody(fit)
            yield money_outcomes(population.given(base) if base else population, found).median[2:]
