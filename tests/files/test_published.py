"""Published data sets, unedited, and the log-likelihoods that were published with them."""

import pytest

from choosery import fit, load_study

# The reference folder's list of sources says where each file and figure comes from.
PUBLISHED = [
    ("train", "train_data_r.csv", "-1724.1500"),
    ("fishing", "fishing_data_r.csv", "-1199.1434"),
    ("heating", "heating_data_r.csv", "-1005.8885"),
    ("travel_mode", "TableF18-2.csv", "-199.1284"),
    ("mtc_work", "MTCwork.csv", "-3626.1863"),
    ("mode_canada", "ModeCanada.csv", "-1874.3"),
    ("optima", "optima.dat", "-1295.1203"),
]


@pytest.mark.parametrize(("name", "file", "expected"), PUBLISHED)
def test_the_published_likelihood_is_reached(shared, name, file, expected):
    study = load_study(shared / "studies/layouts" / f"{name}.toml")
    result = fit(study, shared / "data/layouts" / file, "logit")
    assert result.converged
    decimals = len(expected.partition(".")[2])
    assert f"{result.statistics['log_likelihood']:.{decimals}f}" == expected
