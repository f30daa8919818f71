"""Answers that leave something implied, carry their levels in a person's row, or come in several files."""

import io
import logging

import numpy as np
import pandas as pd
import pytest

from choosery import InputError, Study, fit, load_study, predict, read_choices
from choosery.io.answers.choices import parse_choices

FULL = pd.read_csv(
    io.StringIO("""\
person,task,alternative,chosen,price,seat
1,1,1,0,9.5,basic
1,1,2,1,20,wide
1,1,none,0,,
1,2,1,0,1200,sleeper
1,2,2,0,20,basic
1,2,none,1,,
2,1,1,1,20,sleeper
2,1,2,0,9.5,wide
2,1,none,0,,
2,2,1,0,9.5,basic
2,2,2,1,1200,wide
2,2,none,0,,
""")
)
SHORT = FULL[FULL["alternative"] != "none"]
UNMARKED = SHORT.drop(columns="chosen")


@pytest.fixture(autouse=True)
def _notes(caplog):
    caplog.set_level(logging.INFO)


@pytest.fixture
def reads_as_full(flights, assert_same):
    def reads_as_full(source, study=flights, full=FULL):
        assert_same(parse_choices(study, source)[1], parse_choices(flights, full)[1])

    return reads_as_full


@pytest.mark.parametrize(
    ("study", "file", "tasks", "expected"),
    [
        ("no_opt_out_row/study.toml", "data.csv", 640, -797.502),
        ("no_opt_out_row/number_on_first_row.toml", "number_on_first_row.csv", 640, -797.502),
        ("levels_in_the_row/study.toml", "export.csv", 320, -207.300),
        ("trip_covariate/study.toml", "data.csv", 600, -528.642),
    ],
)
def test_reference_cases(shared, study, file, tasks, expected):
    path = shared / "cases" / study
    result = fit(load_study(path), path.with_name(file), "logit")
    assert len(result.choices) == tasks
    assert result.statistics["log_likelihood"] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    "table",
    [
        SHORT,
        SHORT.iloc[::-1],
        SHORT.assign(available="yes"),
        SHORT.drop(columns="task"),
        SHORT.drop(columns="alternative"),
        UNMARKED.assign(choice=[2, 0, 3, 0, 1, 0, 2, 0]),
        UNMARKED.assign(choice=[2, None, 3, None, 1, None, 2, None]),
        UNMARKED.assign(choice=["B", "B", "none", "none", "A", "A", "B", "B"]),
        FULL.assign(chosen=FULL["chosen"].replace(0, None)),
    ],
)
def test_what_a_long_table_leaves_implied(reads_as_full, table):
    reads_as_full(table)


def test_an_added_opt_out_is_announced_and_takes_no_other_rows_facts(flights, caplog):
    frame = read_choices(flights, SHORT.assign(shelf=list("abababab"), age=30))
    assert "has no rows for none" in caplog.text
    none = frame[frame["alternative"] == "none"]
    assert (none["shelf"].tolist(), none["age"].tolist()) == ([""] * 4, [30] * 4)


@pytest.mark.parametrize(
    ("table", "changes", "said"),
    [
        (SHORT, {"alternatives": None}, r"no alternative is chosen.*opt_out = true"),
        (FULL.drop(index=5), {}, "no alternative is chosen"),
        (SHORT.drop(index=1), {}, "shorter than the others"),
        (SHORT.assign(chosen=SHORT["chosen"].replace(0, None)), {}, "Nothing tells a skipped task"),
        (SHORT, {"data": {"keep": "price != 20"}}, "data.keep drops this row but not its task"),
        (UNMARKED.assign(choice=[2, 1, 3, 0, 1, 0, 2, 0]), {}, "Another row of the task gives another"),
        (UNMARKED.assign(choice=[2, 0, 3, 0, 1, 0, 2, 0]).iloc[:-1], {}, "no row for it"),
        (SHORT.drop(columns="task").iloc[[0, 2, 1, 3]], {}, 'no column "task"'),
        (SHORT, {"data": {"rows_per_task": 3, "columns": {"chosen": "y"}}}, "do not make tasks of 3"),
    ],
)
def test_what_cannot_be_implied(flights, table, changes, said):
    table = table.rename(columns={"chosen": "y"}) if "rows_per_task" in str(changes) else table
    with pytest.raises(InputError, match=said):
        parse_choices(flights.changed(**changes), table)


