"""The pages that respondents see. Templates escape all text."""

from dataclasses import dataclass, field
from functools import lru_cache
from types import CodeType
from typing import Any

from jinja2 import BytecodeCache, Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.bccache import Bucket
from jinja2.runtime import Context
from markupsafe import Markup, escape
from starlette.responses import HTMLResponse, Response

from choosery.core.numerals import numerals
from choosery.core.settings.phrases import filled
from choosery.core.settings.shorthands import LANGUAGE
from choosery.core.wording import markdown
from choosery.survey.asking import Asking, importance_field
from choosery.survey.fieldwork import Fieldwork, Served
from choosery.survey.panel import exit_link
from choosery.survey.picking import Form
from choosery.survey.questionnaire.pages import PROBLEM, Page
from choosery.survey.questionnaire.piping import piped_names
from choosery.survey.questionnaire.prose import page_html
from choosery.survey.questionnaire.questions import MOST_CHARACTERS
from choosery.survey.records import Respondent
from choosery.survey.revisiting import entry_of, way_back
from choosery.survey.web.assets import Assets
from choosery.survey.web.requests import HEADERS, WITH_SCRIPT
from choosery.survey.web.task_view import TaskView
from choosery.survey.web.trial_view import TrialView


@dataclass(frozen=True)
class FormState:
    """What a page's form needs besides its content."""

    base: str
    token: str
    browser: str
    posted: Form = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)
    notice: str = ""
    stand_in: Page | None = None
    """To be shown in place of the person's page."""


class Views:
    """Shows each person their own arm's pages, in their language."""

    def __init__(self, fieldwork: Fieldwork) -> None:
        content: dict[str, tuple[bytes, str]] = {}
        self._field, compiled = fieldwork, _Compiled()
        self._variants = {
            each: _Variant(fieldwork, each, Assets(each.study, content), compiled)
            for each in fieldwork.servings.values()
        }
        self.asset = self._variants[fieldwork.served({})].assets.response

    def render(self, template: str, status: int = 200, language: str = "", /, **context: Any) -> Response:
        served = self._field.served({LANGUAGE: self._field.variants.nearest_language(language)})
        return self._variants[served].render(template, status, **context)

    def page(self, respondent: Respondent, form: FormState, status: int = 200) -> Response:
        return self._variants[self._field.served(respondent.background)].page(respondent, form, status)


class _Compiled(BytecodeCache):
    """Lets all variants share one compilation of each template."""

    def __init__(self) -> None:
        self._code: dict[str, CodeType | None] = {}

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.code = self._code.get(bucket.key)

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._code[bucket.key] = bucket.code


