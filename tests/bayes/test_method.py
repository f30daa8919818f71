import json
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import choosery
from choosery import HierarchicalBayes, WeakPrior
from choosery.errors import InputError, LimitError
from choosery.estimate.bayes import sampling
from choosery.estimate.bayes.chain import Chain
from choosery.simulate.respondents import simulate_respondents

QUICK = HierarchicalBayes(chains=2, warm_up=60, ess=100, rhat=1.05)
STUDY = choosery.Study.from_dict(
    {
        "attributes": {
            "price": {"levels": [2, 3, 4, 5], "better": "lower"},
            "wait": {"levels": [1, 4, 8], "better": "lower"},
            "stars": {"levels": [1, 2, 3], "better": "higher"},
        },
        "model": {"complexity": ["tradeoffs"]},
        "design": {"alternatives": 3, "tasks": 12, "allow_dominated": True},
        "prior": {
            "price": {"mean": -0.9, "sd": 0.5},
            "wait": {"mean": -0.25, "sd": 0.2},
            "stars": {"mean": 0.8, "sd": 0.8},
            "complexity.tradeoffs": {"mean": -0.5, "sd": 0.3},
        },
    }
)


@pytest.fixture(scope="module")
def simulation():
    version, task = np.divmod(np.arange(20 * 12), 12)
    design = STUDY.model.typical_tasks.select(slice(240)).with_context(version=version + 1, task=task + 1)
    return simulate_respondents(STUDY, design, people=200, seed=1, threads=1)


@pytest.fixture(scope="module")
def answers(simulation):
    return simulation.table


@pytest.fixture(scope="module")
def fit(answers):
    return choosery.fit(STUDY, answers, threads=1)


def test_defaults_converge_on_the_truth(fit):
    assert fit.converged
    assert fit.statistics["min_ess"] > 400
    assert fit.statistics["min_tail_ess"] >= 400
    assert fit.statistics["max_rhat"] < 1.01
    assert fit.tables["Convergence"].loc["price with wait", "ess"] >= 100
    assert len(fit.draws) % fit.chains == 0
    true_sd = np.sqrt(STUDY.prior.covariance.diagonal())
    assert np.all(abs(fit.parameters["estimate"] - STUDY.prior.mean) < 3 * fit.parameters["se"])
    assert np.all(abs(fit.spread["estimate"] - true_sd) < 3 * fit.spread["se"])


def test_peoples_estimates_are_as_close_as_they_claim(fit, simulation):
    people, truth = fit.individuals, simulation.people.latent
    assert 0.92 < ((people.low < truth) & (truth < people.high))[:, :3].mean() < 0.98
    assert ((people.mean - truth) / people.sd)[:, :3].std() == pytest.approx(1, abs=0.12)
    assert np.all(abs(people.draws.mean(axis=0) - people.mean) < 0.5 * people.sd)


def test_the_seed_decides_and_threads_do_not(answers):
    one, three, other = (
        choosery.fit(STUDY, answers, QUICK, seed=seed, threads=threads)
        for seed, threads in [(1, 1), (1, 3), (2, 1)]
    )
    np.testing.assert_array_equal(one.draws.covariance, three.draws.covariance)
    np.testing.assert_array_equal(one.individuals.mean, three.individuals.mean)
    assert one.draws.mean[0, 0, 0] != other.draws.mean[0, 0, 0]


@pytest.mark.parametrize("model", [{}, {"lognormal": {"price": "negative"}}, {"space": "wtp"}])
def test_the_unit_of_price_changes_nothing(answers, model):
    study = STUDY.changed(prior=None, model=model | {"common": ["complexity"]})
    in_cents = study.changed(attributes={"price": {"levels": [200, 300, 400, 500]}})
    euros = choosery.fit(study, answers, QUICK, threads=1)
    cents = choosery.fit(in_cents, answers.assign(price=answers["price"] * 100), QUICK, threads=1)
    factor = np.array([0.01, 100, 100, 1] if "space" in model else [0.01, 1, 1, 1])
    for part, own in ("parameters", factor), ("spread", factor[:3]):
        first, second = getattr(euros, part), getattr(cents, part)
        assert np.all(abs(second["estimate"] / own - first["estimate"]) < 0.5 * first["se"])
    assert (
        np.median(abs(cents.individuals.mean / factor - euros.individuals.mean) / euros.individuals.sd) < 0.2
    )


