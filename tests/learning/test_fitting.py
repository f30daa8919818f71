import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.learning_baseline import Person
from choosery import InputError, learning
from choosery.learning.estimate import optimum
from choosery.learning.model import TRAITS
from validation.learning_players import PUBLISHED, binary_payoffs, lottery_payoffs, play, uniform_traits

WHOLE = ((0, 1),) * 3


def test_the_reported_maximum_is_the_likelihood_of_the_reported_traits(played):
    traits = learning.fit_traits(played, threads=1)
    again = learning.log_likelihood(played, traits)
    assert again["log_likelihood"].to_numpy() == pytest.approx(traits["log_likelihood"].to_numpy(), abs=1e-9)
    assert not traits["approximate"].any()
    pd.testing.assert_frame_equal(
        traits, learning.fit_traits(played.sample(frac=1, random_state=0), threads=2)
    )


def test_no_grid_with_a_general_optimiser_does_better(played):
    some = played[played["person"].isin(["1", "2", "3"])]
    fitted = learning.fit_traits(some, model=learning.Model(rho=(0, 1)))
    for person, ours in fitted.set_index("person")["log_likelihood"].items():
        assert (
            ours
            >= Person(some[some["person"] == person], 0.66).fit(np.linspace(0, 1, 33), bounds=WHOLE) - 1e-7
        )


@given(seed=st.integers(0, 10**6))
def test_the_best_of_every_step_and_breakpoint_is_found(seed):
    rng = np.random.default_rng(seed)
    trials = pd.DataFrame(
        {"person": "p", "problem": 1, "trial": range(8), "choice": rng.choice(["A", "B"], 8)}
    ).assign(payoff_a=rng.integers(-2, 3, 8), payoff_b=0)
    plain, held = Person(trials), (0.1, 0.3, 0.1)
    samples, means = np.arange(-12, 13) / 6, np.array([past.mean() for past in plain.pasts])[:, None]
    breakpoints = np.unique(
        np.append(samples / np.where(samples == means, 1, samples - means), [0, 1]).clip(0.2, 1)
    )
    ws = np.append(breakpoints, (breakpoints[1:] + breakpoints[:-1]) / 2)
    best = max(plain.log_likelihood(held, table) for mu in (1, 2, 3) for table in plain.exploit(mu, ws))
    model = learning.Model(epsilon=held[0], pi=held[1], mu=(1, 3), rho=held[2], w=(0.2, 1))
    assert learning.fit_traits(trials, model=model)["log_likelihood"][0] == pytest.approx(best, abs=1e-9)


def test_a_tie_can_be_the_only_maximum():
    """Two problems with the same payoffs and opposite last choices are best explained by a coin flip."""
    trials = pd.DataFrame(
        {
            "person": "p",
            "problem": [1] * 3 + [2] * 3,
            "trial": range(6),
            "choice": list("AAAAAB"),
            "payoff_a": [7, -1, 0] * 2,
            "payoff_b": 0,
        }
    )
    fitted = learning.fit_traits(trials, model=learning.Model(epsilon=0, pi=0, mu=1, rho=1))
    assert fitted.loc[0, ["w", "log_likelihood"]].tolist() == pytest.approx([0.25, np.log(0.25)])


def test_bounds_and_unidentified_traits_are_marked():
    trials = pd.DataFrame(
        {
            "person": "p",
            "problem": 1,
            "trial": range(60),
            "choice": "A",
            "payoff_a": [1, 2] * 30,
            "payoff_b": 0,
        }
    )
    fitted = learning.fit_traits(trials).iloc[0]
    assert (fitted["epsilon"], fitted["log_likelihood"]) == pytest.approx((0, 0))
    assert "epsilon" in fitted["at_bound"].split()
    assert fitted["not_identified"] == "pi mu rho w"


def test_a_person_whom_the_model_cannot_explain_is_kept_apart(worked):
    trials = pd.concat(
        [
            worked.assign(payoff_a=5),
            worked.assign(person="q", choice="A", payoff_a=5),
            worked[:1].assign(person="r"),
        ]
    )
    fitted = learning.fit_traits(trials, model=learning.Model(epsilon=0))
    assert fitted["log_likelihood"].tolist() == [-np.inf, 0, 0]
    assert np.isnan(learning.describe_traits(fitted).loc["w", "variance"])


