"""The places in the target, each quota and each arm, and whether a newcomer could get one."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np
from sqlalchemy import Connection

from choosery.survey.fieldwork import Fieldwork
from choosery.survey.naming import arms_name, quota_rule
from choosery.survey.questionnaire.routes import has_way_round
from choosery.survey.questionnaire.variables import Facts
from choosery.survey.storage import counts, responses

_MOST_BLOCKS_LISTED = 12
_WHY = {
    "Paused": "Newcomers are asked to come back later. Those who have started can finish.",
    "Closed": "The database holds as many responses as it can, so it takes no newcomers.",
    "Full": "The target is met, so newcomers are over quota. To take more, raise it and restart the server.",
    "All places held": "Newcomers are over quota for now. A place opens if its holder leaves.",
    "Quotas full": "Everybody who could pass the screening is in a quota without a free place.",
}


@dataclass(frozen=True)
class Group:
    name: str
    complete: int
    held: int
    """By unfinished people who are still at work."""
    lost: int
    """Those who were admitted, and have no place now."""
    places: int = 0
    rule: str = ""

    @property
    def state(self) -> str:
        if self.complete + self.held < self.places:
            return "Open"
        return "Full" if self.complete >= self.places else "All places held"


@dataclass(frozen=True)
class Standing:
    state: str
    limits: list[Group]
    """The target, if there is one, and the quotas."""
    arms: list[Group]
    blocks: dict[str, list[int]]
    """The completes in each, by the name of their design. It is empty if the study has only one."""
    hold_minutes: int = responses.HOLD_SECONDS // 60

    @property
    def why(self) -> str:
        return _WHY.get(self.state, "")


class Places:
    def __init__(self, field: Fieldwork) -> None:
        self._field = field
        self._has_way_round = lru_cache(16)(partial(has_way_round, field.questionnaire))

    def read(self, connection: Connection, *, paused: bool) -> Standing:
        """Counted as admission counts them."""
        field, quotas, target = self._field, self._field.questionnaire.quotas, self._field.survey.target
        keys = list(dict.fromkeys([*field.variants.factors, *(key for each in quotas for key in each.keys)]))
        taken = [(each.facts, each.people) for each in responses.places_taken(connection, keys)]
        admitted = counts.admitted(connection, keys)
        ever = [(facts, people) for facts, _, people in admitted]
        done = [(facts, people) for facts, (outcome, _), people in admitted if outcome == "complete"]

        def group(name: str, within: Callable[[Sequence[Facts]], Any], *limit: Any) -> Group:
            complete, holding, everybody = (
                int(np.dot(within([facts for facts, _ in each]), [people for _, people in each]))
                for each in (done, taken, ever)
            )
            return Group(name, complete, holding - complete, everybody - holding, *limit)

        whole = [group("Everybody", partial(_in_arms, {}), target)] if target else []
        groups = [group(quota.name, quota.counts, quota.places, quota_rule(quota)) for quota in quotas]
        arms = [{factor: arm} for factor, each in field.study.settings.arms.items() for arm in each]
        arms += map(field.variants.arms_of, field.variants.cells if field.variants.factors[1:] else ())
        full = tuple(quota for quota, each in zip(quotas, groups, strict=True) if each.state != "Open")
        state = whole[0].state if whole else "Open"
        if paused or not responses.is_open(connection, field.launch.edition):
            state = "Paused" if paused else "Closed"
        elif state == "Open" and full and not self._has_way_round(full):
            state = "Quotas full"
        by_arm = [group(arms_name(each), partial(_in_arms, each)) for each in arms]
        return Standing(state, whole + groups, by_arm, self._blocks(admitted))

    def _blocks(self, admitted: Sequence[tuple[Facts, tuple, int]]) -> dict[str, list[int]]:
        variants, completes = self._field.variants, Counter[tuple[str, int]]()
        for facts, (outcome, version), people in admitted:
            if outcome == "complete":
                completes[variants.design_name(variants.cell_of(facts)), version] += people
        versions = {
            variants.design_name(cell): self._field.served(variants.arms_of(cell)).versions
            for cell in variants.cells
        }
        own = "the study’s own design" if len(versions) > 1 else ""
        return {
            name or own: [completes[name, version] for version in range(count)]
            for name, count in versions.items()
            if 1 < count <= _MOST_BLOCKS_LISTED
        }


def _in_arms(arms: dict[str, str], people: Sequence[Facts]) -> list[bool]:
    return [arms.items() <= facts.items() for facts in people]
