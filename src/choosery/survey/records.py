"""What is kept of a person and of each answer. The fields are the database's columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, NotRequired, TypedDict

import numpy as np

from choosery.core.response import Answers, Response

Outcome = Literal["complete", "screened_out", "over_quota", "no_consent"]


class Shown(TypedDict):
    """A task as one person sees it."""

    values: list[list[float | None]]
    """[alternative][attribute], in the experiment's orders; None where nothing is shown."""
    order: list[int]
    """The alternatives in their order on the page."""
    chosen_by: str
    step: int | None
    expected: int | None
    """The alternative that an attention task asks for, or that a repeated task got the first time."""
    attribute_order: NotRequired[list[str]]
    """The attributes from the top down, if they are shuffled."""


class Played(TypedDict):
    """One trial of a repeated-choice experiment. It is stored in place of a `Shown`."""

    problem: str
    problem_order: int
    trial: int
    order: list[int]
    """The problem's options in their order on the page."""
    feedback: str
    payoffs: list[float | None]
    """[option]; None where it was not shown."""
    earned: float
    response_seconds: float | None


class LastTrial(TypedDict):
    place: int
    payoffs: list[float | None]


class Play(TypedDict):
    """Where a person stands in a repeated-choice experiment."""

    problems: list[int]
    """Their positions in the design, in this person's order."""
    index: int
    """The one of those that they are on, or played last."""
    order: list[int]
    """Its options in their order on the page."""
    trial: int
    """How many of its trials they have played."""
    last: LastTrial | None
    trials: int
    """How many they have played in all."""
    places: list[int]
    """Those on the page that they have ever pressed."""
    points: float
    seen_points: float
    """Without the trials that gave no feedback."""


class Attempts(TypedDict):
    first: Any
    wrong: int


class Entry(TypedDict):
    form: dict[str, list[str]]
    seconds: float
    task: int
    """A checksum of the task that the form was for; else 0."""


class Picked(NamedTuple):
    """The fields of an `Answer` that the person gave."""

    chosen: int
    declined: bool | None
    later: list[int] | None


@dataclass(frozen=True)
class Answer:
    task: int
    shown: Shown
    chosen: int
    """The alternative's position in the experiment."""
    declined: bool | None
    later: list[int] | None
    """The positions of the response's further picks; −1 where one was not made."""
    seconds: float
    wording: int
    """The version in which the task was shown."""


@dataclass(frozen=True)
class Trial:
    """An `Answer` in a repeated-choice experiment."""

    task: int
    """Its number among all the person's trials."""
    shown: Played
    chosen: int
    """The option's position in its problem."""
    seconds: float
    wording: int


@dataclass(frozen=True)
class Respondent:
    key: str
    """Random. It names the response in addresses, and is no use without the cookie."""
    panel_id: str | None
    link: dict[str, str]
    """The link's other kept parameters."""
    preview: bool
    started: float
    page_since: float
    """When they reached their page. Times are seconds since 1970."""
    number: int = 0
    """From 1, given by the database."""
    turns: int = 0
    """How many forms they have sent, going back included. A form is good for one turn."""
    page_id: str | None = "consent"
    """The page that they are on or, with an outcome, answered last. None from formats 1 to 3."""
    outcome: Outcome | None = None
    version: int | None = None
    """Their version of the design, from 0. Having one means that they were admitted."""
    prior_version: int = 0
    """The learnt prior that chooses all their tasks; 0 is the study's own."""
    shown: Shown | None = None
    """The task on their page. It is stored before they see it, so a restart cannot change it."""
    receipt: str = ""
    """A digest of the last form that was accepted, by which a double click is known."""
    background: dict[str, Any] = field(default_factory=dict)
    """Their facts: the answers on the pages behind them, their arms and their language."""
    unasked: list[str] = field(default_factory=list)
    """The questions that conditions passed over on those pages."""
    attempts: dict[str, Attempts] = field(default_factory=dict)
    """By comprehension check. Going back does not undo them."""
    entered: dict[str, Entry] = field(default_factory=dict)
    """By page, to fill it in if they come to it again. It is never data."""
    settled: str = "consent"
    """The latest page that they cannot go back to."""
    browser: str = ""
    """The session in which they last answered."""
    pace: float | None = None
    straight_liner: bool = False
    failed_attention: int = 0
    changed_repeats: int = 0
    wordings: list[int] = field(default_factory=list)
    """The versions in which they saw the pages that they answered."""
    play: Play | None = None
    """From their first problem on."""


def as_arrays(response: Response, answers: Sequence[Answer | Picked]) -> Answers:
    chosen = np.array([answer.chosen for answer in answers], int)
    declined = np.array([answer.declined for answer in answers], bool)
    if not response.has_later_picks:
        return Answers(chosen, declined)
    later = np.array([answer.later for answer in answers], int)
    return Answers(chosen, declined, later.reshape(len(answers), len(response.picks) - 1))


def without_nan(values: np.ndarray) -> list[Any]:
    """Nested lists that JSON can hold. ``np.array(lists, float)`` brings NaN back."""
    return np.where(np.isnan(values), np.array(None), values).tolist()
