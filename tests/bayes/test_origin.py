"""Estimates are right wherever a number's origin is."""

import numpy as np
import pandas as pd
import pytest

import choosery

QUICK = choosery.HierarchicalBayes(chains=2, ess=200, rhat=1.05)
ATTRIBUTES = {"price": {}, "year": {}}
PEOPLE, TASKS = 120, 10


def simulated(independent_at=(0, 0), by_birth=-0.03):
    """Two products and an opt-out, which is unrelated to the tastes beside the given price and year."""
    rng = np.random.default_rng(0)
    born = rng.integers(1950, 2005, PEOPLE)
    tastes = rng.normal([-0.8, 0.6, -0.3], [0.3, 0.5, 0.8], (PEOPLE, 3))
    tastes[:, 2] += (tastes[:, :2] - [-0.8, 0.6]) @ independent_at
    tastes[:, 1] += by_birth * (born - 1977)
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


@pytest.fixture(scope="module")
def answers():
    """The older that people are, the more they like a recent year."""
    return simulated()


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


@pytest.mark.parametrize(
    ("independent_at", "zero"),
    [((-6, -4), (-6, -4)), ((-3, -2), (-6, -4)), ((0, 0), (-6, -4)), ((-10, 0), (-10, -2020))],
    ids=["zero", "halfway", "centre", "a free product of a usual year"],
)
def test_the_constants_sd_is_found_wherever_it_is_independent(independent_at, zero):
    table = simulated(independent_at, by_birth=0)
    fit = fitted(table.assign(price=table.price - zero[0], year=table.year - zero[1]))
    assert fit.converged
    for beside, truth in [
        (zero, np.linalg.norm([*np.subtract(zero, independent_at) * [0.3, 0.5], 0.8])),
        (independent_at, 0.8),
    ]:
        contrast = np.append(np.subtract(zero, beside), 1)
        low, high = np.quantile(np.sqrt(fit.draws.covariance @ contrast @ contrast), [0.005, 0.995])
        assert low < truth < high


def test_a_covariates_centre_moves_only_the_intercept(answers):
    usual, zero = (fitted(answers, covariates={"born": given}) for given in ({}, {"centre": [0]}))
    assert zero.point.shift[0, 0, 1] == pytest.approx(-0.03, abs=0.012)
    assert zero.point.shift[0, 0, 1] == pytest.approx(usual.point.shift[0, 0, 1], abs=0.002)
    assert np.all(
        abs(zero.parameters["estimate"] - usual.parameters["estimate"]) < 0.3 * usual.parameters["se"]
    )
