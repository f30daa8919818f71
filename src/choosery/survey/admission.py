"""Who gets a place, and in which arm and block. Whoever counts places must hold the database alone."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sqlalchemy import Connection

from choosery.core.policy import learns_prior
from choosery.runtime.seeds import stream
from choosery.survey.fieldwork import Fieldwork
from choosery.survey.questionnaire.quotas import Quota
from choosery.survey.questionnaire.variables import Facts
from choosery.survey.questionnaire.variants import Cell
from choosery.survey.records import Respondent
from choosery.survey.storage import priors, responses


def admitted(field: Fieldwork, connection: Connection, person: Respondent) -> Respondent:
    """With the latest prior, and the least filled arm and version that have room; or else over quota."""
    variants, latest = field.variants, priors.latest(connection)
    offers = {cell: person.background | variants.arms_of(cell) for cell in variants.cells}
    versions = {cell: field.served(facts).versions for cell, facts in offers.items()}

    def placed(cell: Cell, version: int) -> Respondent:
        learnt = latest if learns_prior(field.served(offers[cell]).study) else 0
        return replace(person, background=offers[cell], version=version, prior_version=learnt)

    if person.preview:
        turn, n = divmod(person.number, len(offers))
        return placed(variants.cells[n], turn % versions[variants.cells[n]])
    counted = field.survey.target or variants.factors or versions[()] > 1
    places = responses.places_taken(connection, variants.factors) if counted else []
    by_cell: dict[tuple, Counter] = {cell: Counter() for cell in offers}
    for each in places:
        by_cell[variants.cell_of(each.facts)][each.version] += each.people
    barred = without_room(connection, field.questionnaire.quotas, person, list(offers.values()))
    with_room = [cell for cell, full in zip(offers, barred, strict=True) if not full]
    if not with_room or _meets_target(field, places):
        return replace(person, outcome="over_quota")
    least = min(by_cell[cell].total() for cell in with_room)
    tied = [cell for cell in with_room if by_cell[cell].total() == least]
    # Drawing among the least filled makes permuted blocks.
    cell = tied[stream(field.launch.seed, "arm", person.number).integers(len(tied)) if tied[1:] else 0]
    return placed(cell, min(range(versions[cell]), key=by_cell[cell].__getitem__))


def is_full(field: Fieldwork, connection: Connection) -> bool:
    if not field.survey.target or responses.arrivals(connection) < field.survey.target:
        return False
    return _meets_target(field, responses.places_taken(connection))


def joined_quotas(field: Fieldwork, before: Facts | None, after: Facts) -> Sequence[Quota]:
    """Those that a page's answers have put the person in. Without ``before``, any may count them."""
    if before is None:
        return field.questionnaire.quotas
    touched = (q for q in field.questionnaire.quotas if any(before.get(k) != after.get(k) for k in q.keys))
    return [quota for quota in touched if quota.counts([before, after]).tolist() == [False, True]]


def without_room(
    connection: Connection, quotas: Sequence[Quota], person: Respondent, offers: Sequence[Facts]
) -> np.ndarray:
    """[offer]: whether one of these quotas would count the person with those facts, and others fill it."""
    barred, arrivals = np.zeros(len(offers), bool), responses.arrivals(connection) if quotas else 0
    in_reach = (quota for quota in quotas if quota.places <= arrivals)
    relevant = {quota: within for quota in in_reach if (within := quota.counts(offers)).any()}
    keys = list(dict.fromkeys(key for quota in relevant for key in quota.keys))
    places = responses.places_taken(connection, keys, but=person.number) if relevant else []
    facts, sizes = [each.facts for each in places], np.array([each.people for each in places], int)
    for quota, within in relevant.items():
        barred |= within & (sizes[quota.counts(facts)].sum() >= quota.places)
    return barred


def _meets_target(field: Fieldwork, places: Sequence[responses.Places]) -> bool:
    return field.survey.target is not None and sum(each.people for each in places) >= field.survey.target
