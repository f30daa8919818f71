"""The pooled logit, plain or nested: people differ only through their covariates."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from choosery.core.fit import Fit, PopulationDraws
from choosery.core.provenance import tasks_chosen_by
from choosery.core.study import Study
from choosery.core.tasks import Choices
from choosery.errors import InputError, listed
from choosery.estimate.likelihood.inference import Estimate, as_fit, doubts
from choosery.estimate.likelihood.layout import MeanLayout
from choosery.estimate.likelihood.optimiser import covariance_root, maximise
from choosery.estimate.likelihood.options import Errors, check_errors, check_size, default_errors
from choosery.estimate.nests import check_nests, nest_members
from choosery.estimate.scaling import Scaled
from choosery.estimate.summaries import Quantities
from choosery.kernels.lanes import in_lanes
from choosery.kernels.task_likelihood import TaskBlocks, logit_terms, nested_terms

NESTS = "Nests"
TOLERANCE = 1e-10
"""For likelihoods in closed form; so is the step."""
HESSIAN_STEP = 1e-5

_SMALLEST_START = 0.05


@dataclass(frozen=True)
class MaximumLikelihood:
    """The pooled logit, with complexity and nests if the study has them."""

    name: ClassVar[str] = "logit"
    errors: Errors | None = None
    """Default: clustered by person if answers are repeated, else robust with weights, else classical."""
    allow_adaptive: bool = False
    """Fit adaptive answers, though the estimates are biased unless all people have the same tastes."""

    def __post_init__(self) -> None:
        check_errors(self.errors)

    def estimate(
        self, study: Study, choices: Choices, used: np.ndarray, *, seed: int = 0, threads: int | None = None
    ) -> Fit:
        answers = choices.select(used)
        if not self.allow_adaptive:
            refuse_adaptive(answers)
        # A lognormal taste describes how people differ, and here they do not.
        plain = study.changed(model={"lognormal": None}) if study.settings.model.lognormal else study
        scaled = Scaled.of(plain.model, answers)
        likelihood = PooledLikelihood(scaled)
        check_size(study, len(likelihood.names), "List some coefficients under [model] common.")
        start = np.pad(pooled_start(scaled), (0, len(likelihood.names) - len(plain.model.names)))
        summit = maximise(likelihood, start, TOLERANCE)
        root = covariance_root(likelihood, summit, HESSIAN_STEP)
        estimate = Estimate(
            scaled,
            summit,
            root,
            likelihood.population,
            self.errors or default_errors(answers, joint=False),
            more=likelihood.nest_table,
            problems=doubts(summit, root, likelihood.names, "Simplify the model, or add answers."),
        )
        fit = as_fit(estimate, self, plain, choices, used, seed)
        return replace(fit, notes=(*fit.notes, *_notes(study, fit)))


class PooledLikelihood:
    """Its parameters are those of the mean, then each nest's log λ."""

    def __init__(self, scaled: Scaled) -> None:
        model, choices = scaled.model, scaled.choices
        self.model, self.nests, self.person = model, list(model.settings.nests), choices.person
        self.layout, self.weights = MeanLayout(scaled), choices.weight / choices.weight.mean()
        self.blocks = task_blocks(scaled, self.layout.design[choices.person], np.arange(len(choices)))
        self.names = self.layout.names + [f"the nest {name}" for name in self.nests]
        if self.nests:
            check_nests(model, choices.tasks)
            self.members = in_lanes(nest_members(model, choices.tasks))

    def __call__(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        size, nests = len(self.model.names), len(self.nests)
        coefficients = self.layout.coefficients(parameters[None])[0]
        shared = self.blocks, coefficients, self.model.signs, self.model.numeraire
        terms = np.zeros((len(self.weights), size + (nests + 2 if nests else 1)))
        if nests:
            nested_terms(*shared, self.members, np.append(np.exp(parameters[-nests:]), 1.0), terms)
        else:
            logit_terms(*shared, terms)
        terms *= self.weights[:, None]
        scores = self.layout.scores(terms[:, :size], self.person)
        return float(terms[:, -1].sum()), np.hstack([scores, terms[:, size : size + nests]])

    def population(self, parameters: np.ndarray) -> PopulationDraws:
        return self.layout.population(parameters, nesting=np.exp(parameters[:, len(self.layout.names) :]))

    def nest_table(self, draws: PopulationDraws) -> dict[str, Quantities]:
        return {NESTS: (self.nests, draws.nesting)} if self.nests else {}


def task_blocks(scaled: Scaled, design: np.ndarray, unit: np.ndarray) -> TaskBlocks:
    """The answers as the kernels take them. Each task adds to the result's row ``unit`` [task]."""
    x, c, offered = scaled.coded
    picked = np.eye(x.shape[1])[scaled.choices.chosen]
    return TaskBlocks._make(
        [*map(in_lanes, (x, c, offered, picked, design)), in_lanes(unit, np.int64, fill=-1)]
    )


def pooled_start(scaled: Scaled) -> np.ndarray:
    """Latent values to start from: those nearest to the plain logit's, which has only one maximum."""
    model, weights = scaled.model, scaled.choices.weight / scaled.choices.weight.mean()
    tastes, tasks = len(model.terms), len(weights)
    blocks = task_blocks(scaled, np.ones((tasks, 1)), np.arange(tasks))
    blocks = blocks._replace(c=in_lanes(np.empty((tasks, 0))))

    def plain(beta: np.ndarray) -> tuple[float, np.ndarray]:
        terms = np.zeros((tasks, tastes + 1))
        logit_terms(blocks, beta[None], np.zeros(tastes), -1, terms)
        terms *= weights[:, None]
        return float(terms[:, -1].sum()), terms[:, :-1]

    beta = maximise(plain, np.zeros(tastes), 1e-3).parameters
    if model.numeraire >= 0:
        price = beta[model.numeraire]
        beta /= -model.money_sign * max(model.money_sign * price, _SMALLEST_START)
        beta[model.numeraire] = price
    latent = np.where(model.signs, np.log((beta * model.signs).clip(_SMALLEST_START)), beta)
    return np.pad(latent, (0, len(model.measures)))


def refuse_adaptive(choices: Choices) -> None:
    """Pooling needs tasks that do not depend on the person's tastes."""
    if (adaptive := tasks_chosen_by(choices, "adaptive")).any():
        raise InputError(
            f"{choices.place(int(adaptive.argmax()))}: the tasks were adapted to this person's "
            "answers, and a pooled logit is biased on such adaptive data. Use a method that models each "
            "person: hb, mixed, or classes with two or more."
        )


def _notes(study: Study, fit: Fit) -> list[str]:
    notes = []
    model = study.model
    estimates = fit.parameters["estimate"].iloc[: len(model.terms)]
    if against := list(estimates.index[estimates * model.signs < 0]):
        notes.append(f"The sign of {listed(against)} is not the one that [model] lognormal gives it.")
    if len(fit.spread):
        notes.append("In a logit, the SD between people is only the part that their covariates explain.")
    if NESTS in fit.tables and (loose := list(fit.tables[NESTS].query("estimate > 1").index)):
        notes.append(f"λ is above 1 for {listed(loose)}, so the data do not support that nest.")
    if tasks_chosen_by(fit.choices, "adaptive")[fit.used].any():
        notes.append("These answers are adaptive, so the estimates are biased if people differ.")
    return notes