def test_a_number_is_not_guessed_to_count_rows_that_are_out_of_order():
    study = Study.from_dict({"attributes": {"x": {}}, "design": {"alternatives": ["car", "bus"]}})
    table = pd.DataFrame(
        {"person": 1, "task": 1, "alternative": ["bus", "car"], "x": [1, 2], "choice": [2, 0]}
    )
    with pytest.raises(InputError, match="may count the task's rows"):
        parse_choices(study, table)
    coded = study.changed(data={"codes": {"alternative": {"car": 1, "bus": 2}}})
    assert parse_choices(coded, table)[1].chosen.tolist() == [1]


def test_runs_of_rows_without_any_ids(flights):
    choices = parse_choices(flights.changed(data={"rows_per_task": 2}), SHORT[["chosen", "price", "seat"]])[1]
    assert (choices.people, choices.chosen.tolist()) == (("1", "2", "3", "4"), [1, 2, 0, 1])


def test_an_opt_out_is_added_to_a_table_to_predict_only_if_it_was_taken(shared):
    folder = shared / "cases/no_opt_out_row"
    result = fit(load_study(folder / "study.toml"), folder / "data.csv", "logit")
    shares = predict(result, folder / "data.csv", average=True).set_index("alternative")["share"]
    # A logit with a constant reproduces that alternative's share.
    assert shares["none"] == pytest.approx(192 / 640, abs=1e-5)
    assert "none" not in predict(result, pd.read_csv(folder / "data.csv").head(3))["alternative"].tolist()


WIDE = pd.DataFrame(
    {
        "person": [1, 1, 2, 2],
        "price1": [9.5, 1200, 20, 9.5],
        "price2": [20, 20, 9.5, 1200],
        "seat1": ["basic", "sleeper", "sleeper", "basic"],
        "seat2": ["wide", "basic", "wide", "wide"],
        "choice": ["Plan B", "none", "Plan A", "Plan B"],
    }
)
SKIPPED = (FULL["person"] == 2) & (FULL["task"] == 1)


@pytest.mark.parametrize(
    "table",
    [
        WIDE.assign(choice=["Plan B", "none", None, "Plan B"]),
        WIDE.assign(choice=[2, 3, "NA", 2], price1=[9.5, 1200, None, 9.5]),
        FULL.assign(chosen=FULL["chosen"].mask(SKIPPED)),
        SHORT.assign(chosen=SHORT["chosen"].mask(SKIPPED, -1).replace(-1, "NA")),
        UNMARKED.assign(choice=[2, 0, 3, 0, None, None, 2, 0]),
    ],
)
def test_blank_answers_are_left_out_and_counted(reads_as_full, caplog, table):
    reads_as_full(table, full=FULL[~SKIPPED])
    assert "left out 1 of 4 tasks that were not answered" in caplog.text


def test_a_stray_name_among_numbers_is_no_answer(flights):
    with pytest.raises(InputError, match='choice is "Plan B"'):
        parse_choices(flights, WIDE.assign(choice=["Plan B", 1, 2, 1]))


def test_a_question_that_is_named_like_availability(flights, reads_as_full):
    table = WIDE.assign(avail_1=[1, 2, 3, 1])
    with pytest.raises(InputError, match=r'avail_1 is "2".*available = 1'):
        parse_choices(flights, table)
    reads_as_full(table, flights.changed(data={"columns": {"available": 1}}))


def in_rows(names=("Fare", "Seat")):
    """As the Conjoint Survey Design Tool writes them. The second person sees the attributes swapped."""
    rows = []
    for person, tasks in WIDE.groupby("person"):
        row = {"person": person}
        order = [*zip(names, ("price", "seat"), strict=True)][:: 1 if person == 1 else -1]
        for t, task in enumerate(tasks.to_dict("records"), 1):
            row[f"Q{t}"] = task["choice"]
            for r, (name, attribute) in enumerate(order, 1):
                row[f"F-{t}-{r}"] = name
                row |= {f"F-{t}-{a}-{r}": task[f"{attribute}{a}"] for a in (1, 2)}
        rows.append(row)
    return pd.DataFrame(rows)


@pytest.mark.parametrize("names", [("Fare", "Seat"), ("Fare", "Where you sit"), ("Fare", "Task")])
@pytest.mark.parametrize("answers", [["Q1", "Q2"], "Q{task}"])
def test_levels_in_a_persons_row(flights, reads_as_full, names, answers):
    study = flights.changed(attributes={"price": {"label": "Fare"}}, data={"answers": answers})
    reads_as_full(in_rows(names), study)
    reads_as_full(in_rows(names).iloc[:, ::-1].rename(columns=lambda name: name.replace("-", ".")), study)


def test_levels_in_columns_that_name_their_attribute(flights, reads_as_full):
    table = WIDE.assign(task=[1, 2, 1, 2]).set_index(["person", "task"]).unstack()
    table.columns = [f"c{task}_{name}" for name, task in table.columns]
    data = {"shown": "c{task}_{attribute}{alternative}", "answers": "c{task}_choice"}
    reads_as_full(table, flights.changed(data=data))


