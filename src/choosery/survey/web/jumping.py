"""A preview of any page. Its respondent is simulated afresh for each request, so nothing is stored."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlencode

from starlette.responses import Response

from choosery.core.settings.shorthands import LANGUAGE
from choosery.survey import interview
from choosery.survey.fieldwork import Fieldwork
from choosery.survey.naming import OUTCOMES, arms_name, page_name
from choosery.survey.picking import read_picks
from choosery.survey.questionnaire.entries import Entries
from choosery.survey.questionnaire.pages import PROBLEM, Page
from choosery.survey.questionnaire.questions import Form
from choosery.survey.questionnaire.routes import leading_to, rules_of
from choosery.survey.questionnaire.variables import Facts
from choosery.survey.records import Answer, Respondent
from choosery.survey.simulated_picks import some_picks
from choosery.survey.web.requests import LANGUAGE_PARAMETER, redirect
from choosery.survey.web.views import FormState, Views

_ENDING = "ending "
_DECLINED = f"{_ENDING}no_consent"


class _Spot(NamedTuple):
    """Its fields are the parameters of the preview's address."""

    page: str
    arm: int
    block: int
    lang: str


@dataclass(frozen=True)
class _JumpState(FormState):
    action: str = ""
    jump: dict[str, Any] = field(default_factory=dict)


