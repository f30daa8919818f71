"""Models with fewer terms: interactions without their banned cells, and studies without attributes."""

import numpy as np
import pandas as pd
import pytest

import choosery
from choosery import IdentificationError, InputError, Study, fit, load_study

LEVELS = {"rate": ["low", "mid", "high"], "revenue": ["less", "same", "more"]}


def banning(rate, revenue, coding="dummy"):
    return Study.from_dict(
        {
            "attributes": {name: {"levels": levels, "coding": coding} for name, levels in LEVELS.items()},
            "model": {"interactions": ["rate * revenue"]},
            "design": {
                "alternatives": 2,
                "constraints": [f'not (rate == "{rate}" and revenue == "{revenue}")'],
            },
        }
    )


def against_the_first(cells):
    """Each cell against the first, chosen n times in n + 1, so that its worth is log n."""
    rows = [
        (f"{n} {person}", 1, alternative, int((alternative == 1) == (person > 0)), *cell)
        for n, other in enumerate(cells[1:], 1)
        for person in range(n + 1)
        for alternative, cell in ((1, other), (2, cells[0]))
    ]
    return pd.DataFrame(rows, columns=["person", "task", "alternative", "chosen", *LEVELS])


def saturated(cells):
    return sum(n * np.log(n / (n + 1)) - np.log(n + 1) for n in range(1, len(cells)))


CELLS = [(rate, revenue) for rate in LEVELS["rate"] for revenue in LEVELS["revenue"]]


@pytest.mark.parametrize("coding", ["dummy", "effects"])
@pytest.mark.parametrize("banned", [("high", "more"), ("low", "less"), ("mid", "less")])
def test_every_allowed_cell_keeps_its_own_worth(banned, coding):
    cells = [cell for cell in CELLS if cell != banned]
    result = fit(banning(*banned, coding), against_the_first(cells), "logit")
    assert len(result.parameters) == 7
    assert result.statistics["log_likelihood"] == pytest.approx(saturated(cells))


def test_answers_that_show_a_banned_cell_keep_it(tmp_path):
    result = fit(banning("high", "more"), against_the_first(CELLS), "logit")
    assert result.statistics["log_likelihood"] == pytest.approx(saturated(CELLS))
    choosery.save(result, tmp_path / "fit.nc")
    assert choosery.load(tmp_path / "fit.nc").study.model.names[-1] == "rate.high:revenue.more"


def test_an_empty_cell_that_is_not_banned_is_named():
    study = banning("high", "more").changed(design={"constraints": None})
    with pytest.raises(IdentificationError, match=r"combination rate\.high:revenue\.more.*constraints"):
        fit(study, against_the_first(CELLS[:-1]), "logit")


def test_the_banned_cell_is_fitted_and_designed(shared):
    folder = shared / "cases" / "banned_cell"
    study = load_study(folder / "study.toml")
    result = fit(study, folder / "data.csv", "logit")
    assert result.statistics["log_likelihood"] == pytest.approx(-797.186, abs=1e-3)
    design = choosery.find_design(study, seed=1)
    assert design.query("rate == 'high' and revenue == 'more'").empty
    assert np.isfinite(choosery.evaluate_design(study, design).d_error)


def test_constants_by_covariate_need_no_attribute(shared, run):
    folder = shared / "cases" / "no_attributes"
    fitted = run(
        "fit", folder / "study.toml", folder / "data.csv", "--method", "logit", "--out", "f.nc", "--json"
    )
    picks = pd.read_csv(folder / "data.csv").query("chosen == 1")
    counts = pd.crosstab(picks["age"], picks["alternative"])
    shares = counts.div(counts.sum(axis=1), axis=0)
    assert fitted.json["log_likelihood"] == pytest.approx((counts * np.log(shares)).to_numpy().sum())
    pd.DataFrame({"task": 1, "alternative": shares.columns, "age": "old"}).to_csv("old.csv")
    predicted = {
        row["alternative"]: row["share"] for row in run("predict", "f.nc", "old.csv", "--json").json["shares"]
    }
    assert predicted == pytest.approx(shares.loc["old"].to_dict(), abs=0.005)
    assert run("report", "f.nc", "--out", "report.html").status == 0


def test_what_needs_attributes_says_so():
    with pytest.raises(InputError, match="has no attributes"):
        Study.from_dict({"attributes": {}})
    study = Study.from_dict(
        {"model": {"constants": ["a"]}, "design": {"alternatives": ["a", "b"], "tasks": 4}}
    )
    with pytest.raises(InputError, match="tasks are made of attributes"):
        choosery.find_design(study)