@pytest.mark.parametrize(
    ("data", "said"),
    [
        ({"answers": "Q{task}"}, "not clear which of Fare is price"),
        ({"answers": ["Q1"]}, "lists 1 columns for 2 tasks"),
        ({}, "not which columns answer them"),
        ({"shown": "F-{task}-{row}"}, "write it like"),
        ({"shown": "G{task}_{attribute}{alternative}"}, "no column of the table is named like"),
    ],
)
def test_faulty_descriptions_of_a_row(flights, data, said):
    with pytest.raises(InputError, match=said):
        parse_choices(flights.changed(data=data), in_rows())


def test_answers_are_not_paired_with_tasks_by_an_order_that_their_names_contradict(shared):
    folder = shared / "cases/levels_in_the_row"
    reversed_columns = pd.read_csv(folder / "export.csv").iloc[:, ::-1]
    with pytest.raises(InputError, match="not which columns answer them"):
        parse_choices(load_study(folder / "study.toml"), reversed_columns)


def test_listed_answers_join_a_design(flights, design):
    sheet = pd.DataFrame({"person": ["ann"], "version": 2, "Q7.1": "A", "Q3": "none"})
    choices = parse_choices(flights.changed(data={"answers": ["Q7.1", "Q3"]}), sheet, design)[1]
    assert choices.chosen.tolist() == [0, 2]


def test_files_of_different_layouts_and_notations(reads_as_full, saved):
    german = SHORT[SHORT["person"] == 1].to_csv(sep=";", decimal=",", index=False).replace("1200,0", "1.200")
    reads_as_full([saved(german, "a.csv"), WIDE[WIDE["person"] == 2]])


def test_ids_that_several_files_share(flights, saved):
    files = [saved(FULL.to_csv(index=False), f"{name}.csv") for name in ("north", "south")]
    with pytest.raises(InputError, match=r"each has person 1.*same_people"):
        parse_choices(flights, files)
    with pytest.raises(InputError, match="given twice"):
        parse_choices(flights, files[:1] * 2)
    others = parse_choices(flights.changed(data={"same_people": False}), files)[1]
    assert others.people == ("north:1", "north:2", "south:1", "south:2")
    assert others.tasks.context["file"].tolist() == ["north"] * 4 + ["south"] * 4
    waves = parse_choices(flights.changed(data={"same_people": True}), files)[1]
    assert (waves.people, waves.chosen.tolist()) == (("1", "2"), [1, 2, 1, 2, 0, 1, 0, 1])


def test_a_file_in_which_nobody_opted_out(flights):
    def offered(first):
        tables = [first[first["person"] == 1], SHORT[SHORT["person"] == 2]]
        return parse_choices(flights, tables)[1].tasks.available.sum(axis=1).tolist()

    assert (offered(SHORT), offered(FULL)) == ([3, 3, 3, 3], [3, 3, 2, 2])


def test_a_fault_is_placed_in_its_own_file(flights, saved):
    second = (
        FULL.assign(person=FULL["person"] + 2)
        .to_csv(index=False)
        .replace("3,2,2,0,20.0,basic", "3,2,2,0,20,basik")
    )
    with pytest.raises(
        InputError, match=r'b.csv, row 6 \(person 3, task 2, alternative 2\): seat is "basik"'
    ):
        parse_choices(flights, [saved(FULL.to_csv(index=False), "a.csv"), saved(second, "b.csv")])


@pytest.fixture
def with_people(flights, saved):
    def with_people(text, **data):
        data = {"people": str(saved(text, "people.csv")), "columns": {"person": "id"}, **data}
        return flights.changed(covariates={"income": {}}, data=data), FULL.rename(columns={"person": "id"})

    return with_people


def test_facts_from_another_file(with_people):
    people = "id;income;region\n9;;east\n2;1.200;south\n1;950,5;north\n"
    context = parse_choices(*with_people(people))[1].tasks.context
    assert context["income"].tolist() == [950.5, 950.5, 1200, 1200]
    assert parse_choices(*with_people(people, keep='region == "south"'))[1].people == ("2",)
    assert parse_choices(*with_people("id,income\n2,5\n", keep="income >= 0"))[1].people == ("2",)


@pytest.mark.parametrize(
    ("people", "said"),
    [
        ("id,income\n2,5\n", r'person is "1".*people.csv has no such person'),
        ("id,income\n1,5\n2,6\n1,7\n", r"people.csv, row 4: person.*Give each one row"),
        ("id,income\n1,5\n2,refused\n", r'people.csv, row 3 \(person 2\): income is "refused"'),
        ("id,incom\n1,5\n2,6\n", 'people.csv: there is no column "income"'),
    ],
)
def test_faulty_facts(with_people, people, said):
    with pytest.raises(InputError, match=said):
        parse_choices(*with_people(people))


