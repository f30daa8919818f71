from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from benchmarks.learning_baseline import Person
from choosery import InputError, learning
from choosery.learning.data.conditions import cells_of
from choosery.learning.data.reading import parse_trials
from choosery.learning.estimate.diagnostics import Diagnosis, diagnose
from choosery.learning.estimate.sampling import BRIEF, Effort, sample
from choosery.learning.estimate.summaries import population_of
from choosery.learning.learners.isaw.learner import ISaw
from choosery.learning.model import TRAITS
from validation.learning_false_alarms import p_values
from validation.learning_players import binary_payoffs, lottery_payoffs, play, uniform_traits

FIXED = {"epsilon": 0.1, "pi": 0.3, "mu": 2, "rho": 0.1, "w": 0.3}
SD_PRIOR = stats.gamma(2, scale=1 / 3)


def test_without_data_the_chain_returns_its_prior(worked):
    first_trials = parse_trials(pd.concat(worked[:1].assign(person=person) for person in range(3)))
    effort = Effort(1, 12_000, 12_000)
    posterior = sample(first_trials, ISaw(learning.Model(mu=(1, 3))), effort, np.random.default_rng(0), 1)
    assert posterior.means.std(axis=1)[0] == pytest.approx([1] * 5, abs=0.08)
    assert posterior.sds.mean(axis=1)[0] == pytest.approx([SD_PRIOR.mean()] * 5, abs=0.04)
    assert posterior.sds.std(axis=1)[0] == pytest.approx([SD_PRIOR.std()] * 5, abs=0.04)
    # Under LKJ(2) in five dimensions, each correlation has variance 1/8.
    assert posterior.correlations.var(axis=1)[0] == pytest.approx([1 / 8] * 10, abs=0.015)


def test_without_data_independent_traits_return_their_prior(worked):
    first_trials = parse_trials(pd.concat(worked[:1].assign(person=person) for person in range(3)))
    learner, rng = ISaw(learning.Model(mu=(1, 3))), np.random.default_rng(0)
    posterior = sample(first_trials, learner, Effort(1, 8000, 8000), rng, 1, correlated=False)
    assert posterior.sds.mean() == pytest.approx(SD_PRIOR.mean(), abs=0.025)
    assert not posterior.correlations.any()


@pytest.mark.parametrize("trait", TRAITS)
def test_one_free_trait_matches_quadrature(trait):
    rng = np.random.default_rng(0)
    trials = play(rng, uniform_traits(rng, 4, **FIXED), lottery_payoffs(rng, 4, 2, 25))
    # Each bound, and 31 cells between, of which w is taken at the centre or the simplest fraction.
    edges, values = np.linspace(-1.5, 1.5, 32), np.array([0, *(np.arange(31) + 0.5) / 31, 1])
    if trait == "w":
        for fraction in sorted(
            {Fraction(n, d) for d in range(2, 11) for n in range(1, d)}, key=lambda f: -f.denominator
        ):
            values[1 + int(fraction * 31)] = fraction
    if trait == "mu":
        edges, values = special.ndtri([1 / 3, 2 / 3]), np.array([1, 2, 3])

    def log_likelihood(person, epsilon, pi, mu, rho, w):
        return person.log_likelihood((epsilon, pi, rho), person.exploit(mu, np.array([w]))[0])

    people = [Person(rows) for _, rows in trials.groupby("person")]
    fits = np.exp(
        [[log_likelihood(person, **FIXED | {trait: value}) for person in people] for value in values]
    )
    means, sds = rng.normal(size=(50_000, 1)), SD_PRIOR.rvs((50_000, 1), random_state=rng)
    cells = np.diff(special.ndtr((edges - means) / sds), prepend=0, append=1)
    weights = (cells @ fits).prod(axis=1)
    mean = np.average(cells @ values, weights=weights)
    sd = np.average((cells @ values - mean) ** 2, weights=weights) ** 0.5
    model = learning.Model(**FIXED | {trait: (1, 3) if trait == "mu" else (0, 1)})
    posterior = sample(parse_trials(trials), ISaw(model), Effort(1, 20_000, 20_000), rng, 1)
    assert population_of(posterior).loc[trait, "mean"] == pytest.approx(mean, abs=0.1 * sd)
    assert posterior.sds.mean() == pytest.approx(np.average(sds[:, 0], weights=weights), rel=0.08)


