import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from choosery import InputError, LimitError, Study
from choosery.io.answers.choices import parse_choices, read_choices
from choosery.io.tables.writing import write_table
from choosery.io.tasks import grouping
from choosery.io.tasks.designs import parse_scenarios

OPEN = Study.from_dict({"attributes": {"price": {}, "seat": {}}})
CLEAN = """\
person,task,alternative,chosen,available,price,seat,age,note
007,1,a,1,1,10,wide,30,x
007,1,b,0,1,20,basic,30,y
7,10,a,0,1,10,None,41,x
7,10,b,0,0,,,41,x
7,10,c,1,1,15.5,NA,41,x
7,2,a,0,1,30,basic,41,x
7,2,c,1,1,20,wide,41,x
"""


def table(text=CLEAN):
    return pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)


def test_a_long_table(saved):
    study, choices = parse_choices(OPEN, saved(CLEAN))
    assert choices.people == ("007", "7")
    assert choices.person.tolist() == [0, 1, 1]
    assert study.experiment.attributes[1].levels == ("basic", "NA", "None", "wide")
    assert study.experiment.attributes[0].range == (10, 30)
    assert {name: column.tolist() for name, column in choices.tasks.context.items()} == {
        "task": [1, 2, 10],
        "age": [30, 41, 41],
    }
    assert choices.chosen.tolist() == [0, 2, 2]
    assert choices.tasks.available.astype(int).tolist() == [[1, 1, 0], [1, 0, 1], [1, 0, 1]]
    np.testing.assert_array_equal(choices.tasks.values[2], [[10, 2], [np.nan, np.nan], [15.5, 1]])


@given(st.permutations(range(7)))
def test_row_order_does_not_matter(assert_same, order):
    (study, choices), (other_study, shuffled) = (
        parse_choices(OPEN, t) for t in (table(), table().iloc[order])
    )
    assert_same(choices, shuffled)
    assert study.to_dict() == other_study.to_dict()


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".dta", ".sav"])
def test_what_is_read_and_written_reads_back(tmp_path, assert_same, suffix):
    frame = read_choices(OPEN, table().assign(weight=[2, 2, 1, 1, 1, 1, 1]))
    assert frame["note"].tolist() == ["x", "y", "x", "x", "x", "x", "x"]
    write_table(frame, tmp_path / f"c{suffix}")
    again = parse_choices(OPEN, tmp_path / f"c{suffix}")[1]
    assert again.weight.tolist() == [2, 1, 1]
    assert_same(again, parse_choices(OPEN, frame)[1])


def test_tasks_of_two_three_and_four_alternatives_have_the_right_null_likelihood():
    rows = [(1, size, f"profile {size}{n}", n == 0, n, n) for size in (2, 3, 4) for n in range(size)]
    frame = pd.DataFrame(rows, columns=["person", "task", "alternative", "chosen", "price", "seat"])
    available = parse_choices(OPEN, frame)[1].tasks.available
    assert available.shape == (3, 4)
    assert -np.log(available.sum(axis=1)).sum() == pytest.approx(-3.178, abs=1e-3)


@pytest.mark.parametrize(
    ("row", "column", "cell", "said"),
    [
        (0, "chosen", "0", r"person 007, task 1\): no alternative is chosen"),
        (5, "chosen", "yes", r"person 7, task 2\): more than one"),
        (4, "available", "0", r"person 7, task 10.*chosen but not available"),
        (5, "price", "", r"row 6 \(person 7, task 2, alternative a\): price is empty"),
        (5, "seat", "", r"person 7, task 2, alternative a\): seat is empty"),
        (5, "price", "free", r'row 6 .*price is "free". Other rows hold numbers'),
        (1, "alternative", "a", "has it already"),
        (1, "chosen", "2", "Give 1 or 0"),
        (1, "person", "", "person is empty"),
    ],
)
def test_faults_are_named(row, column, cell, said):
    frame = table()
    frame.loc[row, column] = cell
    with pytest.raises(InputError, match=said):
        parse_choices(OPEN, frame)


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"attributes": {"seat": {"better": "higher"}}}, "needs the order"),
        ({"attributes": {"seat": {"coding": "linear"}}}, "Give a number"),
        ({"attributes": {"seat": {"levels": ["basic", "wied"]}}}, 'seat is "wide".*Did you mean "wied"'),
        ({"attributes": {"price": {"levels": [10, 20, 30], "coding": "dummy"}}}, 'price is "15.5"'),
        ({"covariates": {"note": {}}}, "every row of a task the same"),
        ({"covariates": {"income": {}}}, 'no column "income"'),
        ({"model": {"constants": ["A", "d"]}}, 'unknown alternative "d"'),
        ({"design": {"alternatives": ["a", "b"]}}, 'alternative is "c"'),
    ],
)
def test_data_that_contradict_the_study(changes, said):
    with pytest.raises(InputError, match=said):
        parse_choices(OPEN.changed(**changes), table())


