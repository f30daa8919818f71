import re
import threading
from pathlib import Path

import pandas as pd
import pytest

from choosery import learning
from choosery.runtime import work


def test_real_people_are_fitted_and_their_traits_read_back(run, shared):
    trials = shared / "data" / "cpc18_set1.csv"
    fitted = run("learn", "fit", trials, "--out", "traits.csv", "--json").json
    assert (fitted["people"], len(fitted["correlations"]), fitted["approximate"]) == (125, 10, 0)
    scored = run("learn", "likelihood", trials, "--traits", "traits.csv", "--json").json
    assert scored["log_likelihood"] == pytest.approx(fitted["log_likelihood"], abs=1e-7)


def test_an_impossible_choice_is_null_in_json_and_named_in_text(run, worked, traits_of):
    worked.assign(payoff_a=5).to_csv("trials.csv", index=False)
    traits_of(epsilon=0, pi=0).to_csv("traits.csv", index=False)
    command = "learn", "likelihood", "trials.csv", "--traits", "traits.csv"
    assert run(*command, "--json").json == {"log_likelihood": None, "people": 1, "trials": 5, "impossible": 3}
    assert "by person p" in run(*command).out


def test_an_input_is_never_overwritten(run, worked):
    worked.to_csv("trials.csv", index=False)
    assert run("learn", "fit", "trials.csv", "--out", "trials.csv").status == 2
    assert len(pd.read_csv("trials.csv")) == len(worked)


@pytest.mark.parametrize("model", ["isaw", "bisaw", "published", "calm.toml"])
def test_fitted_traits_are_scored_under_the_model_that_gave_them(run, played, model):
    Path("calm.toml").write_text("first_gap = false\nmemory = 4", encoding="utf-8")
    played[played["group"] == "1"].to_csv("trials.csv", index=False)
    fitted = run("learn", "fit", "trials.csv", "--model", model, "--out", "traits.csv", "--json").json
    scored = run("learn", "likelihood", "trials.csv", "--traits", "traits.csv", "--json").json
    assert scored["log_likelihood"] == pytest.approx(fitted["log_likelihood"], abs=1e-8)


def test_chains_that_have_not_converged_give_status_3_and_a_remedy_that_works(run, played):
    played[played["group"].isin(["1", "2", "3"])].to_csv("trials.csv", index=False)
    command = "learn", "joint", "trials.csv", "--out", "people.csv", "--threads", "1"
    outcome = run(*command, "--sweeps", "20")
    assert (outcome.status, len(pd.read_csv("people.csv"))) == (3, 12)
    outcome = run(*command, *re.search(r"--sweeps \d+", outcome.out)[0].split(), "--json")
    assert (outcome.status, outcome.json["converged"]) == (0, True)
    assert outcome.json["min_tail_ess"] >= 200


def test_the_report_keeps_names_as_text(played, tmp_path, browser):
    trials = played[played["group"].isin(["1", "2", "3"])].replace({"problem": {"1": "<b>$x$"}})
    trials.to_csv(tmp_path / "a&lt;b.csv", index=False)
    learning.write_report(tmp_path / "a&lt;b.csv", tmp_path / "report.html")
    page = browser.new_page()
    page.goto((tmp_path / "report.html").as_uri())
    assert "a&lt;b.csv" in page.inner_text("header")
    assert page.locator("h2").all_inner_texts() == [
        "Summary",
        "Learning curves",
        "Traits",
        "Correlations",
        "Group effects",
    ]
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 6


def test_the_reproduction_recomputes_only_what_it_has_data_for(run, games, played):
    games.to_csv("games.csv", index=False)
    played.to_csv("trials.csv", index=False)
    outcome = run(
        "reproduce",
        "traits",
        "--quick",
        "--out",
        "out",
        "--games",
        "games.csv",
        "--observed",
        "trials.csv",
        "--json",
    )
    *_, real, estimation, competition = outcome.json["findings"]
    expected = learning.nmsd(
        learning.simulate_statistics(games, groups=20_000, model="published"), played, games
    )["nmsd"].mean()
    assert float(estimation["evidence"].split("against ")[1][:5]) == pytest.approx(expected, rel=0.1)
    assert (real["held"], competition["held"]) == (None, None)
    assert "cannot be recomputed" in competition["evidence"]
    fitted = pd.read_csv("out/simulated_traits.csv")
    assert fitted[["epsilon", "pi", "mu", "rho"]].max().tolist() == [0.24, 0.6, 3, 0.2]
    assert "1.34" in Path("out/report.html").read_text(encoding="utf-8")


def test_a_failure_stops_work_that_is_under_way():
    started, stopped = threading.Event(), threading.Event()

    def job(fails):
        if fails:
            started.wait()
            raise ValueError("first")
        started.set()
        try:
            for _ in range(2000):
                work.checkpoint()
                stopped.wait(0.01)
        except KeyboardInterrupt:
            stopped.set()

    with pytest.raises(ValueError, match="first"):
        work.each(job, [True, False], "", threads=2)
    assert stopped.is_set()
