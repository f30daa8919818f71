"""The grid search for L: the correlations with which simulated play comes closest to observed play."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd

from choosery.errors import InputError, LimitError, check_count, listed, unknown_name
from choosery.io.tables.reading import Source
from choosery.io.tables.spelling import respelled
from choosery.kernels.lanes import WIDTH, in_lanes
from choosery.learning import published
from choosery.learning.data.problems import Problem, ProblemsSource, Recording, parse_problems
from choosery.learning.data.traits import parse_traits
from choosery.learning.estimate.correlations import correlate
from choosery.learning.limits import MOST_TRIALS_IN_ALL
from choosery.learning.model import TRAITS, Model, ModelSource, as_model
from choosery.learning.simulate.dependence import Dependence, as_dependence
from choosery.learning.simulate.playing import PlayedProblem, block_edges, tallied
from choosery.learning.simulate.scoring import Target, as_target
from choosery.runtime.seeds import stream
from choosery.runtime.work import checkpoint, each

MOST_CANDIDATES = 20_000
_SIGNIFICANT = 0.01
# Two runs are cheap, so the final scores get more groups than the search.
_FINAL_GROUPS = 5000

Correlations = Mapping[tuple[str, str], float]


@dataclass(frozen=True, eq=False)
class Calibration:
    """The outcome of the search for L."""

    best: Dependence
    grid: pd.DataFrame
    """Each candidate's elements of L, nMSD and its Monte Carlo error, and its gap to the best; best first."""
    scores: pd.DataFrame
    """The best L against independent traits on fresh random numbers; see `score_against_independence`."""
    held_out: tuple[str, ...]

    @property
    def close(self) -> int:
        """The number of candidates within two Monte Carlo errors of the best, itself included."""
        return int((self.grid["above_best"] <= 2 * self.grid["above_best_se"]).sum())


def calibrate(
    problems: ProblemsSource,
    observed: Source,
    *,
    around: Correlations | None = None,
    points: int = 5,
    step: float = 0.15,
    groups: int = 300,
    held_out: float | Collection[str] = 0.5,
    explore_a: float | None = None,
    model: ModelSource = None,
    seed: int = 0,
    threads: int | None = None,
) -> Calibration:
    """Search a grid for the L with the lowest nMSD, and score it on problems that the search did not see.

    ``around`` maps pairs of traits to their estimated correlations (by default, the four published ones).
    The element of L behind each pair takes ``points`` values, ``step`` apart, centred on the multiple of
    ``step`` nearest to the value that gives that correlation. Every candidate meets the same random
    numbers. ``held_out`` is a share of the problems, drawn at random, or their names.
    """
    parsed, model = parse_problems(problems, explore_a), as_model(model)
    model.require_whole("The search for L")
    target = as_target(observed, parsed)
    held = _held_out(target.problems, held_out, seed)
    elements, candidates = _grid(published.CORRELATIONS if around is None else around, points, step)
    searched = [problem for problem in matched(parsed, target) if problem.name not in held]
    losses = _losses(searched, target, candidates, model, groups, stream(seed, "search"), threads).mean(
        axis=0
    )
    best = int(losses[:, 0].argmin())
    grid = elements.assign(
        nmsd=losses[:, 0],
        nmsd_se=_jackknife_error(losses),
        above_best=losses[:, 0] - losses[best, 0],
        above_best_se=_jackknife_error(losses - losses[best]),
    )
    sets = {"searched": [problem.name for problem in searched]} | ({"held out": held} if held else {})
    scores = score_against_independence(parsed, target, candidates[best], sets, model, seed, threads)
    return Calibration(candidates[best], grid.sort_values("nmsd", ignore_index=True), scores, tuple(held))


def significant_correlations(traits: Source) -> Correlations:
    """The pairs whose point estimates correlate at the 1% level, which is how the paper chose its grid."""
    found = correlate(pd.DataFrame(parse_traits(traits)[1], columns=TRAITS)).query(
        f"p_value < {_SIGNIFICANT}"
    )
    return {(row.first, row.second): row.correlation for row in found.itertuples()}


