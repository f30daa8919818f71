"""The questionnaire of one arm in one language, and what of the study it leaves out."""

import logging
import re
from collections.abc import Callable, Container, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from choosery.core.settings.shorthands import LANGUAGE
from choosery.core.study import Study
from choosery.core.tasks import Tasks
from choosery.core.wording import letter
from choosery.errors import InputError, listed, unknown_name
from choosery.io.tables.reading import Source
from choosery.survey.asking import Asking, importance_field
from choosery.survey.offline.carried import Medium, not_carried
from choosery.survey.offline.clauses import ALWAYS, NEVER, Clauses, NotPlainError, Restating, all_of, any_of
from choosery.survey.offline.layout import read_complete_design
from choosery.survey.questionnaire.checks import check_admission, check_conditions, check_piping
from choosery.survey.questionnaire.conditions import Condition
from choosery.survey.questionnaire.pages import Page
from choosery.survey.questionnaire.questions import Item
from choosery.survey.questionnaire.variant_checks import check_variants
from choosery.survey.questionnaire.variants import Cell, Variants
from choosery.survey.questionnaire.whole import Questionnaire

log = logging.getLogger(__name__)

# What the sheet and Qualtrics' export call other things, or their reader takes for a choice.
_RESERVED = re.compile(
    r"choice|turned_away|(v\d+_)?(task|holdout)_\d+(_(declined|taken|important|worst|rank\d+))?",
    re.IGNORECASE,
)


class Asked(NamedTuple):
    item: Item
    number: int
    gate: Clauses
    """Who is asked, by its own condition and its page's."""
    refusal: Clauses
    """Who is screened out."""


class Part(NamedTuple):
    """A page of text or questions."""

    page: Page
    gate: Clauses
    """Who is to read its title and text."""
    questions: list[Asked]


@dataclass(eq=False)
class Edition:
    study: Study
    """As this arm sees it, in this language."""
    design: Tasks
    medium: Medium
    fixed: dict[str, str]
    """The arms and the language, if the study has several, as columns of the answers."""
    mark: str
    """A letter that tells it from the study's other editions, if there are any."""
    left_out: dict[str, str]
    """What to do by hand, by the study's key."""
    asked_anywhere: Container[str]
    """The keys of the answers in any edition."""
    parts: list[Part] = field(default_factory=list)
    owners: dict[str, Asked] = field(default_factory=dict)
    """The question behind each key of the answers."""
    gated: set[str] = field(default_factory=set)
    """The questions that are not for everybody, even if their condition is left to be added by hand."""

    def parts_of(self, kind: str) -> list[Part]:
        return [part for part in self.parts if part.page.kind == kind]

    def between(self, number: int, total: int) -> list[Part]:
        """Those that follow this one of so many tasks; with 0, those just before the first."""
        return [part for part in self.parts_of("between") if min(part.page.after_task, total) == number]

    def piped(self, name: str, refer: Callable[[Asked, str], str]) -> str | None:
        """What stands for ``${name}``, if that is a pipe. ``refer`` points to a question's answer by key."""
        if (asked := self.owners.get(name)) is None:
            return "" if name in self.asked_anywhere else self.fixed.get(name)
        key = asked.item.name if name == asked.item.first_key else name
        if key in (*asked.item.keys, asked.item.other_key):
            return refer(asked, key)
        self.left_out[f"${{{name}}}"] = "It is left blank. Reword the text."
        return ""

    def report(self) -> dict[str, str]:
        """Warn of all that is left out, and return it."""
        keys: dict[str, list[str]] = {}
        for key, remedy in self.left_out.items():
            keys.setdefault(remedy, []).append(key)
        if lines := "".join(f"\n- {', '.join(each)}: {remedy}" for remedy, each in keys.items()):
            log.warning(f"{self.study.source}: the questionnaire for {self.medium} leaves out:{lines}")
        return self.left_out

    def add(self, page: Page, continued: Sequence[Page]) -> None:
        """The next page, which may be ``continued`` in further parts, without what is never shown here."""
        key = f"survey.{page.name.partition('/')[0]}.show_if"
        shown = self._gate(page.condition, key, ALWAYS)
        # Its text is also for those who get only a further part. As yet, none of the page is answered.
        headed = [page, *continued] if page.text or (page.title and self.medium == "paper") else [page]
        gates = {
            item.name: self._gate(part.conditions.get(item.name), _show_if(item), shown)
            for part in headed
            for item in part.items
        }
        questions = []
        for item in (item for item in page.items if gates[item.name] != NEVER):
            if gates[item.name] != ALWAYS or self.left_out.keys() & {key, _show_if(item)}:
                self.gated.add(item.name)
            number = len({each.number for each in self.owners.values()}) + 1
            questions.append(Asked(item, number, gates[item.name], self._refusal(item)))
            self.owners |= dict.fromkeys(item.all_keys, questions[-1])
        if shown == NEVER or set(gates.values()) == {NEVER}:
            return
        # A page is passed over with its questions. A reader of paper sees that without being told twice.
        if gates and self.medium != "paper":
            with suppress(NotPlainError):
                shown = any_of(dict.fromkeys(gates.values()))
        self.parts.append(Part(page, shown, questions))

    def _refusal(self, item: Item) -> Clauses:
        try:
            return self._restating().refusal(item) if item.screens else NEVER
        except NotPlainError:
            remedy = "Nobody is stopped. Leave those people out with data.keep."
            self.left_out[f"survey.questions.{item.name}.accept"] = remedy
            return NEVER

    def _gate(self, condition: Condition | None, key: str, within: Clauses) -> Clauses:
        if condition is None or within == NEVER:
            return within
        try:
            return all_of([within, self._restating().condition(condition)])
        except NotPlainError:
            remedy = "Say in its text whom it is for" if self.medium == "paper" else "Add display logic"
            self.left_out[key] = f"It is shown regardless. {remedy}, or compare single answers with values."
            return within

    def _restating(self) -> Restating:
        owners = {key: asked.item for key, asked in self.owners.items()}
        return Restating(self.fixed, owners, self.gated, for_qualtrics=self.medium != "paper")


