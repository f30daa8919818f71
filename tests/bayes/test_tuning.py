"""What warm-up learns about each person. It cannot make the draws wrong, only slow."""

from dataclasses import replace

import numpy as np
import pytest

from choosery.estimate.bayes.chain import Chain, empty_record, empty_statistics
from choosery.estimate.bayes.tuning import first_tuning, retuned
from choosery.runtime.seeds import stream
from validation.bayes_calibration import MODELS, small_world


@pytest.fixture(scope="module")
def problem():
    return small_world(MODELS["complexity"]).problem


def lessons_at(problem, shift):
    """Of one sweep, with the mean moved by ``shift`` and people kept at it."""
    chain, statistics = Chain(problem, stream(0)), empty_statistics(problem, 1)
    chain.state.mean[0] += shift
    chain.state.deviation[:], chain.state.person_steps[:] = 0.0, 0.0
    chain.problem = replace(problem, panel=problem.panel._replace(scales_vary=False))
    chain.advance(first_tuning(problem), empty_record(problem, np.ones(1), np.full(1, -1)), statistics)
    return statistics


def test_the_information_is_the_curvature_of_the_answers_given(problem):
    steps = 0.002 * np.eye(len(problem.panel.slides) + 1)
    slopes = [(lessons_at(problem, -step).score - lessons_at(problem, step).score) / 0.004 for step in steps]
    curvature, information = np.stack(slopes, axis=2), lessons_at(problem, 0.0).information
    lower = (slice(None), *np.tril_indices(len(steps)))
    assert information[lower] == pytest.approx(curvature[lower], rel=0.01, abs=0.01)


def test_every_quadratic_is_concave_though_some_likelihoods_are_not(problem):
    def least_eigenvalue(information):
        return np.linalg.eigvalsh(problem.by_person(information)[:, :-1, :-1]).min()

    statistics = lessons_at(problem, 0.0)
    assert least_eigenvalue(statistics.information) < -0.1
    assert least_eigenvalue(retuned(problem, first_tuning(problem), [statistics]).information) > -1e-4
