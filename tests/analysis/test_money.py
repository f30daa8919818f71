"""Money that is gained, and what the report says of values in money."""

import zlib
from pathlib import Path

import h5netcdf
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import choosery
from choosery import InputError, LatentClass, MixedLogit, Study, willingness_to_pay
from choosery.io.netcdf import _SEAL_BYTES
from choosery.pages.document import Table
from choosery.report.fit.money import willingness

JOBS = Study.from_dict({"attributes": {"wage": {}, "hours": {}}, "model": {"price": "wage"}})
METHODS = {
    "logit": "logit",
    "mixed": MixedLogit(draws=128, starts=1),
    "classes": LatentClass(1),
    "hb": "hb",
}
GAINED = {"attributes": {"price": {"better": "higher"}}}


def job_answers(wage=0.5, people=150, tasks=8):
    """An hour costs 3 units of wage. Better pay comes with longer hours, so it is the less often chosen."""
    rng = np.random.default_rng(0)
    hours = rng.integers(4, size=(people, tasks, 2))
    x = np.stack([hours + rng.integers(3, size=hours.shape), hours], axis=-1).astype(float)
    beta = np.column_stack([np.full(people, wage), rng.normal(-1.5, 0.2, people)])
    picked = (np.einsum("ntjk,nk->ntj", x, beta) + rng.gumbel(size=hours.shape)).argmax(axis=-1)
    keys = pd.MultiIndex.from_product(map(range, hours.shape), names=["person", "task", "alternative"])
    table = pd.DataFrame(x.reshape(-1, 2), keys, ["wage", "hours"]).reset_index()
    return table.assign(chosen=np.eye(2, dtype=int)[picked].ravel())


@pytest.mark.parametrize("space", ["preference", "wtp"])
@pytest.mark.parametrize("method", METHODS)
def test_the_answers_show_that_a_wage_is_gained(method, space, tmp_path):
    answers = job_answers()
    assert answers.groupby("chosen")["wage"].mean().diff()[1] < 0
    fit = choosery.fit(JOBS.changed(model={"space": space}), answers, METHODS[method], threads=1)
    fit = choosery.load(choosery.save(fit, tmp_path / "fit.nc"))
    row = willingness_to_pay(fit).loc["hours"]
    assert (fit.study.settings.model.money, row["willingness"]) == ("gained", "to accept")
    assert 2 < row["low"] < 3 < row["high"] < 5
    assert fit.parameters.loc["wage", "estimate"] == pytest.approx(0.5, abs=0.15)


@pytest.mark.parametrize(
    ("change", "money"),
    [
        ({}, "paid"),
        ({"attributes": {"wage": {"better": "higher"}}}, "gained"),
        ({"model": {"lognormal": {"wage": "positive"}}}, "gained"),
        ({"model": {"money": "gained"}}, "gained"),
    ],
)
def test_what_the_study_says_comes_before_the_answers(change, money):
    fit = choosery.fit(JOBS.changed(**change), job_answers(wage=-0.5), "logit")
    assert fit.study.settings.model.money == money
    assert willingness_to_pay(fit)["bounded"].all() == (money == "paid")


def test_weak_evidence_does_not_make_a_price_a_gain():
    answers = job_answers(wage=0.15, people=40)
    fit = choosery.fit(JOBS, answers, "logit")
    assert 0 < fit.parameters.loc["wage", "estimate"] < 2.5 * fit.parameters.loc["wage", "se"]
    assert fit.study.settings.model.money == "gained"
    study = Study.from_dict({"attributes": {"price": {}, "hours": {}}})
    fit = choosery.fit(study, answers.rename(columns={"wage": "price"}), "logit")
    assert fit.study.settings.model.money == "paid"


def test_a_contradiction_is_refused():
    with pytest.raises(InputError, match=r"model\.money.*contradicts"):
        JOBS.changed(model={"money": "paid", "lognormal": {"wage": "positive"}})


@pytest.mark.parametrize("lognormal", [{}, {"hours": "negative"}])
def test_simulated_people_follow_better_in_money_space(lognormal):
    attributes = {
        "wage": {"levels": [1, 2, 3], "better": "higher"},
        "hours": {"levels": [0, 1, 2], "better": "lower"},
    }
    design = {"alternatives": 2, "tasks": 4}
    study = JOBS.changed(attributes=attributes, model={"space": "wtp", "lognormal": lognormal}, design=design)
    task = pd.DataFrame({"alternative": [1, 2] * 2, "wage": [3, 1, 2, 2], "hours": [1, 1, 0, 2]})
    answers = choosery.simulate_choices(study, task.assign(version=1, task=[1, 1, 2, 2]), people=400)
    assert (answers[answers["alternative"] == "1"].groupby("task")["chosen"].mean() > 0.56).all()


