"""The stored trials as the table that `read_trials` reads, and what each person earned."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd
import sqlalchemy as sa

from choosery.survey.game.bonus import bonus_for, total_points
from choosery.survey.game.problems import Problem, option_names
from choosery.survey.questionnaire.variants import Variants
from choosery.survey.records import Respondent

_KINDS = {
    "person": int,
    "problem": "str",
    "trial": int,
    "choice": "str",
    "earned": float,
    "feedback": "str",
    "problem_order": int,
    "position": int,
    "option_order": "str",
    "seconds": float,
    "response_seconds": float,
    "wording": int,
}
_KEYS = list(_KINDS)[:4]


def trials_table(
    stored: Mapping[str, Sequence[sa.Row]],
    designs: Mapping[str, Sequence[Problem]],
    free: Callable[[str], str],
) -> pd.DataFrame:
    """A row for each trial, in the order played. Both mappings are by the name of the design."""
    options = option_names([problem for problems in designs.values() for problem in problems])
    count, rows = sum(map(len, stored.values())), list[tuple]()
    payoffs, available = np.full((count, len(options)), np.nan), np.zeros((count, len(options)), int)
    for design, answers in stored.items():
        offers = {each["name"]: list(map(options.index, option_names([each]))) for each in designs[design]}
        for answer in answers:
            played = answer.shown
            offered = offers[played["problem"]]
            for option, payoff in zip(offered, played["payoffs"], strict=True):
                available[len(rows), option] = 1
                payoffs[len(rows), option] = np.nan if payoff is None else payoff
            own = played | {
                "person": answer.respondent,
                "choice": options[offered[answer.chosen]],
                "position": played["order"].index(answer.chosen) + 1,
                "option_order": " > ".join(options[offered[each]] for each in played["order"]),
                "seconds": answer.seconds,
                "wording": answer.wording,
            }
            rows.append(tuple(own[name] for name in _KINDS))
    table = pd.DataFrame(rows, columns=list(_KINDS)).astype(_KINDS)
    suffixes = ["a", "b"] if options == ["A", "B"] else options
    by_option = {f"payoff_{suffix}": payoffs[:, n] for n, suffix in enumerate(suffixes)}
    # Among more than two, an option that somebody never tried would look like one that was not offered.
    if len(options) > 2:
        by_option |= {f"available_{suffix}": available[:, n] for n, suffix in enumerate(suffixes)}
    parts = table[_KEYS], pd.DataFrame(by_option), table.drop(columns=_KEYS).rename(columns=free)
    return pd.concat(parts, axis=1).sort_values("person", kind="stable")


def earnings(variants: Variants, persons: Sequence[Respondent]) -> pd.DataFrame:
    """By person: the trials played, their points, and any bonus as a decimal. Empty before the trials."""
    studies, rows = {cell: variants.of(cell) for cell in variants.cells}, {}
    for person in persons:
        if person.play:
            study = studies[variants.cell_of(person.background)]
            points, bonus = total_points(study, person.play), study.settings.bonus
            rows[person.number] = person.play["trials"], points, bonus and bonus_for(bonus, points)
    table = pd.DataFrame(rows.values(), list(rows), ["trials", "points", "bonus"])
    table = table.reindex([person.number for person in persons]).astype({"trials": "Int64", "points": float})
    return table if variants.study.settings.bonus else table.drop(columns="bonus")


def bonuses_due(persons: Sequence[Respondent], earned: pd.DataFrame) -> pd.DataFrame:
    """The id and amount of each complete who has both."""
    due = [
        (person.panel_id, amount)
        for person, amount in zip(persons, earned.get("bonus", [None] * len(persons)), strict=True)
        if person.outcome == "complete" and person.panel_id and amount
    ]
    return pd.DataFrame(due, columns=["id", "amount"])
