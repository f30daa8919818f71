"""What a simulated respondent without tastes enters on a task's page, or on a trial's."""

from dataclasses import replace

from choosery.core.answer_columns import IMPORTANT
from choosery.survey.asking import Asking, importance_field
from choosery.survey.game.playing import Game
from choosery.survey.records import Respondent, Shown


def some_picks(asking: Asking, turn: int, shown: Shown | None) -> dict[str, list[str]]:
    """A form that any task or direct anchor takes. The first pick moves on by a place with each turn."""
    if not shown:
        return {importance_field(item): ["yes"] for item in range(len(asking.anchor_items))}
    form = {"take": ["yes"], IMPORTANT: ["some"]}
    for n, pick in enumerate(asking.picks):
        place = (turn + n) % len(shown["order"]) + 1
        form |= {f"rank_{place}": [str(n + 1)]} if asking.is_ranking else {pick.field: [str(place)]}
    return form


def some_press(person: Respondent) -> dict[str, list[str]]:
    return {"choice": [str(person.turns % len(person.play["order"]) + 1)]} if person.play else {}


def at_next_landmark(game: Game, person: Respondent) -> Respondent:
    """About to play a problem's first trial, its first with feedback, or its last. The rest look the same."""
    if not (play := person.play) or game.is_over(play):
        return person
    problem = game.problem(play)
    landmark = min(n for n in (1, problem["feedback_from"], problem["trials"]) if n > play["trial"])
    return replace(person, play=play | {"trial": landmark - 1})