class Jumps:
    def __init__(self, fieldwork: Fieldwork, views: Views) -> None:
        self._field, self._views, self._variants = fieldwork, views, fieldwork.variants
        self._leading_to = lru_cache(256)(self._earlier_answers)

    def respond(self, base: str, query: Mapping[str, str], form: Form | None) -> Response:
        """A form is checked as a respondent's would be. It then leads to the next page in the study."""
        address = f"{base}/dashboard/preview"
        spot = self._spot(query if form is None else dict(parse_qsl(form.get("page", [""])[0])))
        names = self._names(spot)
        order, person = list(names), self._person(spot)

        def link(page: str) -> str:
            return f"{address}?{urlencode(spot._replace(page=page)._asdict())}"

        before, after = order[: order.index(spot.page)], order[order.index(spot.page) + 1 :]
        page = None if person.outcome else self._field.page_of(person)
        problems: dict[str, str] = {}
        if page and form is not None:
            person, problems, again = self._checked(person, page, form)
            if "decline" in query:
                return redirect(link(_DECLINED))
            if "back" in form or not again:
                return redirect(link(before[-1] if "back" in form and before else after[0]))
        jump = {
            "spot": spot,
            "pages": names,
            "arms": dict(enumerate(arms_name(self._variants.arms_of(cell)) for cell in self._variants.cells)),
            "blocks": self._blocks(spot),
            "previous": link(before[-1]) if before else "",
            "next": link(after[0]) if after else "",
            "rules": _rules(page) if page else {},
        }
        whole = page and replace(page, conditions={}, earlier=(), text=page.text_for(self._leading_to(spot)))
        state = _JumpState(
            base, urlencode(spot._asdict()), "", form or {}, problems, "", whole, address, jump
        )
        return self._views.page(person, state, 200 if form is None else 422)

    @cached_property
    def _answers(self) -> dict[str, Any]:
        """To every question, for the texts that quote them and the tasks that pivot on them."""
        questionnaire, facts = self._field.questionnaire, dict[str, Any]()
        for item in questionnaire.items:
            facts |= Entries(questionnaire, item).usual()
        return facts

    def _spot(self, asked: Mapping[str, str]) -> _Spot:
        """Arms differ in their pages and blocks, so what this one lacks becomes its first."""

        def among(name: str, count: int) -> int:
            given = asked.get(name, "")
            return int(given) if given.isdecimal() and len(given) < 10 and int(given) < count else 0

        language = self._variants.nearest_language(asked.get(LANGUAGE_PARAMETER, ""))
        spot = _Spot("", among("arm", len(self._variants.cells)), 0, language or self._variants.languages[0])
        page = asked.get("page", "")
        return spot._replace(
            page=page if page in self._names(spot) else "consent",
            block=among("block", len(self._blocks(spot))),
        )

    def _blocks(self, spot: _Spot) -> dict[int, int]:
        number = self._field.launch.version_numbering(
            self._variants.design_name(self._variants.cells[spot.arm])
        )
        return {n: number(n) for n in range(self._field.served(self._assigned(spot)).versions)}

    def _earlier_answers(self, spot: _Spot) -> Facts:
        """Those of somebody who meets the page's conditions, if it has any."""
        start = self._assigned(spot)
        flow = self._field.served(start).flow
        page = flow.pages[flow.positions[spot.page]]
        if not any(map(rules_of, (*page.earlier, page))):
            return start
        return leading_to(flow.questionnaire, page, start)

    def _has_arms(self, spot: _Spot) -> bool:
        """Until they are admitted, people get the study's own wording."""
        flow = self._field.served(self._assigned(spot)).flow
        screening = [n for n, page in enumerate(flow.pages) if any(item.screens for item in page.items)]
        positions = flow.positions | {_DECLINED: 0, f"{_ENDING}screened_out": max(screening, default=0)}
        return positions.get(spot.page, len(flow.pages)) > self._field.admitted_after

    def _assigned(self, spot: _Spot) -> dict[str, str]:
        arms = self._variants.arms_of(self._variants.cells[spot.arm])
        return arms | ({LANGUAGE: spot.lang} if self._field.study.settings.languages else {})

    def _names(self, spot: _Spot) -> dict[str, str]:
        pages = {page.id: page_name(page) for page in self._field.served(self._assigned(spot)).flow.pages}
        return pages | {_ENDING + outcome: f"Ending: {name.lower()}" for outcome, name in OUTCOMES.items()}

    def _person(self, spot: _Spot) -> Respondent:
        given = self._assigned(spot) if spot.page.startswith(_ENDING) else self._leading_to(spot)
        undrawn = () if self._has_arms(spot) else self._variants.factors
        facts = {key: value for key, value in {**self._answers, **given}.items() if key not in undrawn}
        served = self._field.served(facts)
        person = Respondent("", None, {}, True, 0, 0, number=1, version=spot.block, background=facts)
        if spot.page not in served.flow.positions:
            return replace(person, outcome=spot.page.removeprefix(_ENDING))  # type: ignore[arg-type]
        page, answers = served.flow.pages[served.flow.positions[spot.page]], list[Answer]()
        if served.game and page.kind == PROBLEM:
            person = replace(person, play=served.game.begun(page, person))
        # An adaptive or repeated task depends on the answers before it.
        for task in () if served.game else served.flow.tasks[: max(page.task - 1, 0)]:
            shown = served.tasks.task(task, person, answers)
            picked, _ = read_picks(
                served.tasks.asking, shown, some_picks(served.tasks.asking, task.task, shown)
            )
            assert picked is not None
            answers.append(Answer(task.task, shown, *picked, 0, 0))
        return replace(
            person,
            page_id=page.id,
            shown=served.tasks.task(page, person, answers) if page.offers_choice else None,
            background=served.flow.before(facts, page),
        )

    def _checked(self, person: Respondent, page: Page, form: Form) -> tuple[Respondent, dict[str, str], bool]:
        """The person with their answers, the form's problems, and whether the page is to come again."""
        if not page.items:
            problems = interview.read_reply(self._field, person, form, "", 0).problems
            return person, problems, bool(problems)
        say = self._field.served(person.background).study.settings.survey.phrases
        facts, problems = dict[str, Any](), {}
        for given, faults in (item.answer(form, say) for item in page.items):
            facts |= given
            problems |= faults
        if problems:
            return person, problems, True
        checks = (item for item in page.items if item.settings.correct and item.settings.tries > 1)
        wrong = any(not item.is_correct(facts[item.name]) for item in checks)
        return replace(person, background=person.background | facts), {}, wrong


def _rules(page: Page) -> dict[str, str]:
    own = {"This page": page.condition} if page.condition else {}
    return {name: rule.expression.text for name, rule in {**own, **page.conditions}.items()}
