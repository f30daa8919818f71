"""Each example study, and the demo, from design to report through the command."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    "name", [*(pytest.param(name, marks=pytest.mark.slow) for name in ("health", "transport")), "pricing"]
)
def test_an_example_recovers_its_simulated_tastes(name, run):
    study = EXAMPLES / f"{name}.toml"
    assert run("design", study, "--out", "design.csv").status == 0
    scored = run("evaluate", study, "design.csv", "--json").json
    assert (scored["dominated_tasks"], scored["duplicate_tasks"]) == (0, 0)
    simulate = ("simulate", study, "--design", "design.csv", "--people", 400)
    assert run(*simulate, "--out", "choices.csv", "--truth", "truth.csv").status == 0

    fitted = run("fit", study, "choices.csv", "--out", "fit.nc", "--json")
    assert fitted.status == 0, fitted.err
    estimates = pd.DataFrame(fitted.json["parameters"]).T
    truth = pd.read_csv("truth.csv").mean()[estimates.index]
    assert np.abs((estimates["estimate"] - truth) / estimates["se"]).max() < 3.5

    assert run("report", "fit.nc", "--out", "report.html").status == 0
    page = Path("report.html").read_text(encoding="utf-8")
    assert all(coefficient in page for coefficient in estimates.index)


def test_the_demo_ends_with_a_report(run):
    demo = run("demo", "--out", "here", "--json")
    assert demo.status == 0
    page = Path(demo.json["report"]).read_text(encoding="utf-8")
    assert "Converged." in page
    assert "simulated respondents" in page
    assert run("demo", "--out", "here").status == 0


def test_the_demo_never_overwrites_answers_of_ones_own(run):
    run("init")
    Path("choices.csv").write_text("mine")
    refused = run("demo", "--out", ".")
    assert (refused.status, Path("choices.csv").read_text()) == (2, "mine")
    assert "is not from a demo" in refused.err


@pytest.mark.parametrize("command", [("init", "mine"), ("demo", "--out", "mine")])
def test_a_study_of_ones_own_is_never_overwritten(command, run):
    assert run("init", "mine").status == 0
    Path("mine/study.toml").write_text('title = "Mine"')
    refused = run(*command)
    assert (refused.status, Path("mine/study.toml").read_text()) == (2, 'title = "Mine"')
    assert "Choose another folder" in refused.err


def test_the_readme_study_reads_swissmetro_as_distributed(run, shared):
    study, data = EXAMPLES / "swissmetro" / "study.toml", shared / "data" / "swissmetro.dat"
    fitted = run("fit", study, data, "--method", "logit", "--json")
    assert fitted.json["log_likelihood"] == pytest.approx(-5082.485, abs=0.001)
