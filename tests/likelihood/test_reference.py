"""Values on public data that were computed independently of the product."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp

from choosery import LatentClass, MaximumLikelihood, Study, fit, load_study
from choosery.estimate.likelihood.class_likelihood import BY_CLASS, SHARES, ClassLikelihood
from choosery.estimate.likelihood.class_search import ClassSearch
from choosery.estimate.likelihood.logit import pooled_start
from choosery.estimate.likelihood.optimiser import maximise
from choosery.estimate.scaling import Scaled
from choosery.estimate.summaries import STANDARD_ERRORS

ROUTE = ["tt", "tc", "hw", "ch"]


def linear(*names, **model):
    return Study.from_dict({"attributes": {name: {} for name in names}, "model": model})


@pytest.fixture(scope="module")
def data(shared):
    return {
        name: pd.read_csv(shared / f"data/{name}.csv") for name in ("swissmetro", "electricity", "yogurt")
    }


@pytest.fixture(scope="module")
def electricity(shared):
    return load_study(shared / "studies/electricity.toml")


@pytest.fixture(scope="module")
def routes(shared):
    wide = pd.read_csv(shared / "data/swiss_route_wide.csv").rename(columns={"ID": "person"})
    long = pd.wide_to_long(wide.assign(task=range(len(wide))), ROUTE, "task", "alternative").reset_index()
    return long.assign(chosen=long["choice"] == long["alternative"]).sort_values(["task", "alternative"])


def log_likelihood(result):
    assert result.converged
    return result.statistics["log_likelihood"]


def test_swissmetro_with_each_kind_of_error(data):
    result = fit(linear("time", "cost", constants=["train", "car"]), data["swissmetro"], "logit")
    errors = result.tables[STANDARD_ERRORS]
    assert log_likelihood(result) == pytest.approx(-5331.252, abs=1e-3)
    assert result.statistics["null_log_likelihood"] == pytest.approx(-6964.663, abs=1e-3)
    assert list(result.parameters["estimate"]) == pytest.approx(
        [-1.277860, -1.083791, -0.701187, -0.154632], abs=1e-5
    )
    assert list(errors["classical"]) == pytest.approx([0.0569, 0.0518, 0.0549, 0.0432], abs=6e-5)
    assert list(errors["robust"]) == pytest.approx([0.104, 0.0682, 0.0826, 0.0582], rel=3e-3)


def test_swissmetro_with_headway_and_complexity(shared, data):
    study = load_study(shared / "studies/swissmetro.toml")
    plain, full = (fit(each, data["swissmetro"], "logit") for each in (study.without_complexity(), study))
    assert log_likelihood(plain) == pytest.approx(-5315.386, abs=1e-3)
    assert list(plain.parameters["estimate"]) == pytest.approx(
        [-1.27679, -1.08466, -0.53535, -0.45101, -0.26184], abs=2e-5
    )
    assert log_likelihood(full) == pytest.approx(-5082.485, abs=1e-3)
    expected = [-1.35470, -1.19703, -0.88916, -0.27005, -0.23681, 0.44667, -11.0322, 6.7063]
    assert list(full.parameters["estimate"]) == pytest.approx(expected, rel=1e-4)


def test_swissmetro_nested(data):
    study = linear("time", "cost", constants=["train", "car"], nests={"existing": ["train", "car"]})
    assert log_likelihood(fit(study, data["swissmetro"], "logit")) == pytest.approx(-5236.900, abs=1e-3)


def test_swissmetro_with_normal_time(data):
    study = linear("time", "cost", constants=["train", "car"], common=["cost", "constant"])
    result = fit(study, data["swissmetro"], "mixed", threads=1)
    assert log_likelihood(result) == pytest.approx(-4359.3, abs=0.3)
    assert result.parameters["estimate"]["time"] == pytest.approx(-3.2, abs=0.05)
    assert result.spread["estimate"].to_dict() == pytest.approx({"time": 3.67}, abs=0.05)


def test_electricity_logit(electricity, data):
    result = fit(electricity, data["electricity"], "logit")
    expected = [-0.625228, -0.108299, 1.442243, 0.995504, -5.462759, -5.840031]
    assert log_likelihood(result) == pytest.approx(-4958.649, abs=1e-3)
    assert list(result.parameters["estimate"]) == pytest.approx(expected, abs=1e-4)


def test_electricity_mixed_beats_the_value_that_600_plain_draws_bias_downward(electricity, data):
    result = fit(electricity.changed(model={"correlated": False}), data["electricity"], "mixed", threads=1)
    assert -3888.465 < log_likelihood(result) < -3888.465 + 12
    assert result.statistics["fresh_log_likelihood"] == pytest.approx(log_likelihood(result), abs=1)


@pytest.mark.parametrize(
    ("tasks", "classes", "expected"), [(4308, 2, -4526.829), (4308, 3, -4298.028), (750, 2, -790.916)]
)
def test_electricity_classes(electricity, data, tasks, classes, expected):
    result = fit(electricity, data["electricity"][: 4 * tasks], LatentClass(classes), threads=1)
    assert log_likelihood(result) == pytest.approx(expected, abs=1e-3)


def test_yogurt(data):
    brands = {"levels": ["dannon", "hiland", "weight", "yoplait"]}
    result = fit(linear("price", "feature").changed(attributes={"brand": brands}), data["yogurt"], "logit")
    assert log_likelihood(result) == pytest.approx(-2656.888, abs=1e-3)
    assert list(result.parameters["estimate"]) == pytest.approx(
        [-0.36658, 0.49143, -3.7156, -0.64118, 0.73457], abs=1e-4
    )


def test_camera(shared):
    result = fit(load_study(shared / "studies/camera.toml"), shared / "data/camera.csv", MaximumLikelihood())
    assert log_likelihood(result) == pytest.approx(-6503.747, abs=1e-3)
    assert result.parameters["estimate"]["price"] == pytest.approx(-1.48555, abs=1e-5)


def route_log_chances(routes, tastes):
    """[person, row of tastes], in plain NumPy."""
    taken, left = (routes[routes["chosen"] == side] for side in (True, False))
    lead = (taken[ROUTE].to_numpy() - left[ROUTE].to_numpy()) @ tastes.T
    return pd.DataFrame(-np.logaddexp(0, -lead)).groupby(taken["person"].to_numpy()).sum().to_numpy()


def test_swiss_route_logit(routes):
    result = fit(linear(*ROUTE), routes, "logit")
    assert log_likelihood(result) == pytest.approx(-1665.688, abs=1e-3)
    assert list(result.parameters["estimate"]) == pytest.approx(
        [-0.05977, -0.13182, -0.03745, -1.15207], abs=1e-5
    )


def test_swiss_route_classes_pass_the_reference_which_is_a_local_maximum(routes):
    result = fit(linear(*ROUTE), routes, LatentClass(2), threads=1)
    tastes, shares = (result.tables[title]["estimate"].to_numpy() for title in (BY_CLASS, SHARES))
    independent = logsumexp(route_log_chances(routes, tastes.reshape(2, 4)), axis=1, b=shares).sum()
    assert log_likelihood(result) == pytest.approx(independent)
    assert independent > -1562.352 + 9

    scaled, rng = Scaled.of(result.study.model, result.choices), np.random.default_rng(0)
    likelihood, pooled = ClassLikelihood(scaled, 2), pooled_start(scaled)
    peaks = [maximise(likelihood, likelihood.start(pooled, rng), 1e-8).value for _ in range(40)]
    assert pytest.approx(-1562.352, abs=1e-3) in peaks


def test_swiss_route_lognormal(routes):
    study = linear(*ROUTE, lognormal=dict.fromkeys(ROUTE, "negative"), correlated=False)
    # From plain NumPy on 16,384 Sobol draws a person. With 500 Halton draws, it moves by a few units.
    assert log_likelihood(fit(study, routes, "mixed", threads=1)) == pytest.approx(-1444.6, abs=0.5)


def test_replacing_classes_gets_past_the_peaks_that_a_few_starts_reach(electricity, data):
    result = fit(electricity, data["electricity"], LatentClass(6, starts=2), threads=1)
    scaled = Scaled.of(result.study.model, result.choices)
    search = ClassSearch(ClassLikelihood(scaled, 6), pooled_start(scaled), seed=0)
    assert max(search._from_random(start).value for start in range(2)) < log_likelihood(result) - 1