@pytest.mark.parametrize(
    ("truth", "checked", "error"),
    [
        ({"pi": 0.7}, "pi", 0.04),
        ({"pi": 0}, "pi", 0.005),
        ({"w": 1}, "w", 0.02),
        ({"mu": 5, "w": 0, "pi": 0.1}, "mu", 0.6),
    ],
)
def test_truths_on_and_beyond_the_published_bounds_are_recovered(truth, checked, error):
    rng = np.random.default_rng(0)
    trials = play(rng, uniform_traits(rng, 24, **truth), lottery_payoffs(rng, 24, 8, 50))
    posterior = sample(parse_trials(trials), ISaw(learning.Model()), BRIEF, rng, 1)
    assert population_of(posterior).loc[checked, "mean"] == pytest.approx(truth[checked], abs=error)


@pytest.mark.parametrize("model", [learning.Model(mu=(1, 3)), learning.Model(bounds="published")])
def test_ties_at_w_zero_are_not_taken_for_exploring(model):
    rng = np.random.default_rng(0)
    trials = play(rng, uniform_traits(rng, 60, w=0, epsilon=0.115), binary_payoffs(rng, 60, 8, 50))
    population = population_of(sample(parse_trials(trials), ISaw(model), BRIEF, rng, 1))
    assert population.loc["w", "mean"] < 0.01
    assert population.loc["epsilon", "mean_low"] < 0.115 < population.loc["epsilon", "mean_high"] < 0.2


@pytest.mark.parametrize("model", [learning.Model(), learning.Model(bounds="published")])
@pytest.mark.parametrize("w", [0, 1 / 4, 1 / 3, 1 / 2, 2 / 3])
def test_the_joint_likelihood_keeps_the_ties_at_simple_values_of_w(model, w):
    rng = np.random.default_rng(0)
    truth = uniform_traits(rng, 1, **FIXED | {"mu": 3, "w": w})
    trials, model = play(rng, truth, binary_payoffs(rng, 1, 30, 12)), model.for_estimation()
    shares = (truth[list(TRAITS)].to_numpy() - model.bounds[:, 0]) / np.ptp(model.bounds, axis=1)
    parsed = parse_trials(trials)
    probabilities = ISaw(model).likelihood(parsed, cells_of(parsed), 1).probabilities([3 * (shares - 0.5)])
    plain = Person(trials)
    expected = plain.log_likelihood((0.1, 0.3, 0.1), plain.exploit(3, np.array([w]))[0])
    assert np.log(probabilities).sum() == pytest.approx(expected, abs=1e-3)


def test_a_pass_and_a_fail_never_show_the_same_figures():
    passed = Diagnosis(200.0, 200.0, 1.03, "")
    for change in {"max_rhat": 1.0300001}, {"min_ess": 199.9}, {"min_tail_ess": 199.9}:
        failed = replace(passed, **change)
        assert (passed.converged, failed.converged) == (True, False)
        assert failed.evidence != passed.evidence


def test_chains_that_stick_in_a_tail_have_not_converged():
    draws = np.random.default_rng(0).normal(size=(2, 4, 1000))
    draws[1, :, 235:260] += 10
    diagnosis = diagnose(["free", "sticky"], draws)
    assert diagnosis.min_ess > 200
    assert diagnosis.max_rhat < 1.03
    assert (diagnosis.converged, diagnosis.slowest) == (False, "sticky")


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
    trials = learning.simulate_trials(
        games, learning.draw_traits(24, model=learning.Model(pi=0.2, tied={"rho": "-w"}))
    )
    model = learning.Model(shared=["pi"], tied={"rho": "-w"}, mu=2)
    fit = learning.fit_jointly(trials, model=model, threads=1)
    assert fit.converged
    assert np.ptp(fit.draws[..., 1], axis=1).max() == 0
    assert fit.population.loc["pi", "mean"] == pytest.approx(0.2, abs=0.04)
    assert np.corrcoef(fit.draws[..., 3].ravel(), fit.draws[..., 4].ravel())[0, 1] == pytest.approx(-1)
    assert fit.population.loc["rho", "mean"] == pytest.approx(0.1, abs=0.08)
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


@pytest.mark.slow
def test_interacting_players_raise_few_false_alarms():
    assert (p_values(repeats=25, people=16, games=2)["posterior means"] <= 0.05).sum() <= 4


def test_the_group_test_needs_groups_to_swap_between(played):
    for trials in played.drop(columns="group"), played[played["group"] == "1"]:
        with pytest.raises(InputError, match="at least two groups"):
            learning.group_effects(trials)
