"""Signs of careless answering. They flag people, and never remove anybody."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from choosery.core.settings.survey import SurveySettings
from choosery.survey.records import Answer, Respondent

_CHANCE = 0.01
"""A run of picks in one place counts once random picks would make it less often than this."""
_SHARE_OF_USUAL_PACE = 1 / 3
_LEAST_SECONDS = 1.0


def assessed(respondent: Respondent, answers: Sequence[Answer]) -> Respondent:
    """The respondent with their signs brought up to date, so that counting them needs no answers read."""
    free = [answer for answer in answers if answer.shown["chosen_by"] != "attention"]
    places = {answer.shown["order"].index(answer.chosen) for answer in free}
    by_chance = float(len(answers[0].shown["order"])) ** (1 - len(free))
    missed = [a.shown["chosen_by"] for a in answers if a.shown["expected"] not in (None, a.chosen)]
    return replace(
        respondent,
        pace=median(answer.seconds for answer in answers),
        straight_liner=len(places) == 1 and by_chance < _CHANCE,
        failed_attention=missed.count("attention"),
        changed_repeats=missed.count("repeat"),
    )


def speeder_seconds(survey: SurveySettings, usual_pace: float | None) -> float:
    """The pace below which a person is a speeder, given the median of everybody's."""
    if survey.speeder_seconds is not None:
        return survey.speeder_seconds
    return max(_LEAST_SECONDS, (usual_pace or 0.0) * _SHARE_OF_USUAL_PACE)
