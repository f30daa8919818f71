import numpy as np
import pandas as pd
import pytest
from scipy import stats

from choosery import InputError, learning
from choosery.learning import published
from choosery.learning.reports import claims
from choosery.learning.simulate.dependence import as_dependence

GAME = pd.DataFrame([{"problem": "g", "k": 2, "H": 70, "L": -3, "s": 5}])


@pytest.mark.parametrize("model", [None, "published"])
def test_market_entry_matches_reference_values(model):
    table = learning.simulate_statistics(GAME, groups=25_000, model=model)
    assert list(table["entry"]) == pytest.approx([0.781, 0.814], abs=0.004)
    assert list(table["efficiency"]) == pytest.approx([2.635, 2.568], abs=0.01)
    assert list(table["alternation"]) == pytest.approx([0.157, 0.129], abs=0.003)
    other = learning.simulate_statistics(GAME, groups=25_000, model=learning.Model(first_gap=False))
    assert table["alternation"][0] - other["alternation"][0] == pytest.approx(0.012, abs=0.003)


def test_published_rates_of_risk_taking():
    assert claims.rare_gain_rates(seed=0).held


@pytest.mark.parametrize("model", ["isaw", "bisaw"])
def test_simulated_frequencies_agree_with_exact_probabilities(model):
    traits = learning.draw_traits(600, model=learning.Model(pi=(0, 1), mu=(1, 4), rho=(0, 0.6)), seed=1)
    traits.loc[::3, "w"] = 0
    trials = learning.simulate_trials(learning.random_games(4).assign(trials=25), traits, model=model)
    table = learning.choice_probabilities(trials, traits, model=model)
    chance = table["probability_a"]
    for groups in pd.qcut(chance, 15, duplicates="drop"), table["trial"]:
        excess = ((table["choice"] == "A") - chance).groupby(groups).sum()
        z = excess / np.sqrt((chance * (1 - chance)).groupby(groups).sum())
        assert stats.chi2.sf((z**2).sum(), len(z)) > 0.001


def test_game_payoffs_follow_the_rules():
    trials = learning.simulate_trials(GAME.assign(s=2), learning.draw_traits(400))
    entered = trials["choice"] == "A"
    entrants = entered.groupby([trials["group"], trials["trial"]]).transform("sum")
    gamble = trials["payoff_a"] - 10 + 2 * (entrants + ~entered)
    assert (gamble.groupby([trials["group"], trials["trial"]]).nunique() == 1).all()
    assert (gamble == 70).mean() == pytest.approx(0.04, abs=0.01)
    assert (trials["payoff_b"].abs() == gamble.map({70: 35, -3: 2})).all()
    assert (trials["payoff_b"] > 0).mean() == pytest.approx(0.5, abs=0.015)


def test_observed_statistics_by_hand():
    choices = ["AAAA", "ABAB", "BBBB", "BBBA"]
    trials = pd.DataFrame(
        [(p, "g", t, c, 0, 0, 1) for p, run in enumerate(choices) for t, c in enumerate(run)],
        columns=["person", "problem", "trial", "choice", "payoff_a", "payoff_b", "group"],
    )
    table = learning.observed_statistics(trials, GAME.assign(trials=4))
    assert table[["entry", "efficiency", "alternation"]].to_numpy().tolist() == [
        [3 / 8, 2.5, 1 / 4],
        [0.5, 3, 3 / 8],
    ]
    with pytest.raises(InputError, match="group 1: is not 4 people"):
        learning.observed_statistics(trials[4:], GAME.assign(trials=4))


def test_nmsd_divides_by_the_published_variances():
    observed = pd.DataFrame(
        {"problem": [1, 1, 2, 2], "block": [1, 2] * 2, "entry": 0.5, "efficiency": 2, "alternation": 0.2}
    )
    predicted = observed.assign(entry=[0.58, 0.5, 0.5, 0.5], efficiency=[2, 3, 2, 1])[::-1]
    assert learning.nmsd(predicted, observed)["nmsd"].mean() == pytest.approx(
        (0.0032 / 0.0016 + 1 / 0.1188) / 6
    )
    with pytest.raises(InputError, match="no row for problem 1 block 1"):
        learning.nmsd(predicted[:3], observed)


def test_a_true_model_scores_about_one_on_lotteries():
    lotteries = learning.random_lotteries(60).assign(trials=20)
    runs = [
        learning.simulate_trials(rows, learning.draw_traits(50, seed=seed), seed=seed)
        for seed, (_, rows) in enumerate(lotteries.groupby("problem"))
    ]
    assert 0.7 < learning.nmsd(learning.simulate_statistics(lotteries), pd.concat(runs))["nmsd"].mean() < 1.4


def test_results_do_not_depend_on_threads(games):
    one, two = (learning.simulate_statistics(games, groups=100, threads=threads) for threads in (1, 2))
    pd.testing.assert_frame_equal(one, two)
    assert not one.equals(learning.simulate_statistics(games, groups=100, seed=1))


def test_correlated_traits_keep_their_marginals():
    traits = learning.draw_traits(40_000, correlation="published")
    for trait, high in {"epsilon": 0.24, "pi": 0.6, "rho": 0.2, "w": 0.8}.items():
        assert stats.kstest(traits[trait] / high, "uniform").pvalue > 0.001
    assert list(traits["mu"].value_counts(normalize=True)) == pytest.approx([1 / 3] * 3, abs=0.01)
    scores = stats.norm.ppf(traits[["pi", "rho", "w"]] / [0.6, 0.2, 0.8])
    assert np.corrcoef(scores.T)[[0, 0, 1], [1, 2, 2]] == pytest.approx([-0.06, 0.1, -0.6], abs=0.015)


def test_l_and_its_correlations_are_interchangeable():
    dependence = as_dependence("published")
    correlations = dependence.correlations
    for form in correlations, correlations.iloc[::-1, ::-1], np.tril(correlations), dependence.table():
        assert as_dependence(form).loadings == pytest.approx(dependence.loadings)
    with pytest.raises(InputError, match="columns"):
        as_dependence(published.L.T)
    with pytest.raises(InputError, match="cannot all hold"):
        as_dependence(1.9 * np.eye(5) - 0.9)


def test_a_tied_trait_follows_its_leader():
    traits = learning.draw_traits(10, model=learning.Model(tied={"rho": "-w"}))
    assert list(traits["rho"] / 0.2 + traits["w"] / 0.8) == pytest.approx([1] * 10)


def test_the_search_finds_a_known_l():
    games, truth = learning.random_games(8), np.eye(5)
    truth[1, 0] = -0.8
    observed = learning.simulate_statistics(games, groups=20_000, correlation=truth, seed=9)
    found = learning.calibrate(
        games, observed, around={("epsilon", "pi"): 0}, step=0.4, points=7, groups=6000
    )
    assert len(found.grid) == 5
    assert found.best.correlations.loc["epsilon", "pi"] == pytest.approx(-0.8)
    held = found.scores.loc["held out"]
    assert held["count"] == 4
    assert held["difference"] < -3 * held["simulation_se"]


def test_monte_carlo_errors_match_the_spread_between_seeds(games, played):
    observed = learning.observed_statistics(played, games)
    runs = [
        learning.calibrate(games[:1], observed[:2], points=1, groups=200, seed=seed).grid
        for seed in range(30)
    ]
    grids = pd.concat(runs)
    assert grids["nmsd_se"].mean() == pytest.approx(grids["nmsd"].std(), rel=0.35)
