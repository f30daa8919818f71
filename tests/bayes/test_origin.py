"""No estimate depends on where a number's origin is."""

import numpy as np
import pandas as pd
import pytest

import choosery

QUICK = choosery.HierarchicalBayes(chains=2, ess=200, rhat=1.05)
ATTRIBUTES = {"price": {}, "year": {}}
PEOPLE, TASKS = 120, 10


@pytest.fixture(scope="module")
def answers():
    """Two products and an opt-out. The older that people are, the more they like a recent year."""
    rng = np.random.default_rng(0)
    born = rng.integers(1950, 2005, PEOPLE)
    tastes = rng.normal([-0.8, 0.6, -0.3], [0.3, 0.5, 0.8], (PEOPLE, 3))
    tastes[:, 1] -= 0.03 * (born - 1977)
    x = np.zeros((PEOPLE, TASKS, 3, 3))
    x[:, :, :2, :2], x[:, :, 2, 2] = rng.integers(-1, 2, (PEOPLE, TASKS, 2, 2)), 1
    utility = np.einsum("ntjk,nk->ntj", x, tastes) + rng.gumbel(size=x.shape[:3])
    person, task, slot = np.indices(x.shape[:3]).reshape(3, -1)
    table = pd.DataFrame(
        np.where(slot[:, None] < 2, x[..., :2].reshape(-1, 2), np.nan), columns=list(ATTRIBUTES)
    )
    chosen = (utility == utility.max(axis=2, keepdims=True)).ravel()
    labels = np.array(["1", "2", "none"])[slot]
    return table.assign(person=person, task=task, alternative=labels, chosen=chosen, born=born[person])


def fitted(answers, **tables):
    study = {"attributes": ATTRIBUTES, "alternatives": {"none": {"opt_out": True}}} | tables
    return choosery.fit(choosery.Study.from_dict(study), answers, QUICK, threads=1)


@pytest.mark.parametrize("space", ["preference", "wtp"])
def test_shifted_attributes_move_only_the_constant(answers, space):
    near = fitted(answers, model={"space": space})
    far = fitted(answers.assign(price=answers.price + 100, year=answers.year + 2020), model={"space": space})
    assert far.converged
    for part in "parameters", "spread":
        first, second = getattr(near, part)[:2], getattr(far, part)[:2]
        assert np.all(abs(first["estimate"] - second["estimate"]) < 0.3 * first["se"])

    def constant_at_the_old_origin(values):
        price = values[..., 0] if space == "preference" else -1.0
        return values[..., 2] - 100 * price - 2020 * values[..., 1]

    assert constant_at_the_old_origin(far.point.mean).item() == pytest.approx(
        near.point.mean[0, 0, 2], abs=0.05
    )
    moved = constant_at_the_old_origin(far.individuals.mean)
    assert np.median(abs(moved - near.individuals.mean[:, 2]) / near.individuals.sd[:, 2]) < 0.15
    assert far.individuals.sd[:, 2] == pytest.approx(2020 * far.individuals.sd[:, 1], rel=0.25)
    assert far.spread["estimate"].iloc[2] == pytest.approx(2020 * far.spread["estimate"].iloc[1], rel=0.1)


def test_a_covariates_centre_moves_only_the_intercept(answers):
    usual, zero = (fitted(answers, covariates={"born": given}) for given in ({}, {"centre": [0]}))
    assert zero.point.shift[0, 0, 1] == pytest.approx(-0.03, abs=0.012)
    assert zero.point.shift[0, 0, 1] == pytest.approx(usual.point.shift[0, 0, 1], abs=0.002)
    assert np.all(
        abs(zero.parameters["estimate"] - usual.parameters["estimate"]) < 0.3 * usual.parameters["se"]
    )
