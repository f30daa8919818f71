"""What is done with a rule's fit: curves, the saved file, the report and the commands."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import choosery
from choosery import InputError, learning
from choosery.learning.learners.catalogue import as_learner
from validation import plain_learners as plain

BRIEFLY = "--sweeps", 20, "--threads", 1
TRUTH = {"rate": 0.5, "sensitivity": 2, "stickiness": 0.3}


@pytest.fixture(scope="module")
def fit(bandit, tmp_path_factory):
    """Of a user's rule whose file is gone, with missed trials, three options and every kind of factor."""
    file = tmp_path_factory.mktemp("rule") / "own.py"
    file.write_text(
        "def step(trial, memory, traits):\n"
        "    recent = memory.recall(trial.payoff, traits.positive('decay')) / trial.unit\n"
        "    return traits.share('pull', most=3) * recent + traits.real('stay') * trial.chosen\n",
        encoding="utf-8",
    )
    rule = as_learner(file).but(decay=1, shared=["pull"])
    file.unlink()
    available = np.ones((16, 12, 3), bool)
    available[:, 3, 2] = False
    table = bandit(8, options=3, missed=np.arange(12)[None] == 5, available=available)
    table = table.assign(
        group=np.where(table["person"] % 2, "none", "<b>$x$"), age=table["person"] * 1.5, name="private"
    )
    return learning.fit_jointly(table, model=rule, by=["problem:stay", "group", "age"], sweeps=40, threads=1)


@pytest.fixture(scope="module")
def saved(fit, tmp_path_factory):
    return learning.save_fit(fit, tmp_path_factory.mktemp("saved") / "fit.nc")


def assert_same_fit(fit, loaded, by):
    for table in "population", "correlations", "effects", "conditions", "people":
        pd.testing.assert_frame_equal(getattr(loaded, table), getattr(fit, table))
    assert (loaded.log_likelihood, loaded.verdict) == (fit.log_likelihood, fit.verdict)
    pd.testing.assert_frame_equal(loaded.trials.table(), fit.trials.table())
    pd.testing.assert_frame_equal(
        *(learning.learning_curves(each, by=by, replays=3) for each in (loaded, fit))
    )


def test_a_saved_fit_comes_back_the_same_without_its_rule_s_file(fit, saved):
    assert_same_fit(fit, learning.load_fit(saved), "group")
    assert b"private" not in saved.read_bytes()


@pytest.mark.parametrize("model", ["isaw-extended", as_learner("repeat").but(shared=["stickiness"])])
def test_other_learners_come_back_the_same(bandit, tmp_path, model):
    fit = learning.fit_jointly(bandit(3), model=model, sweeps=20, threads=1)
    assert_same_fit(fit, learning.load_fit(learning.save_fit(fit, tmp_path / "fit.nc")), "problem")


def test_xarray_reads_a_saved_fit_as_arviz_lays_one_out(fit, saved):
    import xarray

    with xarray.open_datatree(saved) as tree:
        means = tree["posterior"]["latent_mean"]
        assert means.dims == ("chain", "draw", "latent")
        assert np.array_equal(means.sel(latent="stay"), fit.posterior.quantities["mean of stay"])


def test_a_damaged_file_and_the_other_half_s_are_refused(saved, tmp_path):
    content, file = saved.read_bytes(), tmp_path / "fit.nc"
    middle = len(content) // 2
    flipped = content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]
    for damaged in b"", b"person,trial\n", content[:middle], content[:-1], flipped:
        file.write_bytes(damaged)
        with pytest.raises(InputError, match="is not a saved fit, or is damaged"):
            learning.load_fit(file)
    with pytest.raises(InputError, match="holds another kind of fit"):
        choosery.load(saved)
    with pytest.raises(InputError, match="holds another kind of fit"):
        learning.load_fit(min((Path(__file__).parents[1] / "analysis").rglob("*.nc")))


