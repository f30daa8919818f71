"""Simulated respondents, taken through a study as the survey would take real ones."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from choosery.core.policy import CHOSEN_BY, STEP, History, Policy, Question, as_shown
from choosery.core.population import Population
from choosery.core.study import Study
from choosery.core.tasks import Choices, Tasks
from choosery.design.policies import FixedPolicy, make_policy
from choosery.errors import InputError, LimitError
from choosery.io.choices import expand_dual_response
from choosery.io.designs import parse_design
from choosery.kernels.probabilities import coefficients
from choosery.runtime.progress import progress
from choosery.runtime.seeds import stream
from choosery.runtime.threads import thread_pool
from choosery.simulate.answering import Answers, answer
from choosery.simulate.people import People, draw_people

MOST_CELLS = 500_000_000
"""People × tasks × alternatives × columns of the table."""

DesignSource = pd.DataFrame | str | Path | Tasks | None


@dataclass(frozen=True, eq=False)
class Simulation:
    """Simulated answers, with the people who gave them."""

    study: Study
    people: People
    tasks: Tasks
    """Each person's in turn: the policy's, then the hold-outs."""
    answers: Answers

    @property
    def table(self) -> pd.DataFrame:
        """The answers as a choices table."""
        experiment, tasks = self.study.experiment, self.tasks
        tasks = tasks.with_context(**{STEP: pd.array(tasks.context[STEP], dtype="Int64")})
        if experiment.rules.dual_response:
            tasks = tasks.with_context(declined=self.answers.declined.astype(int))
        chosen = np.eye(tasks.available.shape[1], dtype=int)[self.answers.chosen]
        return experiment.table(tasks, ("person", "task"), chosen=chosen)

    @property
    def truth(self) -> pd.DataFrame:
        """Each person's true coefficients, on the scale that a fit reports: money in WTP space."""
        table = pd.DataFrame(self.reported, columns=list(self.study.model.names))
        table.insert(0, "person", np.arange(1, len(self.people) + 1))
        return table

    @property
    def reported(self) -> np.ndarray:
        """`truth` as an array [person, coefficient]."""
        signs = self.study.model.signs
        return coefficients(self.people.latent, signs, -1) if signs.any() else self.people.latent

    @property
    def choices(self) -> Choices:
        """The answers as estimation takes them."""
        context = dict(self.tasks.context)
        person = context.pop("person") - 1
        names = tuple(str(n + 1) for n in range(len(self.people)))
        tasks = replace(self.tasks, context=context)
        choices = Choices(tasks, self.answers.chosen, person, names, np.ones(len(tasks)))
        if self.study.experiment.rules.dual_response:
            return expand_dual_response(self.study.experiment, choices, self.answers.declined)
        return choices


def simulate_choices(
    study: Study,
    design: DesignSource = None,
    *,
    people: int,
    seed: int = 0,
    truth: Population | None = None,
    threads: int | None = None,
) -> pd.DataFrame:
    """A choices table from simulated respondents. `simulate_respondents` also gives their coefficients."""
    return simulate_respondents(study, design, people=people, seed=seed, truth=truth, threads=threads).table


def simulate_respondents(
    study: Study,
    design: DesignSource = None,
    *,
    people: int,
    seed: int = 0,
    truth: Population | None = None,
    threads: int | None = None,
) -> Simulation:
    """Simulate a study. The result has the answers as ``table`` and each person's coefficients as ``truth``.

    People come from ``truth``, by default the study's prior. They take the versions of ``design`` in turn.
    Without one, tasks are chosen as the study's ``kind`` says.
    """
    tasks = design if design is None or isinstance(design, Tasks) else parse_design(study, design)
    check_size(study, people, study.experiment.rules.tasks or 1)
    policy = make_policy(study, tasks, seed=seed, threads=threads)
    check_size(study, people, policy.length + len(policy.holdouts))
    return interview(study, policy, draw_people(study, people, seed, truth), seed, threads)


def check_size(study: Study, people: int, tasks: int) -> None:
    if people < 1:
        raise InputError(f"people is {people}. Give 1 or more.")
    experiment = study.experiment
    most = MOST_CELLS // (tasks * max(len(experiment.labels), 2) * (len(experiment.attributes) + 8))
    if people > most:
        raise LimitError(f"people is {people:,}; the limit for a study of this size is {most:,}. Give fewer.")


