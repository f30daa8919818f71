"""The dashboard's counts and estimates, arranged for its tables."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from choosery.core.policy import learns_prior, learnt_at
from choosery.survey.fieldwork import Fieldwork
from choosery.survey.naming import page_names
from choosery.survey.questionnaire.pages import Page
from choosery.survey.questionnaire.routes import keys_read, remembered, rules_of
from choosery.survey.storage.counts import Counts


@dataclass
class Stage:
    name: str
    reached: int = 0
    passed_over: int = 0
    """Those who were taken past it, by a condition or because their arm lacks it."""
    unfinished: int = 0
    """Those who are on this page, or who left from it."""
    ended: int = 0
    """Those who declined on it, or were screened out or over quota after it."""


def deciding_facts(field: Fieldwork) -> list[str]:
    """The keys of those that decide which pages a person sees."""
    read = (key for page in field.questionnaire.pages for key in _deciding(page))
    return list(dict.fromkeys([*field.variants.factors, *read]))


def fieldwork_figures(field: Fieldwork, counts: Counts, prior: int) -> dict[str, Any]:
    """``counts`` are by the `deciding_facts`, and ``prior`` is the latest version."""
    surveys = [each.study.settings.survey for each in field.servings.values()]
    learns = any(map(learns_prior, field.variants.designs.values()))
    return {
        "started": sum(counts.outcomes.values()),
        "stages": _stages(field, counts),
        "has_attention_tasks": any(each.attention_tasks for each in surveys),
        "has_repeated_tasks": any(each.repeated_tasks for each in surveys),
        "has_lotteries": bool(field.study.settings.lotteries),
        "has_bonus": bool(field.study.settings.bonus),
        "prior": prior if learns else None,
        "next_prior_at": next(iter(learnt_at(field.study)[prior:]), None),
    }


def with_bars(rows: list[dict[str, Any]], *, shared: bool = False) -> list[dict[str, Any]]:
    """Each estimate, with its interval as percentages of an axis that has zero in the middle.

    Each has an axis of its own, unless they have one unit: on a ``shared`` one, a taste for cents would look
    like none.
    """
    drawn, widest = [], max((abs(row[key]) for row in rows for key in ("low", "high")), default=0)
    for row in rows:
        ends = [row[key] for key in ("low", "estimate", "high")]
        reach = (widest if shared else max(map(abs, ends))) or 1
        drawn.append(row | {"bar": [round(50 + 46 * end / reach, 1) for end in ends]})
    return drawn


def _deciding(page: Page) -> list[str]:
    """A page with a question for everybody depends on its own condition alone."""
    if len(page.conditions) < len(page.items):
        return keys_read([page.condition] if page.condition else [])
    return keys_read(rules_of(page))


def _stages(field: Fieldwork, counts: Counts) -> list[Stage]:
    """Everybody but the completes is unfinished or ended on exactly one."""
    stages = {page: Stage(name) for page, name in page_names(field).items()}
    order, door, last_pages = list(stages), Stage("On arrival"), Counter[tuple]()
    gates = {p.id: remembered(p.is_shown, keys) for p in field.questionnaire.pages if (keys := _deciding(p))}
    for facts, (page_id, turns, outcome), people in counts.stopped:
        if outcome and not turns:
            door.ended += people
            continue
        flow = field.served(facts).flow
        last = flow.stored(page_id, turns, outcome).id
        stages[last].unfinished += 0 if outcome else people
        stages[last].ended += people if outcome not in (None, "complete") else 0
        hidden = frozenset(page for page, is_shown in gates.items() if page != last and not is_shown(facts))
        last_pages[flow, order[-1] if outcome == "complete" else last, hidden] += people
    for (flow, last, hidden), people in last_pages.items():
        for page in order[: order.index(last) + 1]:
            if page in flow.positions and page not in hidden:
                stages[page].reached += people
            else:
                stages[page].passed_over += people
    door.reached = sum(counts.outcomes.values())
    return [door] * bool(door.ended) + list(stages.values())
