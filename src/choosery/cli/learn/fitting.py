"""The learning commands that estimate traits from trials, or use them."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from choosery.cli.common import UNTRUSTED, Json, Seed, Threads, check_outputs, emit
from choosery.cli.learn.options import Blocks, ExploreA, Model, Sweeps, Trials, written

if TYPE_CHECKING:
    from choosery.learning import JointFit


def fit(
    trials: Trials,
    /,
    *,
    out: Path | None = None,
    explore_a: ExploreA = None,
    model: Model = None,
    threads: Threads = None,
    json: Json = False,
) -> None:
    """Find each person's most likely traits, and correlate them as the paper does.

    Parameters
    ----------
    out
        Write each person's traits here, with those on a bound or not identified marked.
    """
    from choosery.learning import correlate, describe_traits, fit_traits
    from choosery.learning.estimate.correlations import starred

    check_outputs([trials, model], tables=[out])
    traits = fit_traits(trials, explore_a=explore_a, model=model, threads=threads)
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
    out: Path | None = None,
    explore_a: ExploreA = None,
    model: Model = None,
    sweeps: Sweeps = None,
    seed: Seed = 0,
    threads: Threads = None,
    json: Json = False,
) -> int:
    """Estimate the traits' correlations jointly, with 95% intervals.

    The exit status is 3 if the chains did not converge.

    Parameters
    ----------
    out
        Write each person's posterior means and SDs here.
    """
    from choosery.learning import fit_jointly

    check_outputs([trials, model], tables=[out])
    result = fit_jointly(trials, explore_a=explore_a, model=model, sweeps=sweeps, seed=seed, threads=threads)
    facts = {
        "correlations": result.correlations.to_dict("records"),
        "traits": result.population.to_dict("index"),
    }
    tables = [table.round(3) for table in (result.population, result.correlations) if len(table)]
    return _conclude(result, json, facts, *tables, *written(result.people, out))


def likelihood(
    trials: Trials,
    /,
    *,
    traits: Path,
    out: Path | None = None,
    explore_a: ExploreA = None,
    model: Model = None,
    threads: Threads = None,
    json: Json = False,
) -> None:
    """Score given traits by their exact log-likelihood.

    If any choice is impossible, that is minus infinity, which JSON gives as null.

    Parameters
    ----------
    traits
        A table of person, epsilon, pi, mu, rho and w. Unless it has the column invariant, as learn fit writes
        it, the first trial's gap is measured from payoffs of 0.
    out
        Write each person's log-likelihood here.
    """
    from choosery.errors import listed
    from choosery.learning import log_likelihood
    from choosery.learning.estimate.likelihood import scoring_model

    check_outputs([trials, traits, model], tables=[out])
    scores = log_likelihood(trials, traits, explore_a=explore_a, model=model, threads=threads)
    total, impossible = scores["log_likelihood"].sum(), scores["impossible"].sum()
    used = scoring_model(traits, model)
    from_zero = used.first_gap and not used.invariant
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
    model: Model = None,
    sweeps: Sweeps = None,
    seed: Seed = 0,
    threads: Threads = None,
    json: Json = False,
) -> int:
    """Predict what the people of a trials table will do in new problems.

    Parameters
    ----------
    new
        Games or lotteries, to get each person's rates by block; or the same people's trials in other
        problems, to get the chance of A in each trial.
    out
        Write the predictions here.
    """
    from choosery.learning import fit_jointly, predict_choices, predict_people
    from choosery.learning.data.problems import Recording, parse_problems

    check_outputs([trials, new, model], tables=[out])
    problems = parse_problems(new, explore_a)
    result = fit_jointly(trials, explore_a=explore_a, model=model, sweeps=sweeps, seed=seed, threads=threads)
    if isinstance(problems[0], Recording):
        table = predict_choices(result, problems[0].source, threads=threads)
    else:
        table = predict_people(result, problems, blocks=blocks, seed=seed, threads=threads)
    return _conclude(result, json, {"rows": len(table), "out": out}, *written(table, out))


def report(
    trials: Trials,
    /,
    *,
    out: Path,
    compare: bool = False,
    explore_a: ExploreA = None,
    model: Model = None,
    sweeps: Sweeps = None,
    seed: Seed = 0,
    threads: Threads = None,
    json: Json = False,
) -> int:
    """Write one HTML page of learning curves, traits and correlations.

    Parameters
    ----------
    out
        The page to write.
    compare
        Also rank models with fewer traits, which takes several times as long.
    """
    from choosery.learning import write_report

    check_outputs([trials, model], others=[out])
    result = write_report(
        trials,
        out,
        compare=compare,
        explore_a=explore_a,
        model=model,
        sweeps=sweeps,
        seed=seed,
        threads=threads,
    )
    return _conclude(result, json, {"report": out}, f"Wrote {out}.")


def otree(export: Path, /, *, mapping: Path, out: Path, json: Json = False) -> None:
    """Turn an oTree export into a trials table.

    Parameters
    ----------
    export
        One app's export, or the wide export of all apps.
    mapping
        A TOML file that names the columns: choice, with its values a and b; payoff_a and payoff_b, or
        obtained and forgone; and optionally problem or rounds_per_problem, groups, explore_a and app;
        timed_out, or page_times and page; and include, for bots or demo sessions.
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


def _conclude(result: "JointFit", json: bool, facts: dict[str, Any], *shown: Any) -> int:
    checks = {
        "converged": result.converged,
        "min_ess": result.min_ess,
        "min_tail_ess": result.min_tail_ess,
        "max_rhat": result.max_rhat,
    }
    emit(json, {"people": len(result.people)} | facts | checks, *shown, " ".join(result.verdict))
    return 0 if result.converged else UNTRUSTED
