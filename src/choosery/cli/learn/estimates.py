"""What the learning commands print of a joint or pooled estimate."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from choosery.cli.common import UNTRUSTED, emit
from choosery.cli.learn.options import written
from choosery.errors import listed

if TYPE_CHECKING:
    import pandas as pd

    from choosery.learning import JointFit, PooledFit


def show_joint(result: "JointFit", out: Path | None, save: Path | None, json: bool) -> int:
    from choosery.learning import Rule, save_fit

    choices = int(result.trials.scored.sum())
    facts = {
        "model": result.learner.name,
        "choices": choices,
        "log_likelihood": result.log_likelihood,
        "correlations": result.correlations.to_dict("records"),
        "traits": result.population.to_dict("index"),
        "effects": result.effects.to_dict("records"),
        "conditions": result.conditions.to_dict("records"),
    }
    heading = _heading(result.learner.name, len(result.trials.people), choices, result.log_likelihood)
    # A rule's trait can be so skewed that its mean says little.
    shown = ["median", "median_low", "median_high", "mean", "sd", "sd_low", "sd_high"]
    population = (
        result.population[shown] if isinstance(result.learner, Rule) else result.population.iloc[:, :6]
    )
    tables = [table for table in (population, result.effects, result.correlations.round(3)) if len(table)]
    saved = [f"Wrote {save_fit(result, save)}."] if save else []
    return conclude(result, json, facts, heading, *tables, *written(result.people, out), *saved)


def show_pooled(result: "PooledFit", people: int, out: Path | None, json: bool) -> int:
    facts = {
        name: getattr(result, name)
        for name in ("model", "log_likelihood", "choices", "aic", "bic", "converged", "unsettled")
    }
    table: pd.DataFrame = result.traits.dropna(axis=1, how="all")
    verdict = "Only one start reached this maximum, so there may be a higher one. Try another --seed."
    emit(
        json,
        {"people": people} | facts | {"traits": result.traits.to_dict("index")},
        f"{_heading(result.model, people, result.choices, result.log_likelihood)} AIC: {result.aic:,.1f}. "
        f"BIC: {result.bic:,.1f}.",
        *[table] * bool(len(table)),
        "One set of traits for everybody."
        + f" Intervals are 95%{', and clustered by person' * (people > 1)}." * ("low" in table),
        *[f"Do not rely on {listed(result.unsettled)}: on a bound, or not identified."]
        * bool(result.unsettled),
        *[verdict] * (not result.converged),
        *written(result.traits.reset_index(), out),
    )
    return 0 if result.converged else UNTRUSTED


def conclude(result: "JointFit", json: bool, facts: dict[str, Any], *shown: Any) -> int:
    checks = {name: getattr(result, name) for name in ("converged", "min_ess", "min_tail_ess", "max_rhat")}
    emit(json, {"people": len(result.trials.people)} | facts | checks, *shown, " ".join(result.verdict))
    return 0 if result.converged else UNTRUSTED


def _heading(model: str, people: int, choices: int, log_likelihood: float) -> str:
    counts = f"People: {people:,}. Choices scored: {choices:,}."
    return f"Model: {model}. {counts} Log-likelihood: {log_likelihood:,.4f}."
