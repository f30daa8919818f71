"""What known people will do in new problems, allowing for doubt about their traits."""

from dataclasses import replace

import numpy as np
import pandas as pd

from choosery.errors import InputError, listed
from choosery.io.tables.spelling import positions_among
from choosery.kernels.lanes import from_lanes
from choosery.learning.data.problems import Problem, ProblemsSource, Recording, parse_problems
from choosery.learning.data.reading import parse_trials
from choosery.learning.data.trials import TrialsSource
from choosery.learning.estimate.joint import JointFit
from choosery.learning.estimate.likelihood import with_probabilities
from choosery.learning.learners.catalogue import published_isaw
from choosery.learning.learners.protocol import Learner
from choosery.learning.model import TRAITS
from choosery.learning.simulate.averages import check_blocks, moments, statistics_table
from choosery.learning.simulate.playing import PlayedProblem, block_edges, drawing_from, seated, tallied
from choosery.runtime.seeds import stream
from choosery.runtime.work import checkpoint, each


def predict_people(
    fit: JointFit,
    problems: ProblemsSource,
    *,
    blocks: int | None = 2,
    explore_a: float | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> pd.DataFrame:
    """Each fitted person's expected rate of A, or of entry, and of alternation, by problem and block.

    A person plays each of the games or lotteries once for each posterior draw of their traits. In games,
    their fellow players are drawn from everybody. Columns that end in ``_se`` are Monte Carlo errors.
    """
    check_predicts_play(fit.learner)
    parsed, everybody = parse_problems(problems, explore_a), drawing_from(fit.draws.reshape(-1, len(TRAITS)))
    check_blocks(blocks)
    if isinstance(parsed[0], Recording):
        raise InputError("These are trials, not games or lotteries. Use predict_choices for trials.")

    def own_play(problem: Problem, person: int) -> tuple[Problem, np.ndarray]:
        checkpoint()
        # Everybody meets the same random draws, so that differences between people are their own.
        rng = stream(seed, "predict", problem.name)
        session = PlayedProblem.of(problem, fit.model, range(len(fit.draws)), rng)
        traits = np.moveaxis(everybody(rng, (session.groups, problem.players)), 0, -1)
        traits[:, 0] = fit.draws[:, person]
        own = session.play(seated(traits))[:, :, :1].copy()
        return problem, moments(
            from_lanes(tallied(problem, own, block_edges(problem.trials, blocks)), session.groups)
        )

    def of_person(person: int) -> pd.DataFrame:
        return statistics_table(own_play(problem, person) for problem in parsed)

    tables = each(of_person, range(len(fit.people)), "Predicting", threads)
    table = pd.concat(tables, keys=list(fit.people["person"]), names=["person"]).reset_index("person")
    return table.drop(columns=["efficiency", "efficiency_se"], errors="ignore").reset_index(drop=True)


def check_predicts_play(learner: Learner) -> None:
    if not published_isaw(learner):
        raise InputError(
            f"Only I-SAW predicts play in games and lotteries, and this fit is of {learner.name}. "
            "Give its people's traits to simulate_learner, or to choosery learn play."
        )


def predict_choices(
    fit: JointFit, trials: TrialsSource, *, explore_a: float | None = None, threads: int | None = None
) -> pd.DataFrame:
    """New trials of fitted people, with the probability of each choice, given the trials before.

    With two options, probability_a is that of the first. A run's first choice has no probability of its own.
    """
    parsed = parse_trials(trials, explore_a)
    if reason := fit.learner.unsuited(parsed):
        raise InputError(reason)
    places = positions_among(fit.trials.people, parsed.people)
    if (places < 0).any():
        unknown = listed(np.array(parsed.people)[places < 0])
        raise InputError(
            f"{parsed.source}: person {unknown} was not fitted. Fit their trials too, or leave them out."
        )
    posterior = replace(fit.posterior, latents=fit.posterior.latents.take(places, axis=1))
    return with_probabilities(parsed, posterior.probabilities(parsed, threads).mean(axis=0))
