"""The learning commands that ask what trials can show: recovery, rival learners and group effects."""

from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from choosery.cli.common import Json, Seed, Threads, check_outputs, emit
from choosery.cli.learn.options import (
    By,
    Correlation,
    ExploreA,
    Learner,
    Learners,
    Mapping,
    Problems,
    Trials,
    written,
)
from choosery.errors import InputError


def recover(
    problems: Problems,
    /,
    *,
    people: int | None = None,
    repeats: int = 10,
    correlation: Correlation = None,
    model: Learner = None,
    learners: Learners = None,
    mapping: Mapping = None,
    explore_a: ExploreA = None,
    seed: Seed = 0,
    threads: Threads = None,
    json: Json = False,
) -> None:
    """Say how well each trait and correlation can be known from these problems.

    With --learners, say instead how often learn compare picks the learner that made the choices. I-SAW's
    traits have the published correlations by default.

    Parameters
    ----------
    people
        Simulated people, who each play every problem. Default: 120, or those of a trials table.
    repeats
        Simulated experiments.
    """
    from choosery.learning import check_recovery, recover_models

    if learners:
        if model or correlation:
            raise InputError("--learners gives the models. Leave out --model and --correlation.")
        wins = recover_models(
            problems,
            learners,
            people=people,
            repeats=repeats,
            explore_a=explore_a,
            mapping=mapping,
            seed=seed,
            threads=threads,
        )
        heading = f"Rows were simulated, {repeats} times each. Columns give the share that each learner won."
        emit(json, {"repeats": repeats, "wins": wins.to_dict("index")}, heading, wins)
        return
    result = check_recovery(
        problems,
        people=people,
        repeats=repeats,
        correlation=correlation,
        mapping=mapping,
        explore_a=explore_a,
        model=model,
        seed=seed,
        threads=threads,
    )
    errors, methods = result.errors, {"point": "from point estimates", "joint": "jointly"}
    overall = ", ".join(f"{error:.3f} {methods[name]}" for name, error in errors.items())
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
        *[result.correlations.round(2), f"Error over all correlations: {overall}."]
        * bool(len(result.correlations)),
    )


def compare(
    trials: Trials,
    /,
    *,
    learners: Learners = None,
    hold_out: Literal["auto", "problems", "trials"] = "auto",
    folds: int = 3,
    by: By = None,
    model: str | None = None,
    against: Annotated[list[str] | None, Parameter(consume_multiple=True, negative=())] = None,
    problems: Path | None = None,
    out: Path | None = None,
    mapping: Mapping = None,
    explore_a: ExploreA = None,
    seed: Seed = 0,
    threads: Threads = None,
    json: Json = False,
) -> None:
    """Rank all the learners that suit the trials, on held-out choices.

    With --model, --against or --problems, rank forms of I-SAW with fewer traits instead.

    Parameters
    ----------
    hold_out
        Whole problems, or each problem's later trials. Default: problems, where people played several.
    folds
        Split what is held out into this many sets.
    model
        The full form of I-SAW: isaw, bisaw, published or a TOML file.
    against
        Forms of I-SAW to set against it, in place of the usual reductions and baselines.
    problems
        The games that were played, so that nMSD comes from simulating whole groups.
    out
        Write the ranking here, with the parts of each standard error.
    """
    from choosery.learning import compare_learners, compare_models

    check_outputs([trials, problems, model, mapping, *(against or []), *(learners or [])], tables=[out])
    options: dict[str, Any] = {
        "hold_out": hold_out,
        "folds": folds,
        "explore_a": explore_a,
        "mapping": mapping,
    }
    if model or against or problems:
        if learners or by:
            raise InputError(
                "--model, --against and --problems rank forms of I-SAW. Leave them out, or else --learners "
                "and --by."
            )
        rivals = {name: name for name in against or []}
        ranking = compare_models(
            trials, rivals, problems=problems, model=model, seed=seed, threads=threads, **options
        )
    else:
        ranking = compare_learners(trials, learners, by=by or (), seed=seed, threads=threads, **options)
    shown = ranking.assign(
        **{name: ranking[name].map("{:,.1f}".format) for name in ("log_likelihood", "gain", "gain_se")}
    )
    hidden = [
        "choices",
        "se_people",
        "se_folds",
        "se_chains",
        *["impossible"] * (not ranking["impossible"].any()),
    ]
    emit(
        json,
        {"models": ranking.reset_index().to_dict("records")},
        f"Held-out choices: {ranking['choices'].iloc[0]:,}. A gain within two gain_se of 0 is no evidence.",
        shown.drop(columns=hidden).dropna(axis=1, how="all"),
        *written(ranking.reset_index(), out),
    )


def groups(
    trials: Trials,
    /,
    *,
    permutations: int = 4999,
    explore_a: ExploreA = None,
    model: Learner = None,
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
