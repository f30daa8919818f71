"""Swissmetro and mode choice, from the unedited files, against values that were computed without choosery."""

import json

import numpy as np
import pytest

import choosery
from validation.reference_models import MODE_CHOICE, SWISSMETRO, mode_choice, swissmetro

# Each of the reference's names as ours, and the function that turns our value into theirs, with its slope.
SAME, INVERSE, EXP = (lambda v: (v, 1)), (lambda v: (1 / v, v**-2)), (lambda v: (np.exp(v), np.exp(v)))
RENAMED = {
    "lambda": ("power", SAME),
    "scale_group3": ("scale.GROUP.3", EXP),
    "mu_existing": ("nest.existing", INVERSE),
    "mu_public": ("nest.public", INVERSE),
    "alpha": ("allocation.train.existing", SAME),
    "mu_sp": ("scale.SP", EXP),
    "tt_business": ("time_business", SAME),
    "cost_business": ("cost_business", SAME),
}
PATTERNS = {"asc": "constant.{}", "time": "time.{}", "tt": "time.{}", "he": "headway.{}"}
PATTERNS |= {"ga": "ga_{}", "female": "constant.{}:female"}


def ours(fit, name):
    """The estimate and its classical error, as the reference states them."""
    kind, _, rest = name.partition("_")
    if kind == "s":
        return tuple(fit.spread.loc[rest, ["estimate", "se"]])
    own, convert = RENAMED.get(
        name, (PATTERNS[kind].format(rest) if rest and kind in PATTERNS else name, SAME)
    )
    value, slope = convert(fit.parameters["estimate"][own])
    return value, slope * fit.tables["Standard errors of each kind"]["classical"][own]


def check(fit, reference, likelihood=1e-3, share_of_error=0.01):
    assert fit.converged, fit.verdict
    assert fit.statistics["log_likelihood"] == pytest.approx(reference["ll"], abs=likelihood)
    for name, value in reference["estimates"].items():
        estimate, error = ours(fit, name)
        theirs = reference.get("se", {}).get(name, error)
        assert estimate == pytest.approx(value, abs=share_of_error * theirs), name
        assert error == pytest.approx(theirs, rel=share_of_error), name


@pytest.fixture(scope="module")
def references(shared):
    return json.loads((shared / "more_values.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", [name for name in SWISSMETRO if not name.startswith("ec_")])
def test_swissmetro_in_closed_form(shared, references, name):
    fit = choosery.fit(swissmetro(name), shared / "data/swissmetro.dat", "logit")
    check(fit, references[f"swiss/{name}"])
    assert any("At a bound" in note and "t4" in note for note in fit.notes) == (name == "piecewise_bounded")


@pytest.mark.parametrize("name", [name for name in SWISSMETRO if name.startswith("ec_")])
def test_error_components_reach_even_the_three_extreme_people(shared, references, name):
    fit = choosery.fit(swissmetro(name), shared / "data/swissmetro.dat", "mixed")
    assert len(fit.choices.people) == (749 if name.endswith("trim") else 752)
    check(fit, references[f"swiss/{name}"], likelihood=0.3, share_of_error=0.05)


@pytest.mark.parametrize("name", MODE_CHOICE)
def test_revealed_and_stated_choices(shared, references, name):
    check(
        choosery.fit(mode_choice(name), shared / "data/mode_rp_sp.csv.gz", "logit"),
        references[f"mode/{name}"],
    )


def test_a_term_and_a_derived_column_give_the_same_value_of_time(shared):
    derived = choosery.load_study(shared / "cases/derived_term/logcost.toml")
    term = derived.changed(
        attributes={"logcost": None},
        model={"terms": {"logcost": "log(cost + 1)"}},
        data={"columns": {"logcost": None}},
    )
    answers = shared / "data/mode_rp_sp.csv.gz"
    first, second = (choosery.fit(study, answers, "logit") for study in (derived, term))
    values = [choosery.willingness_to_pay(each)["median"] for each in (first, second)]
    assert values[1].to_dict() == pytest.approx(values[0].to_dict(), rel=1e-5)
    assert -60 * values[1]["time.car"] == pytest.approx(10.4, abs=0.05)
