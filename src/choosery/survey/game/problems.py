"""A study's lottery problems, in the form that is stored at launch and played from then on."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import TypedDict

import numpy as np

from choosery.core.numerals import decimals_of
from choosery.core.settings.lotteries import MOST_POINTS, MOST_TRIALS, SHAPING, LotterySettings
from choosery.core.study import Study
from choosery.errors import InputError, LimitError, listed, unknown_name
from choosery.io.tables.cells import folded
from choosery.io.tables.reading import Table, read_table
from choosery.learning.data.lotteries import Feedback, Lottery, LotteryProblem, read_lotteries
from choosery.learning.data.options import key_of
from choosery.survey.questionnaire.variants import Variants

MOST_PROBLEMS, MOST_OPTIONS, MOST_ROWS = 500, 20, 100_000
MOST_DESCRIBED = 20
"""Payoffs of one option."""
MOST_DECIMALS = 4
_OPTIONAL = [key for key in SHAPING if key != "file"]


class Option(TypedDict):
    name: str
    payoffs: list[float]
    """Distinct and possible, from the highest down."""
    probabilities: list[float]


class Problem(TypedDict):
    name: str
    options: list[Option]
    trials: int
    feedback: Feedback
    feedback_from: int


def study_problems(variants: Variants) -> dict[str, list[Problem]]:
    """By the name of each design; empty for a study of attributes."""
    if not variants.study.settings.lotteries:
        return {}
    found = {name: _problems(each) for name, each in variants.designs.items()}
    names = option_names([problem for problems in found.values() for problem in problems])
    if any(len(set(map(key, names))) < len(names) for key in (folded, key_of)):
        raise InputError(
            f"{variants.study.source}, lotteries: the export's columns could not tell some of the options "
            f"{listed(names)} apart. Spell each in one way, and differ in more than capitals, spaces, "
            "underscores and the writing of a number."
        )
    for cell in variants.cells:
        for tag in variants.languages:
            _check_shown(variants.of(cell, tag), found[variants.design_name(cell)], names)
    return found


def lottery_files(study: Study) -> list[Path]:
    """Those of the study and of its arms."""
    tables = [study.to_dict(), *(arm for arms in study.settings.arms.values() for arm in arms.values())]
    given = (each["lotteries"] for each in tables if isinstance(each.get("lotteries"), dict))
    return [study.folder / str(each["file"]) for each in given if "file" in each]


def option_names(problems: Sequence[Problem]) -> list[str]:
    return list(dict.fromkeys(option["name"] for problem in problems for option in problem["options"]))


def problem_changes(fielded: Sequence[Problem], problems: Sequence[Problem]) -> list[str]:
    old, new = ({problem["name"]: dict(problem) for problem in each} for each in (fielded, problems))
    changes = [f"problem {name} was removed" for name in old if name not in new]
    changes += [f"problem {name} was added" for name in new if name not in old]
    if not changes and list(old) != list(new):
        changes.append("the problems are in another order")
    for name in (name for name in old if name in new):
        changes += [
            f"problem {name} has other {'lotteries' if key == 'options' else key}"
            for key, value in old[name].items()
            if value != new[name][key]
        ]
    return changes


def settings_of(study: Study) -> LotterySettings:
    assert study.settings.lotteries
    return study.settings.lotteries


def _problems(study: Study) -> list[Problem]:
    given = settings_of(study)
    table = replace(read_table(study.folder / given.file), keys=("problem", "option"))
    if len(table) > MOST_ROWS or len(table.codes("problem")[1]) > MOST_PROBLEMS:
        raise LimitError(
            f"{table.source}: is too large. Keep at most {MOST_PROBLEMS} problems and {MOST_ROWS:,} rows."
        )
    _check_columns(table)
    own = given.model_dump(include=set(_OPTIONAL), exclude_none=True)
    problems = [_plain(replace(each, **own)) for each in read_lotteries(table.without(*own))]
    _check_payoffs(table)
    for problem in problems:
        if len(problem["options"]) > MOST_OPTIONS:
            raise LimitError(
                f"{table.source}, problem {problem['name']}: has {len(problem['options'])} options. "
                f"Keep at most {MOST_OPTIONS}."
            )
        if problem["feedback_from"] > problem["trials"]:
            raise InputError(
                f"{study.source}, lotteries: feedback would start at trial {problem['feedback_from']}, but "
                f"problem {problem['name']} has {problem['trials']}. Lower feedback_from, or raise trials."
            )
    if (trials := sum(problem["trials"] for problem in problems)) > MOST_TRIALS:
        raise LimitError(
            f"{study.source}, lotteries: each person would have {trials:,} trials. Give at most "
            f"{MOST_TRIALS:,}, with fewer problems or fewer trials in each."
        )
    return problems


def _plain(problem: LotteryProblem) -> Problem:
    return Problem(
        name=problem.name,
        options=[_option(name, lottery) for name, lottery in problem.options.items()],
        trials=problem.trials,
        feedback=problem.feedback,
        feedback_from=problem.feedback_from,
    )


def _option(name: str, lottery: Lottery) -> Option:
    """The same however its rows are ordered or split."""
    payoffs, which = np.unique(lottery.values.round(MOST_DECIMALS), return_inverse=True)
    chances = np.bincount(which, lottery.probabilities).round(12)
    possible = np.flatnonzero(chances)[::-1]
    return Option(name=name, payoffs=payoffs[possible].tolist(), probabilities=chances[possible].tolist())


def _check_columns(table: Table) -> None:
    """A misspelt one would field the default, such as full feedback, without a word."""
    for name in (name for name in table.columns if folded(name) not in _OPTIONAL):
        if meant := get_close_matches(
            folded(name), [each for each in _OPTIONAL if each not in table], 1, 0.7
        ):
            raise InputError(
                f'{table.source}: the column "{name}" would not be read. Call it {meant[0]}, or remove it.'
            )


def _check_payoffs(table: Table) -> None:
    """People read them, and the export must hold what they read."""
    payoffs = table.numbers("payoff")
    table.refuse(abs(payoffs) > MOST_POINTS, "payoff", f"Give at most {MOST_POINTS:,} points, won or lost.")
    long = np.array([decimals_of(payoff) > MOST_DECIMALS for payoff in payoffs.tolist()])
    table.refuse(long, "payoff", f"Round it as people are to see it, to at most {MOST_DECIMALS} decimals.")


def _check_shown(study: Study, problems: Sequence[Problem], names: Sequence[str]) -> None:
    given, place = settings_of(study), f"{study.source}, lotteries"
    for name in given.labels:
        if name not in names:
            raise unknown_name(f"{place}.labels", "option", name, names)
    for problem in problems if given.describe else ():
        for option in problem["options"]:
            if len(option["payoffs"]) > MOST_DESCRIBED:
                raise LimitError(
                    f"{place}.describe: option {option['name']} of problem {problem['name']} has "
                    f"{len(option['payoffs']):,} payoffs. Keep at most {MOST_DESCRIBED}, or remove describe."
                )