def interview(study: Study, policy: Policy, people: People, seed: int, threads: int | None) -> Simulation:
    """Take people through a policy. The noise follows the seed, person and step, whatever the policy."""
    if isinstance(policy, FixedPolicy):
        tasks = _assigned(study, policy, people)
    else:
        tasks = _chosen_in_turn(study, policy, people, seed, threads)
    count, per_person = len(people), len(tasks) // len(people)
    number = np.tile(np.arange(1, per_person + 1), count)
    step = np.where(number <= policy.length, number, np.nan)
    tasks = tasks.with_context(person=np.arange(count).repeat(per_person) + 1, task=number, **{STEP: step})
    steps = [_noise(seed, step, count, tasks.available.shape[1]) for step in range(per_person)]
    noise = np.stack(steps, axis=1).reshape(len(tasks), -1)
    gamma = study.model.coefficients(people.latent).repeat(per_person, axis=0)
    return Simulation(study, people, tasks, answer(study, tasks, gamma, noise))


def for_people(study: Study, tasks: Tasks, people: People) -> Tasks:
    """Tasks for the typical person, equally many for each person in turn, as those people see them."""
    facts = _facts_by_task(people, len(tasks))
    return replace(tasks, values=as_shown(study.experiment, tasks.values, facts)).with_context(**facts)


def _facts_by_task(people: People, tasks: int) -> dict[str, np.ndarray]:
    return {name: column.repeat(tasks // len(people)) for name, column in people.facts.items()}


def _noise(seed: int, step: int, people: int, slots: int) -> np.ndarray:
    return stream(seed, "noise", step).gumbel(size=(people, slots))


def _assigned(study: Study, policy: FixedPolicy, people: People) -> Tasks:
    design, count = policy.design, len(people)
    version = np.arange(count) % len(design)
    rows = np.hstack([design.rows[version], np.tile(design.holdout_rows, (count, 1))])
    ways = np.array(["fixed"] * design.length + ["holdout"] * len(design.holdout_rows), object)
    tasks = design.tasks.select(rows.ravel()).with_context(**{CHOSEN_BY: np.tile(ways, count)})
    if "version" in tasks.context:
        tasks = tasks.with_context(version=design.tasks.context["version"][rows[:, 0]].repeat(len(ways)))
    return for_people(study, tasks, people)


def _chosen_in_turn(study: Study, policy: Policy, people: People, seed: int, threads: int | None) -> Tasks:
    experiment, count, extras = study.experiment, len(people), len(policy.holdouts)
    shape = (count, policy.length + extras)
    values = np.empty((*shape, len(experiment.labels), len(experiment.attributes)))
    chosen, declined, ways = np.empty(shape, int), np.empty(shape, bool), np.full(shape, "holdout", object)
    gamma = study.model.coefficients(people.latent)

    def ask(step: int, n: int) -> Question:
        second = declined[n, :step] if experiment.rules.dual_response else None
        history = History(n, n % policy.versions, values[n, :step], chosen[n, :step], second, people.own(n))
        question = policy.next_task(history)
        advance()
        return question

    with progress("Simulating", count * policy.length) as advance, thread_pool(threads) as run:
        for step in range(policy.length):
            questions = run(partial(ask, step), range(count))
            values[:, step] = [question.values for question in questions]
            ways[:, step] = [question.chosen_by for question in questions]
            tasks = Tasks.complete(values[:, step], experiment.labels, **people.facts)
            noise = _noise(seed, step, count, len(experiment.labels))
            chosen[:, step], declined[:, step] = answer(study, tasks, gamma, noise)
    if extras:
        holdouts = for_people(study, policy.holdouts.select(np.tile(np.arange(extras), count)), people)
        values[:, policy.length :] = holdouts.values.reshape(count, extras, *values.shape[2:])
    context = {CHOSEN_BY: ways.ravel()} | _facts_by_task(people, ways.size)
    return Tasks.complete(values.reshape(-1, *values.shape[2:]), experiment.labels, **context)
