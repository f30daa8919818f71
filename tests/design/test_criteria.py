from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from choosery import evaluate_design, load_study
from choosery.core.tasks import Tasks
from choosery.design.criteria.choice import reported_criterion
from choosery.design.search.exchanger import Exchanger, Given
from choosery.design.space import design_space
from choosery.io.tasks.designs import parse_design
from choosery.kernels.design.exchange import ERROR
from tests.design.plain import NONE, information, quick, trains

WORKED = [
    [(1, 3, 2), (2, 1, 3), (2, 2, 1)],
    [(3, 1, 1), (2, 3, 3), (2, 3, 2)],
    [(1, 2, 3), (1, 3, 1), (2, 1, 1)],
    [(3, 2, 1), (3, 1, 3), (2, 3, 2)],
]
LOG_PRICE = {"price": {"mean": -3.2, "doubt": 0.3}}
MODELS = {
    "plain": {},
    "opt-out and interaction": {"alternatives": NONE, "model": {"interactions": ["seat * price"]}},
    "complexity": {
        "model": {"complexity": ["tradeoffs", "dispersion"]},
        "design": {"alternatives": 3, "criterion": "individual"},
    },
    "pooled complexity": {"model": {"complexity": ["dispersion"]}},
    "known hours": {"design": {"criterion": "individual"}, "prior": {"hours": {"doubt": 0}}},
    "lognormal": {"model": {"lognormal": {"price": "negative"}}, "prior": LOG_PRICE},
    "money": {
        "model": {"space": "wtp", "complexity": ["dispersion"]},
        "design": {"criterion": "individual"},
        "prior": LOG_PRICE | {"hours": {"mean": -9, "doubt": 0}, "wifi": {"mean": 9, "doubt": 3}},
    },
}


def test_worked_example(shared):
    study = load_study(shared / "studies/complexity.toml")
    rows = [(t, j, *levels) for t, task in enumerate(WORKED, 1) for j, levels in enumerate(task, 1)]
    design = pd.DataFrame(rows, columns=["task", "alternative", "a", "b", "c"])
    evaluation = evaluate_design(study, design)
    criterion = evaluation.criterion
    at_mean = criterion.information(evaluation.design, study.prior.mean[None])[0]
    assert np.linalg.det(at_mean + criterion.precision) ** (-1 / 6) == pytest.approx(0.06392324, abs=1e-8)
    assert evaluation.d_error == pytest.approx(0.06352, abs=1e-5)
    assert evaluate_design(study.without_complexity(), design).d_error == pytest.approx(0.04872, abs=1e-5)
    assert evaluation.complexity.iloc[0, :3].tolist() == pytest.approx(
        [1.666667, 0.350733, 0.081339], abs=1e-6
    )


@pytest.mark.parametrize("error", ["d_error", "a_error", "wtp_variance"])
@pytest.mark.parametrize("model", MODELS)
def test_the_search_prices_an_exchange_as_plain_algebra_does(model, error):
    study, rng = trains(**MODELS[model]), np.random.default_rng(1)
    criterion, space = replace(reported_criterion(study, 20), error=error), design_space(study)
    exchanger = Exchanger(criterion, space, space.distinct(40, rng), balanced=False)
    kept = space.tasks(exchanger.pool[:20])
    latent = criterion.latent(rng.standard_normal((16, criterion.uncertain.sum())) / 2)
    state = exchanger.start(1, rng, Given(kept, space.keys(exchanger.pool[:20])))
    before = state.levels.copy()
    # With one free task, the gauge ends on the price of the last exchange taken.
    exchanger.run(state, exchanger.draws(latent), np.array([[0, 0, 0, 0, 1.0, len(exchanger.menu.moves)]]))
    assert (state.levels != before).any()

    free, tasks = criterion.free, Tasks.joined([space.tasks(state.levels), kept])
    prior = np.linalg.inv(study.prior.total_covariance[free][:, free]) * (criterion.kind == "individual")
    covariance = np.linalg.inv([information(study, tasks, each)[free][:, free] + prior for each in latent])
    rows = criterion.focus(error)[:, free]
    errors = np.einsum("ra,dab,rb->d", rows, covariance, rows)
    errors = np.linalg.det(covariance) ** (1 / free.sum()) if error == "d_error" else errors
    priced = np.exp(state.gauges[ERROR]) if criterion.geometric else state.gauges[ERROR]
    expected = np.exp(np.log(errors).mean()) if criterion.geometric else errors.mean()
    assert priced == pytest.approx(expected, rel=3e-3)


def test_errors_at_a_point_prior_have_their_textbook_forms():
    study = trains(prior={name: {"doubt": 0} for name in trains().prior.names})
    design = quick(study)
    covariance = np.linalg.inv(information(study, parse_design(study, design), study.prior.mean))
    price, *others = study.prior.mean
    slopes = np.column_stack([np.array(others) / price**2, -np.eye(4) / price])
    assert evaluate_design(study, design).errors == pytest.approx(
        {
            "d_error": np.linalg.det(covariance) ** 0.2,
            "a_error": np.trace(covariance) / 5,
            "wtp_variance": np.trace(slopes @ covariance @ slopes.T) / 4,
        },
        rel=1e-6,
    )


def test_each_goal_wins_on_its_own_error():
    goals = "d_error", "a_error", "wtp_variance"
    designs = {goal: quick(trains(design={"minimise": goal, "balance": False}), effort=0.5) for goal in goals}
    scores = pd.DataFrame(
        {goal: evaluate_design(trains(), design).errors for goal, design in designs.items()}
    )
    assert scores.idxmin(axis=1).tolist() == list(goals)


@pytest.mark.parametrize(
    ("changes", "kind", "geometric"),
    [
        ({}, "pooled", False),
        ({"design": {"tasks": 4}}, "individual", False),
        ({"design": {"kind": "heterogeneous"}}, "individual", False),
        (MODELS["complexity"], "individual", False),
        (MODELS["pooled complexity"], "pooled", True),
    ],
)
def test_default_criterion(changes, kind, geometric):
    study = trains(**changes)
    evaluation = evaluate_design(study, quick(study))
    assert (evaluation.criterion.kind, "geometric" in evaluation.headline) == (kind, geometric)


def test_a_measure_that_never_varies_is_named_and_left_out():
    study = trains(model={"complexity": ["alternatives"]})
    evaluation = evaluate_design(study, quick(study))
    assert np.isfinite(evaluation.d_error)
    assert "cannot be estimated: complexity.alternatives" in " ".join(evaluation.notes)


def test_the_unit_of_price_changes_only_the_unit_of_the_error():
    cents = trains(
        attributes={"price": {"levels": [1e4, 2e4, 3e4, 4e4, 5e4]}},
        prior={"price": {"mean": -4e-5, "doubt": 1e-5}},
    )
    plain, scaled = (evaluate_design(study, quick(study, effort=1)).d_error for study in (trains(), cents))
    assert scaled * 1000 ** (2 / 5) == pytest.approx(plain, rel=0.01)
