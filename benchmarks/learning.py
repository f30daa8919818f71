"""I-SAW on simulated players of generated market entry games (50 trials each), and on the real people of
CPC18's first set. There is no packaged peer. The baseline is plain NumPy and SciPy: it tabulates the samples,
then runs L-BFGS-B at each μ and at every 0.01 of w. It is timed on the first four people, with both sides
within the published bounds, and the comparison counts only if choosery's likelihood is at least as high for
each. Library times include checking the table; commands are timed as whole processes.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.harness import REFERENCE, Result, command, timed
from benchmarks.learning_baseline import Person
from choosery import learning

_BASELINE_PEOPLE = 4


def run() -> Iterator[Result]:
    games = learning.random_games(10, seed=11)
    tables = {
        people: learning.simulate_trials(
            games, learning.draw_traits(people, correlation="published", seed=people)
        )
        for people in (12, 120, 1200)
    }
    yield from _fitting(tables)
    yield from _continuous_payoffs()
    yield from _simulation()
    yield from _joint(tables)
    yield from _real_people()


def _fitting(tables: dict[int, pd.DataFrame]) -> Iterator[Result]:
    learning.fit_traits(tables[12])
    for people, trials in tables.items():
        seconds, _ = timed(partial(learning.fit_traits, trials, threads=1), 3 if people < 1000 else 1)
        what = f"I-SAW point estimates, {people:,} people × 500 trials, one thread"
        yield Result(what, "library", seconds, "s", at_most=max(1, people / 60))
        if people == 120:
            published = learning.Model(bounds="published")
            seconds, fitted = timed(partial(learning.fit_traits, trials, model=published, threads=1), 3)
            yield Result(f"{what}, published bounds", "library", seconds, "s", at_most=2)
            yield _against_baseline(trials, fitted, seconds / people)


def _against_baseline(trials: pd.DataFrame, fitted: pd.DataFrame, seconds_each: float) -> Result:
    some, ws = fitted[:_BASELINE_PEOPLE], np.linspace(0, 0.8, 81)
    seconds, theirs = timed(
        lambda: [Person(trials[trials["person"] == name], 0.66).fit(ws) for name in some["person"]]
    )
    lead = some["log_likelihood"].to_numpy() - theirs
    ratio = seconds / len(some) / seconds_each if lead.min() > -1e-6 else np.nan
    peer = f"NumPy, SciPy: {seconds / len(some):.2f} s a person; log-likelihood {lead.mean():.2f} lower"
    return Result(
        "I-SAW point estimates against the baseline", "library", ratio, "×", at_least=100, peer=peer
    )


def _continuous_payoffs() -> Iterator[Result]:
    rng, people, length = np.random.default_rng(0), 10, 400
    person, trial = np.indices((people, length)).reshape(2, -1)
    payoffs = pd.DataFrame({"person": person + 1, "problem": 1, "trial": trial, "choice": "A"}).assign(
        payoff_a=rng.normal(0.3, 3, len(trial)), payoff_b=rng.normal(0, 1, len(trial))
    )
    trials = learning.simulate_trials(payoffs, learning.draw_traits(people))
    seconds, _ = timed(lambda: learning.fit_traits(trials, threads=1))
    what = "I-SAW point estimates, 400 trials with continuous payoffs, one thread"
    yield Result(what, "library", seconds / people, "s a person", at_most=1)


def _simulation() -> Iterator[Result]:
    games = learning.random_games(40, seed=12)
    observed = learning.simulate_statistics(games, groups=16, correlation="published")
    for kind, problems, groups, decisions in (
        ("market entry", games, 5_000, 40 * 4 * 50),
        ("lotteries", learning.random_lotteries(40), 10_000, 40 * 100),
    ):
        seconds, _ = timed(partial(learning.simulate_statistics, problems, groups=groups, threads=1), 3)
        rate = groups * decisions / seconds / 1e6
        yield Result(
            f"I-SAW simulation, {kind}, one thread", "library", rate, "million decisions/s", at_least=30
        )
    seconds, found = timed(lambda: learning.calibrate(games, observed, held_out=0, threads=1))
    what = f"Search for L: {len(found.grid)} points × 40 games × 300 groups, one thread"
    yield Result(what, "library", seconds, "s", at_most=60)


def _joint(tables: dict[int, pd.DataFrame]) -> Iterator[Result]:
    learning.fit_jointly(tables[12][:100])
    times = []
    for people in 120, 1200:
        seconds, fit = timed(partial(learning.fit_jointly, tables[people]))
        times.append(seconds)
        what = f"I-SAW joint estimate to convergence, {people:,} people × 500 trials"
        yield Result(what, "library", seconds if fit.converged else np.nan, "s", at_most=people / 8)
    yield Result(
        "I-SAW joint estimate, 1,200 people over 120", "library", times[1] / times[0], "×", at_most=11
    )


def _real_people() -> Iterator[Result]:
    real = REFERENCE / "data" / "cpc18_set1.csv"
    if real.exists():
        for state, cold in ("", False), (", first run", True):
            done = command("learn", "fit", real, cold=cold)
            what = f"learn fit, CPC18's 125 people{state}"
            yield Result(what, "command", done.seconds, "s", at_most=10, megabytes=done.megabytes)