def test_an_earlier_fit_with_a_positive_price_predicts_as_it_did():
    fit = choosery.load(Path(__file__).with_name("simulated_wage_fit_v1.nc"))
    scenario = pd.DataFrame({"task": 1, "alternative": [0, 1], "wage": [1.0, 3], "hours": [0.0, 2]})
    wage, hours = fit.parameters["estimate"]
    assert choosery.predict(fit, scenario)["share"][1] == pytest.approx(expit(2 * wage * (1 - hours)))
    row = willingness_to_pay(fit).loc["hours"]
    assert (row["median"], row["bounded"]) == (pytest.approx(hours), True)


def test_an_earlier_fit_in_money_space_keeps_its_negative_price_whatever_better_says(make_fit, tmp_path):
    sections = GAINED | {"model": {"space": "wtp", "money": "paid"}}
    path = choosery.save(
        make_fit({"price": np.log(0.1), "hours": -5}, sections=sections), tmp_path / "old.nc"
    )
    # As format 1 had it: no seal at the end, and a checksum inside.
    path.write_bytes(path.read_bytes()[:-_SEAL_BYTES])
    with h5netcdf.File(path, "a") as file:
        file.attrs["study"] = file.attrs["study"].replace('"money": "paid", ', "")
        file.attrs["checksum"] = zlib.crc32((file.attrs["study"] + file.attrs["details"]).encode())
        assert "money" not in file.attrs["study"]
    fit = choosery.load(path)
    assert_allclose(fit.study.model.transform.coefficients(fit.point.mean)[0, 0, :2], [-0.1, -0.5])


def case(shared, folder, study="study.toml", method="logit"):
    folder = shared / "cases" / folder
    return choosery.fit(choosery.load_study(folder / study), folder / "data.csv", method, threads=1)


@pytest.mark.parametrize("study", ["study.toml", "positive.toml"])
def test_a_subsidy_for_years_under_contract(shared, study):
    fit = case(shared, "money_gained", study)
    assert fit.converged
    assert fit.statistics["log_likelihood"] == pytest.approx(-1210.371, abs=1e-3)
    row = willingness_to_pay(fit).loc["years"]
    assert row[["low", "median", "high"]].tolist() == pytest.approx([15, 19.2, 23.8], abs=0.5)


def test_ones_own_payoff_as_money(shared):
    fit = case(shared, "money_gained_wtp_space", method="hb")
    assert fit.converged
    assert_allclose(fit.parameters["estimate"], [0.012, -0.2], rtol=0.15)


def words(part):
    texts = (getattr(block, key, "") for block in part.blocks for key in ("note", "headline", "detail"))
    return " ".join([*(block for block in part.blocks if isinstance(block, str)), *texts])


def test_the_report_speaks_of_accepting(make_fit, tastes):
    doubt = {"hours": 0.01, "seat.wide": 0.1, "seat.sleeper": 0.2}
    part = willingness(make_fit(tastes | {"price": 0.1}, doubt=doubt, sections=GAINED))
    assert part.title == "Willingness to accept"
    assert part.findings[0].startswith("The median person must be paid €5.00 to accept “hours +1”")


def test_the_report_states_no_amount_whose_interval_holds_zero(make_fit):
    part = willingness(make_fit(doubt={"hours": 0.4, "seat.wide": 1, "seat.sleeper": 1}))
    assert part.findings == ["No attribute has a value in money that the data can tell from zero."]


def test_the_report_gives_a_share_with_the_wrong_sign_only_if_it_is_surely_there(make_fit):
    sure, unsure = (
        words(willingness(make_fit(sd={"price": 0.06}, doubt={"price": doubt}))) for doubt in (0.002, 0.04)
    )
    assert "5% of people (95% interval" in sure
    assert "of people" not in unsure


def test_no_class_speaks_for_everybody(make_fit, tastes):
    doubt = {"hours": 0.01, "seat.wide": 0.2, "seat.sleeper": 0.4}
    part = willingness(make_fit([tastes, tastes | {"hours": -2}], doubt=doubt, membership=[[0, -1]]))
    (finding,) = part.findings
    assert "Class 1 would pay €5.00 to avoid" in finding
    assert "Class 2 would pay €20.00 to avoid" in finding
    assert "median person" not in finding + words(part)
    mean = next(block for block in part.blocks if isinstance(block, Table) and "Mean" in block.caption)
    assert mean.rows["Mean"][0] == pytest.approx(-5 - 15 * expit(-1), abs=0.02)


def test_a_class_that_may_not_mind_price_gets_no_amount(make_fit, tastes):
    part = willingness(make_fit([tastes, tastes | {"price": 0.002}], doubt={"price": 0.01}))
    assert "For class 2 no amount can be told from zero." in part.findings[0]
    assert "people in class 2 prefer a lower price" in words(part)


def test_an_unconverged_fit_states_nothing(make_fit):
    fit = make_fit(sd={"price": 0.2}, doubt={"price": 0.07})
    assert "cannot show" in words(willingness(fit))
    part = willingness(fit).without_findings()
    assert not any(claim in words(part) for claim in ("cannot show", "of people", "pin down"))