def test_the_report_of_a_saved_fit_exports_its_tables(run, fit, saved):
    outcome = run("learn", "report", saved, "--out", "report.html", "--tables", "tables", "--json")
    assert (outcome.status, outcome.json["converged"]) == (3, False)
    effects = pd.read_csv("tables/effects.csv")
    assert effects["effect"].tolist() == pytest.approx(fit.effects["effect"].tolist())
    assert effects["verdict"].str.contains("did not converge").all()
    written = {path.name for path in Path("tables").iterdir()}
    assert {"tables.xlsx", "effects.tex", "learning-curves.csv", "choices-by-trial.svg"} <= written
    assert "<b>$x$" not in Path("report.html").read_text(encoding="utf-8")
    assert run("learn", "report", saved, "--out", "report.html", "--model", "delta").status == 2


def test_learning_curves_by_hand_with_the_file_s_trial_numbers():
    table = pd.DataFrame(
        {
            "person": [1, 1, 1, 2, 2, 2],
            "trial": [11, 12, 13] * 2,
            "choice": ["A", "B", "B", "A", "", "B"],
            "payoff": [1, 2, 4, 3, None, None],
            "arm": list("xxxyyy"),
        }
    )
    # These players always repeat their first choice.
    rule = as_learner("delta").but(stickiness=50, sensitivity=0)
    fit = learning.fit_jointly(table, model=rule, sweeps=20, threads=1)
    curves = learning.learning_curves(fit, replays=50).set_index(["statistic", "first"])
    assert curves["observed"]["share choosing A"].to_dict() == {11: 1, 12: 0, 13: 0}
    assert curves["observed"]["share switching"].to_dict() == {12: 1, 13: 0.5}
    assert curves["observed"]["mean payoff"].to_dict() == {11: 2, 12: 2, 13: 4}
    assert curves["predicted"]["mean payoff"].to_dict() == {11: 2, 12: 1, 13: 1}
    assert (curves.loc["share choosing A", ["predicted", "low", "high"]] == 1).all(axis=None)
    assert (curves["high"]["share switching"] == 0).all()
    by_arm = learning.learning_curves(fit, by="arm", replays=2).query("statistic == 'share switching'")
    assert by_arm[["level", "first", "observed"]].to_numpy().tolist() == [
        ["x", 12, 1],
        ["x", 13, 0],
        ["y", 13, 1],
    ]


