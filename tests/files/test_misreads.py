"""Files that could pass for something else: each is read as meant, or refused with the cause."""

import unicodedata

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import xlsxwriter

from choosery import InputError, Study, fit, load_study, read_choices
from choosery.io.answers.choices import parse_choices
from choosery.io.tables.reading import read_table
from choosery.io.tasks.designs import parse_scenarios, read_design

RENTS = [800, 950, 1200, 1500]
OPEN = Study.from_dict({"attributes": {"price": {}}})


def study_of(**price):
    return Study.from_dict({"attributes": {"price": price}})


def answers(prices, **columns):
    """Tasks of two alternatives, each another person's, of which the first is chosen."""
    row = np.arange(len(prices))
    keys = {"person": row // 2, "task": 1, "alternative": np.take(["bus", "car"], row % 2)}
    return pd.DataFrame(keys | {"chosen": 1 - row % 2, "price": prices} | columns)


def prices_in(study, source):
    return read_choices(study, source)["price"].tolist()


def price_estimate(study, source):
    return fit(study, source, "logit").parameters.loc["price", "estimate"]


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("mark", [".", ","])
@pytest.mark.parametrize("scale", [1, 0.001])
def test_the_levels_say_what_a_mark_means(saved, separator, mark, scale):
    path = saved(answers([f"1{mark}200", f"1{mark}500"]).to_csv(sep=separator))
    study = study_of(levels=[1200 * scale, 1500 * scale])
    assert prices_in(study, path) == [1200 * scale, 1500 * scale]


def test_a_level_outweighs_a_likely_size():
    assert prices_in(study_of(levels=[2, 1200]), answers(["2", "1.200"])) == [2, 1200]


def test_german_rents(shared):
    folder = shared / "cases" / "off_the_levels"
    study = load_study(folder / "rent.toml")
    assert price_estimate(study, folder / "rent_de_tab.txt") == pytest.approx(-0.00322, abs=5e-6)
    with pytest.raises(InputError, match=r'price is "1\.200".*decimal'):
        read_choices(OPEN, folder / "rent_de_tab.txt")
    with pytest.raises(InputError, match=r'price = \{ "800" = 1, "950" = 2, "1200" = 3, "1500" = 4 \}'):
        read_choices(study, folder / "rent_level_codes.csv")
    decoding = study.changed(data={"codes": {"price": {"800": 1, "950": 2, "1200": 3, "1500": 4}}})
    assert prices_in(decoding, folder / "rent_level_codes.csv") == prices_in(study, folder / "rent.csv")


@pytest.mark.parametrize(
    ("levels", "prices", "said"),
    [
        (RENTS, [800, 1.2, 950, 1.5], 'price is "1.2". That is far'),
        ([0, 500, 1200], [0, 1.2, 500, 0], 'price is "1.2". That is far'),
        (RENTS, [80_000, 95_000], "far from the study's levels, 800, 950"),
        ([10, 20, 30], [10, 20, 30, 999], 'price is "999"'),
        ([10, 20, 30], [10, 20, 30, -99], 'price is "-99"'),
        ([2, 4, 6, 8], [1, 2, 3, 4], "counts from 1 to 4"),
        ([1, 2, 3, 4], [0, 1, 2, 3], "counts from 0 to 3"),
        (RENTS, np.linspace(50_000, 200_000, 40), "far"),
        (RENTS, np.r_[np.linspace(600, 990, 30), np.linspace(1.01, 1.9, 10)], 'price is "1.01"'),
    ],
)
def test_values_far_from_the_levels_need_a_range(levels, prices, said):
    with pytest.raises(InputError, match=said):
        read_choices(study_of(levels=levels), answers(prices))
    widened = study_of(levels=levels, range=[float(min(prices)), float(max(prices))])
    assert prices_in(widened, answers(prices)) == list(prices)


@pytest.mark.parametrize(
    ("price", "prices"),
    [
        ({"levels": RENTS}, [0, 400, 1000, 4000]),
        ({"levels": [1, 2, 3]}, [0, 1, 2, 3]),
        ({"levels": RENTS}, np.r_[np.geomspace(100, 9000, 38), 5, 90_000]),
        ({"levels": [0.8, 1.2], "pivot": {"on": "own", "typical": 10}}, [800, 1200]),
    ],
)
def test_measured_and_pivoted_values_lie_between_and_beyond(price, prices):
    assert prices_in(study_of(**price), answers(prices)) == list(prices)


def test_swissmetro_is_read_with_a_few_levels_listed(shared):
    path = shared / "data" / "swissmetro.csv"
    study = Study.from_dict({"attributes": {"time": {"levels": [0.6, 1.2]}, "cost": {"levels": [0.4, 0.8]}}})
    offered = pd.read_csv(path).query("available == 1")
    assert read_choices(study, path)["cost"].sum() == pytest.approx(offered["cost"].sum())


def test_scenarios_may_extrapolate_but_not_number_the_levels():
    study = study_of(levels=RENTS)
    for typed, meant in ([1, 1e6], [1, 1e6]), (["950", "1.200"], [950, 1200]):
        assert parse_scenarios(study, answers(typed)).values.ravel().tolist() == meant
    with pytest.raises(InputError, match="level's number"):
        parse_scenarios(study, answers([1, 3]))


@pytest.mark.parametrize("cells", [["5 out of 10", "9 out of 10"], ["1 in 50", "2 in 50"], ["1-2", "3-4"]])
def test_names_may_start_with_a_number(cells):
    assert parse_choices(OPEN, answers(cells))[0].model.names == (f"price.{cells[1]}",)


def test_a_unit_is_passed_over_where_the_levels_bear_it_out():
    assert prices_in(study_of(levels=[5, 9]), answers(["5 out of 10", "9 out of 10"])) == [5, 9]
    for cells in ["5 h", "9 min"], ["1 h", "2 h"]:
        with pytest.raises(InputError, match="without a unit"):
            read_choices(study_of(levels=[5, 9]), answers(cells))


def test_avail_is_availability(shared):
    folder = shared / "cases" / "availability"
    study, path = load_study(folder / "modes.toml"), folder / "modes_avail.csv"
    estimate = price_estimate(study, path)
    assert estimate == pytest.approx(-0.68, abs=0.005)
    assert estimate == pytest.approx(price_estimate(study, pd.read_csv(path).query("avail == 1")))


@pytest.mark.parametrize(
    "column",
    [{"AV": [1, 1, 1, 0]}, {"isAvailable": ["yes"] * 3 + ["no"]}, {"car_availability": [1, 1, 0, 0]}],
)
def test_other_names_for_availability(column):
    table = answers([1, 2, 3, 4], **column)
    assert read_choices(OPEN, table)["available"].tolist() == [1, 1, 1, 0]
    assert parse_scenarios(OPEN, table).available.ravel().tolist() == [1, 1, 1, 0]
    assert parse_choices(OPEN.changed(data={"columns": {"available": 1}}), table)[1].tasks.available.all()


def test_an_opt_outs_cells_may_be_empty():
    study = OPEN.changed(alternatives={"car": {"opt_out": True}})
    assert parse_choices(study, answers([1, 2, 3, 4], avail=[1, None, 1, 0]))[1].tasks.available.sum() == 3
    with pytest.raises(InputError, match="looks like a weight"):
        read_choices(study, answers([1, 2, 3, 4], wt=[1, None, 2, None]))


def test_a_wide_table_with_availability_under_two_names():
    wide = {"person": [1, 2], "choice": "bus", "price_bus": 1, "price_car": 2, "price_air": 3}
    table = pd.DataFrame(wide | {"av_air": [0, 1], "availability_car": [1, 0]})
    assert read_choices(OPEN, table)["available"].tolist() == [0, 1, 1, 1, 1, 0]


@pytest.mark.parametrize(
    ("column", "rule"),
    [
        ({"unavailable": [0, 0, 0, 1]}, "not `unavailable`"),
        ({"mode avail": [1, 1, 1, 0]}, "mode avail"),
    ],
)
def test_doubtful_availability_is_asked_about(column, rule):
    table = answers([1, 2, 3, 4], **column)
    with pytest.raises(InputError, match=f'row 4.*looks like availability.*available = "{rule}"'):
        read_choices(OPEN, table)
    told = OPEN.changed(data={"columns": {"available": rule}})
    assert read_choices(told, table)["available"].tolist() == [1, 1, 1, 0]


def test_an_attribute_called_availability_is_not_availability():
    table = answers([1, 2, 3, 4], availability=[1, 0, 0, 1])
    assert "available" not in read_choices(OPEN.changed(attributes={"availability": {}}), table)
    with pytest.raises(InputError, match="looks like availability"):
        read_choices(OPEN, table)


@pytest.mark.parametrize("name", ["wt", "weights", "SampleWeight", "pweight", "final wgt"])
def test_an_unused_weight_is_asked_about(name):
    table = answers([1, 2, 3, 4], **{name: [0.5, 0.5, 2, 2]})
    with pytest.raises(InputError, match=f'write weight = "{name}", or weight = 1'):
        read_choices(OPEN, table)
    for rule, weights in (name, [0.5, 2]), (1, [1, 1]):
        study = OPEN.changed(data={"columns": {"weight": rule}})
        assert parse_choices(study, read_choices(study, table))[1].weight.tolist() == weights


def test_other_columns_are_let_be():
    facts = [60, 60, 80, 80]
    columns = {"weight_kg": facts, "wt": [1, 2, 3, 4], "my_weight": facts, "net_available": [0, 0, 1, 1]}
    study = OPEN.changed(survey={"questions": {"my_weight": {"kind": "number"}}})
    choices = parse_choices(study, answers([1, 2, 3, 4], **columns, availability=list("abab")))[1]
    assert choices.tasks.available.all()
    assert choices.weight.tolist() == [1, 1]


@pytest.mark.parametrize(
    "other", ["zoë lee", "Zoë\xa0Lee", "Zoë  Lee", unicodedata.normalize("NFD", "Zoë Lee"), "Zoë Lee\u200b"]
)
def test_spellings_do_not_split_a_person_or_task(other):
    names = ["Zoë Lee", other, "Zoë Lee", "Zoë Lee"]
    one = parse_choices(OPEN, answers([1, 2, 3, 4], person=names, task=[1, 1, 2, 2]))[1]
    assert (one.people, len(one)) == (("Zoë Lee",), 2)
    assert (
        parse_choices(OPEN, answers([1, 2, 3, 4], task=names))[1].tasks.context["task"].tolist() == names[2:]
    )
    wide = pd.DataFrame({"person": names, "choice": "bus", "price_bus": 1, "price_car": 2})
    assert parse_choices(OPEN, wide)[1].people == ("Zoë Lee",)
    assert len(read_design(OPEN, answers([1, 2], task=names[:2]))["task"].unique()) == 1


def test_a_scenario_typed_in_two_cases(shared):
    folder = shared / "cases" / "off_the_levels"
    tasks = parse_scenarios(load_study(folder / "rent.toml"), folder / "scen_case.csv")
    assert tasks.available.tolist() == [[True] * 3]


def test_ids_that_only_case_tells_apart_stay_two_people(caplog):
    choices = parse_choices(OPEN, answers([1, 2, 3, 4], person=["aB", "aB", "Ab", "Ab"]))[1]
    assert sorted(choices.people) == ["Ab", "aB"]
    assert "kept apart" in caplog.text


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
@pytest.mark.parametrize(
    "labels", [["10", "20", "30"], ["€10", "€20", "€30"], ["10 min", "20 min", "30 min"]]
)
def test_value_labels_that_are_numbers(tmp_path, write, labels):
    path = tmp_path / f"t.{write.__name__[-3:]}"
    named = {"price": dict(enumerate(labels, 1))}
    write(answers([1, 2, 3, 1]), str(path), variable_value_labels=named)
    for study in study_of(coding="linear"), study_of(levels=[10, 20, 30], coding="dummy"):
        assert prices_in(study, path) == [10, 20, 30, 10]
    write(answers([1, 2, 3, 4]), str(path), variable_value_labels=named)
    with pytest.raises(InputError, match=r'price is "4"\. Other rows are read by their value labels'):
        read_choices(study_of(coding="linear"), path)


def test_value_labels_of_which_one_is_a_name(tmp_path):
    labels = {"price": {1: "0", 2: "1", 3: "2 or more"}}
    pyreadstat.write_sav(answers([1, 2, 3, 1]), str(tmp_path / "t.sav"), variable_value_labels=labels)
    assert prices_in(OPEN, tmp_path / "t.sav") == ["0", "1", "2 or more", "0"]


def test_labelled_times_and_a_hidden_pilot(shared):
    folder = shared / "cases" / "other_tools"
    study = load_study(folder / "study.toml")
    visible = pd.read_excel(folder / "hidden_first_sheet.xlsx", "main", engine="calamine")
    assert (
        read_choices(study, folder / "hidden_first_sheet.xlsx")["time"].tolist() == visible["time"].tolist()
    )
    codes = pyreadstat.read_sav(str(folder / "labelled_numbers.sav"))[0]["time"]
    for each in study, study.changed(attributes={"time": {"levels": None}}):
        assert read_choices(each, folder / "labelled_numbers.sav")["time"].tolist() == (10 * codes).tolist()


def test_a_hidden_sheet_is_read_only_by_name(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet("notes").write("A1", "Read me")
        pilot = book.add_worksheet("pilot")
        pilot.write_row("A1", ["a", "b"])
        pilot.write_row("A2", [1, 2])
        pilot.hide()
    with pytest.raises(InputError, match="Unhide one of pilot"):
        read_table(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx", sheet="pilot").numbers("b").tolist() == [2]


def test_a_no_break_space_in_a_study_file_is_named(saved):
    with pytest.raises(InputError, match=r"line 2, column 8.*no-break"):
        load_study(saved("[attributes]\nprice =\xa0{}\n", "study.toml"))


def test_round_ids_as_r_writes_them():
    table = answers([1, 2, 3, 4], person=["1e+05", "100000", "1e5", "1e5"])
    assert sorted(parse_choices(OPEN, table)[1].people) == ["100000", "1e5"]
