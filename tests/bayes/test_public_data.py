import numpy as np
import pytest

import choosery

# Means and SDs between people under bayesm's default priors, computed independently.
BAYESM = {
    "camera": (
        [1.98, 1.56, 1.68, 1.18, 1.37, 1.69, 1.29, 0.74, 1.16, -3.48],
        [5.5, 5.76, 5.68, 5.66, 1.84, 1.83, 1.32, 1.39, 1.52, 2.5],
    ),
    "electricity": ([-1.18, -0.28, 2.77, 2.08, -11.07, -11.27], [0.96, 0.52, 2.38, 1.71, 8.1, 7.8]),
}


@pytest.mark.parametrize("name", BAYESM)
def test_with_its_priors_the_posterior_is_bayesms(shared, name):
    study = choosery.load_study(shared / f"studies/{name}.toml")
    fit = choosery.fit(study, shared / f"data/{name}.csv", choosery.HierarchicalBayes("bayesm"), threads=1)
    assert fit.converged
    for table, expected in zip((fit.parameters, fit.spread), BAYESM[name], strict=True):
        assert np.all(abs(table["estimate"] - expected) < 0.25 * table["se"] + 0.005)


@pytest.mark.parametrize(("prior", "errors"), [("weak", 0.25), ("shared", 0.5)])
def test_with_nothing_random_the_posterior_sits_on_the_logit(shared, prior, errors):
    study = choosery.load_study(shared / "studies/swissmetro.toml")
    study = study.changed(model={"common": ["time", "cost", "headway", "constant", "complexity"]})
    fit = choosery.fit(study, shared / "data/swissmetro.csv", choosery.HierarchicalBayes(prior), threads=1)
    maximum = [-1.35470, -1.19703, -0.88916, -0.27005, -0.23681, 0.44667, -11.0322, 6.7063]
    assert fit.converged
    assert fit.spread.empty
    assert np.all(abs(fit.parameters["estimate"] - maximum) < errors * fit.parameters["se"])