def test_with_common_complexity_the_centre_only_rescales_the_tastes(answers):
    study = STUDY.changed(model={"common": ["complexity"]})
    centred, far = (
        choosery.fit(study.changed(model={"centre": {"tradeoffs": centre}}), answers, QUICK, threads=1)
        for centre in (1.0, -1.0)
    )
    moved = far.draws.mean[:, 0, :3] * np.exp(2 * far.draws.mean[:, 0, 3:])
    assert np.all(abs(moved.mean(axis=0) - centred.point.mean[0, 0, :3]) < 0.5 * centred.parameters["se"][:3])


def test_tastes_stated_far_from_the_data_get_a_note(answers, fit):
    far = STUDY.changed(model={"common": ["complexity"], "centre": {"tradeoffs": -8.0}})
    assert "Centre the measures" in choosery.fit(far, answers, QUICK, threads=1).notes[0]
    assert not fit.notes


@pytest.mark.parametrize("seed", range(3))
def test_chains_agree_when_a_varying_measure_is_far_from_its_centre(answers, seed):
    far = STUDY.changed(model={"centre": {"tradeoffs": -25.0}})
    fit = choosery.fit(far, answers, HierarchicalBayes(warm_up=80, draws=100), seed=seed, threads=1)
    assert fit.tables["Convergence"]["rhat"][:4].max() < 1.1


def test_lognormal_people_all_have_the_sign(answers):
    study = STUDY.changed(prior=None, model={"lognormal": {"price": "negative"}, "common": ["complexity"]})
    people = choosery.fit(study, answers, QUICK, threads=1).individuals
    assert np.all((people.low < people.mean) & (people.mean < people.high))
    assert people.high[:, 0].max() < 0
    np.testing.assert_allclose(-np.exp(people.draws[..., 0]).mean(), people.mean[:, 0].mean(), rtol=0.02)


def test_common_and_uncorrelated_coefficients_are_exactly_so(answers):
    study = STUDY.changed(model={"common": ["wait", "complexity"], "correlated": False})
    fit = choosery.fit(study, answers, QUICK, threads=1)
    np.testing.assert_array_equal(fit.draws.covariance.any(axis=(0, 1)), np.diag([True, False, True, False]))
    assert list(fit.spread.index) == ["price", "stars"]
    assert np.ptp(fit.individuals.mean[:, 1]) == 0


def test_a_covariate_that_holds_the_truth_explains_it(answers, simulation):
    taste = dict(zip(simulation.choices.people, simulation.people.latent[:, 2], strict=True))
    told = answers.assign(hint=10 * answers["person"].astype(str).map(taste))
    fit = choosery.fit(STUDY.changed(covariates={"hint": {}}), told, QUICK, threads=1)
    assert fit.point.shift[0, 0, 2] == pytest.approx(0.1, abs=0.025)
    assert math.sqrt(fit.point.covariance[0, 0, 2, 2]) < 0.35


def test_weights_choose_the_population_and_widen_its_intervals(answers):
    """People of weight 0 must count for nothing, and the rest as themselves, whatever their weight."""
    study, kept = STUDY.changed(model={"common": ["complexity"]}), answers["person"].astype(int) <= 80
    contrary = answers.assign(stars=answers["stars"].where(kept, 4 - answers["stars"]), weight=7.0 * kept)
    weighted, alone = (choosery.fit(study, table, threads=1) for table in (contrary, answers[kept]))
    for part in "parameters", "spread":
        first, second = getattr(weighted, part), getattr(alone, part)
        assert np.all(abs(first["estimate"] - second["estimate"]) < 0.25 * second["se"])
        np.testing.assert_allclose(first["se"], second["se"], rtol=0.2)
    assert "200 people count as 80" in weighted.notes[0]
    assert weighted.individuals.mean[80:, 2].mean() < weighted.individuals.mean[:80, 2].mean() - 0.5


