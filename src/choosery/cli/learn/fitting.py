"""The learning commands that estimate traits from trials, or use them."""

from pathlib import Path
from typing import TYPE_CHECKING

from choosery.cli.common import Json, Seed, Threads, check_outputs, emit
from choosery.cli.learn.estimates import conclude, show_joint, show_pooled
from choosery.cli.learn.options import Blocks, By, ExploreA, Learner, Mapping, Save, Sweeps, Trials, written
from choosery.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def fit(
    trials: Trials,
    /,
    *,
    model: Learner = None,
    pooled: bool = False,
    by: By = None,
    out: Path | None = None,
    save: Save = None,
    mapping: Mapping = None,
    explore_a: ExploreA = None,
    sweeps: Sweeps = None,
    seed: Seed = 0,
    threads: Threads = None,
    json: Json = False,
) -> int:
    """Fit a learner to people's trials.

    I-SAW is fitted to each person alone, as in the paper, unless --by, --save or --sweeps is given. Any other
    learner is fitted as by learn joint. The exit status is 3 if the estimate did not converge.

    Parameters
    ----------
    pooled
        Find one set of traits for everybody, by maximum likelihood.
    out
        Write each person's traits here.
    """
    from choosery.learning import fit_jointly, fit_pooled, fit_traits
    from choosery.learning.data.reading import parse_trials
    from choosery.learning.learners.catalogue import as_learner, published_isaw

    check_outputs([trials, model, mapping], tables=[out], others=[save])
    if pooled and (by or save or sweeps):
        raise InputError(
            "--by, --save and --sweeps belong to the joint estimate. Leave them out, or --pooled."
        )
    learner, parsed = as_learner(model), parse_trials(trials, explore_a, mapping)
    if pooled:
        return show_pooled(
            fit_pooled(parsed, model=learner, seed=seed, threads=threads), len(parsed.people), out, json
        )
    if (isaw := published_isaw(learner)) and not (by or save or sweeps):
        _show_traits(fit_traits(parsed, model=isaw, threads=threads), out, json)
        return 0
    result = fit_jointly(parsed, model=learner, by=by or (), sweeps=sweeps, seed=seed, threads=threads)
    return show_joint(result, out, save, json)


def _show_traits(traits: "pd.DataFrame", out: Path | None, json: bool) -> None:
    from choosery.learning import correlate, describe_traits
    from choosery.learning.estimate.correlations import starred

    correlations, summary, total = correlate(traits), describe_traits(traits), traits["log_likelihood"].sum()
    counts = {
        "approximate": int(traits["approximate"].sum()),
        "unexplained": int((traits["log_likelihood"] == float("-inf")).sum()),
    }
    remarks = {
        "approximate": "w has too many steps to try them all, so the maximum is approximate",
        "unexplained": "some choice is impossible for all traits within the bounds; they are not summarised",
    }
    facts = {"people": len(traits), "log_likelihood": total, "correlations": correlations.to_dict("records")}
    emit(
        json,
        facts | {"traits": summary.to_dict("index")} | counts,
        f"People: {len(traits):,}. Choices scored: {traits['trials'].sum():,}. Log-likelihood: {total:,.3f}.",
        *(f"For {count} of them, {remarks[kind]}." for kind, count in counts.items() if count),
        summary,
        "Correlations (* p < .05, ** p < .01, *** p < .001):",
        starred(correlations),
        "Noise in each person's estimates distorts these summaries. choosery learn joint allows for it.",
        *written(traits, out),
    )


def joint(
    trials: Trials,
    /,
    *,
    model: Learner = None,
    by: By = None,
    out: Path | None = None,
    save: Save = None,
    mapping: Mapping = None,
    explore_a: ExploreA = None,
    sweeps: Sweeps = None,
    seed: Seed = 0,
    threads: Threads = None,
    json: Json = False,
) -> int:
    """Estimate traits, their correlations and conditions' effects jointly, with 95% intervals.

    The exit status is 3 if the chains did not converge.

    Parameters
    ----------
    out
        Write each person's posterior means and SDs here.
    """
    from choosery.learning import fit_jointly

    check_outputs([trials, model, mapping], tables=[out], others=[save])
    result = fit_jointly(
        trials,
        explore_a=explore_a,
        model=model,
        by=by or (),
        mapping=mapping,
        sweeps=sweeps,
        seed=seed,
        threads=threads,
    )
    return show_joint(result, out, save, json)


