"""Conditions and covariates, and the validity of the rules' sampler."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from choosery import InputError, learning
from choosery.learning.data.conditions import cells_of, factors_of
from choosery.learning.data.reading import parse_trials
from choosery.learning.estimate.sampling import Effort, sample
from choosery.learning.learners.catalogue import as_learner
from validation import plain_learners as plain

SD_PRIOR = stats.gamma(2, scale=1 / 3)


def drawn(table, learner, by, sweeps):
    trials = parse_trials(table)
    factors = factors_of(trials, by, learner.latents)
    effort = Effort(1, sweeps, sweeps)
    return sample(trials, learner, effort, np.random.default_rng(0), 1, factors=factors)


def test_without_data_the_chain_returns_its_prior(bandit):
    first_trials = bandit(people=4, trials=1).assign(arm=lambda rows: rows["person"] % 2)
    learner = as_learner("delta").but(shared=["stickiness"])
    posterior = drawn(first_trials, learner, ["problem:rate,stickiness", "arm"], 12_000)
    assert posterior.means.mean(axis=1)[0] == pytest.approx([0] * 5, abs=0.12)
    assert posterior.means.std(axis=1)[0] == pytest.approx([1] * 5, abs=0.08)
    assert posterior.effects.std(axis=1)[0, 0] == pytest.approx([1] * 5, abs=0.08)
    assert posterior.sds.mean(axis=1)[0] == pytest.approx([SD_PRIOR.mean()] * 3, abs=0.04)
    assert posterior.sds.std(axis=1)[0] == pytest.approx([SD_PRIOR.std()] * 3, abs=0.04)
    # Under LKJ(2) in three dimensions, each correlation has variance 1/6.
    assert posterior.correlations.var(axis=1)[0] == pytest.approx([1 / 6] * 3, abs=0.015)


def assert_same_posterior(draws, prior_draws, weights):
    mean = np.average(prior_draws, weights=weights)
    sd = np.average((prior_draws - mean) ** 2, weights=weights) ** 0.5
    assert draws.mean() == pytest.approx(mean, abs=0.12 * sd)
    assert draws.std() == pytest.approx(sd, rel=0.08)


def test_one_trait_and_an_effect_between_people_match_quadrature():
    rng, arm = np.random.default_rng(0), np.array([0, 0, 0, 1, 1])
    runs = plain.play("repeat", {"stickiness": [-1, 0, 1, 2, 2.5]}, np.ones((5, 21, 2)), rng)
    posterior = drawn(runs.table(arm=arm), as_learner("repeat"), ["arm"], 12_000)
    means, effects, sds = *rng.normal(size=(2, 30_000)), SD_PRIOR.rvs(30_000, random_state=rng)
    nodes, weights = special.ndtri((np.arange(60) + 0.5) / 60), 1
    for stays, code in zip((np.diff(runs.choice) == 0).sum(axis=1), arm - 0.4, strict=True):
        staying = special.expit(2 * ((means + code * effects)[:, None] + np.outer(sds, nodes)))
        weights = weights * (staying**stays * (1 - staying) ** (20 - stays)).mean(axis=1)
    for draws, prior in (posterior.means, means), (posterior.effects, effects), (posterior.sds, sds):
        assert_same_posterior(draws, prior, weights)


def test_two_traits_on_a_ridge_match_quadrature():
    rng, people, count = np.random.default_rng(0), 4, 30_000
    truth = {"rate": [0.1, 0.2, 0.7, 0.9], "sensitivity": [0.3, 1, 2, 5], "stickiness": 0}
    runs = plain.play("delta", truth, rng.normal(size=(people, 25, 2)), rng, forgone=True)
    posterior = drawn(runs.table(), as_learner("delta").but(stickiness=0), [], 12_000)
    grid = np.linspace(-4, 4, 81)
    a, b = (each.ravel() for each in np.meshgrid(grid, grid, indexing="ij"))
    spread = abs(runs.payoffs - runs.payoffs.mean()).mean()
    traits = {"rate": special.expit(1.7 * a), "sensitivity": 2 * np.exp(1.5 * b) / spread, "stickiness": 0}
    means, sds = rng.normal(size=(2, count, 1)), SD_PRIOR.rvs((2, count, 1), random_state=rng)
    correlation, weights = 2 * rng.beta(2, 2, (count, 1)) - 1, 1
    for person in range(people):
        own = plain.Runs(*(each[[person] * len(a)] for each in vars(runs).values()))
        fits = np.nanprod(plain.chances("delta", traits, own), axis=1).reshape(81, 81)
        x, y = rng.normal(size=(2, count, 24))
        latents = means + sds * np.array([x, correlation * x + np.sqrt(1 - correlation**2) * y])
        weights = weights * fits[tuple(np.rint(10 * latents + 40).astype(int).clip(0, 80))].mean(axis=1)
    for n in range(2):
        assert_same_posterior(posterior.means[..., n], means[n, :, 0], weights)
        assert_same_posterior(posterior.sds[..., n], sds[n, :, 0], weights)
    assert_same_posterior(posterior.correlations, correlation[:, 0], weights)


def test_known_effects_are_recovered_in_the_traits_own_units():
    """Three doses within people, and between them an arm that doubles the doses' effects, and an age."""
    rng, person = np.random.default_rng(0), np.repeat(np.arange(60), 3)
    dose, arm, age = np.tile([0, 1, 2], 60), person % 2, rng.normal(40, 10, 60)[person]
    by_dose = np.array([0, 0.6, -0.8])[dose]
    stickiness = rng.normal(0, 0.2, 60)[person] + by_dose * (1 + arm) + 0.7 * arm + 0.04 * (age - 40)
    runs = plain.play("repeat", {"stickiness": stickiness}, np.ones((180, 80, 2)), rng)
    table = runs.table(person, dose=np.array(["a", "b", "c"])[dose], group=np.array(["x", "y"])[arm], age=age)
    fit = learning.fit_jointly(table, model="repeat", by=["dose", "group", "age"], sweeps=400, threads=1)
    per_sd = f"age, per SD of {age.std():.3g}"
    truth = {
        "dose: b less a": 0.9,
        "dose: c less a": -1.2,
        "group: y less x": 0.7 - 0.2 / 3,
        per_sd: 0.04 * age.std(),
        "(dose: b less a) × (group: y less x)": 0.6,
        "(dose: c less a) × (group: y less x)": -0.8,
        f"(dose: b less a) × ({per_sd})": 0,
        f"(dose: c less a) × ({per_sd})": 0,
    }
    effects = fit.effects.set_index("contrast")
    errors = (effects["high"] - effects["low"]) / 3.92
    assert set(effects.index) == set(truth)
    assert (abs(effects["effect"] - pd.Series(truth)) / errors).max() < 3
    assert errors.max() < 0.15
    assert effects["people"].tolist() == ["within"] * 2 + ["between"] * 2 + ["both"] * 4
    medians = fit.conditions.set_index("level")["median"]
    assert medians[["a", "b", "c"]].tolist() == pytest.approx(
        [stickiness[dose == n].mean() for n in range(3)], abs=0.1
    )
    for n, level in enumerate("abc"):
        assert abs(fit.people[f"stickiness: dose {level}"] - stickiness[dose == n]).mean() < 0.2


