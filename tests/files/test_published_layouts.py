"""Simulated answers in the layouts of published data sets, judged against the same answers in a long table.

``validation.published_data`` fits the real files.
"""

import csv
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from choosery import Study, load_study, read_choices

TASKS = 40
AS_R_WRITES = {"index": False, "quoting": csv.QUOTE_NONNUMERIC}


class Layout(NamedTuple):
    file: str
    clean: pd.DataFrame
    data: dict
    """The ``[data]`` of a study that reads the file."""
    doubt: str = ""
    """What a drafted study must say that it assumed."""


def simulated(alternatives, attributes, tasks_each=1, gaps=False):
    """A clean long table. With ``gaps``, some tasks lack some alternatives."""
    rng = np.random.default_rng(0)
    task, place = np.indices((TASKS, len(alternatives))).reshape(2, -1)
    chosen = place == rng.permutation(np.arange(TASKS) % len(alternatives))[task]
    ids = {"person": task // tasks_each + 1, "task": task + 1, "alternative": np.array(alternatives)[place]}
    values = {name: rng.integers(1, 400, len(task)) / 4 for name in attributes}
    clean = pd.DataFrame(ids | {"chosen": chosen.astype(int)} | values)
    offered = chosen | (place < 2) | (rng.random(len(task)) < 0.6)
    return clean[offered].reset_index(drop=True) if gaps else clean


def with_facts(table, owner, names):
    """With columns that have one value for each ``owner``."""
    rng, codes = np.random.default_rng(1), pd.factorize(owner)[0]
    return table.assign(**{name: rng.integers(1, 8, TASKS)[codes] for name in names.split()})


def by_task(clean, pattern):
    """A row for each task, with its person, its choice and each attribute's columns."""
    picks = clean[clean["chosen"] == 1].set_index("task")
    shown = {
        pattern.format(name, alternative): rows.set_index("task")[name]
        for name in clean.columns[4:]
        for alternative, rows in clean.groupby("alternative", sort=False)
    }
    return pd.DataFrame({"person": picks["person"], "choice": picks["alternative"]} | shown).reset_index()


def train():
    """Numbered columns, and choices such as "choice2"."""
    clean = simulated(["1", "2"], ["price", "time", "change", "comfort"], tasks_each=5)
    table = by_task(clean, "{}{}").rename(columns={"person": "id", "task": "choiceid"})
    table["choice"] = "choice" + table["choice"]
    header = "id choiceid choice price1 time1 change1 comfort1 price2 time2 change2 comfort2"
    table[header.split()].to_csv("train.csv.gz", **AS_R_WRITES)
    return Layout("train.csv.gz", clean, {"columns": {"person": "id", "task": "choiceid"}})


def fishing():
    """No ids, and the choice in ``mode``."""
    clean = simulated(["beach", "pier", "boat", "charter"], ["price", "catch"])
    table = with_facts(by_task(clean, "{}.{}"), np.arange(TASKS), "income").rename(columns={"choice": "mode"})
    table.drop(columns=["person", "task"]).to_csv("fishing.csv", **AS_R_WRITES)
    data = {"columns": {"person": "row", "choice": "mode"}}
    return Layout("fishing.csv", clean, data, "every row is another person")


def heating():
    """Attributes and alternatives whose names look alike, and the choice in ``depvar``."""
    clean = simulated(["gc", "gr", "ec", "er", "hp"], ["ic", "oc"])
    table = (
        by_task(clean, "{}.{}").drop(columns="task").rename(columns={"person": "idcase", "choice": "depvar"})
    )
    table = with_facts(table, table["idcase"], "income agehed rooms")
    table.assign(region=np.resize(["north", "south"], TASKS)).to_csv("heating.csv.gz", **AS_R_WRITES)
    return Layout("heating.csv.gz", clean, {"columns": {"person": "idcase", "choice": "depvar"}})


def travel_mode():
    """Runs of four rows without any ids, and ``MODE`` marks the chosen one."""
    clean = simulated(["1", "2", "3", "4"], ["ttme", "invc", "invt", "gc"])
    table = with_facts(clean.iloc[:, 3:].rename(columns={"chosen": "mode"}), clean["task"], "hinc psize")
    table.rename(columns=str.upper).to_csv("travel.csv", index=False)
    return Layout("travel.csv", clean, {"rows_per_task": 4, "columns": {"chosen": "MODE"}}, "every 4 rows")


def mtc_work():
    """Numbered alternatives, without a row where unavailable; households, and a weight that is always 1."""
    clean = simulated(list("123456"), ["ivtt", "ovtt", "tottime", "totcost"], tasks_each=2, gaps=True)
    names = {"task": "casenum", "alternative": "altnum", "chosen": "chose"}
    table = clean.drop(columns="person").rename(columns=names)
    table = table.assign(hhid=clean["person"], perid=2 - clean["task"] % 2)
    table["numalts"] = clean.groupby("task")["task"].transform("size")
    facts = """dist wkzone hmzone rspopden rsempden wkpopden wkempden vehavdum femdum age drlicdum noncadum
        numveh hhsize hhinc famtype hhowndum numemphh numadlt nmlt5 nm5to11 nm12to16 wkccbd wknccbd corredis
        vehbywrk vocc"""
    with_facts(table, clean["task"], facts).assign(wgt=1).to_csv("work.csv.gz", index=False)
    data = {"columns": names | {"person": "hhid"}}
    return Layout("work.csv.gz", clean, data, "wgt is taken for the tasks' weights")


def mode_canada():
    """Row names under an empty heading, no person, and no row for what is unavailable."""
    clean = simulated(["train", "car", "bus", "air"], ["cost", "ivt", "ovt", "freq"], gaps=True)
    table = clean.rename(columns={"task": "case", "alternative": "alt", "chosen": "choice"})
    table = with_facts(table, clean["task"], "dist income urban").set_axis(clean.index + 1)
    table["noalt"] = table.groupby("case")["case"].transform("size")
    header = "case alt choice dist cost ivt ovt freq income urban noalt"
    table[header.split()].to_csv("canada.csv.gz")
    data = {"columns": {"person": "case", "alternative": "alt"}}
    return Layout("canada.csv.gz", clean, data, "case numbers the tasks")


def optima():
    """Tabs, choices counted from 0 with −1 for unknown, and an alternative without columns.

    ``CarAvail`` is a question with several answers. Most of the file's other questions are left out here.
    """
    clean = simulated(["PT", "Car", "none"], ["time", "cost"], tasks_each=2)
    clean.loc[clean["alternative"] == "none", ["time", "cost"]] = np.nan
    table = by_task(clean, "{}{}").rename(columns=lambda name: name[0].upper() + name[1:])
    table = table.assign(ID=table["Person"], Choice=table["Choice"].map({"PT": 0, "Car": 1, "none": 2}))
    others = "DestAct WalkingTimePT WaitingTimePT NbCar CarAvail MarginalCostPT CostCarCHF distance_km Weight"
    table = with_facts(table, table["Task"], others)
    table = pd.concat([table, table.head(3).assign(Choice=-1, ID=99)])
    header = """ID DestAct TimePT WalkingTimePT WaitingTimePT CostPT CostCar TimeCar NbCar CarAvail
        MarginalCostPT CostCarCHF distance_km Choice Weight"""
    table[header.split()].to_csv("optima.dat", sep="\t", index=False)
    data = {
        "keep": "Choice != -1",
        "columns": {"person": "ID", "available": 1, "weight": 1},
        "codes": {"alternative": {"PT": 0, "Car": 1, "none": 2}},
    }
    return Layout("optima.dat", clean, data)


def assert_reads(study, layout):
    """The same people, tasks, choices and attributes, however people and tasks are numbered."""

    def comparable(table):
        table = table[table["available"] == 1] if "available" in table else table
        table = table[layout.clean.columns].assign(
            person=pd.factorize(table["person"])[0],
            task=table.groupby(["person", "task"], sort=False).ngroup(),
            alternative=table["alternative"].astype(str),
        )
        return table.sort_values(["task", "alternative"], ignore_index=True)

    found = read_choices(study, layout.file)
    pd.testing.assert_frame_equal(comparable(found), comparable(layout.clean), check_dtype=False)


@pytest.mark.parametrize("write", [train, fishing, heating, travel_mode, mtc_work, mode_canada, optima])
def test_a_study_reads_the_layout(tmp_path, monkeypatch, write):
    monkeypatch.chdir(tmp_path)
    layout = write()
    tables = {"attributes": {name: {} for name in layout.clean.columns[4:]}, "data": layout.data}
    if "none" in set(layout.clean["alternative"]):
        tables["alternatives"] = {"none": {"opt_out": True}}
    assert_reads(Study.from_dict(tables), layout)


@pytest.mark.parametrize("write", [train, fishing, heating, travel_mode, mtc_work, mode_canada])
def test_the_drafted_study_reads_the_layout(run, write):
    layout = write()
    facts = run("init", "--from", layout.file, "--json").json
    assert (facts["people"], facts["tasks"]) == (layout.clean["person"].nunique(), TASKS)
    assert facts["attributes"] == list(layout.clean.columns[4:])
    if layout.doubt:
        assert layout.doubt in " ".join(facts["check"])
        assert layout.doubt in Path("study.toml").read_text(encoding="utf-8")
    assert_reads(load_study("study.toml"), layout)


def test_the_drafted_study_reads_optimas_layout_once_its_advice_is_taken(run):
    layout = optima()
    outcome = run("init", "--from", layout.file)
    assert outcome.status == 2
    assert "write available = 1" in outcome.err
    assert "0 is PT, 1 is Car" in Path("study.toml").read_text(encoding="utf-8")
    assert_reads(load_study("study.toml").changed(data={"columns": {"available": 1}}), layout)
