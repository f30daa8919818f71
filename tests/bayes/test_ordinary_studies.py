"""Default fits of thin, ordinary studies: a slice of ``validation.grid``, and some separable answers."""

import numpy as np
import pandas as pd
import pytest

import choosery
from choosery import HierarchicalBayes
from validation.grid.scoring import KINDS, overall, trial
from validation.grid.studies import GRID

SLICE = GRID | {"people": (60, 100, 150), "tasks": (4, 6, 8, 12), "coefficients": (4, 6, 9)}
SEPARABLE = GRID | {
    "people": (150,),
    "tasks": (6,),
    "alternatives": (2,),
    "coefficients": (16,),
    "covariates": (0,),
    "answer": ("forced",),
    "design": ("random",),
    "model": ("normal",),
    "complexity": ("none",),
    "spread": (0.7,),
}


def test_intervals_cover_on_a_slice_of_the_grid():
    found = overall(pd.DataFrame([trial(seed, SLICE) for seed in range(12)]))
    assert found["converged"] == 1
    assert found["wrong by 1.5"] == 0
    # Twelve studies give a coverage to about 3 points.
    assert found[list(KINDS[:4])].min() > 0.87
    assert 0.85 < found["individuals"] < 0.95


def test_the_grid_sees_a_prior_of_fixed_sizes_inflate_the_tastes():
    rough = {"chains": 2, "warm_up": 100, "ess": 50, "rhat": 1.1, "draws": 1000}
    weak, shared = (trial(0, SEPARABLE, HierarchicalBayes(prior, **rough)) for prior in ("weak", "shared"))
    # Such short chains need not converge for the inflation to show.
    assert overall(pd.DataFrame([weak | {"converged": True}]))["wrong by 3"] == 1
    assert 1 / 1.5 < shared["scale of all"] < 1.5


def test_adapting_keeps_strong_tastes_from_passing_for_none():
    """The designer knows the population, so a criterion for the person alone asks only toss-ups."""
    names = [f"a{n}" for n in range(20)]
    tables = {
        "attributes": {name: {"levels": [0, 1]} for name in names},
        "design": {"kind": "sequential", "alternatives": 2, "tasks": 9},
        "prior": {name: {"mean": 1.0, "sd": 1.0, "doubt": 0} for name in names},
    }
    study = choosery.Study.from_dict(tables)
    rough = HierarchicalBayes(chains=2, warm_up=80, ess=30, rhat=1.2, draws=300)
    default, personal = (
        choosery.fit(each, choosery.simulate_choices(each, people=80), rough).parameters["estimate"].mean()
        for each in (study, study.changed(adaptive={"criterion": "variance"}))
    )
    assert 1.5 * personal < default < 1.5


@pytest.mark.parametrize("case", ["inflated_scale", "inflated_by_covariates", "idle_complexity"])
def test_separable_answers_do_not_inflate_the_tastes(shared, case):
    folder = shared / "cases" / case
    fit = choosery.fit(choosery.load_study(folder / "study.toml"), folder / "answers.csv")
    truth = pd.read_csv(folder / "truth.csv", index_col=0)
    means, sds = fit.parameters.loc[truth.index], fit.spread.loc[truth.index]
    assert fit.converged
    assert 1 / 1.5 < means["estimate"] @ truth["mean"] / (truth["mean"] @ truth["mean"]) < 1.5
    assert np.all(abs(means["estimate"] - truth["mean"]) < 3.5 * means["se"])
    assert truth["sd"].between(sds["low"], sds["high"]).mean() > 0.7


def test_a_pilot_of_thirty_is_not_inflated(shared):
    folder = shared / "cases" / "pilot"
    risk = choosery.fit(choosery.load_study(folder / "health.toml"), folder / "pilot.csv").parameters.loc[
        "risk"
    ]
    assert abs(risk["estimate"] + 0.23) < 2 * risk["se"] < 0.2
