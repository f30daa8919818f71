"""A shared μ is chosen by its marginal likelihood. Given populations stand in for the pilots' chains."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from choosery import learning
from choosery.learning.data.reading import parse_trials
from choosery.learning.learners.isaw.learner import ISaw
from choosery.learning.learners.protocol import Piloted
from choosery.learning.model import WIDER_MU
from validation.learning_players import lottery_payoffs, play, uniform_traits

FIXED = {"epsilon": 0.02, "rho": 0, "w": 0}


def played(mu, people=8, problems=8, trials=40):
    rng = np.random.default_rng(0)
    traits = uniform_traits(rng, people, mu=mu, pi=0.1, **FIXED)
    return parse_trials(play(rng, traits, lottery_payoffs(rng, people, problems, trials)))


def population(mean, sd):
    return Piloted(np.empty(0), np.array([mean]), np.array([[sd**2]]))


@pytest.mark.parametrize(
    ("truth", "bounds", "tried"),
    [(2, {}, [1, 2, 3]), (WIDER_MU, {}, list(range(1, WIDER_MU + 1))), (WIDER_MU, {"mu": (2, 3)}, [2, 3])],
)
def test_the_best_is_kept_and_only_a_learnt_range_grows(truth, bounds, tried, monkeypatch):
    monkeypatch.setattr("choosery.learning.learners.isaw.learner._EVIDENCE_DRAWS", 32)
    piloted = []

    def pilot(learner):
        piloted.extend(learner.model.mus)
        return population(-1.2, 0.1)

    model = learning.Model(pi=(0, 1), shared=["mu"], **FIXED | bounds)
    prepared = ISaw(model).prepared(played(truth), pilot)
    assert (piloted, list(prepared.model.mus)) == (tried, [min(truth, tried[-1])])
    assert prepared.latents == ["pi"]


def test_the_evidence_integrates_each_person_out(monkeypatch):
    monkeypatch.setattr("choosery.learning.learners.isaw.learner._EVIDENCE_DRAWS", 512)
    trials, model = played(2, 3, 2, 15), learning.Model(pi=(0, 1), mu=2, **FIXED).for_estimation()
    learner, nodes = ISaw(model), stats.norm(-0.5, 0.7).ppf((np.arange(40) + 0.5) / 40)
    traits = pd.DataFrame({"person": trials.people, "mu": 2} | FIXED)
    fits = [
        learning.log_likelihood(trials, traits.assign(pi=pi), model=model)["log_likelihood"]
        for pi in learner.traits_at(nodes[:, None] @ learner.signs)[:, 1]
    ]
    expected = special.logsumexp(fits, axis=0, b=1 / len(nodes)).sum()
    assert learner._log_evidence(trials, population(-0.5, 0.7)) == pytest.approx(expected, abs=0.05)
