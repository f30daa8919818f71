"""A covariate that varies by task, against the same model with its product worked out as an attribute."""

import numpy as np
import pandas as pd
import pytest

import choosery
from choosery import HierarchicalBayes, InputError, LatentClass, MixedLogit, Study
from choosery.analysis.holdout import score_answers
from choosery.analysis.individuals import write_individuals
from choosery.io.tables.reading import read_table

PEOPLE, TASKS = 60, 6
BASE = Study.from_dict({"attributes": {"price": {}, "time": {}}})
BY_TASK = BASE.changed(covariates={"urgent": {}}, model={"interactions": ["time * urgent"]})
BY_HAND = BASE.changed(attributes={"product": {}})
QUICK = {
    "logit": "logit",
    "mixed": MixedLogit(draws=64, starts=1),
    "classes": LatentClass(2, 2),
    "hb": HierarchicalBayes(chains=2, draws=200),
}


@pytest.fixture(scope="module")
def trips():
    """Simulated. Nobody's first trip is urgent, and three in five of the others are."""
    rng = np.random.default_rng(1)
    person, task, alternative = np.indices((PEOPLE, TASKS, 3))
    urgent = ((task > 0) & ((person + task) % 5 < 3)).astype(int)
    price, time = rng.uniform(1, 4, (2, *person.shape))
    tastes = rng.normal(-0.8, 0.4, (2, PEOPLE, 1, 1))
    utility = tastes[0] * price + (tastes[1] - urgent) * time + rng.gumbel(size=person.shape)
    columns = {"person": person, "task": task, "alternative": alternative + 1, "price": price, "time": time}
    columns |= {
        "urgent": urgent,
        "product": time * urgent,
        "chosen": utility == utility.max(axis=2, keepdims=True),
    }
    return pd.DataFrame({name: column.ravel() for name, column in columns.items()})


@pytest.fixture(scope="module")
def logit(trips):
    return choosery.fit(BY_TASK, trips, "logit")


@pytest.mark.parametrize("method", QUICK)
def test_every_method_estimates_and_scores_alike(trips, method, tmp_path):
    ours, theirs = (choosery.fit(study, trips, QUICK[method], threads=1) for study in (BY_TASK, BY_HAND))
    assert ours.parameters["estimate"].tolist() == pytest.approx(
        theirs.parameters["estimate"].tolist(), abs=1e-4
    )
    joint = [score_answers(each, each.choices).joint.mean() for each in (ours, theirs)]
    assert joint[0] == pytest.approx(joint[1], abs=1e-4)
    if ours.individuals:
        write_individuals(ours, tmp_path / "people.xlsx")
        assert len(read_table(tmp_path / "people.xlsx", sheet="Part-worths")) == PEOPLE


def test_shares_average_over_the_trips_that_people_made(logit, trips):
    market = pd.DataFrame({"task": 1, "alternative": [1, 2], "price": [1, 3], "time": [3, 1]})
    price, time, extra = logit.parameters["estimate"]
    calm, urgent = (1 / (1 + np.exp(2 * price - 2 * (time + extra * flag))) for flag in (0, 1))

    def share(scenarios=market, **who):
        return choosery.predict(logit, scenarios, **who)["share"][0]

    assert trips["urgent"].mean() == 0.5
    assert share() == pytest.approx((calm + urgent) / 2, abs=1e-3)
    assert share(market.assign(urgent=1)) == pytest.approx(urgent)
    assert share(segment={"urgent": 1}) == pytest.approx(urgent)
    assert share(people=["0"]) == pytest.approx((calm + urgent) / 2, abs=1e-3)
    assert share(market.assign(person=0, urgent=0)) == pytest.approx(calm)


def test_willingness_to_pay_on_urgent_trips_survives_saving(logit, tmp_path):
    choosery.save(logit, tmp_path / "fit.nc")
    price, time, extra = logit.parameters["estimate"]
    table = choosery.willingness_to_pay(choosery.load(tmp_path / "fit.nc"), segment={"urgent": 1})
    assert table.loc["time", "median"] == pytest.approx(-(time + extra) / price)


def test_one_that_acts_on_nothing_gets_the_remedy(trips):
    with pytest.raises(InputError, match=r'interactions = \["constant \* urgent"\]'):
        choosery.fit(BASE.changed(covariates={"urgent": {}}), trips, "logit")
