"""Simulated respondents, taken through a study as the survey would take real ones."""

import logging
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from choosery.core.answer_columns import answers_table
from choosery.core.arms import warn_of_arms
from choosery.core.policy import Policy
from choosery.core.population import Population
from choosery.core.provenance import STEP
from choosery.core.response import Answers
from choosery.core.study import Study
from choosery.core.tasks import Choices, Tasks
from choosery.design.policies import make_policy
from choosery.errors import InputError, LimitError
from choosery.io.tables.reading import Source
from choosery.io.tasks.designs import parse_design
from choosery.runtime.seeds import stream
from choosery.simulate.answering import answer, draw_noise
from choosery.simulate.asking import ask, with_anchor_tasks
from choosery.simulate.people import People, assumptions, draw_people

log = logging.getLogger(__name__)

MOST_CELLS = 500_000_000
"""People × tasks × alternatives × columns of the table."""

DesignSource: TypeAlias = Source | Tasks | None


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
        tasks = self.tasks.with_context(**{STEP: pd.array(self.tasks.context[STEP], dtype="Int64")})
        return answers_table(self.study.model.response, tasks, self.answers)

    @property
    def truth(self) -> pd.DataFrame:
        """Each person's true coefficients, on the scale that a fit reports: money in WTP space."""
        model = self.study.model
        table = pd.DataFrame(model.transform.natural(self.people.latent), columns=list(model.names))
        table.insert(0, "person", np.arange(1, len(self.people) + 1))
        return table

    @property
    def choices(self) -> Choices:
        """The answers as estimation takes them."""
        context = dict(self.tasks.context)
        person = context.pop("person") - 1
        names = tuple(str(n + 1) for n in range(len(self.people)))
        tasks = replace(self.tasks, context=context)
        choices = Choices(tasks, self.answers.chosen, person, names, np.ones(len(tasks)))
        return self.study.model.response.stages(choices, self.answers)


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
    study.check_has_tasks()
    warn_of_arms(study)
    tasks = design if design is None or isinstance(design, Tasks) else parse_design(study, design)
    check_size(study, people, study.experiment.rules.tasks or 1)
    policy = make_policy(study, tasks, seed=seed, threads=threads)
    check_size(study, people, policy.length + len(policy.holdouts))
    for sentence in assumptions(study):
        log.info(sentence)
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
    count, per_person = (
        len(people),
        policy.length + len(policy.holdouts) + len(study.model.response.anchor_tasks),
    )
    slots = policy.holdouts.available.shape[1]
    noise = np.stack(
        [draw_noise(study, stream(seed, "noise", t), count, slots) for t in range(per_person)], axis=1
    )
    number = np.tile(np.arange(1, per_person + 1), count)
    tasks = with_anchor_tasks(study, ask(study, policy, people, noise, threads, seed), count).with_context(
        person=np.arange(1, count + 1).repeat(per_person),
        task=number,
        **{STEP: np.where(number <= policy.length, number, np.nan)},
    )
    gamma = study.model.transform.coefficients(people.latent).repeat(per_person, axis=0)
    return Simulation(study, people, tasks, answer(study, tasks, gamma, noise.reshape(len(tasks), -1)))