def test_a_condition_shifts_only_the_traits_that_are_named(bandit):
    fit = learning.fit_jointly(bandit(), model="delta", by=["problem:rate"], sweeps=20, threads=1)
    assert fit.effects["trait"].tolist() == ["rate"]
    assert fit.posterior.structure.personal[3:] == ["rate by problem: 2 less 1"]


@pytest.mark.parametrize(
    "labels", [("none", "drug"), ("a b", "a_b"), ("<b>$x$", "y: 5%"), (True, False), (10, 9)]
)
def test_odd_labels_keep_their_own_trials(bandit, labels):
    table = bandit()
    second = table["problem"].to_numpy() == 2
    trials = parse_trials(table.assign(**{"a:b": np.where(second, *labels)}))
    cells = cells_of(trials, factors_of(trials, ["a:b"], ["rate"]))
    codes = cells.within[cells.of_row, 0]
    assert sorted([*set(codes[second]), *set(codes[~second])]) == [-0.5, 0.5]


@pytest.mark.parametrize(
    ("values", "by", "message"),
    [
        (["x", ""], "c", "c is empty. Give every trial its condition"),
        (["x", "NA"], "c", 'c is "NA"'),
        ([0.5, 1.5, 2.5, np.nan], "c", "c is empty. Give a number"),
        (["0.5", "1.5", "2.5", "old"], "c", 'c is "old"'),
        ([1e200, 2e200, 3.5], "c", "Give it in a larger unit"),
        (["x"], "c", "the same in every trial"),
        ([f"x{n}" for n in range(24)], "c", "24 levels"),
        (["x", "y"], "d", 'no column "d"'),
        (["x", "y"], "c:rte", 'unknown trait "rte"'),
        (["x", "y"], "choice", "cannot explain itself"),
    ],
)
def test_faulty_conditions_are_refused(bandit, values, by, message):
    with pytest.raises(InputError, match=message):
        learning.fit_jointly(bandit().assign(c=np.resize(values, 144)), model="delta", by=[by])