class _Variant:
    def __init__(self, fieldwork: Fieldwork, served: Served, assets: Assets, compiled: BytecodeCache) -> None:
        self._field, self._served, self.assets = fieldwork, served, assets
        self._survey, self._experiment = served.study.settings.survey, served.study.experiment
        self._phrases, self._asking = self._survey.phrases, Asking(served.study)
        self._tasks = TaskView(self._asking, assets)
        self._trials = TrialView(served.game) if served.game else None
        self._text = lru_cache(maxsize=256)(self._page_html)
        self._templates = Environment(
            loader=PackageLoader("choosery.survey.web"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
            bytecode_cache=compiled,
        )
        language = numerals(self._survey.language)
        self._templates.filters |= {
            "filled": filled,
            "prose": _prose,
            "piped": _piped,
            "numeral": language.write,
        }
        self._templates.globals |= {
            "title": served.study.title,
            "survey": self._survey,
            "languages": {tag: _own_name(tag) for tag in fieldwork.variants.languages},
            "say": self._phrases,
            "asking": self._asking,
            "direction": language.locale.text_direction,
            "styles": assets.styles,
            "script": assets.script,
            "logo": assets.logo,
            "total": served.flow.total,
            "most_characters": MOST_CHARACTERS,
        }
        for name in self._templates.list_templates():
            self._templates.get_template(name)

    def render(self, template: str, status: int = 200, **context: Any) -> Response:
        headers = HEADERS | WITH_SCRIPT if template == "trial" else HEADERS
        return HTMLResponse(self._templates.get_template(f"{template}.html").render(context), status, headers)

    def page(self, respondent: Respondent, form: FormState, status: int = 200) -> Response:
        """The page that the person has reached. Only the browser that gave an answer is shown it again."""
        context = {"action": f"{form.base}/r/{respondent.key}", "preview": respondent.preview} | vars(form)
        page = None if respondent.outcome else form.stand_in or self._field.page_of(respondent)
        context["piping"] = self._served.flow.piping(respondent.background, page)
        if page is None:
            return self.render("ending", status, **context, **self._ending(respondent))
        context["can_go_back"] = bool(way_back(self._field, respondent, form.browser))
        if not form.posted and form.browser == respondent.browser:
            context["posted"] = entry_of(respondent, page)["form"]
        if page.name:
            return self.render("questions", status, **context | self._questions(page, respondent, form))
        if self._trials and respondent.play and page.kind == PROBLEM:
            return self.render("trial", status, **context, page=page, **self._trials.trial(respondent.play))
        if self._trials:
            return self.render(page.kind, status, **context, **self._trials.instructions())
        if respondent.shown:
            task = self._tasks.context(respondent.shown, respondent.background)
            template = "picks" if self._field.study.model.response.has_later_picks else "task"
            return self.render(template, status, **context, page=page, **task)
        if page.kind == "anchor":
            name, levels = self._experiment.names[0], self._asking.anchor_items
            asked = self._served.tasks.anchor_items(page, respondent)
            context["items"] = {
                importance_field(item): self._tasks.cell(name, levels[item]) for item in asked
            }
        attributes = self._tasks.attributes(self._served.tasks.attribute_order(respondent))
        return self.render(page.kind, status, **context, page=page, attributes=attributes)

    def _questions(self, page: Page, person: Respondent, form: FormState) -> dict[str, Any]:
        facts, say, asked = person.background, self._phrases, page.asked(person.background)
        # A check's answer is among the facts while they are on its page only if it is to be tried again.
        wrong = [
            i for i in asked if i.settings.correct and i.was_asked(facts) and not i.is_correct(facts[i.name])
        ]
        feedback = {item.field: item.settings.feedback or say.not_correct for item in wrong}
        usual = say.closing_title if page.kind == "closing" else say.questions_title
        heading = page.title or (usual if page.items else self._served.study.title)
        return {
            "heading": heading,
            # Browsers keep the titles of windows in their history.
            "window_title": usual if piped_names(heading) else heading,
            "text": self._text(text, form.base) if (text := page.text_for(facts)) else "",
            "items": {
                item.name: (item, item.order(self._field.launch.seed, person.number)) for item in asked
            },
            "problems": form.problems or feedback,
            "escape": escape,
        }

    def _page_html(self, text: str, base: str) -> str:
        return page_html(text, lambda file: f"{base}/assets/{self.assets.page_images[file]}")

    def _ending(self, respondent: Respondent) -> dict[str, Any]:
        outcome, phrases = str(respondent.outcome), self._phrases
        written, link = (
            getattr(self._survey.endings, outcome),
            exit_link(self._survey, respondent),
        )
        earnings = self._trials.earnings(respondent.play) if self._trials and outcome == "complete" else []
        return {
            "complete": outcome == "complete",
            "earnings": earnings,
            "text": written or getattr(phrases, outcome),
            "link": link,
            "follow": bool(link) and not (written or earnings or respondent.preview),
        }


_markdown = lru_cache(maxsize=1024)(markdown)


@pass_context
def _prose(context: Context, text: str) -> Markup:
    """Answers go in after the Markdown has been read, so they can only be text."""
    return Markup(context["piping"].fill(_markdown(text), escape))


@pass_context
def _piped(context: Context, text: str) -> str:
    return context["piping"].fill(text)


def _own_name(tag: str) -> str:
    """A language's name in itself."""
    name = numerals(tag).locale.get_display_name() if numerals(tag).locale.language != "root" else None
    return name[0].upper() + name[1:] if name else tag
