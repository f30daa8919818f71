"""The learning commands that ask what trials can show: recovery, fewer traits and group effects."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from choosery.cli.common import Json, Seed, Threads, check_outputs, emit
from choosery.cli.learn.options import Correlation, ExploreA, Model, Problems, Trials, written


def recover(
    problems: Problems,
    /,
    *,
    people: int | None = None,
    repeats: int = 10,
    correlation: Correlation = "published",
    explore_a: ExploreA = None,
    model: Model = None,
    seed: Seed = 0,
    threads: Threads = None,
    json: Json = False,
) -> None:
    """Say how well each trait and correlation can be known from these problems.

    Parameters
    ----------
    people
        Simulated people, who each play every problem. Default: 120, or those of a trials table.
    repeats
        Simulated experiments.
    """
    from choosery.learning import check_recovery

    result = check_recovery(
        problems,
        people=people,
        repeats=repeats,
        correlation=correlation,
        explore_a=explore_a,
        model=model,
        seed=seed,
        threads=threads,
    )
    errors = result.errors
    tables = {
        "traits": result.traits.to_dict("index"),
        "correlations": result.correlations.to_dict("records"),
    }
    emit(
        json,
        {"people": result.people, "repeats": repeats, "rmse": errors} | tables,
        f"Estimates against the truth, for {result.people} simulated people in each of {repeats} "
        "experiments.",
        result.traits.round(3),
        result.correlations.round(2),
        f"Error over all correlations: {errors['point']:.3f} from point estimates, {errors['joint']:.3f} "
        "jointly.",
    )


def compare(
    trials: Trials,
    /,
    *,
    against: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    problems: Path | None = None,
    folds: int = 3,
    out: Path | None = None,
    explore_a: ExploreA = None,
    model: Model = None,
    seed: Seed = 0,
    threads: Threads = None,
    json: Json = False,
) -> None:
    """Rank models with fewer traits, and simple baselines, on held-out problems.

    Parameters
    ----------
    against
        Models, each bisaw, published or a TOML file, in place of the usual reductions and baselines.
    problems
        The games that were played, so that nMSD comes from simulating whole groups.
    folds
        Split the problems into this many sets, and predict each from the others.
    out
        Write the ranking here.
    """
    from choosery.learning import compare_models

    check_outputs([trials, problems, model, *(against or [])], tables=[out])
    ranking = compare_models(
        trials,
        {name: name for name in against or []},
        problems=problems,
        folds=folds,
        explore_a=explore_a,
        model=model,
        seed=seed,
        threads=threads,
    )
    shown = ranking.assign(
        **{name: ranking[name].map("{:,.1f}".format) for name in ("log_likelihood", "gain", "gain_se")}
    )
    emit(
        json,
        {"models": ranking.reset_index().to_dict("records")},
        shown,
        *written(ranking.reset_index(), out),
    )


def groups(
    trials: Trials,
    /,
    *,
    permutations: int = 4999,
    explore_a: ExploreA = None,
    model: Model = None,
    seed: Seed = 0,
    threads: Threads = None,
    json: Json = False,
) -> None:
    """Test whether people who played together have related traits.

    Parameters
    ----------
    permutations
        How many times people are regrouped at random.
    """
    from choosery.learning import group_effects

    test = group_effects(
        trials, permutations=permutations, explore_a=explore_a, model=model, seed=seed, threads=threads
    )
    facts = {"p_value": test.loc["any", "p_value"], "traits": test.drop("any").to_dict("index")}
    emit(
        json,
        facts,
        "The correlation between fellow members, against people regrouped at random.",
        test.round(4),
    )
