"""``choosery init --from``."""

import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from choosery import fit, load_study


@pytest.mark.parametrize(
    ("file", "people", "tasks", "expected"),
    [
        ("cases/no_opt_out_row/data.csv", 80, 640, -797.502),
        ("cases/no_opt_out_row/number_on_first_row.csv", 80, 640, -797.502),
        ("cases/levels_in_the_row/export.csv", 40, 320, -207.300),
        ("data/swiss_route_wide.csv", 388, 3492, -1665.688),
    ],
)
def test_the_drafted_study_gives_the_known_likelihood(run, shared, file, people, tasks, expected):
    facts = run("init", "--from", shared / file, "--json").json
    assert (facts["people"], facts["tasks"]) == (people, tasks)
    result = fit(load_study("study.toml"), shared / file, "logit")
    assert result.statistics["log_likelihood"] == pytest.approx(expected, abs=1e-3)


def test_what_was_assumed_is_said(run, shared):
    facts = run("init", "--from", shared / "data/swissmetro.dat", "--json").json
    assert (facts["tasks"], facts["attributes"]) == (10719, ["tt", "co", "he"])
    doubt = "1 is TRAIN, 2 is SM, 3 is CAR"
    assert doubt in " ".join(facts["check"])
    assert doubt in Path("study.toml").read_text(encoding="utf-8")


@pytest.fixture
def answers():
    """Simulated, with no column named as choosery would."""
    rng = np.random.default_rng(0)
    person, task, place = np.indices((6, 4, 3)).reshape(3, -1)
    return pd.DataFrame(
        {
            "Befragter": person + 100,
            "Aufgabe": task + 1,
            "Verkehrsmittel": np.array(["Auto", "Bus", "Rad"])[place],
            "gewählt": (place == rng.integers(0, 3, 24).repeat(3)).astype(int),
            "Preis (€)": rng.choice([1.5, 2, 4], 72),
            "Weight": rng.choice(["light", 'very "heavy"'], 72),
            "Alter\n[data]": 30 + person,
        }
    )


def test_columns_are_told_by_their_contents_and_stay_text(run, answers):
    answers.to_csv("umfrage.csv", sep=";", decimal=",", index=False)
    assert run("init", "--from", "umfrage.csv").status == 0
    study = tomllib.loads(Path("study.toml").read_text(encoding="utf-8"))
    assert study["attributes"] == {"preis": {}, "weight_level": {"levels": ["light", 'very "heavy"']}}
    assert study["model"] == {"constants": ["Bus", "Rad"]}
    roles = [study["data"]["columns"][name] for name in ("person", "task", "alternative", "chosen")]
    assert roles == ["Befragter", "Aufgabe", "Verkehrsmittel", "gewählt"]


def test_spellings_of_an_alternative(run, answers):
    answers = answers.rename(columns={"Verkehrsmittel": "alt"})
    answers.loc[[0, 1], "alt"] = "AUTO", "Bsu"
    answers.to_csv("a.csv", index=False)
    facts = run("init", "--from", "a.csv", "--json").json
    assert facts["alternatives"] == ["Auto", "Bsu", "Bus", "Rad"]
    assert "Only one row has the alternative Bsu" in " ".join(facts["check"])


def test_a_faulty_file_gets_its_study_and_its_faults(run, answers):
    answers.astype(object).assign(**{"Preis (€)": ["free", *range(71)]}).to_csv("a.csv", index=False)
    outcome = run("init", "--from", "a.csv")
    assert (outcome.status, Path("study.toml").is_file()) == (2, True)
    assert 'preis is "free"' in outcome.err


@pytest.mark.parametrize(
    ("text", "said"),
    [("person,version,task_1\n1,1,2\n", "without what was shown"), ("a,b\n1,2\n3,4\n", "no tasks")],
)
def test_a_file_that_shows_no_tasks(run, saved, text, said):
    outcome = run("init", "--from", saved(text))
    assert (outcome.status, Path("study.toml").exists()) == (2, False)
    assert said in outcome.err


def test_the_users_study_is_never_replaced(run, answers):
    answers.to_csv("a.csv", index=False)
    Path("study.toml").write_text("# mine")
    assert run("init", "--from", "a.csv").status == 2
    assert Path("study.toml").read_text() == "# mine"