def _show_if(item: Item) -> str:
    return f"survey.questions.{item.name}.show_if"


def edition_of(
    study: Study, design: Source, medium: Medium, arms: Mapping[str, str] | None, language: str | None
) -> Edition:
    """Once the study has passed the checks of the web survey."""
    study.check_has_tasks()
    study, overruled = _with_covariates_first(study)
    variants = Variants(study)
    check_variants(variants)
    cell, tag = _cell(variants, arms or {}), _language(variants, language)
    own, tasks = read_complete_design(variants.of(cell, tag), design, medium)
    whole = Questionnaire(study)
    questionnaire = Questionnaire(own, whole.layout)
    _check_names(questionnaire, medium)
    check_conditions(whole)
    check_admission(whole)
    for warning in check_piping(questionnaire).values():
        log.warning(warning)
    fixed = variants.arms_of(cell) | ({LANGUAGE: tag} if study.settings.languages else {})
    position = variants.cells.index(cell) * len(variants.languages) + variants.languages.index(tag)
    left_out = not_carried(own, medium) | overruled | _others(variants, cell, tag)
    edition = Edition(own, tasks, medium, fixed, letter(position) if fixed else "", left_out, whole.owners)
    for page in questionnaire.pages:
        edition.add(page, [each for each in questionnaire.pages if each.earlier[:1] == (page,)])
    return edition


def _check_names(questionnaire: Questionnaire, medium: Medium) -> None:
    study = questionnaire.study
    anchors = set(map(importance_field, range(len(Asking(study).anchor_items))))
    for name in (*questionnaire.owners, *study.settings.arms):
        if name in anchors or _RESERVED.fullmatch(name):
            raise InputError(
                f'{study.source}: in answers from {medium}, a column "{name}" means something else. '
                "Rename the question or arms."
            )


def _with_covariates_first(study: Study) -> tuple[Study, dict[str, str]]:
    """The study as it is asked, and the keys that this overrules."""
    questions, overruled = study.settings.survey.questions, {}
    for name in (each.name for each in study.model.asked if each.name in questions):
        differs = {"when": questions[name].when == "after", "required": not questions[name].required}
        if keys := [key for key in differs if differs[key]]:
            overruled[name] = dict.fromkeys(keys)
    remedy = "A covariate is asked of everybody, before the tasks. Remove the key."
    named = {f"survey.questions.{name}.{key}": remedy for name, keys in overruled.items() for key in keys}
    return study.changed(survey={"questions": overruled}) if overruled else study, named


def _cell(variants: Variants, arms: Mapping[str, str]) -> Cell:
    source, known = variants.study.source, variants.study.settings.arms
    for factor, arm in arms.items():
        if factor not in known:
            raise unknown_name(source, "factor of arms", factor, known)
        if arm not in known[factor]:
            raise unknown_name(f"{source}, arms.{factor}", "arm", arm, known[factor])
    for factor in (factor for factor in known if factor not in arms):
        raise InputError(
            f"{source}, arms.{factor}: a questionnaire holds one arm. Write one for each of "
            f"{listed(known[factor])}, as with --arm {factor}={next(iter(known[factor]))}."
        )
    return tuple(arms[factor] for factor in known)


def _language(variants: Variants, wanted: str | None) -> str:
    tags: Sequence[str] = variants.languages
    if wanted is None or wanted.lower() == tags[0].lower():
        return tags[0]
    if tag := variants.nearest_language(wanted):
        return tag
    raise InputError(
        f'{variants.study.source}: has no texts in "{wanted}". '
        f"Use {listed(tags)}, or translate it under [languages]."
    )


def _others(variants: Variants, cell: Cell, tag: str) -> dict[str, str]:
    """The arms and languages that need a questionnaire of their own."""
    remedy = "Write a questionnaire for each with --arm, and allot people to them at random yourself."
    left = {
        f"arms.{factor}.{arm}": remedy
        for factor, own in variants.arms_of(cell).items()
        for arm in variants.study.settings.arms[factor]
        if arm != own
    }
    if name := variants.design_name(cell):
        left[f"the design of {name}"] = (
            "The tasks are those of the design file. Make it from a copy of the study with the arm's keys, "
            "and convert this arm's answers with it."
        )
    others = (each for each in variants.languages if each != tag)
    return left | {
        f"the language {each}": "Write a questionnaire for each with --language." for each in others
    }
