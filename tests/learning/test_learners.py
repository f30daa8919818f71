"""Each learner's likelihood and simulator against plain NumPy."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from choosery import learning
from choosery.learning.data.conditions import cells_of, factors_of
from choosery.learning.data.reading import parse_trials
from choosery.learning.data.replays import Replay
from choosery.learning.learners.catalogue import NAMES, as_learner
from choosery.learning.learners.isaw.learner import ISaw
from choosery.learning.model import PRESETS
from validation import plain_learners as plain

PARTS = "trace", "forgetting", "asymmetry", "scaling"
RULES = [name for name in plain.LEARNERS if name != "isaw-extended"]
RULES += [f"delta+{part}" for part in PARTS] + ["+".join(["delta", *PARTS])]
# The chances that a trial shows the obtained payoff, shows the forgone ones, and is missed; and the options.
DESIGNS = {
    "full": (1, 1, 0, 2),
    "partial": (1, 0, 0, 4),
    "absent": (0, 0, 0, 3),
    "partial and missed": (1, 0, 0.2, 2),
    "mixed": (0.7, 0.4, 0.15, 2),
    "mixed and unavailable": (0.7, 0.4, 0.15, 5),
}
RUNS, TRIALS = 70, 9


def table_of(design):
    """Choices at random, in runs of 1 to 9 trials, two to a person, under a condition that keeps changing."""
    rng, (obtained, forgone, missed, options) = np.random.default_rng(0), DESIGNS[design]
    shape = RUNS, TRIALS
    payoffs = rng.normal(20, 90, (*shape, options)) * (rng.random((*shape, options)) < 0.85)
    available = (rng.random(payoffs.shape) < 0.6) | (np.arange(options) == rng.integers(2, size=(*shape, 1)))
    kept = np.arange(TRIALS) < rng.integers(1, TRIALS + 1, (RUNS, 1))
    runs = plain.play(
        "chance",
        {},
        payoffs,
        rng,
        obtained=rng.random(shape) < obtained,
        forgone=(rng.random(shape) < forgone) & kept,
        missed=(rng.random(shape) < missed) | ~kept,
        available=available if "unavailable" in design else True,
    )
    condition = rng.integers(2, size=shape)
    table = runs.table(np.arange(RUNS) // 2, condition=condition)[kept.ravel()]
    return runs, parse_trials(table, mapping=None if "unavailable" in design else {"available": "all"}), kept


@pytest.fixture(scope="module")
def designs():
    return {design: table_of(design) for design in DESIGNS}


def by_trial(learner, values, cells, kept):
    """Each trait as [run, trial]."""
    rows = np.zeros(kept.shape, int)
    rows[kept] = cells.of_row
    return dict(zip(learner.meanings, np.moveaxis(learner.traits_at(values)[rows], 2, 0), strict=True))


def test_every_learner_has_a_plain_version():
    assert set(NAMES) - set(PRESETS) == set(plain.LEARNERS)


@pytest.mark.parametrize("name", RULES)
def test_a_rule_has_the_plain_likelihood(designs, name):
    rng = np.random.default_rng(0)
    for number, (design, (runs, trials, kept)) in enumerate(designs.items()):
        rule = as_learner(name).prepared(trials)
        within = factors_of(trials, ["condition"] * (number % 2), rule.latents)
        cells = cells_of(trials, within)
        values = rng.normal(0, 0.5, (len(cells.person), len(rule.meanings)))
        expected = plain.chances(name, by_trial(rule, values, cells, kept), runs, unit=100)
        exact = rule.likelihood(trials, cells, dtype=np.float64)
        assert exact.probabilities([values]) == pytest.approx(expected[~np.isnan(expected)], rel=1e-8), design
        # The sampler's own, in single precision.
        by_person = np.nansum(np.log(expected).reshape(RUNS // 2, -1), axis=1)
        assert rule.likelihood(trials, cells).by_person(values) == pytest.approx(by_person, 1e-4, 1e-4), (
            design
        )


def test_vpp_loses_nothing_without_the_published_weight(designs):
    runs, trials, _ = designs["partial"]
    same = {"rate": 0.3, "shape": 0.6, "loss_aversion": 1.7, "retention": 0.4}
    published = same | {"consistency": 2, "weight": 0.25, "after_gain": 0.1, "after_loss": -0.2}
    ours = same | {"consistency": 1, "after_gain": 0.6, "after_loss": -1.2}
    found = learning.log_likelihood(trials, pd.DataFrame({"person": trials.people} | ours), model="vpp")
    expected = np.nansum(np.log(plain.chances("vpp", published, runs, unit=100)))
    assert found["log_likelihood"].sum() == pytest.approx(expected)


@pytest.mark.parametrize("design", ["full", "partial and missed", "mixed"])
def test_extended_isaw_has_the_plain_likelihood(designs, design):
    (runs, trials, kept), rng = designs[design], np.random.default_rng(0)
    learner = ISaw(learning.Model(mu=(1, 3), w=0.37).for_estimation(), extended=True)
    cells = cells_of(trials, factors_of(trials, ["condition"], learner.latents))
    values = rng.normal(0, 0.6, (len(cells.person), 6))
    expected = plain.chances("isaw-extended", by_trial(learner, values, cells, kept), runs)
    found = learner.likelihood(trials, cells, 1).probabilities([values])
    assert found == pytest.approx(expected[~np.isnan(expected)], abs=2e-4)


def test_extended_isaw_without_habit_is_the_published_one(designs, traits_of):
    (runs, trials, _), traits = designs["full"], traits_of(map(str, range(RUNS // 2)), invariant=True)
    expected = plain.chances("isaw-extended", dict(traits.iloc[0, 1:6], habit=0), runs)
    total = learning.log_likelihood(trials, traits)["log_likelihood"].sum()
    assert total == pytest.approx(np.nansum(np.log(expected)))


def fits_its_likelihood(name, traits, runs, least=1e-3):
    """Whether whole sequences come as often as the likelihood says. Every run meets the same problem."""
    sequences, first, counts = np.unique(runs.choice, axis=0, return_index=True, return_counts=True)
    some = plain.Runs(sequences, runs.payoffs[first], runs.available[first])
    chances = np.nanprod(plain.chances(name, traits, some), axis=1)
    starts = pd.Series(counts).groupby(sequences[:, 0]).transform("sum").to_numpy()
    common = starts * chances >= 5
    observed, expected = counts[common], (starts * chances)[common]
    assert (chances > 0).all()
    assert common.sum() > 10
    # The rare ones are pooled.
    observed, expected = (np.append(each, len(runs.choice) - each.sum() + 5) for each in (observed, expected))
    return stats.chisquare(observed, expected).pvalue > least


@pytest.fixture(scope="module", params=[2, 3])
def one_problem(request):
    """Many people in one problem, with a trial that is missed, and each kind of feedback."""
    people, options, rng = 4000, request.param, np.random.default_rng(0)
    payoffs = np.broadcast_to(rng.normal(0.3, 1, (7, options)), (people, 7, options))
    available = np.ones(payoffs.shape, bool)
    available[:, 1, 2:] = available[:, 4, : options - 2] = False
    feedback = {"obtained": [[1, 1, 1, 1, 0, 1, 1]], "forgone": [[0, 1, 0, 0, 0, 1, 0]]}
    design = {key: np.array(each, bool) for key, each in feedback.items()}
    design |= {"missed": np.arange(7)[None] == 2, "available": available}
    runs, condition = plain.play("chance", {}, payoffs, rng, **design), np.array([[0, 0, 0, 1, 1, 0, 1]])
    trials = parse_trials(runs.table(condition=condition))
    shown = (
        np.tile(design["obtained"][0] & ~design["missed"][0], people),
        design["forgone"][..., None] & available,
    )
    draws = rng.random(len(trials.choice))
    replay = Replay(
        trials.choice, payoffs.reshape(-1, options), shown[0], shown[1].reshape(-1, options), draws
    )
    return payoffs, design, trials, cells_of(trials, factors_of(trials, ["condition"], ())), replay, condition


@pytest.mark.parametrize("name", [*RULES[1:8], RULES[-1], "isaw-extended"])
def test_simulated_sequences_come_as_often_as_the_likelihood_says(one_problem, name):
    payoffs, design, trials, cells, replay, condition = one_problem
    learner, rng = as_learner(name), np.random.default_rng(1)
    if name == "isaw-extended":
        if len(trials.options) > 2:
            assert "same two options" in learner.unsuited(trials)
            return
        learner = replace(learner, model=learner.model.for_estimation())
    latents = rng.normal(0, 0.3, (2, len(learner.meanings))) - 0.4 * (name == "isaw-extended")
    traits = dict(
        zip(learner.meanings, np.moveaxis(learner.traits_at(latents)[condition], 2, 0), strict=True)
    )
    played = replay.played(trials, learner.player(trials, cells)(np.tile(latents, (len(payoffs), 1)), replay))
    runs = plain.Runs(
        played.choice.reshape(payoffs.shape[:2]), played.payoffs.reshape(payoffs.shape), design["available"]
    )
    assert fits_its_likelihood(name, traits, runs)
    assert fits_its_likelihood(name, traits, plain.play(name, traits, payoffs, rng, **design))
    swapped = {trait: values[:, ::-1] for trait, values in traits.items()}
    assert not fits_its_likelihood(name, swapped, runs)


def test_the_delta_rule_reaches_the_reference_maximum(run, shared):
    file = shared / "data" / "gershman2018_exp2.csv.gz"
    fit = run("learn", "fit", file, "--model", "delta", "--pooled", "--json").json
    assert (fit["choices"], fit["converged"]) == (7920, True)
    assert fit["log_likelihood"] == pytest.approx(-2792.5353, abs=1e-4)
    estimates = {name: each["estimate"] for name, each in fit["traits"].items()}
    assert estimates == pytest.approx(
        {"rate": 0.620383, "sensitivity": 0.378693, "stickiness": -0.085048}, abs=2e-5
    )


def test_the_iowa_file_is_fitted_unedited(run, shared):
    file = shared / "data" / "igt_steingroever2015.csv.gz"
    fit = run("learn", "fit", file, "--model", "pvl-delta", "--pooled", "--json").json
    rows = pd.read_csv(file)
    wide = rows.assign(net=rows["win"] - rows["loss"].abs()).pivot(index="person", columns="trial")
    choice = wide["choice"].map(lambda deck: "ABCD".find(str(deck))).to_numpy(int)
    payoffs = np.where(choice[..., None] == np.arange(4), wide["net"].to_numpy(float)[..., None], np.nan)
    traits = {name: each["estimate"] for name, each in fit["traits"].items()}
    chances = plain.chances("pvl-delta", traits, plain.Runs(choice, payoffs, payoffs != np.inf), unit=100)
    assert (fit["people"], fit["choices"]) == (504, len(rows) - 504)
    assert fit["log_likelihood"] == pytest.approx(np.nansum(np.log(chances)), abs=1e-4)


def test_pooled_intervals_are_those_of_a_clustered_logit():
    """With stickiness alone, the estimate is the log odds of staying."""
    rng = np.random.default_rng(0)
    runs = plain.play("repeat", {"stickiness": rng.normal(1, 1.5, 12)}, np.ones((12, 21, 2)), rng)
    stays = (np.diff(runs.choice) == 0).sum(axis=1)
    share = stays.mean() / 20
    error = stays.std(ddof=1) * 12**0.5 / (240 * share * (1 - share))
    absent = runs.table()[:21].assign(person=99, choice="", payoff_a=np.nan, payoff_b=np.nan)
    fit = learning.fit_pooled(pd.concat([runs.table(), absent]), model="repeat", threads=1)
    expected = special.logit(share) + stats.t(11).ppf(0.975) * error * np.array([0, -1, 1])
    assert fit.traits.loc["stickiness"].tolist() == pytest.approx(expected, abs=1e-4)
    assert fit.bic == pytest.approx(np.log(240) + 480 * stats.bernoulli(share).entropy())
