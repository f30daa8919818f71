"""Signs of careless answering. They flag people, and never remove anybody."""

from collections.abc import Sequence
from dataclasses import replace
from math import perm
from statistics import median

from choosery.core.study import Study
from choosery.survey.records import Answer, Respondent

_CHANCE = 0.01
"""A run of picks in one place counts once random picks would make it less often than this."""
_SHARE_OF_USUAL_PACE = 1 / 3
_LEAST_SECONDS = 1.0


def assessed(respondent: Respondent, answers: Sequence[Answer], picks: int) -> Respondent:
    """The respondent with their signs brought up to date, so that counting them needs no answers read.

    Each answer starts with ``picks`` among its options. Attention and repeats are judged by the first.
    """
    free = [answer for answer in answers if answer.shown["chosen_by"] != "attention"]
    missed = [a.shown["chosen_by"] for a in answers if a.shown["expected"] not in (None, a.chosen)]
    return replace(
        respondent,
        pace=median(answer.seconds for answer in answers) if answers else None,
        straight_liner=any(_is_a_run(free, depth) for depth in range(1, picks + 1)),
        failed_attention=missed.count("attention"),
        changed_repeats=missed.count("repeat"),
    )


def assessed_in_game(respondent: Respondent, seconds: Sequence[float]) -> Respondent:
    """Likewise after a problem of a repeated-choice experiment, given the time on each trial so far."""
    play = respondent.play
    assert play
    # By the chance of a run between two buttons, which is the greatest.
    is_a_run = len(play["places"]) == 1 and 2.0 ** (1 - play["trials"]) < _CHANCE
    return replace(respondent, pace=median(seconds) if seconds else None, straight_liner=is_a_run)


def _is_a_run(answers: Sequence[Answer], depth: int) -> bool:
    """Whether the first ``depth`` picks were always in the same places, and too often for chance."""
    places = {tuple(map(a.shown["order"].index, [a.chosen, *(a.later or ())][:depth])) for a in answers}
    if len(places) != 1:
        return False
    return float(perm(len(answers[0].shown["order"]), depth)) ** (1 - len(answers)) < _CHANCE


def speeder_seconds(study: Study, usual_pace: float | None) -> float:
    """The pace below which a person is a speeder, given the median of everybody's."""
    if (given := study.settings.survey.speeder_seconds) is not None:
        return given
    # Careful people press a button that they know in well under a second.
    return max(
        0.0 if study.settings.lotteries else _LEAST_SECONDS, (usual_pace or 0.0) * _SHARE_OF_USUAL_PACE
    )
