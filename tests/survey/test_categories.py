"""A category that nobody picked does not block the estimates."""

import pytest

from choosery import InputError, fit, load, save, simulate_choices
from choosery.estimate.learnt_prior import learn_prior

AREAS = ["town", "suburb", "country"]


@pytest.fixture
def answers(plain, design_for):
    return simulate_choices(plain, design_for(plain.changed(design={"tasks": 12})), people=40, seed=1)


@pytest.mark.parametrize("picked", [AREAS[:2], AREAS[1:], AREAS[1:2]])
def test_the_fit_is_that_of_a_study_without_the_category(plain, answers, picked, caplog, tmp_path):
    answers["area"] = [picked[int(person) % len(picked)] for person in answers["person"]]
    model = {"interactions": ["price * area"], "common": ["price:area"]}
    prior = {"price:area.country": {"mean": 1}}
    study = plain.changed(covariates={"area": {"levels": AREAS}}, model=model, prior=prior)
    save(fit(study, answers, "logit"), tmp_path / "fit.nc")
    assert "area: nobody has" in caplog.text
    smaller = plain.changed(covariates={"area": {"levels": picked}}, model=model) if picked[1:] else plain
    found, expected = load(tmp_path / "fit.nc").parameters, fit(smaller, answers, "logit").parameters
    assert found["estimate"].to_dict() == pytest.approx(expected["estimate"].to_dict())
    with pytest.raises(InputError, match="nobody's answers bear on price:area"):
        learn_prior(study, answers)


def test_an_interaction_with_one_category_keeps_its_meaning(plain, answers):
    answers["area"] = [AREAS[1 + int(person) % 2] for person in answers["person"]]
    study = plain.changed(
        covariates={"area": {"levels": AREAS}}, model={"interactions": ["price * area.suburb"]}
    )
    assert "price:area.suburb" in fit(study, answers, "logit").parameters.index


def test_a_prior_is_learnt_without_the_empty_categories(plain, answers):
    answers["area"] = [AREAS[1 + int(person) % 2] for person in answers["person"]]
    study = plain.changed(covariates={"area": {"levels": AREAS}, "pet": {"levels": ["yes", "no"]}})
    assert learn_prior(study, answers.assign(pet="no"), threads=1).names == study.model.names
