"""What each column of the export means."""

from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from choosery.core.settings.section import as_text
from choosery.core.study import Study
from choosery.survey.questionnaire.questions import Item
from choosery.survey.questionnaire.variants import assigned

STATUSES = {
    "answered": "they gave an answer",
    "skipped": "they saw it and left it empty",
    "not_asked": "a condition passed it over",
    "not_reached": "they stopped before it",
}
_OURS = {
    "person": "The person's number",
    "task": "The task's number, in the order shown",
    "alternative": "The alternative's name in the study",
    "chosen": "1 for the alternative picked, or picked as best",
    "worst": "1 for the alternative picked as worst",
    "rank": "The alternative's rank; 1 is best",
    "important": "How many of the task's options are important: none, some or all",
    "declined": "1 if they would not take their pick",
    "position": "The alternative's place on the page, from 1",
    "chosen_by": "How the task came about: fixed, individual, adaptive, bandit, holdout, attention or repeat",
    "step": "The task's number among the fixed, individual, adaptive and bandit ones",
    "seconds": "Time on the task",
    "wording": "The version of the wording in which the task was shown",
    "attribute_order": "The attributes from the top down",
    "version": "Their block of the design",
    "prior_version": "The learnt prior that chose their tasks; 0 is the study's",
    "outcome": "complete, unfinished, screened_out, over_quota or no_consent",
    "started": "When they opened the survey, in UTC",
    "minutes": "From then to their last answer",
    "median_seconds": "Their median time on a task",
    "wordings": "The versions of the wording that they answered under",
    "speeder": "1 if their median time on a task is under the threshold",
    "straight_liner": "1 if they always picked the same place, more often than chance would",
    "failed_attention": "How many attention tasks they failed",
    "changed_repeats": "How many repeated tasks they answered differently",
}
_OF_TRIALS = {
    "problem": "The problem's name in the table of lotteries",
    "trial": "The trial's number in its problem, from 1",
    "choice": "The option chosen, by its name in that table",
    "payoff_": "The payoff of option {}; empty if it was not shown",
    "available_": "1 if the problem offers option {}",
    "earned": "The chosen option's payoff, whether or not it was shown",
    "feedback": "What the trial showed: full, partial or none",
    "problem_order": "The problem's place in this person's order, from 1",
    "position": "The chosen button's place on the page, from 1",
    "option_order": "The options in the order of their buttons",
    "seconds": "From their previous answer to this one, by the server's clock",
    "response_seconds": "From the page or its last payoffs appearing to the press, by the browser's clock",
    "wording": "The version of the wording in which the trial was shown",
    "median_seconds": "Their median time on a trial, over the problems that they finished",
    "speeder": "1 if that median is under the threshold",
    "trials": "How many trials they played",
    "points": "The endowment and all that they earned",
    "bonus": "Those points as money, within the minimum and maximum",
}
Row = tuple[str, str, str]
"""A column's meaning, its values, and whom it is asked of."""


def codebook(
    study: Study, items: Sequence[Item], tables: Mapping[str, pd.DataFrame], statuses: Mapping[str, str]
) -> pd.DataFrame:
    """``statuses`` names the column that holds each question's status."""
    known: dict[str, Row] = {}
    ours = _OURS | _OF_TRIALS if study.settings.lotteries else _OURS
    for each in study.experiment.attributes:
        shown = {
            as_text(level): each.shown(value) for level, value in zip(each.levels, each.values, strict=True)
        }
        known[each.name] = f"Attribute: {each.label}", "" if each.settings.pivot else _coded(shown), ""
    for name, values in assigned(study).items():
        meaning = "Their random arm" if name in study.settings.arms else "The language that they answered in"
        known[name] = meaning, "; ".join(values), ""
    for item in items:
        rules = [page.show_if for page in study.settings.survey.pages.values() if item.name in page.questions]
        given = [rule for rule in (*rules, item.settings.show_if) if rule]
        asked = " and ".join(f"({rule})" if given[1:] else rule for rule in given)
        known |= {name: (meaning, values, asked) for name, meaning, values in _columns(item)}
        for key in item.keys:
            known[statuses[key]] = f"Whether {key} was answered", _coded(STATUSES), asked

    def row(name: str) -> Row:
        start, _, option = name.partition("_")
        if name not in known and f"{start}_" in ours:
            return ours[f"{start}_"].format(option), "", ""
        return known.get(name) or (
            ours.get(name.removeprefix("survey_"), "A parameter of their link"),
            "",
            "",
        )

    names = dict.fromkeys(name for table in tables.values() for name in table)
    rows = [(name, " and ".join(t for t in tables if name in tables[t]), *row(name)) for name in names]
    return pd.DataFrame(rows, columns=["column", "tables", "meaning", "values", "asked_if"])


def _columns(item: Item) -> Iterator[tuple[str, str, str]]:
    given, text = item.settings, item.text
    values = _coded({option: item.label(option) for option in item.options}) or "text"
    if item.kind == "number":
        limits = (("from", item.minimum), ("up to", given.maximum))
        unit = (given.unit or "").replace("{}", "").strip()
        bounds = [f"{word} {as_text(limit)}" for word, limit in limits if limit is not None]
        values = " ".join(["number", *bounds, *[f"({unit})"] * bool(unit)])
    yield item.name, text, values
    for row, statement in given.rows.items():
        yield f"{item.name}.{row}", f"{text} – {statement}", values
    for option in item.options if item.kind == "choices" else ():
        yield f"{item.name}.{option}", f"{text} – {item.label(option)}", "1 = picked; 0 = not picked"
    if given.other:
        yield item.other_key, f"{text} – what they typed for {item.label(given.other)}", "text"
    if given.shuffle:
        yield item.order_key, f"The order in which {item.name} was shown", "names from the top down"
    if given.correct:
        yield item.first_key, f"{text} – their first attempt", values
        yield item.correct_key, f"Whether that attempt was {', '.join(given.correct)}", "1 = right; 0 = wrong"


def _coded(labels: Mapping[str, str]) -> str:
    return "; ".join(value if value == label else f"{value} = {label}" for value, label in labels.items())