def likelihood(
    trials: Trials,
    /,
    *,
    traits: Path,
    out: Path | None = None,
    explore_a: ExploreA = None,
    model: Learner = None,
    mapping: Mapping = None,
    threads: Threads = None,
    json: Json = False,
) -> None:
    """Score given traits by their exact log-likelihood.

    If any choice is impossible, that is minus infinity, which JSON gives as null.

    Parameters
    ----------
    traits
        A table of person and each trait. Unless I-SAW's has the column invariant, as learn fit writes it, the
        first trial's gap is measured from payoffs of 0.
    out
        Write each person's log-likelihood here.
    """
    from choosery.errors import listed
    from choosery.learning import log_likelihood
    from choosery.learning.estimate.likelihood import scoring_model
    from choosery.learning.learners.catalogue import as_learner, published_isaw

    check_outputs([trials, traits, model, mapping], tables=[out])
    learner = as_learner(model)
    scores = log_likelihood(
        trials, traits, explore_a=explore_a, model=learner, mapping=mapping, threads=threads
    )
    total, impossible = scores["log_likelihood"].sum(), scores["impossible"].sum()
    used = (isaw := published_isaw(learner)) and scoring_model(traits, isaw)
    from_zero = bool(used and used.first_gap and not used.invariant)
    blame = (
        f" Impossible choices: {impossible}, by person {listed(scores.query('impossible > 0')['person'])}."
    )
    emit(
        json,
        {
            "log_likelihood": total,
            "people": len(scores),
            "trials": scores["trials"].sum(),
            "impossible": impossible,
        },
        f"Log-likelihood: {total:,.6f}. Choices scored: "
        f"{scores['trials'].sum():,}.{blame if impossible else ''}",
        *["The first trial's gap was measured from payoffs of 0."] * from_zero,
        *written(scores, out),
    )


def predict(
    trials: Trials,
    new: Path,
    /,
    *,
    out: Path,
    blocks: Blocks = 2,
    explore_a: ExploreA = None,
    model: Learner = None,
    mapping: Mapping = None,
    sweeps: Sweeps = None,
    seed: Seed = 0,
    threads: Threads = None,
    json: Json = False,
) -> int:
    """Predict what the people of a trials table will do in new problems.

    Parameters
    ----------
    new
        The same people's trials in other problems, to get the probability of each choice; or, for I-SAW,
        games or lotteries, to get each person's rates by block.
    out
        Write the predictions here.
    """
    from choosery.io.tables.reading import read_table
    from choosery.learning import fit_jointly, predict_choices, predict_people
    from choosery.learning.data.problems import parse_problems
    from choosery.learning.data.reading import parse_trials
    from choosery.learning.learners.catalogue import as_learner
    from choosery.learning.simulate.prediction import check_predicts_play

    check_outputs([trials, new, model, mapping], tables=[out])
    given = read_table(new)
    is_trials = "choice" in given or not ("k" in given or "probability" in given)
    learner = as_learner(model)
    if not is_trials:
        check_predicts_play(learner)
    wanted = parse_trials(new, explore_a, mapping) if is_trials else parse_problems(given, explore_a)
    result = fit_jointly(
        trials, explore_a=explore_a, model=learner, mapping=mapping, sweeps=sweeps, seed=seed, threads=threads
    )
    if isinstance(wanted, list):
        table = predict_people(result, wanted, blocks=blocks, seed=seed, threads=threads)
    else:
        table = predict_choices(result, wanted, threads=threads)
    return conclude(result, json, {"rows": len(table), "out": out}, *written(table, out))


def report(
    trials: Trials,
    /,
    *,
    out: Path,
    tables: Path | None = None,
    compare: bool = False,
    model: Learner = None,
    by: By = None,
    mapping: Mapping = None,
    explore_a: ExploreA = None,
    sweeps: Sweeps = None,
    seed: Seed = 0,
    threads: Threads = None,
    json: Json = False,
) -> int:
    """Write one HTML page of learning curves, traits and correlations.

    In place of trials, give the .nc file of a saved fit.

    Parameters
    ----------
    out
        The page to write.
    tables
        A folder for every table as CSV and LaTeX, one workbook of them all, and every figure as SVG.
    compare
        Also rank the other learners, and I-SAW with fewer traits, which takes several times as long.
    """
    from choosery.learning import write_report
    from choosery.pages.export import WORKBOOK

    check_outputs([trials, model, mapping], others=[out, tables and tables / WORKBOOK])
    result = write_report(
        trials,
        out,
        compare=compare,
        tables=tables,
        by=by or (),
        mapping=mapping,
        explore_a=explore_a,
        model=model,
        sweeps=sweeps,
        seed=seed,
        threads=threads,
    )
    return conclude(
        result, json, {"report": out, "tables": tables}, *(f"Wrote {each}." for each in (out, tables) if each)
    )


def otree(export: Path, /, *, mapping: Path, out: Path, json: Json = False) -> None:
    """Turn an oTree export into a trials table.

    Parameters
    ----------
    export
        One app's export, or the wide export of all apps.
    mapping
        A TOML file that names the columns of the choice and the payoffs, and says how to find timeouts. The
        manual's page on trials lists its keys.
    out
        The trials table to write.
    """
    from choosery.learning import read_otree

    check_outputs([export, mapping], tables=[out])
    table = read_otree(export, mapping)
    facts = {
        "people": table["person"].nunique(),
        "problems": table["problem"].nunique(),
        "trials": len(table),
    }
    emit(
        json,
        facts,
        " ".join(f"{name.capitalize()}: {count:,}." for name, count in facts.items()),
        *written(table, out),
    )
