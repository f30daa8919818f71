"""The joint, hierarchical estimate of everybody's traits and of how traits go together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from choosery.errors import InputError, check_count
from choosery.learning.data.conditions import factors_of
from choosery.learning.data.mapping import MappingSource
from choosery.learning.data.reading import parse_trials
from choosery.learning.data.traits import model_columns
from choosery.learning.data.trials import Trials, TrialsSource
from choosery.learning.estimate import summaries
from choosery.learning.estimate.posterior import Posterior
from choosery.learning.estimate.sampling import THOROUGH, explained, sample
from choosery.learning.learners.catalogue import LearnerSource, as_learner
from choosery.learning.learners.isaw.learner import ISaw
from choosery.learning.learners.protocol import Learner
from choosery.learning.learners.rules.rule import Rule
from choosery.learning.model import Model
from choosery.runtime.seeds import stream

_LEAST_SWEEPS, _MOST_SWEEPS = 20, 1_000_000


@dataclass(frozen=True, eq=False)
class JointFit:
    """Estimates are posterior means, and low to high is a 95% interval."""

    posterior: Posterior = field(repr=False)
    trials: Trials = field(repr=False)
    seed: int

    @cached_property
    def correlations(self) -> pd.DataFrame:
        """For each pair of traits, the correlation of their normal latents: the LᵀL of `Dependence`.

        A trait's effects within people count as traits. Effects between people are taken out.
        """
        return summaries.correlations_of(self.posterior)

    @cached_property
    def population(self) -> pd.DataFrame:
        """Each trait's mean, SD and median over people, at the average of any conditions and covariates."""
        return summaries.population_of(self.posterior)

    @cached_property
    def effects(self) -> pd.DataFrame:
        """What each condition or covariate adds to the median person's traits."""
        return summaries.effects_of(self.posterior)

    @cached_property
    def conditions(self) -> pd.DataFrame:
        """The median person's traits in each condition."""
        return summaries.conditions_of(self.posterior)

    @cached_property
    def people(self) -> pd.DataFrame:
        """Each person's traits, with posterior SDs. A rule's are medians; as a mean, mu need not be whole."""
        table = summaries.people_of(self.posterior, self.trials.people)
        return table.assign(
            **self.learner.columns if isinstance(self.learner, Rule) else model_columns(self.model)
        )

    @cached_property
    def log_likelihood(self) -> float:
        """Of the fitted choices, each at its posterior mean probability. It flatters flexible learners."""
        with np.errstate(divide="ignore"):
            return float(np.log(self.posterior.probabilities(self.trials, None).mean(axis=0)).sum())

    @property
    def learner(self) -> Learner:
        return self.posterior.learner

    @property
    def model(self) -> Model:
        """I-SAW's settings, with the bounds that were used."""
        if not isinstance(self.learner, ISaw):
            raise InputError(f"This needs a fit of I-SAW, and this one is of {self.learner.name}. Fit I-SAW.")
        return self.learner.model

    @property
    def draws(self) -> np.ndarray:
        """[draw, person, trait]: posterior draws of everybody's traits."""
        return self.posterior.traits

    @property
    def min_ess(self) -> float:
        return self.posterior.diagnosis.min_ess

    @property
    def min_tail_ess(self) -> float:
        return self.posterior.diagnosis.min_tail_ess

    @property
    def max_rhat(self) -> float:
        return self.posterior.diagnosis.max_rhat

    @property
    def converged(self) -> bool:
        return self.posterior.diagnosis.converged

    @property
    def verdict(self) -> tuple[str, str]:
        """A headline and its evidence, with a remedy if one is needed."""
        diagnosis = self.posterior.diagnosis
        if diagnosis.converged:
            caution = self.learner.caution(self.posterior.trait_means)
            return "The joint estimate converged.", f"{diagnosis.evidence} {caution}".strip()
        # Short chains flatter their own precision, and chains stop once they converge: so ask for plenty.
        wanted = max(
            1000 * math.ceil(4 * diagnosis.shortfall * self.posterior.sweeps / 1000), THOROUGH.most_sweeps
        )
        remedy = (
            f"The {diagnosis.slowest} is slowest. Allow more sweeps: --sweeps {min(wanted, _MOST_SWEEPS)}."
        )
        return "The joint estimate did not converge: do not rely on it.", f"{diagnosis.evidence} {remedy}"


def fit_jointly(
    trials: TrialsSource,
    *,
    explore_a: float | None = None,
    model: LearnerSource = None,
    by: Sequence[str] = (),
    mapping: MappingSource | None = None,
    sweeps: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> JointFit:
    """Estimate people's traits together with their population, so that noise does not distort correlations.

    ``model`` is any learner, and I-SAW by default. Each trait follows a normal latent, and the latents'
    means, SDs and correlations are estimated. ``by`` names columns that shift every trait, or only some, as
    in "drug:rate,sensitivity". ``explore_a`` and ``mapping`` are as in `read_trials`. The chains run until
    every population parameter has converged, or for ``sweeps`` each (16,000 by default): check ``converged``.
    """
    learner, parsed = as_learner(model), parse_trials(trials, explore_a, mapping)
    if not learner.latents:
        raise InputError(
            "Every trait of the model is fixed, so there is nothing to estimate. Give one a range."
        )
    parsed.check_scored()
    sweeps = THOROUGH.most_sweeps if sweeps is None else sweeps
    check_count("sweeps", sweeps, _LEAST_SWEEPS, _MOST_SWEEPS)
    effort = replace(THOROUGH, sweeps=min(sweeps, THOROUGH.sweeps), most_sweeps=sweeps)
    factors = factors_of(parsed, by, learner.latents)
    posterior = sample(parsed, learner, effort, stream(seed, "joint"), threads, factors=factors)
    return JointFit(explained(posterior, parsed), parsed, seed)