def test_a_true_model_s_bands_hold_its_curves(bandit):
    table = bandit(40, 1, 60, forgone=True).assign(trial=lambda rows: rows["trial"] - 1)
    fit = learning.fit_jointly(table, model="delta", sweeps=100, threads=1)
    curves = learning.learning_curves(fit)
    shares = curves[curves["statistic"] == "share choosing B"]
    assert shares[["first", "last"]].to_numpy().tolist() == [[n, n + 2] for n in range(0, 60, 3)]
    observed = (table["choice"] == "B").groupby(table["trial"] // 3).mean()
    assert shares["observed"].tolist() == pytest.approx(observed.tolist())
    assert curves["observed"].between(curves["low"], curves["high"]).mean() > 0.85
    assert (shares["high"] - shares["low"]).max() < 0.25


def test_played_people_are_scored_at_their_true_traits(run):
    Path("lotteries.csv").write_text(
        "problem,option,payoff,probability,trials,feedback,feedback_from\n"
        "1,x,1,1,8,partial,3\n1,y,4,.5,8,partial,3\n1,y,0,.5,8,partial,3\n2,x,-1,1,8,full,1\n2,z,-2,1,8,full,1\n",
        encoding="utf-8",
    )
    model = "--model", "delta"
    run(
        "learn",
        "play",
        "lotteries.csv",
        *model,
        "--people",
        5,
        "--out",
        "trials.csv",
        "--truth",
        "traits.csv",
    )
    table, traits = pd.read_csv("trials.csv"), pd.read_csv("traits.csv")
    payoffs, available = (
        table.filter(like=name).to_numpy().reshape(10, 8, 3) for name in ("payoff", "available")
    )
    assert ((~np.isnan(payoffs)).sum(axis=2) == [[0, 0, 1, 1, 1, 1, 1, 1], [2] * 8] * 5).all()
    runs = plain.Runs(table["choice"].map("xyz".index).to_numpy().reshape(10, 8), payoffs, available == 1)
    chances = plain.chances("delta", {name: traits[name].repeat(2).to_numpy() for name in TRUTH}, runs)
    scored = run("learn", "likelihood", "trials.csv", *model, "--traits", "traits.csv", "--json").json
    assert scored["log_likelihood"] == pytest.approx(np.nansum(np.log(chances)))
    traits.assign(rate=1.5).to_csv("traits.csv", index=False)
    outcome = run("learn", "play", "lotteries.csv", *model, "--traits", "traits.csv", "--out", "again.csv")
    assert "Give a number from 0 to 1" in outcome.err
    outcome = run("learn", "predict", "trials.csv", "lotteries.csv", *model, "--out", "predicted.csv")
    assert "Only I-SAW predicts play" in outcome.err


def test_extended_isaw_explores_as_it_is_told(run):
    Path("lotteries.csv").write_text(
        "problem,option,payoff,probability\n1,A,0,1\n1,B,1,1\n", encoding="utf-8"
    )
    Path("m.toml").write_text('learner = "isaw-extended"\nepsilon = 1', encoding="utf-8")
    run("learn", "play", "lotteries.csv", "--model", "m.toml", "--explore-a", 0.9, "--out", "trials.csv")
    assert (pd.read_csv("trials.csv")["choice"] == "A").mean() == pytest.approx(0.9, abs=0.02)


def test_a_rule_predicts_known_people_and_finds_groups(run):
    rng, person = np.random.default_rng(0), np.arange(16)
    stickiness = np.where(person // 4 % 2, 2.0, -1.0)
    old, new = (plain.play("repeat", {"stickiness": stickiness}, np.ones((16, 60, 2)), rng) for _ in range(2))
    old.table(group=person // 4).to_csv("old.csv", index=False)
    new.table().query("person > 2").to_csv("new.csv", index=False)
    run("learn", "predict", "old.csv", "new.csv", "--model", "repeat", "--out", "out.csv", *BRIEFLY)
    chances = plain.chances("repeat", {"stickiness": stickiness}, new)
    expected = np.where(new.choice == 0, chances, 1 - chances)[3:].ravel()
    assert (pd.read_csv("out.csv")["probability_a"] - expected).abs().mean() < 0.06
    test = run("learn", "groups", "old.csv", "--model", "repeat", "--permutations", 499, "--json").json
    assert test["p_value"] < 0.01


@pytest.mark.parametrize("size", [1e-8, 1e12])
def test_the_payoffs_unit_changes_only_the_sensitivity(bandit, size):
    table = bandit()
    scaled = table.assign(**(table.filter(like="payoff") * size))
    usual, other = (learning.fit_pooled(each, model="delta", threads=1) for each in (table, scaled))
    assert other.traits.mul([1, size, 1], axis=0).to_numpy() == pytest.approx(usual.traits.to_numpy(), 1e-3)
    joint = learning.fit_jointly(scaled, model="delta", sweeps=40, threads=1).population.loc["sensitivity"]
    assert 1 < joint["median"] * size < 5


def test_trials_that_cannot_show_a_trait_say_so(run, bandit):
    bandit(obtained=False).to_csv("blind.csv", index=False)
    assert (
        "Do not rely on rate, sensitivity"
        in run("learn", "fit", "blind.csv", "--model", "delta", "--pooled").out
    )
    bandit(trials=1).to_csv("first.csv", index=False)
    for command in (
        ("fit", "--model", "delta"),
        ("fit", "--model", "delta", "--pooled"),
        ("joint",),
        ("compare",),
    ):
        assert "no problem has a second choice" in run("learn", command[0], "first.csv", *command[1:]).err


@pytest.mark.parametrize(
    "design",
    [
        {"people": 1, "problems": 1, "trials": 2},
        {"people": 2, "problems": 1, "missed": [True, False]},
        {"people": 2, "problems": 1, "options": 50, "forgone": True},
    ],
)
def test_the_smallest_and_widest_designs_give_finite_results(bandit, design):
    fit = learning.fit_jointly(bandit(**design), model="repeat", sweeps=20, threads=1)
    curves = learning.learning_curves(fit, replays=2)
    assert np.isfinite(fit.log_likelihood)
    for table in fit.population, fit.people, curves:
        assert np.isfinite(table.select_dtypes("number")).all(axis=None)
