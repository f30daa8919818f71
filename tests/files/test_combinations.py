"""Layouts and checks that each work alone, met together in one file. The answers are simulated."""

import logging
import math
import re
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from choosery import InputError, Study, fit, load_study, predict, read_choices
from choosery.io.answers.choices import parse_choices

STUDY = Study.from_dict({"attributes": {"price": {}}})
OR_NONE = STUDY.changed(alternatives={"none": {"opt_out": True}})
RENTS = STUDY.changed(attributes={"price": {"levels": [800, 1200, 1500]}})

_person, _task, _place = np.indices((6, 4, 3)).reshape(3, -1)
PICKS = np.arange(24) % 5 % 3
"""[task]: the place of the chosen alternative."""
OFFERED = ((_place < 2) | (PICKS.repeat(3) == 2) | (_task % 2 == 0)).astype(int)
LONG = pd.DataFrame(
    {
        "person": _person + 1,
        "task": _task + 1,
        "alternative": np.array(["air", "bus", "car"])[_place],
        "price": np.random.default_rng(0).choice([10, 20, 30], 72),
        "chosen": (_place == PICKS.repeat(3)).astype(int),
    }
)
OPTED_OUT = LONG.assign(chosen=LONG["chosen"] * (_task != 1))
EARLY = _person < 3


def choices_in(study, source):
    return parse_choices(study, source)[1]


def offered(study, source):
    return choices_in(study, source).tasks.available[:, :3].ravel().astype(int).tolist()


def refusal(study, source):
    with pytest.raises(InputError) as caught:
        parse_choices(study, source)
    return str(caught.value)


def with_rule(study, rule):
    return study.changed(data={"columns": tomllib.loads(rule)})


def test_cells_that_avail_rules_out_are_not_listed_as_faults():
    prices = LONG["price"].where(OFFERED == 1).astype(object)
    said = refusal(STUDY, LONG.assign(avail=OFFERED, price=["free", *prices[1:]]))
    assert ('"free"' in said, "empty" in said) == (True, False)


@pytest.mark.parametrize("name", ["avail", "av", "available", None])
def test_each_file_gives_availability_in_its_own_way(name):
    late = LONG.assign(**{name: OFFERED})[~EARLY] if name else LONG[~EARLY & (OFFERED == 1)]
    assert offered(STUDY, [LONG.assign(avail=OFFERED)[EARLY], late]) == OFFERED.tolist()


@pytest.mark.parametrize("cells", [2 - OFFERED, np.where(OFFERED, 1, np.nan)])
def test_availability_in_other_codes_is_asked_about_with_a_rule_that_reads_it(cells):
    table = LONG.assign(avail=cells)
    rule = re.search(r'such as (available = ".*?")', refusal(STUDY, table))[1]
    assert offered(with_rule(STUDY, rule), table) == OFFERED.tolist()


def test_a_slip_does_not_hide_availability():
    assert re.search(
        "row 1 .*looks like availability", refusal(STUDY, LONG.assign(avail=["l", *OFFERED[1:]]))
    )


def test_availability_with_value_labels_or_decimals(tmp_path):
    labels = {"avail": {0: "not offered", 1: "offered"}}
    pyreadstat.write_sav(LONG.assign(avail=OFFERED), str(tmp_path / "a.sav"), variable_value_labels=labels)
    LONG.assign(avail=OFFERED * 1.0).to_csv(tmp_path / "a.csv", index=False, float_format="%.2f")
    assert offered(STUDY, tmp_path / "a.sav") == offered(STUDY, tmp_path / "a.csv") == OFFERED.tolist()


def test_a_rule_on_a_longer_name_does_not_hide_availability():
    study = STUDY.changed(data={"keep": "wifi_avail == 1"})
    assert offered(study, LONG.assign(avail=OFFERED, wifi_avail=1)) == OFFERED.tolist()


def test_the_rules_offered_for_one_alternatives_column_work():
    lacks = 1 - OFFERED[2::3]
    long = LONG.assign(car_unavailable=lacks.repeat(3))
    prices = pd.DataFrame(
        LONG["price"].to_numpy().reshape(-1, 3), columns=["price_air", "price_bus", "price_car"]
    )
    wide = prices.assign(
        person=_person[::3], choice=np.take(["air", "bus", "car"], PICKS), car_unavailable=lacks
    )
    for table, pattern in (long, r"available = '.*?'"), (wide, r"available = \{.*?\}"):
        rule = re.search(pattern, refusal(STUDY, table))[0]
        assert offered(with_rule(STUDY, rule), table) == OFFERED.tolist()


