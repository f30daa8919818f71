"""Answers that are joined to a design: typed in, or exported by Qualtrics or Sawtooth."""

import csv
import html
import io
import json
import logging

import pandas as pd
import pytest

from choosery import InputError
from choosery.io.answers.choices import parse_choices, read_choices
from choosery.survey.offline.qualtrics import write_qualtrics

# Ann has version 1 and Bo version 2. The hold-out task becomes task 3.
PICKS = [
    ["ann", 1, "2", 20, "fixed"],
    ["ann", 2, "none", 0, "fixed"],
    ["ann", 3, "1", 20, "holdout"],
    ["bo", 1, "2", 9.5, "fixed"],
    ["bo", 2, "1", 9.5, "fixed"],
    ["bo", 3, "2", 1200, "holdout"],
]
SHEET = pd.DataFrame(
    {
        "Person": ["ann", "bo", "unused"],
        "Block": [1, 2, None],
        "Task 1": ["b", "Option B", None],
        "Task 2": ["None of these", 1, None],
        "holdout_1": ["A", 2, None],
    }
)


def picks(frame):
    chosen = frame[frame["chosen"] == 1].fillna({"price": 0})
    return chosen[["person", "task", "alternative", "price", "chosen_by"]].to_numpy().tolist()


def test_one_row_per_person(flights, design):
    assert picks(read_choices(flights, SHEET, design)) == PICKS


def test_one_row_per_task(flights, design):
    rows = {"version": [1, 1, 0, 2, 2, 0], "task": [1, 2, 1] * 2, "choice": [2, 3, 1, 2, 1, 2]}
    assert (
        picks(read_choices(flights, pd.DataFrame({"person": ["ann"] * 3 + ["bo"] * 3, **rows}), design))
        == PICKS
    )


def test_own_names_and_codes(flights, design):
    study = flights.changed(data={"answers": "Q{task}", "codes": {"choice": {"1": "L", "2": "R", "none": 0}}})
    sheet = pd.DataFrame({"person": ["ann"], "version": 1, "Q1": "R", "Q2": 0})
    assert picks(read_choices(study, sheet, design)) == PICKS[:2]


def test_skipped_tasks_are_counted(flights, design, caplog):
    with caplog.at_level(logging.INFO):
        assert len(picks(read_choices(flights, SHEET.assign(**{"Task 2": ["NA", 1, None]}), design))) == 5
    assert "left out 1 of 3 rows: they hold no answer" in caplog.text
    assert "left out 1 tasks that were not answered" in caplog.text


@pytest.mark.parametrize(
    ("sheet", "said"),
    [
        (SHEET.assign(Block=3), 'version is "3"'),
        (SHEET.assign(Person="ann"), "Give each one row"),
        (SHEET.assign(holdout_1=4), 'row 1 .person ann.: holdout_1 is "4"'),
        (SHEET.assign(task_3=1), "no such task"),
        (SHEET.drop(columns="Task 2"), 'no column "task_2"'),
        (SHEET.drop(columns="Block"), 'no column "version"'),
    ],
)
def test_faulty_sheets(flights, design, sheet, said):
    with pytest.raises(InputError, match=said):
        read_choices(flights, sheet, design)


def test_a_sheet_without_its_design(flights):
    with pytest.raises(InputError, match="Name the design"):
        read_choices(flights, SHEET)


def test_pivoted_levels_follow_each_person(flights, design):
    pivot = {"on": "fare", "typical": 10, "decimals": 1}
    study = flights.changed(attributes={"price": {"levels": [0.95, 2, 120], "pivot": pivot}})
    frame = read_choices(study, SHEET.assign(fare=[5, 20, None]), design)
    assert [row[3] for row in picks(frame)] == [10, 0, 10, 19, 19, 2400]


SAWTOOTH = """\
sys_RespNum,sys_RespStatus,sys_DataSource,sys_IPAddress,sys_CBCVersion_Fly,Fly_Random1,Fly_Random2,Fly_Fixed1,who
1,5,1,192.0.2.1,1,2,3,1,ann
2,2,1,192.0.2.2,2,1,,,left
3,5,4,192.0.2.3,2,1,1,1,tester
4,5,1,192.0.2.4,2,2,1,2,bo
"""


def test_sawtooths_export(flights, design, saved):
    frame = read_choices(flights.changed(data={"columns": {"person": "who"}}), saved(SAWTOOTH), design)
    assert picks(frame) == PICKS
    assert "sys_IPAddress" not in frame
    with_unfinished = flights.changed(data={"include": ["unfinished"]})
    assert parse_choices(with_unfinished, saved(SAWTOOTH), design)[1].people == ("1", "2", "4")


