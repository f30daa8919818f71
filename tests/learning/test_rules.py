"""Users' own rules: the tape against NumPy, the files that hold them, and their settings."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import special

from choosery import InputError, learning
from choosery.learning.data.conditions import cells_of
from choosery.learning.data.reading import parse_trials
from choosery.learning.learners.catalogue import as_learner
from validation import plain_learners as plain

# Each keeps moderate numbers moderate, and has no jump that rounding could cross.
OPERATIONS = [
    lambda a, b, c, _: a * b + c,
    lambda a, b, c, _: a * b + b * c,
    lambda a, b, c, _: (a * b + c) * np.tanh(a * b),
    lambda a, b, c, _: a + a,
    lambda a, b, c, _: 1 * a - b + 0,
    lambda a, b, c, _: a / (1 + abs(b)),
    lambda a, b, c, _: np.where(a > b + 0.123, a, c),
    lambda a, b, c, _: np.where(~(a <= 0.321) & (b >= -0.567) | (c == 7.5), b, -c),
    lambda a, b, c, _: np.maximum(a, b) - np.minimum(b, c),
    lambda a, b, c, _: np.exp(-np.square(a)) + np.log1p(abs(b)) + np.sqrt(1 + c * c),
    lambda a, b, c, _: np.tanh(a) ** 3 + (-1 - abs(b)) ** -1 + np.tanh(c) ** 10,
    lambda a, b, c, _: (0.5 + abs(a)) ** np.tanh(b) + 2 ** np.clip(c, -1, 1),
    lambda a, b, c, _: special.expit(a) * np.sign(b + 0.789),
    lambda a, b, c, recall: recall(a),
    lambda a, b, c, _: a.sum() / 3 - np.mean(b),
    lambda a, b, c, _: a.max() + np.min(b),
]
MEMORIES = "x", "y", "z"


def random_rule(seed, ones=1):
    """In a rule, one number stands for the same in each option. NumPy needs ``ones`` to see it so."""

    def step(trial, memory, traits):
        rng, decay = np.random.default_rng(seed), traits.positive("decay")
        pool = [trial.chosen, trial.seen, trial.payoff, trial.obtained, trial.option, 1 / trial.number]
        pool += [traits.real("a"), traits.share("b"), *(getattr(memory, name) for name in MEMORIES)]
        for _ in range(rng.integers(3, 14)):
            operands = [ones * pool[n] for n in rng.integers(len(pool), size=3)]
            operation = OPERATIONS[rng.integers(len(OPERATIONS))]
            pool.append(np.clip(operation(*operands, lambda each: memory.recall(each, decay)), -3, 3))
        # Some take another's old value, in either order, or an input, or a trait.
        old = [getattr(memory, name) for name in MEMORIES]
        for name in MEMORIES:
            source = (old, pool, pool[-3:])[rng.integers(3)]
            setattr(memory, name, source[rng.integers(len(source))])
        kept = memory.x + 0.5 * memory.y - memory.z + old[0]
        return pool[-1] + kept + (pool[6] + pool[7] + decay) * trial.chosen

    return step


class PlainMemory:
    def __init__(self, options):
        self.x = self.y = self.z = np.zeros(options)
        self.pasts, self.calls = {}, 0

    def recall(self, value, decay):
        self.calls += 1
        past = self.pasts.setdefault(self.calls, [])
        past.append(value)
        return sum(each * (age + 1.0) ** -decay for age, each in enumerate(reversed(past)))


def evaluated(step, traits, choice, payoffs):
    """The function itself, called on arrays trial by trial."""
    ones, memory = np.ones(payoffs.shape[1]), PlainMemory(payoffs.shape[1])
    own = SimpleNamespace(**dict.fromkeys(["real", "share", "positive"], lambda name: traits[name] * ones))
    for t in range(len(choice) - 1):
        payoff, option, memory.calls = np.nan_to_num(payoffs[t]), ones.cumsum() - 1, 0
        trial = SimpleNamespace(
            chosen=ones * (option == choice[t]),
            seen=ones * ~np.isnan(payoffs[t]),
            payoff=payoff,
            obtained=ones * payoff[choice[t]],
            option=option,
            number=ones + t,
        )
        yield special.softmax(step(trial, memory, own))[choice[t + 1]]


@pytest.mark.parametrize("forgone", [False, True, [[True, False, False] * 2]])
def test_random_rules_run_as_numpy_runs_them(forgone):
    rng = np.random.default_rng(0)
    runs = plain.play("chance", {}, rng.normal(size=(2, 6, 3)), rng, forgone=forgone)
    trials = parse_trials(runs.table())
    for seed in rng.integers(2**32, size=100) + np.sum(forgone):
        step, values = random_rule(seed, np.ones(3)), rng.normal(0, 0.5, (2, 3))
        rule = learning.rule(random_rule(seed))
        people = [dict(zip(rule.meanings, own, strict=True)) for own in rule.traits_at(values)]
        expected = [
            list(evaluated(step, *run)) for run in zip(people, runs.choice, runs.payoffs, strict=True)
        ]
        found = rule.likelihood(trials, cells_of(trials), dtype=np.float64).probabilities([values])
        assert found == pytest.approx(np.ravel(expected), rel=1e-7), seed


OWN = """import math
import numpy as np