def test_past_the_limit_of_steps_the_optimum_is_marked_and_close(played, monkeypatch):
    some = played[played["person"].isin(["1", "2", "3", "4"])]
    model = learning.Model(mu=(1, 3))
    exact = learning.fit_traits(some, model=model)
    monkeypatch.setattr(optimum, "MOST_STEPS", 50)
    rough = learning.fit_traits(some, model=model)
    assert rough["approximate"].all()
    assert (exact["log_likelihood"] - rough["log_likelihood"]).between(-1e-9, 0.3).all()


def test_traits_are_recovered():
    truth = learning.draw_traits(60, model="bisaw", seed=4)
    trials = learning.simulate_trials(learning.random_games(10), truth, model="bisaw")
    fitted = learning.fit_traits(trials, model="bisaw")
    assert (fitted[["epsilon", "pi", "w"]].corrwith(truth[["epsilon", "pi", "w"]]) > 0.75).all()
    assert fitted["log_likelihood"].sum() > learning.fit_traits(trials)["log_likelihood"].sum()


def test_traits_beyond_the_published_bounds_are_found():
    rng = np.random.default_rng(0)
    for trait, value, error in (
        ("epsilon", 0.4, 0.04),
        ("pi", 0.8, 0.04),
        ("mu", 5, 1),
        ("rho", 0.6, 0.08),
        ("w", 0.95, 0.05),
    ):
        truth = uniform_traits(rng, 12, **{"pi": 0.2, "w": 0.1, trait: value})
        trials = play(rng, truth, lottery_payoffs(rng, 12, 20, 50))
        assert learning.fit_traits(trials, threads=1)[trait].median() == pytest.approx(value, abs=error)
        assert learning.fit_traits(trials, model="published", threads=1)[trait].max() == PUBLISHED[trait][1]


def test_rho_gets_no_more_room_than_the_trials_ask_for(played, players):
    learnt, whole = (
        learning.fit_traits(played, model=model)["rho"] for model in (None, learning.Model(rho=(0, 1)))
    )
    assert (learnt - players["rho"]).abs().mean() < 0.7 * (whole - players["rho"]).abs().mean()


def test_many_starts_find_no_higher_peak_in_few_trials():
    rng = np.random.default_rng(0)
    truth = uniform_traits(rng, 8, epsilon=(0, 0.6), pi=(0, 1), rho=(0, 1))
    trials, starts = play(rng, truth, lottery_payoffs(rng, 8, 2, 20)), tuple(rng.random((8, 3)))
    fitted = learning.fit_traits(trials, model=learning.Model(rho=(0, 1)))
    for person, w, ours in fitted[["person", "w", "log_likelihood"]].to_numpy():
        assert (
            ours >= Person(trials[trials["person"] == int(person)]).fit(np.array([w]), starts, WHOLE) - 1e-6
        )


@pytest.mark.parametrize(("unit", "origin"), [(1, 100), (1e-7, 0), (0.01, -3.3)])
def test_the_origin_and_unit_of_payoffs_do_not_matter(unit, origin):
    rng = np.random.default_rng(0)
    truth = uniform_traits(rng, 8)
    trials = play(rng, truth, binary_payoffs(rng, 8, 4, 40))
    moved = trials.assign(**{name: trials[name] * unit + origin for name in ("payoff_a", "payoff_b")})
    columns = ["epsilon", "pi", "log_likelihood"]
    before, after = (learning.fit_traits(each, threads=1)[columns] for each in (trials, moved))
    pd.testing.assert_frame_equal(before, after, atol=1e-5)
    before, after = (learning.simulate_trials(each, truth)["choice"] for each in (trials, moved))
    assert before.equals(after)


def test_correlations_agree_with_scipy(players):
    for first, second, correlation, p_value in learning.correlate(players).itertuples(index=False):
        assert (correlation, p_value) == pytest.approx(tuple(stats.pearsonr(players[first], players[second])))
    assert list(learning.describe_traits(players)["variance"]) == pytest.approx(
        [players[t].var() for t in TRAITS]
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"pi": (0.5, 0.2)}, "lower bound is above"),
        ({"w": (0, 2)}, "less than or equal to 1"),
        ({"mu": 0}, "greater than or equal to 1"),
        ({"epsilom": 0}, 'Did you mean "epsilon"'),
        ({"tied": {"rho": "-x"}}, 'unknown trait "x"'),
        ({"tied": {"rho": "w", "w": "pi"}}, "w is tied"),
        ({"rho": 0, "shared": ["rho"]}, "rho is fixed"),
        ({"shared": ["mu"]}, "estimate the model jointly"),
    ],
)
def test_bad_settings_are_named(worked, settings, message):
    with pytest.raises(InputError, match=message):
        learning.fit_traits(worked, model=learning.Model(**settings))
