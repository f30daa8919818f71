from fractions import Fraction
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.learning_baseline import Person
from choosery import InputError, LimitError, learning


@pytest.mark.parametrize(
    ("mu", "expected"),
    [
        (1, [0.966000, 0.684450, 0.198885, 0.759361, 0.216910]),
        (2, [0.966000, 0.684450, 0.103651, 0.878178, 0.268220]),
        (3, [0.966000, 0.666501, 0.157617, 0.928676, 0.283643]),
    ],
)
def test_worked_example(worked, traits_of, mu, expected):
    table = learning.choice_probabilities(worked, traits_of(mu=mu), explore_a=0.66)
    assert table["probability_a"].to_numpy() == pytest.approx([0.66, *expected], abs=1e-6)


@pytest.mark.parametrize(
    ("mu", "expected"), [(1, [-174.078119, -336.495358]), (3, [-181.810240, -348.541219])]
)
def test_real_people_match_reference_values(shared, traits_of, mu, expected):
    trials = pd.read_csv(shared / "data" / "cpc18_set1.csv").query("person <= 10101")
    traits = traits_of([10100, 10101], epsilon=0.12, pi=0.3, mu=mu, rho=0.1, w=0.4)
    assert learning.log_likelihood(trials, traits)["log_likelihood"].to_numpy() == pytest.approx(
        expected, abs=1e-6
    )


def listed_chance(past, mu, rho, w, memory):
    """P(A) when exploiting, from every sample in turn, in exact arithmetic."""
    pool, mean, chance = past[-memory:], Fraction(sum(past), len(past)), 0.0
    draws = [(value, (1 - rho) / len(pool)) for value in pool] + [(past[-1], rho)]
    for sample in product(draws, repeat=mu):
        lead = (1 - w) * Fraction(sum(value for value, _ in sample), mu) + w * mean
        chance += np.prod([weight for _, weight in sample]) * (0.5 if lead == 0 else lead > 0)
    return chance


@given(
    differences=st.lists(st.integers(-3, 3), min_size=2, max_size=5),
    mu=st.integers(1, 5),
    rho=st.sampled_from([0, 0.15, 1]),
    w=st.sampled_from([Fraction(n, 6) for n in range(7)]),
    memory=st.sampled_from([1, 2, 3, 100]),
    unit=st.sampled_from([1, 0.1, 1e-7, 1e9 / 3]),
)
def test_counting_sums_equals_listing_samples(traits_of, differences, mu, rho, w, memory, unit):
    # B's payoff keeps moving, so there is always some surprise, and π = 0 leaves exploiting alone.
    b = np.arange(1, len(differences) + 1)
    trials = pd.DataFrame(
        {
            "person": "p",
            "problem": 1,
            "trial": b,
            "choice": "B",
            "payoff_a": (b + differences) * unit,
            "payoff_b": b * unit,
        }
    )
    traits = traits_of(epsilon=0, pi=0, mu=mu, rho=rho, w=float(w))
    ours = learning.choice_probabilities(trials, traits, model=learning.Model(memory=memory))[
        "probability_a"
    ][1:]
    assert list(ours) == pytest.approx(
        [listed_chance(differences[:t], mu, rho, w, memory) for t in b[:-1]], abs=1e-12
    )


def test_continuous_payoffs_match_plain_numpy(traits_of):
    rng = np.random.default_rng(0)
    trials = pd.DataFrame(
        {
            "person": "p",
            "problem": np.repeat([1, 2], [40, 9]),
            "trial": range(49),
            "choice": rng.choice(["A", "B"], 49),
        }
    ).assign(payoff_a=rng.normal(size=49), payoff_b=rng.normal(size=49))
    plain = Person(trials, invariant=False)
    expected = plain.log_likelihood((0.1, 0.4, 0.15), plain.exploit(3, np.array([0.3]))[0])
    assert learning.log_likelihood(trials, traits_of(mu=3))["log_likelihood"][0] == pytest.approx(
        expected, abs=1e-9
    )


def test_an_impossible_choice_has_no_likelihood_at_all(worked, traits_of):
    scores = learning.log_likelihood(worked.assign(payoff_a=5), traits_of(epsilon=0, pi=0))
    assert scores.loc[0, ["impossible", "log_likelihood"]].tolist() == [3, -np.inf]


@pytest.mark.parametrize("payoff", [1, 0.1])
def test_no_surprise_means_certain_inertia_even_at_pi_zero(worked, traits_of, payoff):
    trials = worked.assign(choice="B", payoff_a=payoff, payoff_b=0)
    probabilities = learning.choice_probabilities(trials, traits_of(epsilon=0, pi=0))["probability_a"]
    assert list(probabilities) == [0.5, 1, 0, 0, 0, 0]


@pytest.mark.parametrize("invariant", [True, False])
def test_the_table_of_traits_says_how_the_first_gap_is_measured(worked, traits_of, invariant):
    plain = Person(worked, invariant=invariant)
    expected = plain.log_likelihood((0.1, 0.4, 0.15), plain.exploit(2, np.array([0.3]))[0])
    for traits, model in (
        (traits_of(invariant=invariant), None),
        (traits_of(invariant=not invariant), learning.Model(invariant=invariant)),
    ):
        scores = learning.log_likelihood(worked, traits, model=model)
        assert scores["log_likelihood"][0] == pytest.approx(expected, abs=1e-10)


def test_a_table_of_two_models_is_refused(worked, traits_of):
    with pytest.raises(InputError, match=r"person q\): memory is .7.. Give everybody the same"):
        learning.log_likelihood(worked, traits_of("pq", memory=[6, 7]))


def test_equal_first_payoffs_are_a_full_surprise(worked, traits_of):
    trials = worked.assign(payoff_b=3)
    probabilities = learning.choice_probabilities(trials, traits_of(invariant=True, epsilon=0))[
        "probability_a"
    ]
    assert probabilities[1] == pytest.approx(0.4 + 0.6 * 0.5)


def test_without_a_first_gap_the_second_choice_is_inert(worked, traits_of):
    trials, model = worked.assign(choice=list("BABABB")), learning.Model(first_gap=False)
    assert learning.choice_probabilities(trials, traits_of(), model=model)["probability_a"][
        1
    ] == pytest.approx(0.05)


def test_too_many_sums_are_refused(traits_of):
    payoffs = np.random.default_rng(0).normal(size=200)
    trials = pd.DataFrame(
        {"person": "p", "problem": 1, "trial": range(200), "choice": "A", "payoff_a": payoffs, "payoff_b": 0}
    )
    with pytest.raises(LimitError, match="person p: a problem has too many different payoffs"):
        learning.log_likelihood(trials, traits_of(mu=8))
