import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from choosery import write_study
from choosery.estimate.fitting import fit
from choosery.io.tables.writing import write_table


@pytest.fixture
def files(run, flights, design):
    """A study, its design and an answer sheet, in the command's folder."""
    picks = np.random.default_rng(1).integers(1, 4, (3, 40))
    sheet = {"person": range(40), "version": [1, 2] * 20, "task_1": picks[0], "task_2": picks[1]}
    write_table(pd.DataFrame(sheet).assign(holdout_1=picks[2]), "sheet.xlsx")
    write_table(design, "design.csv")
    study = flights.changed(data={"design": "design.csv"})
    write_study(study, "study.toml")
    return study


def converted(run, source, *options):
    outcome = run("convert", "study.toml", source, "--out", "out.csv", "--json", *options)
    assert outcome.status == 0, outcome.err
    frame = pd.read_csv("out.csv")
    assert outcome.json["rows"] == len(frame)
    return frame


def test_designs_and_answers_are_told_apart(run, files):
    assert converted(run, "design.csv").shape == (15, 5)
    assert converted(run, "design.csv", "--to", "sawtooth").shape == (10, 5)
    assert converted(run, "sheet.xlsx")["chosen"].sum() == 120


def test_inputs_are_never_overwritten(run, files):
    assert run("convert", "study.toml", "sheet.xlsx", "--out", "design.csv").status == 2


def test_logitr_and_apollo_tables_give_our_likelihood(run, files):
    result = fit(files, "sheet.xlsx", "logit")
    beta = result.parameters["estimate"].rename(lambda name: name.replace(".", "_"))
    long = converted(run, "sheet.xlsx", "--to", "logitr")
    wide = converted(run, "sheet.xlsx", "--to", "apollo")
    assert long["obsID"].tolist() == np.repeat(np.arange(1, 81), 3).tolist()
    from_wide = np.stack(
        [wide[beta.index + f"_{label}"] @ beta.to_numpy() for label in (1, 2, "none")], axis=1
    )
    from_long = (long[beta.index] @ beta).to_numpy().reshape(-1, 3)
    picks = wide["choice"] - 1, long["choice"].to_numpy().reshape(-1, 3).argmax(axis=1)
    for v, pick in zip((from_wide, from_long), picks, strict=True):
        log_likelihood = (v[np.arange(80), pick] - np.log(np.exp(v).sum(axis=1))).sum()
        assert log_likelihood == pytest.approx(result.statistics["log_likelihood"])


def test_bayesm_gives_our_likelihood(run, files):
    rscript = shutil.which("Rscript")
    if not rscript or subprocess.run([rscript, "-e", "library(bayesm)"], capture_output=True).returncode:
        pytest.skip("R with bayesm is absent")
    result = fit(files, "sheet.xlsx", "logit")
    converted(run, "sheet.xlsx", "--to", "bayesm")
    script = f"""d <- read.csv("out.csv"); X <- as.matrix(d[5:8]); y <- max.col(t(matrix(d$choice, 3)))
    cat(bayesm::llmnl(c({", ".join(map(str, result.parameters["estimate"]))}), y, X))"""
    theirs = subprocess.run([rscript, "-e", script], capture_output=True, check=True).stdout
    assert float(theirs) == pytest.approx(result.statistics["log_likelihood"], abs=1e-3)


def test_bayesm_needs_tasks_of_one_size(run, files):
    write_table(
        converted(run, "sheet.xlsx").query("not (task == 2 and alternative == '1' and chosen == 0)"), "r.csv"
    )
    outcome = run("convert", "study.toml", "r.csv", "--to", "bayesm", "--out", "b.csv")
    assert outcome.status == 2
    assert "same number in every task" in outcome.err