def test_people_keep_their_own_estimates_when_sorted_by_their_number_of_tasks(answers, simulation):
    person = answers["person"].astype(int)
    fit = choosery.fit(STUDY, answers[answers["task"].astype(int) <= 1 + person * 5 % 12], QUICK, threads=1)
    counts, people = np.diff(fit.choices.starts), fit.individuals
    assert people.sd[counts > 9, 2].mean() < 0.8 * people.sd[counts < 3, 2].mean()
    assert np.corrcoef(people.mean[counts > 6, 2], simulation.people.latent[counts > 6, 2])[0, 1] > 0.6


def test_one_person_and_one_coefficient_give_a_wide_answer(answers):
    study = choosery.Study.from_dict({"attributes": {"stars": {}}})
    fit = choosery.fit(study, answers[:36], threads=1)
    assert fit.converged
    assert fit.parameters["se"].item() > 3 * fit.individuals.sd.item()


def test_the_cap_ends_with_a_verdict_and_a_remedy(answers):
    fit = choosery.fit(STUDY, answers, HierarchicalBayes(draws=30), threads=1)
    assert len(fit.draws) == 4 * 30
    assert "After 30 draws a chain" in fit.verdict
    assert "Allow" in fit.verdict


@pytest.mark.parametrize("trouble", ["stuck", "failed"])
def test_one_bad_chain_is_reported_with_status_3(answers, run, monkeypatch, trouble):
    class Troubled(Chain):
        made = 0

        def __init__(self, *given):
            super().__init__(*given)
            Troubled.made += 1
            self.bad = Troubled.made == 2

        def advance(self, tuning, record, statistics=None):
            if self.bad and trouble == "failed":
                self.state.deviation[0, 0, 0] = np.nan
            if self.bad and trouble == "stuck":
                tuning = tuning._replace(velocity=tuning.velocity * 1e6)
            super().advance(tuning, record, statistics)

    monkeypatch.setattr(sampling, "Chain", Troubled)
    choosery.write_study(STUDY, "study.toml")
    answers.to_csv("choices.csv", index=False)
    outcome = run("fit", "study.toml", "choices.csv", "--out", "fit.nc", "--threads", 1, "--json")
    assert (outcome.status, outcome.json["converged"]) == (3, False)
    assert "stuck or failed" in choosery.load("fit.nc").verdict


@pytest.mark.parametrize("prior", [WeakPrior(taste=(0.01, 0.01)), choosery.SharedScalePrior(spread=0.003)])
def test_options_can_be_stored_and_given_back(answers, prior):
    method = HierarchicalBayes(prior, chains=2, warm_up=30, draws=40)
    fit = choosery.fit(STUDY.without_complexity(), answers[: 36 * 10], method, threads=1)
    assert HierarchicalBayes(**json.loads(json.dumps(fit.options))) == method
    assert fit.parameters["estimate"].abs().max() < 0.03


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior": "baysm"}, 'Did you mean "bayesm"'),
        ({"chains": 1}, "2 or more"),
        ({"chains": 1000}, "limit is 64"),
        ({"draws": 1e3}, "whole number"),
        ({"rhat": 1}, "above 1"),
        ({"ess": math.nan}, "above 0"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        HierarchicalBayes(**options)


def test_bayesms_prior_is_refused_where_it_has_no_meaning(answers):
    with pytest.raises(InputError, match="normal tastes"):
        choosery.fit(STUDY.changed(model={"space": "wtp"}), answers, HierarchicalBayes("bayesm"))


def test_too_many_coefficients_are_refused():
    rng, names = np.random.default_rng(0), [f"x{k}" for k in range(151)]
    rows = pd.DataFrame(rng.normal(size=(2000, 151)), columns=names)
    rows = rows.assign(person=1, task=rows.index // 2, alternative=rows.index % 2, chosen=rows.index % 2)
    with pytest.raises(LimitError, match="limit for hb is 150"):
        choosery.fit(choosery.Study.from_dict({"attributes": {name: {} for name in names}}), rows)


@given(st.integers(2, 20), st.lists(st.integers(1, 60), min_size=1, max_size=8))
def test_thinning_stays_even_and_bounded(most, lengths):
    kept, done = sampling.Thinned(most), 0
    for length in lengths:
        kept.make_room(done + length)
        sweeps = np.arange(done, done + length)
        kept.rows += list(sweeps[kept.wants(sweeps)])
        done += length
        assert kept.rows == list(range(0, done, kept.stride))
        assert min(done, most // 2) <= len(kept.rows) <= most