def test_facts_cannot_be_joined_to_ids_that_start_again(with_people):
    study, table = with_people("id,income\n1,5\n2,6\n", same_people=False)
    with pytest.raises(InputError, match="whose facts are whose"):
        parse_choices(study, [table, table])


def test_the_command_fits_several_files_and_spares_them(run, shared, tmp_path):
    folder = shared / "cases/no_opt_out_row"
    table = pd.read_csv(folder / "data.csv")
    for name, part in table.groupby(table["person"] % 2):
        part.to_csv(f"{name}.csv", index=False)
    table[["person"]].drop_duplicates().assign(age=40).to_csv("people.csv", index=False)
    (tmp_path / "study.toml").write_text(
        (folder / "study.toml").read_text() + '[data]\npeople = "people.csv"'
    )
    outcome = run("fit", "study.toml", "0.csv", "1.csv", "--method", "logit", "--json")
    assert outcome.json["log_likelihood"] == pytest.approx(-797.502, abs=1e-3)
    assert run("convert", "study.toml", "0.csv", "1.csv", "--out", "both.csv").status == 0
    assert pd.read_csv("both.csv")["age"].tolist() == [40] * 640 * 4
    for output in "1.csv", "people.csv":
        assert "also uses" in run("convert", "study.toml", "0.csv", "1.csv", "--out", output).err


def faults(study, table, design=None):
    with pytest.raises(InputError) as caught:
        parse_choices(study, table, design)
    return str(caught.value)


def test_a_tables_faults_are_listed_together(flights):
    table = FULL.astype(object).assign(age=[30] * 6 + ["old"] * 6)
    table.loc[[0, 4, 7], "seat"] = "basik", "basik", "wied"
    table.loc[3, "price"] = "free"
    table.loc[[0, 6], "chosen"] = 1, 0
    said = faults(flights.changed(covariates={"age": {}, "region": {}}), table)
    assert said.startswith("There are 6 faults:\n- ")
    for fault in '"basik"', 'row 8 ("wied"), row 5 ("basik")', '"free"', '"old"', "more than one", '"region"':
        assert fault in said
    assert "no alternative is chosen" in said


def test_faults_of_rules_columns_and_answers_are_listed_together(flights, design):
    rules = {"columns": {"a": "x / 2", "b": "a + 1", "c": "y"}}
    assert faults(flights.changed(data=rules), FULL).count("there is no column") == 2
    assert faults(flights, WIDE.drop(columns=["price2", "seat1"]).assign(choice=7)).count("\n- ") == 3
    sheet = pd.DataFrame({"person": [1], "version": 1, "task_1": 7, "task_2": "?"})
    assert faults(flights, sheet, design).count("Give the chosen alternative") == 2


CHILDREN = ["0", "1", "2", "3", "4 or more"]


@pytest.mark.parametrize("question", ["children", "Q5"])
def test_qualtrics_codes_are_not_taken_for_the_names_of_levels(shared, question):
    folder = shared / "cases/other_tools"
    export = pd.read_csv(folder / "qualtrics_codes.csv").rename(columns={"children": question})
    study = load_study(folder / "study.toml").changed(covariates={"children": {"levels": CHILDREN}})
    study = study.changed(data={"columns": {"children": question}}) if question != "children" else study

    def children(table):
        frame = read_choices(study, table, folder / "design.csv")
        return frame.groupby("person")["children"].first()[["R_0", "R_2", "R_3"]].tolist()

    assert children(export) == ["0", "1", "2"]
    # An export of the choices' text says True for 1.
    assert children(export.assign(Finished=export["Finished"].replace("1", "True"))) == ["1", "2", "3"]


def test_qualtrics_codes_that_may_be_numeric_levels(flights, design):
    export = pd.DataFrame(
        {"ResponseId": ["a", "b"], "Finished": 1, "version": 1, "Q1": 1, "Q2": 2, "cars": [1, 2]}
    )
    study = flights.changed(covariates={"cars": {"levels": [0, 1, 2]}}, data={"answers": "Q{task}"})
    with pytest.raises(InputError, match="cars may hold the levels themselves, or codes"):
        parse_choices(study, export, design)
    coded = study.changed(data={"codes": {"cars": {"0": 1, "1": 2, "2": 3}}})
    np.testing.assert_array_equal(parse_choices(coded, export, design)[1].tasks.context["cars"], [0, 0, 1, 1])
