"""The panel mixed logit's information, and the whole study's criterion."""

from dataclasses import replace

import numpy as np
import pytest

from choosery import InputError, evaluate_design
from choosery.analysis.planning.expected_precision import expected_errors
from choosery.design.criteria.choice import criterion_of
from choosery.design.criteria.panel import PanelCriterion
from choosery.design.search.exchanger import Exchanger, Given
from choosery.design.space import design_space
from choosery.io.tasks.designs import parse_design
from choosery.kernels.design.exchange import ERROR
from tests.design.plain import NONE, PRIOR, information, quick, trains

SPREAD = {name: {"sd": abs(belief["mean"])} for name, belief in PRIOR.items()}
MODELS = {
    "plain": {},
    "opt-out and a common taste": {"alternatives": NONE, "prior": {"wifi": {"sd": 0}}},
    "complexity": {"model": {"complexity": ["tradeoffs"]}, "design": {"alternatives": 3}},
    "money": {"model": {"space": "wtp"}, "prior": {"price": {"mean": -3.2, "sd": 0.4, "doubt": 0.1}}},
}


def varied(**changes):
    return trains(prior=SPREAD, design={"blocks": 3}).changed(**changes)


def test_without_spread_it_is_the_logits_information():
    study = trains(design={"blocks": 2, "people": 100_000}, model={"complexity": ["tradeoffs"]})
    study = study.changed(prior={"complexity.tradeoffs": {"mean": -0.3}})
    tasks = parse_design(study, quick(study))
    exact = np.linalg.inv(information(study, tasks, study.prior.mean) * 100_000 / 2)
    found = PanelCriterion(study).log_errors(tasks, study.prior.mean[None], ["a_error"])
    assert np.exp(found[0, 0]) == pytest.approx(exact.diagonal().mean(), rel=0.01)


@pytest.mark.parametrize("model", ["plain", "complexity"])
def test_its_standard_errors_are_near_those_of_simulated_scores(model):
    study = varied(**MODELS[model]).changed(design={"people": 100_000}, model={"correlated": False})
    evaluation = evaluate_design(study, quick(study))
    simulated = expected_errors(evaluation, threads=1).loc[list(study.model.names), "se"]
    found = PanelCriterion(study).log_errors(evaluation.design, study.prior.mean[None], ["a_error"])
    pooled = np.linalg.inv(information(study, evaluation.design, study.prior.mean) / 3).diagonal().mean()
    assert np.exp(found[0, 0]) * 100_000 == pytest.approx((simulated**2).mean(), rel=0.25)
    assert pooled < 0.75 * (simulated**2).mean()


@pytest.mark.parametrize("error", ["whole_study", "d_error", "wtp_variance"])
@pytest.mark.parametrize("model", MODELS)
def test_the_search_prices_exchanges_as_scoring_afresh_does(model, error):
    study, rng = varied(**MODELS[model]), np.random.default_rng(1)
    criterion, space = PanelCriterion(study, error), design_space(study)
    exchanger = Exchanger.of(criterion, space, 30, 30, rng)
    kept, other = exchanger.pool[:4], exchanger.pool[4:14]
    latent = criterion.latent(rng.standard_normal((16, criterion.uncertain.sum())))
    state = exchanger.start(6, rng, Given(space.tasks(kept), others=[space.tasks(other)]))
    before = state.levels.copy()
    exchanger.run(state, exchanger.draws(latent), np.array([[0, 0, 0, 0, 1.0, len(exchanger.menu.moves)]]))
    assert (state.levels != before).any()
    tasks = space.tasks(np.vstack([other, state.levels, kept]), version=np.repeat([1, 2], 10))
    assert state.gauges[ERROR] == pytest.approx(criterion.log_errors(tasks, latent, [error]).mean(), abs=0.02)


