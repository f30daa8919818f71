"""How well traits and their correlations can be known from given problems and numbers of trials."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from choosery.errors import InputError, check_count
from choosery.learning.checks.learner_recovery import EFFORT, recovered_traits
from choosery.learning.data.mapping import MappingSource
from choosery.learning.data.problems import ProblemsSource, parse_problems, people_of
from choosery.learning.data.trials import Trials
from choosery.learning.estimate.correlations import correlate
from choosery.learning.estimate.fitting import fit_traits
from choosery.learning.estimate.sampling import explained, sample
from choosery.learning.estimate.summaries import correlations_of
from choosery.learning.learners.catalogue import LearnerSource, as_learner, published_isaw
from choosery.learning.learners.isaw.learner import ISaw
from choosery.learning.learners.isaw.panel import affordable_threads
from choosery.learning.limits import MOST_REPEATS
from choosery.learning.model import TRAITS, Model
from choosery.learning.simulate.dependence import Dependence, DependenceSource, as_dependence
from choosery.learning.simulate.experiments import as_experiment
from choosery.learning.simulate.simulation import played
from choosery.runtime.seeds import stream
from choosery.runtime.work import each

_LARGE_POPULATION = 200_000
_PAIR = ["first", "second"]


@dataclass(frozen=True, eq=False)
class Recovery:
    """Columns led by ``point`` are for I-SAW's maximum likelihood, and by ``joint`` for `fit_jointly`."""

    traits: pd.DataFrame
    """For each trait, the estimates' correlation with the truth, and their root mean squared error."""
    correlations: pd.DataFrame
    """For each pair: the truth, each method's mean and error, and the 95% interval's width and coverage."""
    people: int

    @property
    def errors(self) -> dict[str, float]:
        """Each method's root mean squared error over all pairs."""
        errors = self.correlations.filter(like="_rmse")
        return {name.removesuffix("_rmse"): float((errors[name] ** 2).mean() ** 0.5) for name in errors}


def check_recovery(
    problems: ProblemsSource,
    *,
    people: int | None = None,
    repeats: int = 10,
    correlation: DependenceSource = None,
    explore_a: float | None = None,
    model: LearnerSource = None,
    mapping: MappingSource | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Recovery:
    """Simulate people with known traits, estimate those both ways, and measure the errors.

    ``problems`` is a table of games or lotteries, which each of ``people`` (120 by default) plays in full,
    or a trials table, whose people get new traits and meet the payoffs that they saw. An I-SAW trait that
    ``model`` leaves out is drawn from its published range, which the estimates are not told, and
    ``correlation`` is the published one by default. Any other learner is only fitted jointly. Its simulated
    people come from the population that real trials point to, or else vary about the typical traits.
    """
    learner = as_learner(model)
    check_count("repeats", repeats, 1, MOST_REPEATS)
    if not (isaw := published_isaw(learner)):
        if not learner.personal:
            raise InputError("The recovery check needs a trait that differs between people. Free one.")
        experiment = as_experiment(problems, people, explore_a, mapping)
        tables = recovered_traits(experiment, learner, correlation, repeats, seed, threads)
        return Recovery(*tables, len(experiment.trials.people))
    parsed = parse_problems(problems, explore_a, mapping)
    model, dependence = isaw, as_dependence("published" if correlation is None else correlation)
    model.require_whole("The recovery check")
    if len(model.personal) < 2:
        raise InputError("The recovery check needs at least two traits that vary. Give them ranges.")
    names = people_of(parsed, people)

    def repeat(number: int) -> tuple[pd.DataFrame, pd.DataFrame]:
        rng = stream(seed, "recovery", number)
        truth = dependence.draw(model, rng, (len(names),)).T
        return _recover(played(parsed, names, truth, model, rng), truth, model, rng)

    threads = affordable_threads(len(names) * sum(problem.trials for problem in parsed), model, threads)
    outcomes = each(repeat, range(repeats), "Recovering", threads)
    traits, pairs = map(pd.concat, zip(*outcomes, strict=True))
    return Recovery(_trait_errors(traits), _pair_errors(pairs, dependence, model), len(names))


def _recover(
    trials: Trials, truth: np.ndarray, model: Model, rng: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame]:
    posterior = explained(sample(trials, ISaw(model), EFFORT, rng, 1), trials)
    point = fit_traits(trials, model=model, threads=1)
    estimates = {
        "truth": truth,
        "point": point[list(TRAITS)].to_numpy(),
        "joint": posterior.traits.mean(axis=0),
    }
    index = pd.Index(TRAITS * len(truth), name="trait")
    traits = pd.DataFrame({name: values.ravel() for name, values in estimates.items()}, index)
    pairs = correlations_of(posterior).set_index(_PAIR).rename(columns={"correlation": "joint"})
    pairs["point"] = correlate(point).set_index(_PAIR)["correlation"]
    return traits[index.isin(model.personal)], pairs


def _trait_errors(traits: pd.DataFrame) -> pd.DataFrame:
    def errors(rows: pd.DataFrame) -> pd.Series:
        estimates = rows[["point", "joint"]]
        rmse = estimates.sub(rows["truth"].to_numpy(), axis=0).pow(2).mean() ** 0.5
        return pd.concat(
            [rows.corr()["truth"].drop("truth").add_suffix("_correlation"), rmse.add_suffix("_rmse")]
        )

    return traits.groupby("trait", sort=False).apply(errors)


def _pair_errors(pairs: pd.DataFrame, dependence: Dependence, model: Model) -> pd.DataFrame:
    """Each method is held to its own truth: that of the normal scores, or that of the traits themselves."""
    everybody = dependence.draw(model, stream(0, "population"), (_LARGE_POPULATION,)).T
    of_traits = correlate(pd.DataFrame(everybody, columns=TRAITS)).set_index(_PAIR)
    truth = dependence.correlations.stack().reindex(pairs.index)
    point_truth = of_traits["correlation"].reindex(pairs.index)
    columns = {
        "truth": truth,
        "point_mean": pairs["point"],
        "joint_mean": pairs["joint"],
        "point_rmse": (pairs["point"] - point_truth) ** 2,
        "joint_rmse": (pairs["joint"] - truth) ** 2,
        "joint_width": pairs["high"] - pairs["low"],
        "joint_coverage": (pairs["low"] <= truth) & (truth <= pairs["high"]),
    }
    summary = pd.DataFrame(columns).groupby(_PAIR, sort=False).mean()
    summary[["point_rmse", "joint_rmse"]] **= 0.5
    return summary.reset_index()
