"""The quick version of ``validation/bayes_calibration.py``, and checks of the trajectory's forces."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from choosery import MaximumLikelihood, Study, fit, simulate_choices
from choosery.estimate.bayes.chain import Chain, empty_record
from choosery.estimate.bayes.priors import BayesmPrior, WeakPrior
from choosery.estimate.bayes.tuning import first_tuning
from choosery.estimate.bayes.warmup import warm_up
from choosery.runtime.seeds import stream
from choosery.runtime.threads import thread_pool
from validation.bayes_calibration import (
    DEFAULT,
    FURTHER,
    MODELS,
    MODEST,
    WITH_CONSTANTS,
    calibration,
    invariance,
    one_more_person,
    small_world,
    uniformity,
)

# Of about 700 z-scores from a right sampler, one passes this in about 1 run in 100.
BOUND = 4.3
CASES = [(name, prior) for name in MODELS for prior in (DEFAULT, MODEST)] + [("plain", BayesmPrior())]
CASES += [(name, DEFAULT) for name in WITH_CONSTANTS]
EVERY_MODEL = MODELS | WITH_CONSTANTS | FURTHER
every_case = pytest.mark.parametrize(("name", "prior"), CASES)


def case(name, *more):
    """Shapes and nests compile a sampler of their own."""
    return pytest.param(name, *more, marks=[pytest.mark.slow] * (name == "Box–Cox and cross-nests"))


def calibrated(name):
    """Each takes forty fits, and the sweeps of every model are checked anyway."""
    return pytest.param(name, marks=[pytest.mark.slow] * (name not in ("plain", "complexity")))


@pytest.mark.parametrize(
    ("name", "prior"), CASES + [case(name, each) for name in FURTHER for each in (DEFAULT, MODEST)]
)
def test_sweeps_keep_the_joint_distribution(name, prior):
    scores = invariance(small_world(EVERY_MODEL[name], prior=prior), 600)
    assert scores.attrs["acceptance"] > 0.3
    assert scores.abs().max() < BOUND


def test_so_do_the_trajectories_for_very_many_coefficients(monkeypatch):
    monkeypatch.setattr("choosery.estimate.bayes.tuning._MOST_LINKED", 1)
    assert invariance(small_world(MODELS["complexity"], prior=DEFAULT), 600).abs().max() < BOUND


def test_the_joint_distribution_check_sees_a_wrong_jacobian():
    assert invariance(small_world(MODELS["complexity"]), 200, spoil=one_more_person).abs().max() > BOUND


def test_the_joint_distribution_check_sees_a_wrong_total_spread():
    def narrower(problem):
        shared = problem.prior.shared._replace(total=problem.prior.shared.total / 1.5)
        return replace(problem, prior=problem.prior._replace(shared=shared))

    assert invariance(small_world(MODELS["plain"], prior=DEFAULT), 1500, spoil=narrower).abs().max() > BOUND


def test_the_joint_distribution_check_sees_a_wrong_origin():
    def halfway(problem):
        origins = problem.prior.shared.origins
        shared = problem.prior.shared._replace(origins=origins._replace(shares=origins.shares / 2))
        return replace(problem, prior=problem.prior._replace(shared=shared))

    world = small_world(WITH_CONSTANTS["opt-out"], prior=DEFAULT)
    assert invariance(world, 600, spoil=halfway).abs().max() > BOUND


def test_the_joint_distribution_check_sees_a_wrong_likelihood():
    def stronger_measures(problem):
        tasks = problem.panel.tasks._replace(c=problem.panel.tasks.c * np.float32(2.5))
        return replace(problem, panel=problem.panel._replace(tasks=tasks))

    assert invariance(small_world(MODELS["complexity"]), 1200, spoil=stronger_measures).abs().max() > BOUND


@pytest.mark.parametrize("name", [calibrated(name) for name in MODELS])
def test_whole_fits_are_calibrated(name):
    ranks = calibration(small_world(MODELS[name]), 40)
    assert uniformity(ranks) > 0.001
    assert 0.92 < ranks.covered.mean() < 0.975


@pytest.mark.parametrize("name", [calibrated(name) for name in EVERY_MODEL])
def test_so_are_they_under_the_default_prior(name):
    """Its people's intervals share one uncertain scale, so their coverage varies more between replicates."""
    ranks = calibration(small_world(EVERY_MODEL[name], prior=DEFAULT), 40)
    assert uniformity(ranks) > 0.001
    # Its SD is about 0.08, mostly from rare bad misses. Forty replicates without one understate that.
    error = max(ranks.covered.sem(), 0.08 / np.sqrt(len(ranks)))
    assert abs(ranks.covered.mean() - 0.95) < 3 * error < 0.07