@pytest.mark.parametrize(
    ("study", "kind", "error"),
    [
        (varied(), "panel", "whole_study"),
        (varied(design={"kind": "heterogeneous", "blocks": 1}), "panel", "whole_study"),
        (varied(design={"criterion": "panel"}), "panel", "d_error"),
        (varied(design={"minimise": "d_error"}), "pooled", "d_error"),
        (
            varied(attributes={"brand": {"levels": [f"b{n}" for n in range(60)]}}, design={"blocks": 9}),
            "pooled",
            "d_error",
        ),
        (trains(), "pooled", "d_error"),
    ],
)
def test_what_is_minimised(study, kind, error):
    rules = study.experiment.rules
    criterion = criterion_of(study, rules.tasks * rules.blocks)
    assert (criterion.kind, criterion.error) == (kind, error)


def test_the_whole_study_takes_no_other_error():
    with pytest.raises(InputError, match="Remove minimise"):
        varied(design={"criterion": "whole_study", "minimise": "a_error"})


def test_each_criterion_wins_on_its_own_error():
    study = varied(**MODELS["complexity"])
    designs = {
        name: quick(study.changed(design={"criterion": name}), effort=0.5)
        for name in ("whole_study", "panel", "pooled")
    }
    by_panel = study.changed(design={"criterion": "panel"})
    scores = {
        "whole_study": lambda design: evaluate_design(study, design).whole_study_error,
        "panel": lambda design: evaluate_design(by_panel, design).d_error,
        "pooled": lambda design: evaluate_design(study, design).d_error,
    }
    for name, score in scores.items():
        assert min(designs, key=lambda each: score(designs[each])) == name


def test_the_unit_of_price_does_not_change_the_whole_study_error():
    study = varied()
    cents = varied(
        attributes={"price": {"levels": [1e4, 2e4, 3e4, 4e4, 5e4]}},
        prior={"price": {"mean": -4e-5, "sd": 4e-5, "doubt": 1e-5}},
    )
    design = quick(study)
    scaled = evaluate_design(cents, design.assign(price=design["price"] * 1000))
    assert scaled.whole_study_error == pytest.approx(
        evaluate_design(study, design).whole_study_error, rel=1e-3
    )


def test_the_seed_alone_decides_and_kept_tasks_stay():
    study = varied()
    design = quick(study)
    assert design.equals(quick(study, threads=2))
    longer = quick(study.changed(design={"tasks": 12, "blocks": 4}), extend=design)
    assert longer.query("version <= 3 and task <= 10").reset_index(drop=True).equals(design)
    assert longer.groupby("version")["task"].max().tolist() == [12] * 4


def test_an_alternative_that_is_never_offered_changes_nothing():
    study = varied(design={"people": 20})
    wider, tasks = study.changed(design={"alternatives": 3}), parse_design(study, quick(study))
    padded = replace(
        tasks,
        values=tasks.values[:, [0, 1, 1]],
        available=np.tile([True, True, False], (len(tasks), 1)),
        label=np.tile([0, 1, 2], (len(tasks), 1)),
        labels=wider.experiment.labels,
    )
    parts = [
        PanelCriterion(each, "whole_study").log_parts(shown, study.prior.mean[None])[0, :3]
        for each, shown in ((study, tasks), (wider, padded))
    ]
    assert parts[1] == pytest.approx(parts[0], abs=0.03)


def test_the_panels_d_error_is_infinite_without_identification():
    study = varied(design={"criterion": "panel"})
    assert evaluate_design(study, quick(study).assign(hours=1)).d_error == np.inf


def shortest(tasks):
    study = varied(model={"complexity": ["tradeoffs"]}, design={"tasks": tasks, "blocks": 1})
    return evaluate_design(study, quick(study))


def test_a_pair_for_each_coefficient_is_enough_to_vary_everything():
    assert not shortest(6).unidentified


def test_a_pair_for_each_taste_leaves_only_theta_unknown():
    """Five tastes can give five pairs any utilities, so no such design tells θ from them."""
    assert set(shortest(5).unidentified) <= {"complexity.tradeoffs"}