def test_a_column_that_rules_out_a_choice_is_not_recommended():
    said = refusal(STUDY, LONG.assign(car_availability=_person % 2))
    assert ("rules out this chosen row" in said, "To use it" in said) == (True, False)


def test_an_opt_out_without_rows_that_nobody_took_is_not_made_up(caplog):
    study = OR_NONE.changed(model={"constants": ["bus", "car"]})
    likelihoods = [
        fit(each, LONG, "logit").statistics["log_likelihood"]
        for each in (study, study.changed(alternatives=None))
    ]
    assert likelihoods[0] == pytest.approx(likelihoods[1])
    assert "counts as not offered" in caplog.text


def test_a_column_of_zeros_in_scenarios_is_no_choice_of_the_opt_out():
    shares = predict(fit(OR_NONE, OPTED_OUT, "logit"), LONG.head(3).assign(chosen=0))
    assert shares["alternative"].tolist() == ["air", "bus", "car"]


def test_a_lost_mark_is_no_choice_of_the_opt_out():
    table = OPTED_OUT.assign(chosen=OPTED_OUT["chosen"].mask(OPTED_OUT.index == 0))
    assert re.search("row 1 .*chosen is empty", refusal(OR_NONE, table))


def test_a_skipped_task_needs_no_availability_beside_an_opt_out_without_rows():
    table = OPTED_OUT.assign(available=OFFERED).astype({"chosen": float, "available": float})
    table.loc[:2, ["chosen", "available"]] = np.nan
    assert offered(OR_NONE, table) == OFFERED[3:].tolist()


def test_a_faulty_fact_is_not_blamed_on_the_added_opt_out():
    table = OPTED_OUT.assign(age=np.where(OPTED_OUT.index == 4, 99, 30))
    assert re.search('row 5 .*age is "99"', refusal(OR_NONE.changed(covariates={"age": {}}), table))


def on_first_rows(numbers, filler, start=1):
    choice = np.where(_place == 0, np.repeat(numbers, 3), filler)
    return LONG.drop(columns="chosen").assign(alternative=_place + start, choice=choice)


def test_a_first_row_without_a_number_is_no_choice_of_the_opt_out():
    numbers = np.array([4, *(PICKS[1:-1] + 1), np.nan])
    assert choices_in(OR_NONE, on_first_rows(numbers, 0)).chosen.tolist() == [3, *PICKS[1:-1]]
    zero = on_first_rows(np.nan_to_num(numbers), 0)
    assert 'choice is "0"' in refusal(OR_NONE, zero)
    coded = OR_NONE.changed(data={"codes": {"alternative": {"1": 1, "2": 2, "3": 3, "none": [0, 4]}}})
    assert choices_in(coded, zero).chosen.tolist() == [3, *PICKS[1:-1], 3]


@pytest.mark.parametrize("picks", [PICKS, PICKS % 2])
def test_a_first_row_that_counts_from_zero(picks):
    assert choices_in(OR_NONE, on_first_rows(picks, np.nan, start=0)).chosen.tolist() == picks.tolist()


def german(saved, name="rents.txt", first_person=1):
    table = LONG.head(6).assign(person=first_person, price=["800", "1.200", "1.500"] * 2, income="2.400")
    return saved(table.to_csv(sep="\t", index=False), name)


def test_the_levels_settle_a_mark_for_rules_and_other_columns(saved):
    data = {"keep": "price < 1300", "columns": {"log_price": "log(price)"}}
    frame = read_choices(RENTS.changed(covariates={"income": {}}, data=data), german(saved))
    assert frame["log_price"].tolist() == pytest.approx([math.log(800), math.log(1200)] * 2)
    assert frame["income"].tolist() == [2400] * 4


def test_the_levels_settle_a_mark_in_a_wide_tables_filter(saved):
    path = saved("person\tprice_1\tprice_2\tchoice\n1\t800\t1.500\t1\n2\t1.200\t800\t2\n")
    assert read_choices(RENTS.changed(data={"keep": "price_1 > 900"}), path)["price"].tolist() == [1200, 800]


def test_the_levels_settle_a_mark_in_several_files(saved):
    frame = read_choices(RENTS, [german(saved), german(saved, "more.txt", 2)])
    assert frame["price"].tolist() == [800, 1200, 1500] * 4


def test_names_of_levels_stay_names_in_several_files(saved):
    study = STUDY.changed(attributes={"size": {"levels": ["0,5", "1,5", "barrel"]}})
    table = LONG.assign(size=np.take(["0,5", "1,5", "barrel"], _place))
    files = [saved(table[part].to_csv(sep=";"), f"{n}.csv") for n, part in enumerate([EARLY, ~EARLY])]
    assert read_choices(study, files)["size"].tolist() == table["size"].tolist()


