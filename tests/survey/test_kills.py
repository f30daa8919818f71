from choosery.survey.export import export_answers
from validation.survey_kills import FAULTS, STUDY, audit, survive


def test_hard_kills_under_load_lose_and_double_nothing(database, request):
    cluster = request.getfixturevalue("cluster") if database.startswith("postgresql") else None
    ledger = survive(database, 3, cluster)
    choices = export_answers(STUDY, database).choices
    found = audit(ledger, choices)
    assert {fault: found[fault] for fault in FAULTS} == dict.fromkeys(FAULTS, 0)
    assert found["acknowledged"] >= 80
    assert found["cut off"] >= 3

    # The audit itself notices each kind of damage.
    who, task = min(ledger.acknowledged)
    one = (choices["PROLIFIC_PID"] == who) & (choices["task"] == task)
    assert audit(ledger, choices[~one])["lost"] == 1
    assert audit(ledger, choices.assign(a=choices["a"].mask(one, "other")))["changed"] == 1
    assert audit(ledger, choices.assign(chosen=choices["chosen"].mask(one, 1)))["doubled"] == 1
