"""A study's design is stored on the first start, and held to on every later one."""

import logging
import secrets
from collections.abc import Callable, Mapping
from dataclasses import replace

from choosery.core.study import Study
from choosery.core.tasks import Tasks
from choosery.design.policies import make_policy
from choosery.errors import InputError, listed
from choosery.io.tables.reading import Source
from choosery.io.tasks.designs import parse_design
from choosery.survey.changes import design_changes, is_only_the_model
from choosery.survey.game.problems import Problem, problem_changes
from choosery.survey.questionnaire.layout import Layout
from choosery.survey.questionnaire.variants import Variants
from choosery.survey.questionnaire.whole import Questionnaire
from choosery.survey.storage import launch as launches
from choosery.survey.storage import responses
from choosery.survey.storage.database import Database
from choosery.survey.storage.launch import Launch

log = logging.getLogger(__name__)


def given_design(variants: Variants, design: Source | None) -> Tasks | None:
    if not variants.study.settings.lotteries:
        _ = variants.study.experiment.options  # Refuses a study that lacks levels or alternatives.
    elif design is not None:
        raise InputError(f"{variants.study.source}: its trials come from [lotteries]. Leave out --design.")
    if design is None:
        return None
    if "" not in variants.designs:
        raise InputError(f"{variants.study.source}: every arm has a design of its own. Leave out --design.")
    tasks = parse_design(variants.study, design)
    if not tasks.available.all():
        raise InputError("The design leaves alternatives out of some tasks. A survey needs all in each.")
    return tasks


def agreed_launch(
    variants: Variants,
    store: Database,
    given: Tasks | None,
    problems: Mapping[str, list[Problem]],
    seed: int | None,
    check: Callable[[Layout, bool], object],
) -> Launch:
    """What is in the field, once that is this study. Its layout passes ``check`` before anything is stored.

    Once people have begun, which ``check`` is told, questions stay on their pages, even one with a new quota.
    """
    study = variants.study
    own = Questionnaire(study).layout
    while True:
        with store.snapshot() as connection:
            stored, begun = launches.read(connection), launches.has_begun(connection)
        changes = (_changes(stored, study, given, seed) or _of_problems(stored, problems)) if stored else []
        if stored and (not changes or (begun and is_only_the_model(study, changes))):
            fielded = stored.fielded_study(study.source)
            layout = stored.layout or _undivided(Questionnaire(fielded).layout)
            if begun or _sorted(layout) == _sorted(own):
                check(layout, begun)
                _check_panel_id(fielded, study, store)
                return replace(stored, layout=layout)
        if begun:
            raise InputError(
                f"{study.source}: the design has changed since people began to answer it: {listed(changes)}. "
                f"Their answers in {store.name} would no longer mean the same. Only wording, limits and "
                "quotas may change: undo the rest, or serve the new design with another --database."
            )
        check(own, False)
        if stored:
            log.info("Nobody has answered yet, so the changed design replaces the earlier one.")
        launches.install(store, _new_launch(variants, given, problems, seed or 0, own, stored))


def _undivided(layout: Layout) -> Layout:
    """Formats 1 to 3 began no further page at a ``${NAME}``, and keep a person's place by counting pages."""
    whole: Layout = {}
    for page, names in layout.items():
        whole.setdefault(page.partition("/")[0], []).extend(names)
    return whole


def _sorted(layout: Layout) -> list[tuple[str, list[str]]]:
    return [(page, sorted(names)) for page, names in layout.items()]


def _new_launch(
    variants: Variants,
    given: Tasks | None,
    problems: Mapping[str, list[Problem]],
    seed: int,
    layout: Layout,
    earlier: Launch | None,
) -> Launch:
    designs = {
        name: {"problems": problems[name]} if problems else _prepared(each, None if name else given, seed)
        for name, each in variants.designs.items()
    }
    return Launch(
        edition=earlier.edition + 1 if earlier else 1,
        signing_key=secrets.token_urlsafe(32),
        seed=seed,
        study=variants.study.to_dict(),
        design=designs.pop("", None),
        arm_designs=designs,
        layout=layout,
    )


def _check_panel_id(fielded: Study, study: Study, store: Database) -> None:
    old, new = fielded.settings.survey.panel.id, study.settings.survey.panel.id
    if old != new and not responses.retire_panel_ids(store, old):
        raise InputError(
            f"{study.source}, survey.panel.id: was {old} and is now {new}. People in {store.name} are known "
            f"by their {old}, and could start again. Undo this and have the panel send its ids as {old}, "
            "or serve the new panel with another --database."
        )


def _changes(stored: Launch, study: Study, given: Tasks | None, seed: int | None) -> list[str]:
    changes = design_changes(stored.fielded_study(study.source), study)
    if seed is not None and seed != stored.seed:
        changes.append(f"the seed was {stored.seed} and is now {seed}")
    same_tasks = not changes or is_only_the_model(study, changes)
    if given is not None and same_tasks and _prepared(study, given, stored.seed) != stored.design:
        changes.append("the design file has other tasks")
    return changes


def _of_problems(stored: Launch, problems: Mapping[str, list[Problem]]) -> list[str]:
    return [
        change + f" in {name}" * bool(name)
        for name, each in problems.items()
        for change in problem_changes(stored.problems(name), each)
    ]


def _prepared(study: Study, given: Tasks | None, seed: int) -> dict[str, list] | None:
    return launches.packed(make_policy(study, given, seed=seed).prepared)