def score_against_independence(
    problems: list[Problem],
    target: Target,
    dependence: Dependence,
    sets: Mapping[str, Collection[str]],
    model: Model,
    seed: int,
    threads: int | None,
) -> pd.DataFrame:
    """For each named set of problems: nMSD with and without correlations, and their difference.

    The difference has two standard errors: from the simulation, and from the choice of problems.
    """
    problems = matched(problems, target)
    groups = min(
        _FINAL_GROUPS, *(MOST_TRIALS_IN_ALL // (problem.trials * problem.players) for problem in problems)
    )
    pair = [dependence, as_dependence(None)]
    losses, rows = _losses(problems, target, pair, model, groups, stream(seed, "final"), threads), {}
    for label, names in sets.items():
        some = losses[[problem.name in names for problem in problems]]
        differences = some[:, 0] - some[:, 1]
        rows[label] = {
            "count": len(some),
            "correlated": some[:, 0, 0].mean(),
            "independent": some[:, 1, 0].mean(),
            "difference": differences[:, 0].mean(),
            "simulation_se": _jackknife_error(differences.mean(axis=0)),
            "problems_se": pd.Series(differences[:, 0]).sem(),
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("problems")


def matched(problems: list[Problem], target: Target) -> list[Problem]:
    """The problems that were observed."""
    names = respelled([problem.name for problem in problems], target.problems)
    by_name = {name: replace(problem, name=name) for name, problem in zip(names, problems, strict=True)}
    if isinstance(problems[0], Recording):
        raise InputError("The search for L needs the games or lotteries themselves, not recorded trials.")
    if list(problems[0].statistics) != target.statistics:
        raise InputError(
            f"{target.source}: these problems need the columns {listed(problems[0].statistics)}."
        )
    if unknown := [name for name in target.problems if name not in by_name]:
        raise InputError(
            f"{target.source}: problem {listed(unknown)} is not among the problems. Add it to them."
        )
    return [by_name[name] for name in target.problems]


def _held_out(names: tuple[str, ...], held_out: float | Collection[str], seed: int) -> list[str]:
    if isinstance(held_out, int | float):
        if not 0 <= held_out < 1:
            raise InputError(f"held_out is {held_out}. Give a share from 0 to below 1.")
        picked = stream(seed, "held out").permutation(len(names))[: int(held_out * len(names))]
        return [names[place] for place in sorted(picked)]
    chosen = list(map(str, held_out))
    if unknown := [name for name in chosen if name not in names]:
        raise unknown_name("held_out", "problem", unknown[0], names)
    if set(chosen) == set(names):
        raise InputError("Every problem is held out. Leave some for the search.")
    return chosen


def _grid(around: Correlations, points: int, step: float) -> tuple[pd.DataFrame, list[Dependence]]:
    """The candidates whose columns can have unit length."""
    check_count("points", points, 1, MOST_CANDIDATES)
    if not around or not 0 < step < 1:
        raise InputError(
            "The search needs at least one correlated pair of traits, and a step between 0 and 1."
        )
    if points ** len(around) > MOST_CANDIDATES:
        raise LimitError(
            f"{points} points for {len(around)} pairs make over {MOST_CANDIDATES:,}. Give fewer."
        )
    if unknown := [trait for pair in around for trait in pair if trait not in TRAITS]:
        raise unknown_name("around", "trait", unknown[0], TRAITS)
    columns, rows = np.sort([[TRAITS.index(trait) for trait in pair] for pair in around]).T
    estimated = np.eye(len(TRAITS))
    estimated[rows, columns] = list(around.values())
    centres = np.round(Dependence.from_correlations(estimated).loadings[rows, columns] / step)
    values = (
        step * (centres + np.array(list(product(range(points), repeat=len(around)))) - points // 2)
    ).round(12)
    loadings = np.zeros((len(values), *estimated.shape))
    loadings[:, rows, columns] = values
    spare = 1 - (loadings**2).sum(axis=1)
    feasible = (spare > 1e-9).all(axis=1)
    if not feasible.any():
        raise InputError("No point of the grid is a possible L. Give a smaller step.")
    loadings = loadings[feasible] + np.sqrt(spare[feasible])[:, None] * np.eye(len(TRAITS))
    names = [f"L[{TRAITS[row]},{TRAITS[column]}]" for row, column in zip(rows, columns, strict=True)]
    return pd.DataFrame(values[feasible], columns=names), list(map(Dependence, loadings))


def _losses(
    problems: list[Problem],
    target: Target,
    candidates: list[Dependence],
    model: Model,
    groups: int,
    rng: np.random.Generator,
    threads: int | None,
) -> np.ndarray:
    """[problem, candidate, 1 + lanes]: the nMSD from all groups, then with each lane's groups left out."""
    check_count(
        "groups", groups, WIDTH, min(MOST_TRIALS_IN_ALL // (each.trials * each.players) for each in problems)
    )
    real = in_lanes(np.ones(groups))
    kept = real[:, :, None] * np.column_stack([np.ones(WIDTH), 1 - np.eye(WIDTH)])
    weights = (kept / kept.sum(axis=(0, 1))).reshape(real.size, -1).T

    def of_problem(task: tuple[Problem, np.random.Generator]) -> list[np.ndarray]:
        problem, own_rng = task
        session = PlayedProblem.of(problem, model, range(groups), own_rng)
        normals = own_rng.standard_normal((*session.seats, len(TRAITS)))
        edges, place = block_edges(problem.trials, len(target.variances)), target.problems.index(problem.name)
        traits, columns, losses = np.empty((len(TRAITS), *session.seats)), np.zeros((len(TRAITS),) * 2), []
        for candidate in candidates:
            checkpoint()
            for trait in np.flatnonzero((candidate.loadings != columns).any(axis=0)).tolist():
                traits[trait] = candidate.trait(model, trait, normals)
            columns = candidate.loadings
            by_group = np.moveaxis(tallied(problem, session.play(traits), edges), -1, 1)
            means = (weights @ by_group.reshape(real.size, -1)).reshape(-1, *by_group.shape[2:])
            losses.append(target.deviations(means, place).mean(axis=(1, 2)))
        return losses

    tasks = list(zip(problems, rng.spawn(len(problems)), strict=True))
    return np.array(each(of_problem, tasks, "Simulating each L", threads))


def _jackknife_error(losses: np.ndarray) -> np.ndarray:
    return losses[..., 1:].std(axis=-1) * np.sqrt(WIDTH - 1)