def test_prices_with_a_unit_do_not_become_dummies():
    with pytest.raises(InputError, match="without a unit"):
        parse_choices(OPEN, table().assign(price=table()["price"] + " EUR"))


def test_a_name_that_never_varies_is_not_dropped_silently():
    with pytest.raises(InputError, match='seat is "wide" in every row'):
        parse_choices(OPEN, table().assign(seat="wide"))


def test_a_linear_attribute_may_fall_between_its_levels():
    study = OPEN.changed(attributes={"price": {"levels": [10, 20, 30]}})
    assert 15.5 in parse_choices(study, table())[1].tasks.values


def test_covariates():
    study = OPEN.changed(covariates={"region": {}, "age": {}})
    frozen, choices = parse_choices(study, table().assign(Region=["south"] * 2 + ["North"] * 5))
    assert frozen.model.explanatory_names == ("region.south", "age")
    assert choices.tasks.context["region"].tolist() == ["south", "North", "North"]
    with pytest.raises(InputError, match=r"person 7, task 10\): region differs"):
        parse_choices(study, table().assign(region=list("aabbbcc")))


def test_cells_of_an_opt_out_and_of_partial_profiles_may_be_empty(flights):
    text = "person,task,alternative,chosen,price,seat\n1,1,1,0,20,\n1,1,2,1,9.5,\n1,1,None,0,999,-\n"
    with pytest.raises(InputError, match="seat is empty"):
        parse_choices(flights, table(text))
    partial = flights.changed(design={"shown_attributes": 1})
    values = parse_choices(partial, table(text))[1].tasks.values
    assert np.isnan(values[0]).tolist() == [[False, True], [False, True], [True, True]]
    with pytest.raises(InputError, match="shows it for other alternatives"):
        parse_choices(partial, table(text.replace("20,", "20,wide")))


def test_dual_response(flights):
    text = """person,task,alternative,chosen,declined,price,seat
    1,1,1,0,no,20,wide\n1,1,2,1,no,9.5,basic\n1,2,1,1,yes,20,wide\n1,2,2,0,yes,9.5,basic"""
    choices = parse_choices(flights.changed(design={"dual_response": True}), table(text))[1]
    assert choices.tasks.context["task"].tolist() == [1, 2, 2]
    assert choices.chosen.tolist() == [1, 0, 2]
    assert choices.tasks.available[:, 2].tolist() == [True, False, True]


def test_a_frozen_study_keeps_its_coding_in_scenarios():
    study = parse_choices(OPEN.changed(model={"constants": ["b"]}), table())[0]
    scenario = pd.DataFrame(
        {"task": 1, "alternative": ["B", "a"], "price": [99, 1], "seat": "Wide", "weight": 2}
    )
    tasks = parse_scenarios(study, scenario)
    assert study.model.code_tastes(tasks).tolist() == [[[1, 0, 0, 1, 0], [99, 0, 0, 1, 1]]]
    assert tasks.context["weight"].tolist() == [2]
    for change, said in ({"seat": "sleeper"}, '"sleeper"'), ({"alternative": ["bb", "a"]}, '"bb"'):
        with pytest.raises(InputError, match=said):
            parse_scenarios(study, scenario.assign(**change))
    with pytest.raises(InputError, match="Give a number"):
        parse_choices(study, table().assign(price="cheap"))


def test_an_unlabelled_study_predicts_markets_of_any_size(flights):
    market = pd.DataFrame(
        {"task": "now", "alternative": ["ours", "x", "y", "none"], "price": 20, "seat": "wide"}
    )
    tasks = parse_scenarios(flights, market)
    assert flights.model.code_tastes(tasks)[0, :, -1].tolist() == [0, 0, 0, 1]
    with pytest.raises(InputError, match='alternative is "ours"'):
        parse_scenarios(flights.changed(attributes={"price": {"specific": True}}), market)


def test_padding_has_a_limit(monkeypatch):
    monkeypatch.setattr(grouping, "MOST_CELLS", 10)
    with pytest.raises(LimitError, match="3 tasks of up to 3"):
        parse_choices(OPEN, table())