def step(trial, memory, traits):
    memory.value += traits.share("rate") * trial.seen * (trial.payoff - memory.value)
    return {}
"""
UTILITY = 'traits.positive("sensitivity") * memory.value + traits.real("stickiness") * trial.chosen'


@pytest.fixture
def trials(run, bandit):
    bandit().to_csv("trials.csv", index=False)
    return "trials.csv"


def write(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return name


def pooled(run, model):
    return run("learn", "fit", "trials.csv", "--model", model, "--pooled", "--threads", 1, "--json")


def test_a_rule_in_a_file_fits_as_the_one_built_in(run, trials):
    write("own.py", OWN.format(UTILITY) + "other = step\n")
    expected = pooled(run, "delta").json
    for model, name in ("own.py", "own"), ("own.py:other", "other"):
        fit = pooled(run, model).json
        assert (fit["model"], fit["log_likelihood"]) == (name, pytest.approx(expected["log_likelihood"]))
        assert fit["traits"]["rate"] == pytest.approx(expected["traits"]["rate"], abs=1e-3)


@pytest.mark.parametrize(
    ("utility", "message"),
    [
        ("memory.value if trial.obtained > 0 else 0", "own.py, line 6: if, and, or, max and min cannot"),
        ("math.exp(memory.value)", "own.py, line 6: the math module"),
        ("trial.payof", "own.py, line 6: a trial has no payof"),
        ("memory.valeu", "memory.valeu is read but never set"),
        ("memory.value +* 2", "line 6"),
        ("memory.value[0]", "options cannot be indexed"),
        ("np.sin(memory.value)", "np.sin cannot be used"),
        ("None", "returns nothing"),
        ("traits.beta * memory.value", 'Write traits.share("beta")'),
        ('traits.real("Rate")', 'two different traits are called "Rate"'),
        ('traits.real("rate_sd")', 'cannot be called "rate_sd"'),
        ('traits.real("Person")', 'cannot be called "Person"'),
        ('[traits.real("idle"), memory.value][1]', "idle has no effect"),
        ("memory.recall(trial.payoff, trial.number)", "changes by trial"),
        ("np.log(memory.value - 100)", "makes some choice impossible"),
    ],
)
def test_a_faulty_rule_is_named_with_its_remedy(run, trials, utility, message):
    outcome = pooled(run, write("own.py", OWN.format(utility)))
    assert outcome.status == 2
    assert message in outcome.err + outcome.out


def test_a_rule_that_gives_no_number_is_not_played(bandit):
    with pytest.raises(InputError, match="gives a utility that is not a number"):
        learning.simulate_learner(bandit(), lambda trial, memory, traits: np.log(trial.payoff - 100))


def test_settings_fix_and_share_a_rule_s_traits(run, trials, bandit):
    Path("models").mkdir()
    write("models/own.py", OWN.format(UTILITY))
    rule = as_learner(write("models/m.toml", 'learner = "own.py"\nrate = 0.25\nshared = "sensitivity"'))
    assert (rule.personal, rule.latents) == (["stickiness"], ["stickiness", "sensitivity"])
    fit = pooled(run, "models/m.toml").json
    assert fit["traits"]["rate"] == {"estimate": 0.25, "low": None, "high": None}
    assert fit["aic"] == pytest.approx(4 - 2 * fit["log_likelihood"])
    write("still.toml", 'learner = "delta"\nrate = 0\nsensitivity = 1\nstickiness = 0')
    for model in "still.toml", "chance":
        assert pooled(run, model).json["log_likelihood"] == pytest.approx(132 * np.log(0.5))
        assert run("learn", "play", trials, "--model", model, "--out", "played.csv").status == 0
        assert "nothing to estimate" in run("learn", "fit", trials, "--model", model).err


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("rate = 2", "rate is 2. Give one number from 0 to 1"),
        ("rate = true", "rate is True"),
        ("rate = [0, 1]", "Give one number"),
        ("self = 1", 'unknown trait "self"'),
        ('shared = [["rate"]]', "unknown trait"),
        ("unit = 100", "Leave out unit"),
    ],
)
def test_faulty_settings_are_refused(run, setting, message):
    with pytest.raises(InputError, match=f"m.toml: .*{message}"):
        as_learner(write("m.toml", f'learner = "delta"\n{setting}'))


def test_iowa_traits_keep_their_unit_in_other_trials(run):
    """These payoffs alone would have a unit of 10."""
    rng, traits = np.random.default_rng(0), {"rate": 0.3, "shape": 0.5, "loss_aversion": 2, "consistency": 1}
    runs = plain.play("chance", {}, rng.normal(0, 20, (1, 20, 4)), rng)
    table = pd.DataFrame({"person": [0]} | traits)
    settings = write("m.toml", 'learner = "pvl-delta"\nunit = 100')
    for unit, given, model in (
        (10, table, "pvl-delta"),
        (100, table.assign(unit=100), "pvl-delta"),
        (100, table, settings),
    ):
        found = learning.log_likelihood(runs.table(), given, model=model)["log_likelihood"][0]
        assert found == pytest.approx(np.nansum(np.log(plain.chances("pvl-delta", traits, runs, unit=unit))))
        assert learning.simulate_learner(runs.table(), model, traits=given)[1]["unit"].tolist() == [unit]
    assert learning.fit_jointly(runs.table(), model=settings, sweeps=20).people["unit"].tolist() == [100]