def test_files_without_ids_hold_other_people():
    parts = [LONG.loc[part, ["price", "chosen"]] for part in (EARLY, ~EARLY)]
    assert len(choices_in(STUDY.changed(data={"rows_per_task": 3}), parts).people) == 24


def test_a_study_that_uses_the_files_name_reads_one_file_too(saved):
    study = STUDY.changed(data={"columns": {"late": 'file == "second"'}})
    assert set(read_choices(study, saved(LONG.to_csv(index=False), "second.csv"))["late"]) == {1}


@pytest.mark.parametrize("ids", [("7", "007"), ("123456789012345678", "123456789012345679")])
def test_nobody_gets_the_facts_of_a_person_with_a_like_id(saved, ids):
    people = saved(f"person,age\n{ids[0]},30\n", "people.csv")
    study = STUDY.changed(covariates={"age": {}}, data={"people": str(people)})
    assert "has no such person" in refusal(study, LONG.head(24).assign(person=np.repeat(ids, 12)))


def test_a_weight_among_peoples_facts_is_announced(saved, caplog):
    study = STUDY.changed(data={"people": str(saved("person,weight\n1,70\n", "people.csv"))})
    assert choices_in(study, LONG.head(3)).weight.tolist() == [70]
    assert [each.levelno for each in caplog.records if "weight = 1" in each.message] == [logging.WARNING]
    assert choices_in(with_rule(study, "weight = 1"), LONG.head(3)).weight.tolist() == [1]


IN_ROW = {"F-1-1": "Fare (€)", "F-1-1-1": 10, "F-1-2-1": 20}


def test_levels_in_the_row_with_facts_from_another_file(saved):
    data = {"answers": ["Q1"], "people": str(saved("person,age\n1,30\n")), "columns": {"price": "Fare (€)"}}
    frame = read_choices(STUDY.changed(data=data), pd.DataFrame([{"person": 1, "Q1": 2, **IN_ROW}]))
    assert frame[["price", "age", "chosen"]].to_numpy().tolist() == [[10, 30, 0], [20, 30, 1]]


def test_a_reshaped_table_may_keep_the_design_tools_columns():
    assert choices_in(STUDY, LONG.assign(**IN_ROW)).chosen.tolist() == PICKS.tolist()


def drafted(run, table, **options):
    table.to_csv("a.csv", index=False, **options)
    return run("init", "--from", "a.csv"), tomllib.loads(Path("study.toml").read_text(encoding="utf-8"))


def test_a_doubtful_mark_does_not_keep_the_study_from_being_written(run):
    outcome, study = drafted(run, LONG.assign(price=np.take(["800", "1.200", "1.500"], _place)), sep=";")
    assert (outcome.status, study["attributes"]) == (2, {"price": {}})
    assert "under [data]" in outcome.err


def test_a_drafted_opt_out_whose_rows_hold_zeros(run):
    none = _place == 2
    brand = np.where(none, "0", np.where(LONG["price"] > 10, "a", "b"))
    table = LONG.assign(
        alternative=LONG["alternative"].mask(none, "None"), price=LONG["price"] * ~none, brand=brand
    )
    study = drafted(run, table)[1]
    assert study["alternatives"] == {"None": {"opt_out": True}}
    assert study["attributes"] == {"price": {}, "brand": {"levels": ["a", "b"]}}


def test_a_drafted_attribute_called_availability(run):
    outcome, study = drafted(run, LONG.assign(availability=np.where(LONG["price"] > 10, "now", "later")))
    assert (outcome.status, study["attributes"]["availability"]) == (0, {"levels": ["later", "now"]})


def test_sawtooths_level_numbers_are_not_drafted_as_quantities(run):
    concepts = pd.DataFrame({"sys_RespNum": _person, "Task": _task + 1, "Concept": _place + 1})
    level = np.where(_place == 2, 0, LONG["price"] // 10)
    outcome, _ = drafted(run, concepts.assign(**{"Att 1 - Brand name": level, "Response": LONG["chosen"]}))
    result = fit(load_study("study.toml"), "a.csv", "logit")
    assert list(result.parameters.index) == ["brand_name.2", "brand_name.3", "constant.none"]
    assert result.choices.chosen.tolist() == PICKS.tolist()
    assert "Sawtooth's numbers" in outcome.out


def test_a_note_below_the_table_is_not_blamed_on_avail(saved):
    path = saved(LONG.assign(avail=OFFERED).to_csv(index=False) + "checked twice,,,,,\n")
    with pytest.raises(InputError, match=r"row 74.*alternative is empty"):
        predict(fit(STUDY, LONG, "logit"), path)
