"""A hierarchical Bayes fit of 300 simulated respondents, cut short at 1,000 draws. It has 20 coefficients,
one of them for complexity, and 12 tasks and 2 hold-outs for each person. The larger fits repeat those people,
so they have the size of a real one without its wait. Shares include their intervals. Their baseline is plain
NumPy on as many simulated people and draws. Commands are timed as whole processes, imports included.
"""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax

import choosery
from benchmarks.harness import Result, command, timed
from choosery.analysis.market.shares import effort_for
from choosery.analysis.simulated_population import MEMBERS
from choosery.core.fit import Fit, Individuals
from choosery.core.tasks import Choices
from choosery.io.tasks.designs import parse_scenarios
from choosery.simulate.respondents import simulate_choices

STUDY = choosery.Study.from_dict(
    {
        "attributes": {"price": {"levels": [10, 20, 30, 40], "better": "lower"}}
        | {name: {"levels": ["a", "b", "c", "d"], "better": "higher"} for name in "uvwxyz"},
        "model": {"complexity": ["tradeoffs"]},
        "design": {"alternatives": 3, "tasks": 12},
    }
)


def random_tasks(count: int, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    task, alternative = np.indices((count, 3)).reshape(2, -1) + 1
    levels = {each.name: rng.choice(each.levels, len(task)) for each in STUDY.experiment.attributes}
    return pd.DataFrame({"task": task, "alternative": alternative, **levels})


def small_fit() -> Fit:
    versions = [random_tasks(12 if version else 2, version).assign(version=version) for version in range(21)]
    answers = simulate_choices(STUDY, pd.concat(versions), people=300)
    return choosery.fit(STUDY, answers, choosery.HierarchicalBayes(draws=250))


def enlarged(fit: Fit, people: int) -> Fit:
    """The same people, over and over, with 100 draws each."""
    choices, own = fit.choices, fit.individuals
    each = len(choices) // len(choices.people)
    who, rows = np.arange(people) % len(choices.people), np.arange(people * each) % len(choices)
    names, person = tuple(f"R{n}" for n in range(people)), np.arange(people).repeat(each)
    draws = own.draws[:100].take(who, axis=1)
    return replace(
        fit,
        choices=Choices(
            choices.tasks.select(rows), choices.chosen[rows], person, names, choices.weight[rows]
        ),
        used=fit.used[rows],
        individuals=Individuals(own.mean[who], own.sd[who], own.low[who], own.high[who], draws),
    )


def numpy_shares(fit: Fit, scenarios: pd.DataFrame) -> np.ndarray:
    x, c, _ = fit.study.model.code(parse_scenarios(fit.study, scenarios))
    normals = np.random.default_rng(0).standard_normal((MEMBERS, len(fit.study.model.names)))

    def shares(mean: np.ndarray, covariance: np.ndarray, members: int) -> np.ndarray:
        gamma = (mean[0] + normals[:members] @ np.linalg.cholesky(covariance).T).T
        return softmax(x @ gamma[:-1] * np.exp(c @ gamma[-1:])[:, None], axis=1).mean(axis=-1)

    effort = effort_for(len(x))
    draws = fit.draws.select(slice(effort.draws))
    spread = [shares(*pair, effort.members) for pair in zip(draws.mean, draws.covariance[:, 0], strict=True)]
    best = shares(fit.point.mean[0], fit.point.covariance[0, 0], MEMBERS)
    return np.array([best, *np.quantile(spread, [0.025, 0.975], axis=0)])


def predictions(fit: Fit) -> Iterator[Result]:
    choosery.predict(fit, random_tasks(1, 0))
    for count in 1, 100, 1000:
        scenarios = random_tasks(count, 100)
        seconds, table = timed(partial(choosery.predict, fit, scenarios), 3)
        peer = ""
        if count == 100:
            baseline, theirs = timed(partial(numpy_shares, fit, scenarios))
            gap = abs(theirs[0].ravel() - table["share"]).max()
            peer = f"NumPy: {baseline:.2f} s, {baseline / seconds:.1f}× as long; shares within {gap:.3f}"
        what = f"Shares with intervals, {count:,} scenario{'s' * (count > 1)}"
        yield Result(what, "library", seconds, "s", at_most=1.5 if count <= 100 else 3.0, peer=peer)
    seconds = timed(partial(choosery.willingness_to_pay, fit), 3)[0]
    yield Result("Willingness to pay with intervals", "library", seconds, "s", at_most=0.5)


def run() -> Iterator[Result]:
    small = small_fit()
    yield from predictions(small)
    with tempfile.TemporaryDirectory() as name:
        saved, page, scenarios = (Path(name, each) for each in ("fit.nc", "report.html", "scenarios.csv"))
        choosery.write_report(small, page)
        choosery.write_table(random_tasks(10, 100), scenarios)
        for people in 300, 2_000, 20_000:
            fit = enlarged(small, people)
            seconds = timed(partial(choosery.write_report, fit, page), 3)[0]
            yield Result(f"Report, {people:,} people", "library", seconds, "s", at_most=2.0)
            if people == 2_000:
                seconds = timed(partial(choosery.write_individuals, fit, Path(name, "people.xlsx")))[0]
                yield Result(f"Workbook of {people:,} people", "library", seconds, "s", at_most=6.0)
                continue
            seconds = timed(lambda fit=fit: choosery.load(choosery.save(fit, saved)), 3)[0]
            yield Result(f"Save and load a fit, {people:,} people", "library", seconds, "s", at_most=2.0)
        # The file now holds the largest fit, which is beyond the sizes that every command is timed at.
        jobs = {"Report": ("report", saved, "--out", page), "10 scenarios": ("predict", saved, scenarios)}
        for what, arguments in jobs.items():
            done = command(*arguments)
            what = f"{what}, {people:,} people"
            yield Result(what, "command", done.seconds, "s", at_most=5.0, megabytes=done.megabytes)
