from pathlib import Path

import pandas as pd
import pytest

from choosery.io.fit_file import load

KEYS = {"people", "tasks", "converged", "seconds", "log_likelihood", "parameters", "spread"}


@pytest.mark.parametrize(
    "method", [["logit"], ["mixed"], ["classes", "--classes", 2], ["classes", "--starts", 2]], ids=str
)
def test_fit_writes_what_it_prints(run, files, method):
    done = run("fit", *files, "--method", *method, "--out", "fit.nc", "--json", "--threads", 1)
    facts, saved = done.json, load("fit.nc")
    assert done.status == 0
    assert facts.keys() >= KEYS
    assert (facts["people"], facts["tasks"]) == (120, 1200)
    assert facts["parameters"]["price"] == saved.parameters.loc["price"].to_dict()
    assert list(facts["parameters"]["price"]) == ["estimate", "se", "low", "high"]
    assert ("price" in facts["spread"]) == (method != ["logit"])


def test_individuals(run, files):
    done = run("fit", *files, "--method", "classes", "--classes", 2, "--individuals", "people.csv")
    people = pd.read_csv("people.csv")
    assert "Class shares" in done.out
    assert list(people) == ["person", "price", "quality", "speed", "complexity.tradeoffs"]
    assert len(people) == 120


def test_a_fit_that_must_not_be_trusted_is_written_with_status_3(run, files, answers):
    answers[:150].to_csv("few.csv", index=False)
    done = run("fit", files[0], "few.csv", "--method", "classes", "--classes", 5, "--out", "fit.nc", "--json")
    assert done.status == 3
    assert done.json["converged"] is False
    assert "fewer classes" in done.json["problems"][0]
    assert not load("fit.nc").converged


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--method", "logit", "--classes", 2], "no option classes"),
        (["--method", "logit", "--individuals", "people.csv"], "all people are alike"),
        (["--method", "classes", "--classes", 0], "from 1 to 30"),
        (["--method", "mixed", "--individuals", "choices.csv"], "also uses that file"),
        (["--method", "mixed", "--individuals", "people.xls"], "people.xls"),
        (["--method", "logit", "--seed", -1], "seed"),
        (["--method", "logit", "--threads", 0], "threads"),
    ],
)
def test_bad_input_leaves_the_earlier_fit(run, files, options, message):
    Path("fit.nc").write_text("earlier")
    done = run("fit", *files, "--out", "fit.nc", *options)
    assert done.status == 2
    assert message in done.err
    assert Path("fit.nc").read_text() == "earlier"


def test_the_test_commands(run, files):
    complexity = run("test", "complexity", *files, "--threads", 1)
    assert (complexity.status, complexity.out[:28]) == (0, "Does complexity matter? Yes ")

    models = run("test", "models", *files, "--methods", "logit", "--hold-out", "people", "--json").json[
        "models"
    ]
    assert [row["model"] for row in models] == ["with complexity, logit", "without complexity, logit"]
    assert models[0]["aic"] < models[1]["aic"]
    assert "behind_se" in run("test", "models", *files, "--methods", "logit", "--hold-out", "tasks").out

    run("fit", *files, "--method", "logit", "--out", "fit.nc")
    assert run("test", "zero", "fit.nc", "price", "speed", "--json").json["significant"]
    assert 'Did you mean "price"' in run("test", "zero", "fit.nc", "prise").err
    assert (
        run("test", "classes", *files, "--replicates", 19, "--threads", 1, "--json").json["p_value"] == 0.05
    )
    assert "common already" in run("test", "spread", *files, "complexity").err
