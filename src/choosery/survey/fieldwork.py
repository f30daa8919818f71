"""A study in the field: what each arm is served in each language, and where the answers go."""

import logging
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from choosery.core.settings.survey import SurveySettings
from choosery.core.study import Study
from choosery.design.policies import make_policy
from choosery.errors import InputError
from choosery.io.tables.reading import Source
from choosery.runtime.progress import progress
from choosery.survey.asking import Asking
from choosery.survey.changes import as_worded
from choosery.survey.flow import Flow, admission_point, task_pages
from choosery.survey.game.playing import Game
from choosery.survey.game.problems import study_problems
from choosery.survey.launched_phrases import with_launched_phrases
from choosery.survey.launching import agreed_launch, given_design
from choosery.survey.questionnaire.checks import check_admission, check_conditions, check_piping
from choosery.survey.questionnaire.layout import Layout
from choosery.survey.questionnaire.pages import Page
from choosery.survey.questionnaire.variables import Facts
from choosery.survey.questionnaire.variant_checks import check_variants
from choosery.survey.questionnaire.variants import Cell, Variants
from choosery.survey.questionnaire.whole import Questionnaire
from choosery.survey.records import Respondent
from choosery.survey.storage import launch as launches
from choosery.survey.storage import wordings
from choosery.survey.storage.database import Database, database_url
from choosery.survey.storage.launch import Launch
from choosery.survey.storage.priors import StoredPriors
from choosery.survey.tasks import TaskSource

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Served:
    """What one arm gets in one language."""

    study: Study
    flow: Flow
    source: TaskSource | Game

    @property
    def game(self) -> Game | None:
        """For a repeated-choice experiment, which has no `tasks`."""
        return self.source if isinstance(self.source, Game) else None

    @property
    def tasks(self) -> TaskSource:
        assert isinstance(self.source, TaskSource)
        return self.source

    @property
    def versions(self) -> int:
        return 1 if self.game else self.tasks.policy.versions


@dataclass(frozen=True, eq=False)
class Fieldwork:
    variants: Variants
    database: Database
    launch: Launch
    servings: dict[tuple[Cell, str], Served]
    """By arms and language. Those who have no arms yet get the study's own wording."""
    wording: int
    """The version that this server shows."""

    @property
    def study(self) -> Study:
        return self.variants.study

    @property
    def survey(self) -> SurveySettings:
        return self.study.settings.survey

    @cached_property
    def questionnaire(self) -> Questionnaire:
        return self.served({}).flow.questionnaire

    @cached_property
    def admitted_after(self) -> int:
        """A position among the pages, which up to the instructions are the same in every arm."""
        return admission_point([each.flow for each in self.servings.values()])

    def served(self, facts: Facts) -> Served:
        return self.servings[self.variants.cell_of(facts), self.variants.language_of(facts)]

    def page_of(self, person: Respondent) -> Page:
        """The one that they are on or, if they have an outcome, the last that they answered."""
        return self.served(person.background).flow.stored(person.page_id, person.turns, person.outcome)


def open_fieldwork(
    study: Study, database: str | Path | None = None, design: Source | None = None, seed: int | None = None
) -> Fieldwork:
    variants = Variants(study)
    check_variants(variants)
    cells = dict.fromkeys([(), *variants.cells])
    studies = {(cell, tag): variants.of(cell, tag) for cell in cells for tag in variants.languages}
    given, problems = given_design(variants, design), study_problems(variants)
    for each in studies.values():
        _ = Asking(each), Questionnaire(each).layout
    as_worded(studies)  # Refuses a missing image before any long work.
    warnings: dict[tuple[str, str], str] = {}

    def check(layout: Layout, begun: bool) -> None:
        # A survey in the field must resume. Its conditions are fixed, though new limits may close a path.
        if not begun:
            check_conditions(Questionnaire(study, layout))
            for each in studies.values():
                warnings.update(check_piping(Questionnaire(each, layout)) | warnings)
        check_admission(Questionnaire(study, layout))

    store = Database(database_url(study, database), create=True)
    try:
        store.upgrade()
        launch = agreed_launch(variants, store, given, problems, seed, check)
        for warning in warnings.values():
            log.warning(warning)
        remodelled = launch.fielded_study(study.source).settings.model != study.settings.model
        outdated = {"estimates": None} if remodelled else {}
        # The write also shows, before anybody answers, that the database takes writes.
        launches.update(store, study=study.to_dict(), layout=launch.layout, fit_started=None, **outdated)
        studies = {key: with_launched_phrases(each, store) for key, each in studies.items()}
        with progress("Preparing the tasks"):
            servings = (
                _games(variants, studies, launch) if problems else _servings(variants, studies, launch, store)
            )
        _check_pages_between(study, max(each.flow.total for each in servings.values()))
        return Fieldwork(variants, store, launch, servings, wordings.keep(store, as_worded(studies)))
    except BaseException:
        store.close()
        raise


def _servings(
    variants: Variants, studies: dict[tuple[Cell, str], Study], launch: Launch, store: Database
) -> dict[tuple[Cell, str], Served]:
    policies = {}
    for name, study in variants.designs.items():
        prepared = launch.tasks(study.experiment.labels, name)
        policies[name] = make_policy(study, prepared, seed=launch.seed, priors=StoredPriors(store, name))
    servings = {}
    for (cell, tag), study in studies.items():
        # Nobody reaches a task without arms, so until then any arm's will do.
        drawn = cell or variants.cells[0]
        policy = policies[variants.design_name(drawn)]
        flow = Flow(Questionnaire(study, launch.layout), task_pages(studies[drawn, tag], policy))
        servings[cell, tag] = Served(study, flow, TaskSource(study, policy, launch.seed))
    for tasks in {
        id(each.tasks.policy): each.tasks for (cell, _), each in servings.items() if cell in variants.cells
    }.values():
        tasks.warm_up()
    return servings


def _games(
    variants: Variants, studies: dict[tuple[Cell, str], Study], launch: Launch
) -> dict[tuple[Cell, str], Served]:
    servings = {}
    for (cell, tag), study in studies.items():
        problems = launch.problems(variants.design_name(cell or variants.cells[0]))
        game = Game(study, problems, launch.seed, launch.signing_key)
        servings[cell, tag] = Served(study, Flow(Questionnaire(study, launch.layout), game.pages), game)
    return servings


def _check_pages_between(study: Study, most: int) -> None:
    for name, page in study.settings.survey.pages.items():
        if (page.after_task or 0) > most:
            raise InputError(
                f"{study.source}, survey.pages.{name}.after_task: there are only {most} "
                f"{'problems' if study.settings.lotteries else 'tasks'}, so the page would never be "
                "reached. Give that number or a lower one."
            )