def test_calibration_sees_answers_from_another_model():
    world = small_world(MODELS["plain"])
    tripled = replace(world, interview=lambda people, rng: world.answers(3 * people, rng))
    assert uniformity(calibration(tripled, 80)) < 0.001


@every_case
def test_the_error_in_energy_falls_with_the_square_of_the_step(name, prior):
    """Only if the force is the gradient of the target, with people placed by the same quadratics."""
    chain = Chain(small_world(EVERY_MODEL[name], prior=prior).problem, stream(1))
    with thread_pool(1) as run:
        tuning = warm_up([chain], first_tuning(chain.problem), 100, run, lambda *_, **__: None)

    def rejection(step):
        chain.state.step[:], chain.state.person_steps[:] = step, step / 2
        record = empty_record(chain.problem, np.zeros(200), np.full(200, -1))
        chain.advance(
            tuning._replace(duration=1.0, most_leapfrogs=1000, pacing=float(prior is DEFAULT)), record, None
        )
        return np.quantile(1 - record.acceptance, 0.8)

    assert rejection(0.025) < rejection(0.2) / 20


def test_the_weak_prior_has_half_t_spreads_and_uniform_correlations():
    world, rng = small_world(MODELS["plain"], prior=WeakPrior()), stream(0)
    covariance = np.concatenate([world.draw(rng).population.covariance[0] for _ in range(1500)])
    sd = np.sqrt(np.einsum("dkk->dk", covariance))
    in_utility = sd[:, 2] / world.scaled.unit[2]
    assert stats.kstest(2 * stats.t(2, scale=2.5).cdf(in_utility) - 1, "uniform").pvalue > 0.001
    assert stats.kstest(covariance[:, 0, 2] / sd[:, 0] / sd[:, 2], "uniform", (-1, 2)).pvalue > 0.001


def test_the_prior_in_money_does_not_shrink_a_weak_price():
    """With eight tastes in money, a flat prior on them would put price two standard errors too near 0."""
    attributes = {"price": {"levels": [1, 2, 3]}} | {name: {"levels": [0, 1]} for name in "abcdefgh"}
    prior = {name: {"mean": -0.12 if name == "price" else 0.4} for name in attributes}
    design = {"alternatives": 3, "tasks": 12, "algorithm": "random", "allow_dominated": True, "blocks": 5}
    study = Study.from_dict({"attributes": attributes, "design": design, "prior": prior})
    answers = simulate_choices(study, people=150)
    logit = fit(study, answers, MaximumLikelihood("classical")).parameters.loc["price"]
    in_money = fit(study.changed(model={"space": "wtp", "common": list(attributes)}), answers)
    assert in_money.parameters["estimate"]["price"] == pytest.approx(logit["estimate"], abs=0.5 * logit["se"])


def test_padding_lanes_never_touch_real_people():
    """They are out of equilibrium, and the bias they would cause shows only in 40,000 replicates."""
    problem = small_world(MODELS["complexity"]).problem

    def people_after(padding):
        chain = Chain(problem, stream(2))
        np.copyto(chain.state.deviation, padding, where=problem.panel.weight[:, None] == 0)
        record = empty_record(problem, np.zeros(20), np.full(20, -1))
        chain.advance(first_tuning(problem)._replace(most_leapfrogs=4), record, None)
        assert record.acceptance.mean() > 0.3
        return problem.by_person(chain.state.deviation)

    assert np.array_equal(people_after(0.0), people_after(1.0))