def test_sawtooths_dual_response(flights, design):
    export = pd.DataFrame({"sys_RespNum": [1], "sys_CBCVersion_F": 1, "F_Random1": 2, "F_Random2": 1})
    export = export.assign(F_Random1_none=1, F_Random2_none=2)
    choices = parse_choices(flights.changed(design={"dual_response": True}), export, design)[1]
    assert choices.chosen.tolist() == [1, 0, 2]
    with pytest.raises(InputError, match="dual_response = true"):
        parse_choices(flights, export, design)


def elements(survey, kind):
    return [each["Payload"] for each in survey["SurveyElements"] if each["Element"] == kind]


def qualtrics_export(survey, answers, labels):
    """A response file, made from the survey file alone, of people who give these numbered answers."""
    questions = [each for each in elements(survey, "SQ") if each["QuestionType"] == "MC"]
    names = ["Status", "IPAddress", "Finished", "ResponseId", *(each["DataExportTag"] for each in questions)]
    texts = [
        "Response Type",
        "IP Address",
        "Finished",
        "Response ID",
        *(q["QuestionText"] for q in questions),
    ]
    rows = [names, texts, [json.dumps({"ImportId": name}) for name in names]]
    for person, (preview, finished, given) in answers.items():
        about = [["IP Address", "Survey Preview"][preview], bool(finished)] if labels else [preview, finished]
        row = [about[0], "192.0.2.1", about[1], person]
        for question in questions:
            n = str(given.get(question["DataExportTag"], ""))
            shown = {key: choice["Display"] for key, choice in question["Choices"].items()}
            row.append(question.get("VariableNaming", shown).get(n, "") if labels else n)
        rows.append(row)
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


@pytest.fixture
def survey_of(tmp_path, design):
    def survey_of(study):
        write_qualtrics(study, design, tmp_path / "survey.qsf")
        return json.loads((tmp_path / "survey.qsf").read_text())

    return survey_of


@pytest.mark.parametrize("labels", [False, True])
def test_qualtrics_out_and_back(flights, design, saved, survey_of, caplog, labels):
    study = flights.changed(
        covariates={"region": {"levels": ["south", "north"]}},
        alternatives={"none": {"label": "Neither & stay"}},
    )
    answers = {
        "ann": (0, 1, {"region": 2, "v1_task_1": 2, "v1_task_2": 3, "holdout_1": 1}),
        "preview": (1, 1, {"region": 1, "v1_task_1": 1, "v1_task_2": 1, "holdout_1": 1}),
        "left": (0, 0, {"region": 1, "v2_task_1": 1}),
        "bo": (0, 1, {"region": 1, "v2_task_1": 2, "v2_task_2": 1, "holdout_1": 2}),
    }
    with caplog.at_level(logging.INFO):
        frame = read_choices(study, saved(qualtrics_export(survey_of(study), answers, labels)), design)
    assert picks(frame) == PICKS
    assert frame.groupby("person")["region"].first().tolist() == ["north", "south"]
    assert "IPAddress" not in frame
    assert "1 of 4 rows: they are previews" in caplog.text
    assert "1 of 3 rows: they are unfinished" in caplog.text


@pytest.mark.parametrize("labels", [False, True])
def test_qualtrics_dual_response(flights, design, saved, survey_of, labels):
    study = flights.changed(design={"dual_response": True})
    given = {"v1_task_1": 2, "v1_task_1_taken": 1, "v1_task_2": 1, "v1_task_2_taken": 2}
    export = saved(qualtrics_export(survey_of(study), {"ann": (0, 1, given)}, labels))
    assert parse_choices(study, export, design)[1].chosen.tolist() == [1, 0, 2]


def test_each_person_gets_one_version_of_the_survey(flights, survey_of):
    label = "<b>${e://Field/x}"
    survey = survey_of(flights.changed(attributes={"seat": {"labels": {"wide": label}}}))
    questions = {each["QuestionID"]: each for each in elements(survey, "SQ")}
    tags = {
        block["ID"]: [
            questions[e["QuestionID"]]["DataExportTag"] for e in block["BlockElements"] if len(e) > 1
        ]
        for block in elements(survey, "BL")[0]
    }
    first, randomiser, last = elements(survey, "FL")[0]["Flow"]
    assert (tags[first["ID"]], tags[last["ID"]]) == (["instructions"], ["holdout_1"])
    assert (randomiser["Type"], randomiser["SubSet"]) == ("BlockRandomizer", 1)
    assert [tags[s["ID"]] for s in randomiser["Flow"]] == [
        ["v1_task_1", "v1_task_2"],
        ["v2_task_1", "v2_task_2"],
    ]
    text = questions["QID2"]["QuestionText"]
    assert label in html.unescape(text)
    assert "<b>" not in text
    assert "${" not in text
