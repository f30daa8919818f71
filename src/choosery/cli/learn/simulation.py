"""The learning commands that simulate play, and score it against observed play."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from choosery.cli.common import Json, Seed, Threads, check_outputs, emit
from choosery.cli.learn.options import Blocks, Correlation, ExploreA, Learner, Model, Problems, written
from choosery.errors import InputError

Observed = Annotated[
    Path,
    Parameter(help="People's trials, or a table of problem, block, entry, efficiency and alternation."),
]


def problems(
    kind: Literal["games", "lotteries"], /, *, out: Path, count: int = 10, seed: Seed = 0, json: Json = False
) -> None:
    """Generate market entry games, or problems between two lotteries.

    Parameters
    ----------
    kind
        Four-player games, or one-player problems.
    out
        The table to write.
    count
        How many problems.
    """
    from choosery.learning import random_games, random_lotteries

    table = (random_games if kind == "games" else random_lotteries)(count, seed=seed)
    emit(json, {"problems": count, "out": out}, *written(table, out))


def play(
    problems: Problems,
    /,
    *,
    out: Path,
    people: int | None = None,
    correlation: Correlation = None,
    traits: Path | None = None,
    truth: Path | None = None,
    explore_a: ExploreA = None,
    model: Learner = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Write the trials of simulated people, who each play every problem.

    Parameters
    ----------
    out
        The trials table to write.
    people
        How many to draw. Default: 120, or those of a trials table.
    traits
        A table of people's traits, in place of drawing them.
    truth
        Write the traits that were drawn here.
    """
    from choosery.learning import draw_traits, simulate_learner, simulate_trials
    from choosery.learning.data.problems import parse_problems, people_of
    from choosery.learning.learners.catalogue import as_learner, published_isaw

    if traits and (people is not None or correlation or truth):
        raise InputError("--traits gives the people. Leave out --people, --correlation and --truth.")
    check_outputs([problems, traits, model, correlation], tables=[out, truth])
    if isaw := published_isaw(learner := as_learner(model)):
        parsed = parse_problems(problems, explore_a)
        names = people_of(parsed, people)
        drawn = draw_traits(len(names), correlation=correlation, model=isaw, seed=seed).assign(person=names)
        table = simulate_trials(parsed, traits or drawn, model=isaw, seed=seed)
    else:
        table, drawn = simulate_learner(
            problems,
            learner,
            people=people,
            traits=traits,
            correlation=correlation,
            explore_a=explore_a,
            seed=seed,
        )
    facts = {"people": table["person"].nunique(), "trials": len(table)}
    summary = f"Simulated people: {facts['people']:,}. Trials: {len(table):,}."
    emit(json, facts, summary, *written(table, out), *written(drawn, truth))


def simulate(
    problems: Problems,
    /,
    *,
    out: Path | None = None,
    groups: int = 2000,
    blocks: Blocks = 2,
    correlation: Correlation = None,
    traits: Path | None = None,
    explore_a: ExploreA = None,
    model: Model = None,
    seed: Seed = 0,
    threads: Threads = None,
    json: Json = False,
) -> None:
    """Predict entry, efficiency and alternation by block.

    Parameters
    ----------
    out
        Write the predictions, with their Monte Carlo errors, here.
    groups
        Simulated groups, or lone players, for each problem.
    traits
        Draw players from this table of traits, in place of uniform ones.
    """
    from choosery.learning import simulate_statistics

    check_outputs([problems, traits, model, correlation], tables=[out])
    table = simulate_statistics(
        problems,
        groups=groups,
        blocks=blocks,
        correlation=correlation,
        traits=traits,
        explore_a=explore_a,
        model=model,
        seed=seed,
        threads=threads,
    )
    emit(json, {"predictions": table.to_dict("records")}, *written(table, out) or [table.round(4)])


def score(
    predictions: Path, observed: Observed, /, *, problems: Path | None = None, json: Json = False
) -> None:
    """Score predictions by their normalised mean squared deviation (nMSD).

    Parameters
    ----------
    predictions
        As choosery learn simulate writes them.
    problems
        The games, which are needed to work out efficiency from trials.
    """
    from choosery.learning import nmsd

    parts = nmsd(predictions, observed, problems)
    overall = parts["nmsd"].mean()
    emit(json, {"nmsd": overall, "parts": parts.to_dict("records")}, parts, f"nMSD: {overall:.4f}.")


def calibrate(
    problems: Path,
    observed: Observed,
    /,
    *,
    out: Path | None = None,
    grid: Path | None = None,
    traits: Path | None = None,
    points: int = 5,
    step: float = 0.15,
    groups: int = 300,
    held_out: float = 0.5,
    explore_a: ExploreA = None,
    model: Model = None,
    seed: Seed = 0,
    threads: Threads = None,
    json: Json = False,
) -> None:
    """Search a grid for the L with the lowest nMSD, and score it on held-out problems.

    Parameters
    ----------
    problems
        The games or lotteries that were played.
    out
        Write the best L here, as --correlation reads it.
    grid
        Write every candidate's nMSD and Monte Carlo error here.
    traits
        Search around this table's correlations that are significant at 1%. Default: the paper's four.
    points
        Values for each element of L.
    step
        The distance between those values.
    groups
        Simulated groups for each problem and candidate.
    held_out
        The share of problems that the search does not see.
    """
    from choosery import learning
    from choosery.learning.simulate.calibration import significant_correlations

    check_outputs([problems, observed, traits, model], tables=[out, grid])
    result = learning.calibrate(
        problems,
        observed,
        around=significant_correlations(traits) if traits else None,
        points=points,
        step=step,
        groups=groups,
        held_out=held_out,
        explore_a=explore_a,
        model=model,
        seed=seed,
        threads=threads,
    )
    facts = {"l": result.best.loadings, "candidates": len(result.grid), "close": result.close}
    emit(
        json,
        facts | {"scores": result.scores.to_dict("index"), "held_out": result.held_out},
        f"The best L of {len(result.grid):,}. Within two Monte Carlo errors of it, counting itself: "
        f"{result.close}.",
        result.best.table(),
        "nMSD on fresh random numbers:",
        result.scores.round(4),
        *written(result.best.table(), out),
        *written(result.grid, grid),
    )
