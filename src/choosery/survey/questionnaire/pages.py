"""One page of a survey."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from choosery.survey.questionnaire.conditions import Condition
from choosery.survey.questionnaire.questions import Item
from choosery.survey.questionnaire.variables import Facts

TASKS = ("policy", "holdout", "attention", "repeat")
"""The kinds of page whose choice is stored."""
PROBLEM = "problem"
"""The kind that takes their place in a repeated-choice experiment. It holds all trials of one problem."""


@dataclass(frozen=True, eq=False)
class Page:
    kind: str
    """consent, instructions, practice, anchor, `PROBLEM` or one of `TASKS`. A page of text or questions is
    opening, between or closing."""
    index: int = 0
    """Its position among the tasks, or the anchor's pages, of its kind."""
    task: int = 0
    """Its number among the stored tasks or the problems, from 1; else 0."""
    items: tuple[Item, ...] = ()
    name: str = ""
    """The id of a page of text or questions."""
    title: str | None = None
    text: str | None = None
    after_task: int = 0
    """For one between the tasks."""
    condition: Condition | None = None
    conditions: Mapping[str, Condition] = field(default_factory=dict)
    """Those of its questions, by name."""
    earlier: tuple["Page", ...] = ()
    """The parts before it, if it continues a page. Only the first part has a `text`."""

    @property
    def id(self) -> str:
        """The same in every arm and language, and whatever other pages there are."""
        if self.kind in ("anchor", PROBLEM):
            return f"{self.kind} {self.index + 1}"
        return f"task {self.task}" if self.task else self.name or self.kind

    @property
    def offers_choice(self) -> bool:
        return self.kind == "practice" or self.kind in TASKS

    def asked(self, facts: Facts) -> list[Item]:
        """The questions that this person gets."""
        gates = self.conditions
        return [item for item in self.items if item.name not in gates or gates[item.name].holds(facts)]

    def text_for(self, facts: Facts) -> str | None:
        """A divided page's text comes with the first part that this person gets."""
        return None if any(part.is_shown(facts) for part in self.earlier) else (*self.earlier, self)[0].text

    def is_shown(self, facts: Facts) -> bool:
        """Not if it has questions, but none for this person."""
        if self.condition and not self.condition.holds(facts):
            return False
        return not self.items or bool(self.asked(facts))
