import logging

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from choosery import InputError, Study, load_study
from choosery.estimate.fitting import fit
from choosery.io.answers.choices import parse_choices, read_choices
from choosery.io.tables.writing import write_table

SWISSMETRO = """
[attributes]
time = {}
cost = {}

[model]
constants = ["train", "car"]

[data]
keep = "PURPOSE in [1, 3] and CHOICE != 0"

[data.columns]
person = "ID"
available = "{}_AV"
time = "{}_TT / 100"
cost = { train = "TRAIN_CO * (GA == 0) / 100", sm = "SM_CO * (GA == 0) / 100", car = "CAR_CO / 100" }

[data.codes]
alternative = { train = 1, sm = 2, car = 3 }
"""
ROUTE = '[attributes]\ntt = {}\ntc = {}\nhw = {}\nch = {}\n[data.columns]\nperson = "ID"'


@pytest.mark.parametrize(
    ("study", "file", "expected"),
    [(SWISSMETRO, "swissmetro.dat", -5331.252), (ROUTE, "swiss_route_wide.csv", -1665.688)],
)
def test_untouched_public_files_give_their_likelihood(shared, saved, study, file, expected):
    result = fit(load_study(saved(study, "study.toml")), shared / "data" / file, "logit")
    assert result.statistics["log_likelihood"] == pytest.approx(expected, abs=1e-3)


def test_yogurts_brands_are_found(shared):
    study = Study.from_dict({"attributes": {"price": {}, "feature": {}, "brand": {}}})
    result = fit(study, shared / "data" / "yogurt.csv", "logit")
    assert result.parameters.loc["brand.hiland", "estimate"] == pytest.approx(-3.7156, abs=1e-3)


RAW = pd.DataFrame(
    {
        "Resp ID": [1, 1, 1, 1, 2, 2, 3, 3],
        "set": [1, 1, 2, 2, 1, 1, 1, 1],
        "opt": [1, 2] * 4,
        "picked": [1, 2, 2, 1, 1, 2, 1, 2],
        "cents": [100, 200, 300, 150, 250, 100, "refused", 1],
        "s": [1, 2, 3, 1, 2, 1, 9, 9],
        "status": ["ok"] * 6 + ["test"] * 2,
    }
)
DATA = {
    "keep": "real",
    "columns": {
        "real": "status != 'test'",
        "person": "Resp ID",
        "task": "set",
        "alternative": "opt",
        "chosen": "picked",
        "price": "cents / 100",
        "seat": "s",
    },
    "codes": {"chosen": {"yes": 1, "no": 2}, "seat": {"basic": 1, "wide": [2, 3]}},
}
MAPPED = Study.from_dict({"attributes": {"price": {}, "seat": {}}, "data": DATA})


def test_columns_codes_and_filter(caplog):
    with caplog.at_level(logging.INFO):
        frame = read_choices(MAPPED, RAW)
    assert frame["price"].tolist() == [1, 2, 3, 1.5, 2.5, 1]
    assert frame["seat"].tolist() == ["basic", "wide", "wide", "basic", "wide", "basic"]
    assert frame["chosen"].tolist() == [1, 0, 0, 1, 1, 0]
    assert "left out 2 of 8 rows" in caplog.text


def test_a_mapped_study_also_reads_our_own_tables(tmp_path, assert_same):
    expected, frame = parse_choices(MAPPED, RAW)[1], read_choices(MAPPED, RAW)
    write_table(frame, tmp_path / "converted.csv")
    simulated = frame[["person", "task", "alternative", "chosen", "price", "seat"]].to_dict()
    for source in frame, tmp_path / "converted.csv", pd.DataFrame(simulated):
        assert_same(parse_choices(MAPPED, source)[1], expected)


@pytest.mark.parametrize(
    ("data", "said"),
    [
        ({"keep": "statsu == 'ok'"}, 'Did you mean "status"'),
        ({"keep": "status == 'fine'"}, "no row is left"),
        ({"keep": "set > 0"}, 'cents is "refused"'),
        ({"columns": {"person": "Resp IB"}}, 'Did you mean "Resp ID"'),
        ({"columns": {"price": "cents / (set - 1)"}}, 'price is "inf"'),
        ({"codes": {"seat": {"wide": 2}}}, 'row 3 .*seat is "3". Its codes are 1, 2'),
        ({"codes": {"seat": {"wide": [1, 2, 3]}}}, "same code twice"),
        ({"codes": {"seatt": {"wide": 2}}}, 'Did you mean "seat"'),
    ],
)
def test_faulty_mappings(data, said):
    with pytest.raises(InputError, match=said):
        read_choices(MAPPED.changed(data=data), RAW)


def test_a_rule_that_would_apply_twice_is_refused():
    study = MAPPED.changed(data=None).changed(data={"columns": {"price": "price / 100"}})
    with pytest.raises(InputError, match="made from itself"):
        read_choices(study, read_choices(MAPPED, RAW))


@pytest.mark.parametrize("choice", [["b", "b", "a", "a"], [False, True, True, False]])
def test_a_long_tables_choice_column(choice):
    frame = pd.DataFrame(
        {"person": 1, "task": [1, 1, 2, 2], "alternative": list("abab"), "x": 1, "choice": choice}
    )
    assert parse_choices(Study.from_dict({"attributes": {"x": {}}}), frame)[1].chosen.tolist() == [1, 0]


@given(st.integers(0, 1000), st.sampled_from(["{0}_{1}", "{0}.{1}", "{0}{1}", "alt{1}.{0}", "{1}_{0}"]))
def test_wide_and_long_tables_agree(assert_same, seed, naming):
    rng = np.random.default_rng(seed)
    study = Study.from_dict({"attributes": {"price": {}, "seat": {"levels": ["basic", "wide"]}}})
    wide = pd.DataFrame({"person": [1, 1, 2], "task": [1, 2, 1], "choice": rng.integers(1, 3, 3)})
    parts = []
    for label in 1, 2, 3:
        own = {"price": rng.random(3), "seat": rng.choice(["basic", "wide"], 3)}
        own["available"] = (wide["choice"] == label) | (label == 3) | (rng.random(3) < 0.7)
        parts.append(
            wide[["person", "task"]].assign(alternative=label, chosen=wide["choice"] == label, **own)
        )
        wide = wide.assign(**{naming.format(name, label): column for name, column in own.items()})
    assert_same(parse_choices(study, wide)[1], parse_choices(study, pd.concat(parts))[1])


def test_a_wide_table_with_an_opt_out_and_no_ids(flights):
    wide = pd.DataFrame({"p1": [20, 9.5], "p2": 20, "seat_1": "wide", "seat_2": "basic", "y": [3, 2]})
    study = flights.changed(data={"columns": {"person": "row", "choice": "y", "price": "p{}"}})
    choices = parse_choices(study, wide)[1]
    assert (choices.people, choices.chosen.tolist()) == (("1", "2"), [2, 1])
    with pytest.raises(InputError, match="seat of alternative 2"):
        parse_choices(study, wide.drop(columns="seat_2"))
    with pytest.raises(InputError, match=r'row 2 .*choice is "4"'):
        parse_choices(study, wide.assign(y=[1, 4]))
