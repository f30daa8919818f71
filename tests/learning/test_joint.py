import numpy as np
import pandas as pd
import pytest
from scipy import special

from choosery import InputError, learning
from choosery.learning.data.trials import parse_trials
from choosery.learning.estimate.panel import panel_of
from choosery.learning.estimate.sampling import Effort, sample
from choosery.learning.model import TRAITS
from validation.learning_false_alarms import p_values

FIXED = {"epsilon": 0.1, "pi": 0.3, "mu": 2, "rho": 0.1, "w": 0.3}


def test_without_data_the_chain_returns_its_prior(worked):
    first_trials = parse_trials(pd.concat(worked[:1].assign(person=person) for person in range(3)))
    model = learning.Model()
    posterior = sample(
        panel_of(first_trials, model, 1), model, True, Effort(1, 12_000, 12_000), np.random.default_rng(0), 1
    )
    assert posterior.means.std(axis=1)[0] == pytest.approx([1] * 5, abs=0.08)
    assert np.log(posterior.sds).mean(axis=1)[0] == pytest.approx([0] * 5, abs=0.05)
    assert np.log(posterior.sds).std(axis=1)[0] == pytest.approx([0.5] * 5, abs=0.04)
    # Under LKJ(2) in five dimensions, each correlation has variance 1/8.
    assert posterior.correlations.var(axis=1)[0] == pytest.approx([1 / 8] * 10, abs=0.015)


@pytest.mark.parametrize("trait", TRAITS)
def test_one_free_trait_matches_quadrature(played, traits_of, trait):
    trials, place = played[played["person"] == "5"], TRAITS.index(trait)
    model = learning.Model(**{name: value for name, value in FIXED.items() if name != trait})
    rng, cells = np.random.default_rng(0), 3 if trait == "mu" else 32
    latents = rng.normal(size=10**6) + np.exp(0.5 * rng.normal(size=10**6)) * rng.normal(size=10**6)
    prior = np.histogram(special.ndtr(latents), cells, (0, 1))[0]
    values = model.trait_at(place, (np.arange(cells) + 0.5) / cells)
    copies = pd.concat(trials.assign(person=cell) for cell in range(cells))
    fits = learning.log_likelihood(copies, traits_of(range(cells), **FIXED | {trait: values}))[
        "log_likelihood"
    ]
    weights = special.softmax(np.log(prior) + fits.to_numpy())
    mean = weights @ values
    sd = np.sqrt(weights @ (values - mean) ** 2)
    person = learning.fit_jointly(trials, model=model, threads=1).people.iloc[0]
    assert (person[trait], person[f"{trait}_sd"]) == pytest.approx((mean, sd), abs=0.15 * sd)


def test_known_correlations_are_recovered_better_than_by_point_estimates():
    truth = np.eye(5)
    truth[1, 0], truth[4, 0], truth[4, 1] = -0.7, -0.6, 0.6
    recovery = learning.check_recovery(
        learning.random_games(3),
        people=200,
        repeats=2,
        correlation=truth,
        model=learning.Model(mu=2, rho=0.1),
    )
    assert recovery.errors["joint"] < 0.6 * recovery.errors["point"]
    assert recovery.correlations["joint_coverage"].mean() > 0.8
    assert (recovery.traits["joint_rmse"] < recovery.traits["point_rmse"]).all()


def test_a_shared_trait_is_estimated_once_for_everybody(games):
    trials = learning.simulate_trials(games, learning.draw_traits(24, model=learning.Model(pi=0.2)))
    model = learning.Model(shared=["pi"], tied={"rho": "-w"}, mu=2)
    fit = learning.fit_jointly(trials, model=model, threads=1)
    assert fit.converged
    assert np.ptp(fit.draws[..., 1], axis=1).max() == 0
    assert fit.population.loc["pi", "mean"] == pytest.approx(0.2, abs=0.04)
    assert fit.draws[..., 3] / 0.2 + fit.draws[..., 4] / 0.8 == pytest.approx(1)
    pd.testing.assert_frame_equal(fit.people, learning.fit_jointly(trials, model=model, threads=2).people)


def test_choices_that_the_model_rules_out_are_refused(worked):
    with pytest.raises(InputError, match="person p made choices that the model makes impossible"):
        learning.fit_jointly(worked.assign(payoff_a=5), model=learning.Model(epsilon=0))


def test_predictions_tell_known_people_apart(played, players):
    fit, new = (
        learning.fit_jointly(played, model=learning.Model(mu=2, rho=0.1)),
        learning.random_games(6, seed=8),
    )
    later = learning.simulate_trials(new, players, seed=5)
    switching = later.groupby("person")["choice"].agg(lambda run: (run != run.shift()).mean())
    predicted = learning.predict_people(fit, new).groupby("person")["alternation"].mean()
    assert predicted.corr(switching) > 0.7
    some = later[later["person"].isin(["7", "30"])]
    ours, truth = learning.predict_choices(fit, some), learning.choice_probabilities(some, players)
    assert (ours["probability_a"] - truth["probability_a"]).abs().mean() < 0.06
    with pytest.raises(InputError, match="person stranger was not fitted"):
        learning.predict_choices(fit, some[some["person"] == "7"].assign(person="stranger"))


def test_comparison_prefers_the_traits_that_matter(games, played):
    ranking = learning.compare_models(played, problems=games, folds=2, model=learning.Model(mu=2, rho=0.1))
    for worse in "pi = 0", "all traits shared", *ranking.filter(like="baseline", axis=0).index:
        assert ranking.loc[worse, "gain"] < -2 * ranking.loc[worse, "gain_se"]
    assert (
        ranking.loc["all traits, correlated", "nmsd"] < ranking.filter(like="baseline", axis=0)["nmsd"].min()
    )
    entered = played.query("trial > 1")["choice"] == "A"
    assert ranking.loc["baseline: chance", "log_likelihood"] == pytest.approx(
        np.log(np.where(entered, 0.66, 0.34)).sum()
    )


def test_a_real_group_effect_is_found(games):
    traits = learning.draw_traits(48, seed=1)
    test = learning.group_effects(learning.simulate_trials(games, traits.sort_values("pi")), permutations=499)
    assert test.loc["pi", "correlation"] > 0.4
    assert test.loc[["pi", "any"], "p_value"].max() < 0.01


def test_interacting_players_raise_few_false_alarms():
    assert (p_values(repeats=25, people=16, games=2)["posterior means"] <= 0.05).sum() <= 4


def test_the_group_test_needs_groups_to_swap_between(played):
    for trials in played.drop(columns="group"), played[played["group"] == "1"]:
        with pytest.raises(InputError, match="at least two groups"):
            learning.group_effects(trials)
