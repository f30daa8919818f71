"""Playing the trials. A person's `Play` holds all that the next one needs, so no earlier trial is read."""

import hmac
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from choosery.core.study import Study
from choosery.runtime.seeds import stream
from choosery.survey.game.problems import MOST_DECIMALS, Problem, settings_of
from choosery.survey.questionnaire.pages import PROBLEM, Page
from choosery.survey.questionnaire.questions import Form
from choosery.survey.records import Play, Played, Respondent, Trial


class Press(NamedTuple):
    place: int
    """The button's, from 0."""
    seconds: float | None
    """By the browser's clock."""


@dataclass(frozen=True, eq=False)
class Game:
    study: Study
    problems: Sequence[Problem]
    seed: int
    """For the orders."""
    secret: str
    """For the payoffs, which nobody may work out from a study file and its seed."""

    @property
    def pages(self) -> list[Page]:
        """One for each problem. A person stays on it for all its trials."""
        return [Page(PROBLEM, index, index + 1) for index in range(len(self.problems))]

    def problem(self, play: Play) -> Problem:
        return self.problems[play["problems"][play["index"]]]

    def is_over(self, play: Play) -> bool:
        """Whether the problem's last trial has been played."""
        return play["trial"] == self.problem(play)["trials"]

    def begun(self, page: Page, person: Respondent) -> Play:
        """Before the first trial of this page's problem. Orders are stored, so no upgrade changes them."""
        play = person.play or self._new(person)
        position = play["problems"][page.index]
        order = np.arange(len(self.problems[position]["options"]))
        if self.study.settings.survey.shuffle:
            stream(self.seed, "options", person.number, position).shuffle(order)
        return play | {"index": page.index, "order": order.tolist(), "trial": 0, "last": None}

    def press(self, play: Play, form: Form) -> Press | None:
        """None unless the form names one of the buttons."""
        places = [[str(place + 1)] for place in range(len(play["order"]))]
        if (given := list(form.get("choice", ()))) not in places:
            return None
        timed = re.fullmatch(r"[0-9]{1,9}", "".join(form.get("milliseconds", ())))
        return Press(places.index(given), int(timed[0]) / 1000 if timed else None)

    def played(self, person: Respondent, press: Press, seconds: float, wording: int) -> tuple[Play, Trial]:
        """Only the payoffs that the person is shown are kept, and the one that they earn."""
        play = person.play
        assert play
        problem, number, chosen = self.problem(play), play["trial"] + 1, play["order"][press.place]
        feedback = problem["feedback"] if number >= problem["feedback_from"] else "none"
        drawn = self._payoffs(person, problem, number)
        seen = [
            payoff if feedback == "full" or (feedback == "partial" and option == chosen) else None
            for option, payoff in enumerate(drawn)
        ]
        record = Played(
            problem=problem["name"],
            problem_order=play["index"] + 1,
            trial=number,
            order=play["order"],
            feedback=feedback,
            payoffs=seen,
            earned=drawn[chosen],
            response_seconds=press.seconds,
        )
        after: Play = play | {
            "trial": number,
            "trials": play["trials"] + 1,
            "last": {"place": press.place, "payoffs": seen},
            "places": sorted({*play["places"], press.place}),
            "points": round(play["points"] + drawn[chosen], MOST_DECIMALS),
            "seen_points": round(play["seen_points"] + (seen[chosen] or 0), MOST_DECIMALS),
        }
        return after, Trial(after["trials"], record, chosen, seconds, wording)

    def _new(self, person: Respondent) -> Play:
        order = np.arange(len(self.problems))
        if settings_of(self.study).shuffle_problems:
            stream(self.seed, "problems", person.number).shuffle(order)
        return Play(
            problems=order.tolist(),
            index=0,
            order=[],
            trial=0,
            last=None,
            trials=0,
            places=[],
            points=0.0,
            seen_points=0.0,
        )

    def _payoffs(self, person: Respondent, problem: Problem, trial: int) -> list[float]:
        """Every option's, independently. They are the same whichever is chosen, and however often asked."""
        message = json.dumps(["payoffs", person.key, problem["name"], trial]).encode()
        rng = np.random.default_rng(
            int.from_bytes(hmac.new(self.secret.encode(), message, "sha256").digest())
        )
        return [float(rng.choice(each["payoffs"], p=each["probabilities"])) for each in problem["options"]]
