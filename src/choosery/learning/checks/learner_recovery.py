"""Whether an experiment can recover any learner's traits, and tell the learners apart."""

from itertools import combinations

import numpy as np
import pandas as pd

from choosery.errors import InputError, check_count
from choosery.io.tables.reading import Source
from choosery.learning.checks.held_out import FOLDS, folds_of
from choosery.learning.checks.rivalry import Learners, named, ranked_learners
from choosery.learning.data.mapping import MappingSource
from choosery.learning.data.trials import TrialsSource
from choosery.learning.estimate.sampling import BRIEF, Effort, explained, sample
from choosery.learning.estimate.summaries import correlations_of, own_estimates
from choosery.learning.learners.protocol import Learner
from choosery.learning.learners.rules.rule import Rule
from choosery.learning.limits import MOST_REPEATS
from choosery.learning.simulate.experiments import Experiment, as_experiment, drawn_latents, usual_population
from choosery.runtime.seeds import stream
from choosery.runtime.work import each

# Chains' noise averages out over the repeats, so one chain each is enough.
EFFORT = Effort(1, 1200, 1200)
Truth = tuple[Learner, np.ndarray, np.ndarray]
"""A learner that is ready to play, with its latents' mean and covariance."""


def recovered_traits(
    experiment: Experiment,
    learner: Learner,
    correlation: Source | np.ndarray | None,
    repeats: int,
    seed: int,
    threads: int | None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tables of a `Recovery`, for the joint estimate alone."""
    player, mean, covariance = _truth(experiment, learner, correlation, seed, threads)
    # A rule is fitted in the unit in which it played. I-SAW is not told its ranges.
    fitted = player if isinstance(player, Rule) else learner
    people, names = len(experiment.trials.people), list(learner.meanings)
    sds = np.sqrt(np.diag(covariance))
    true_pairs = (covariance / np.outer(sds, sds))[np.triu_indices(len(sds), 1)]

    def repeat(number: int) -> tuple[pd.DataFrame, pd.DataFrame]:
        rng = stream(seed, "recovery", number)
        values = drawn_latents(mean, covariance, people, rng) @ player.signs
        trials, truth = experiment.played(player, values, rng), player.traits_at(values)
        posterior = explained(sample(trials, fitted, EFFORT, rng, 1), trials)
        low, high = np.quantile(posterior.traits, [0.025, 0.975], axis=0)
        columns = {
            "truth": truth,
            "joint": own_estimates(posterior, posterior.traits),
            "covered": (low <= truth) & (truth <= high),
        }
        traits = pd.DataFrame({name: each.ravel() for name, each in columns.items()}).assign(
            trait=names * people
        )
        return traits, correlations_of(posterior).assign(truth=true_pairs)

    traits, pairs = map(pd.concat, zip(*each(repeat, range(repeats), "Recovering", threads), strict=True))
    by_trait = {
        trait: {
            "joint_correlation": rows["joint"].corr(rows["truth"]),
            "joint_rmse": ((rows["joint"] - rows["truth"]) ** 2).mean() ** 0.5,
            "joint_coverage": rows["covered"].mean(),
        }
        for trait, rows in traits.groupby("trait", sort=False)
        if trait in learner.personal
    }
    by_pair = pd.DataFrame(combinations(learner.personal, 2), columns=["first", "second"]).assign(
        truth=true_pairs,
        joint_mean=pairs["correlation"].groupby(level=0).mean(),
        joint_rmse=((pairs["correlation"] - pairs["truth"]) ** 2).groupby(level=0).mean() ** 0.5,
        joint_width=(pairs["high"] - pairs["low"]).groupby(level=0).mean(),
        joint_coverage=pairs["truth"].between(pairs["low"], pairs["high"]).groupby(level=0).mean(),
    )
    return pd.DataFrame.from_dict(by_trait, "index").rename_axis("trait"), by_pair


def recover_models(
    problems: TrialsSource,
    learners: Learners,
    *,
    people: int | None = None,
    repeats: int = 10,
    explore_a: float | None = None,
    mapping: MappingSource | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> pd.DataFrame:
    """How often `compare_learners` ranks each learner (columns) first, when people follow each (rows).

    ``problems`` is a table of lotteries, which each of ``people`` (120 by default) plays in full with traits
    about the typical ones; or real trials, to which each learner is fitted before it plays them ``repeats``
    times. A learner that contains another may fairly share its wins.
    """
    experiment = as_experiment(problems, people, explore_a, mapping)
    rivals = named(learners, experiment.trials)
    check_count("repeats", repeats, 1, MOST_REPEATS)
    if len(rivals) < 2:
        raise InputError("Telling learners apart needs at least two. Name another.")
    truths = each(
        lambda name: _truth(experiment, rivals[name], None, seed, 1), list(rivals), "Fitting", threads
    )

    def winner(job: tuple[int, int]) -> str:
        (player, mean, covariance), rng = truths[job[0]], stream(seed, "models", *job)
        values = drawn_latents(mean, covariance, len(experiment.trials.people), rng) @ player.signs
        trials, own_seed = experiment.played(player, values, rng), int(rng.integers(2**63))
        folds = folds_of(trials, "auto", FOLDS, own_seed)
        return ranked_learners(trials, rivals, folds, (), own_seed, 1, replays=0).index[0]

    winners = np.reshape(
        each(winner, list(np.ndindex(len(rivals), repeats)), "Recovering", threads), (-1, repeats)
    )
    shares = {name: (winners == name).mean(axis=1) for name in rivals}
    return pd.DataFrame(shares, pd.Index(list(rivals), name="simulated"))


def _truth(
    experiment: Experiment,
    learner: Learner,
    correlation: Source | np.ndarray | None,
    seed: int,
    threads: int | None,
) -> Truth:
    """The population that real trials point to, or else the usual one; with any given correlations."""
    mean, covariance = usual_population(learner, correlation)
    if not experiment.recorded:
        return experiment.scaled(learner), mean, covariance
    fitted = explained(
        sample(experiment.trials, learner, BRIEF, stream(seed, "truth"), threads), experiment.trials
    )
    found = fitted.covariances.mean(axis=(0, 1))
    ratios = np.sqrt(np.diag(found) / np.diag(covariance))
    return (
        fitted.learner,
        fitted.means.mean(axis=(0, 1)),
        found if correlation is None else covariance * np.outer(ratios, ratios),
    )
