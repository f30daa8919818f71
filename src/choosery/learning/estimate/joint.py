"""The joint, hierarchical estimate of everybody's traits and of how traits go together."""

import math
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import ndtri

from choosery.errors import InputError, check_count
from choosery.kernels.learning.population import to_shares
from choosery.learning.data.complete import complete_trials
from choosery.learning.data.traits import model_columns
from choosery.learning.data.trials import TrialsSource
from choosery.learning.estimate.sampling import THOROUGH, Posterior, posterior_of
from choosery.learning.model import TRAITS, Model, ModelSource, as_model
from choosery.runtime.seeds import stream

_QUANTILES = ndtri((np.arange(200) + 0.5) / 200)
_DRAWS_SUMMARISED = 2000
_LEAST_SWEEPS, _MOST_SWEEPS = 20, 1_000_000


@dataclass(frozen=True, eq=False)
class JointFit:
    """Estimates are posterior means, and low to high is a 95% interval."""

    correlations: pd.DataFrame
    """For each pair of traits, the correlation of their normal latents: the LᵀL of `Dependence`."""
    population: pd.DataFrame
    """Each trait's mean and SD between people."""
    people: pd.DataFrame
    """Each person's traits and their posterior SDs. As a mean, mu need not be whole."""
    min_ess: float
    min_tail_ess: float
    max_rhat: float
    model: Model
    """With the bounds that were used."""
    posterior: Posterior = field(repr=False)

    @property
    def draws(self) -> np.ndarray:
        """[draw, person, trait]: posterior draws of everybody's traits."""
        return self.posterior.traits

    @property
    def converged(self) -> bool:
        return self.posterior.diagnosis.converged

    @property
    def verdict(self) -> tuple[str, str]:
        """A headline and its evidence, with a remedy if one is needed."""
        diagnosis, sweeps = self.posterior.diagnosis, self.posterior.means.shape[1]
        if diagnosis.converged:
            capped = "mu" in self.model.varying and self.posterior.crowding_at_top_mu > 0.5
            note = f" Most people are at mu's upper bound of {self.model.mus[-1]}, so mu may be larger."
            return "The joint estimate converged.", diagnosis.evidence + note * capped
        # Short chains flatter their own precision, and chains stop once they converge: so ask for plenty.
        wanted = max(1000 * math.ceil(4 * diagnosis.shortfall * sweeps / 1000), THOROUGH.most_sweeps)
        remedy = (
            f"The {diagnosis.slowest} is slowest. Allow more sweeps: --sweeps {min(wanted, _MOST_SWEEPS)}."
        )
        return "The joint estimate did not converge: do not rely on it.", f"{diagnosis.evidence} {remedy}"


def fit_jointly(
    trials: TrialsSource,
    *,
    explore_a: float | None = None,
    model: ModelSource = None,
    sweeps: int | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> JointFit:
    """Estimate people's traits together with their population, so that noise does not distort correlations.

    Traits are correlated normals, censored at their bounds, whose means and SDs are estimated. The chains run
    until every population parameter has converged, or for ``sweeps`` each (16,000 by default): check
    ``converged``.
    """
    parsed, model = complete_trials(trials, explore_a), as_model(model)
    if not model.varying:
        raise InputError(
            "Every trait of the model is fixed, so there is nothing to estimate. Give one a range."
        )
    sweeps = THOROUGH.most_sweeps if sweeps is None else sweeps
    check_count("sweeps", sweeps, _LEAST_SWEEPS, _MOST_SWEEPS)
    effort = replace(THOROUGH, sweeps=min(sweeps, THOROUGH.sweeps), most_sweeps=sweeps)
    posterior = posterior_of(parsed, model, effort, stream(seed, "joint"), threads)
    draws, diagnosis = posterior.traits, posterior.diagnosis
    people = pd.DataFrame(draws.mean(axis=0), columns=TRAITS).join(
        pd.DataFrame(draws.std(axis=0), columns=TRAITS).add_suffix("_sd")
    )
    people.insert(0, "person", parsed.people)
    return JointFit(
        correlations_of(posterior),
        population_of(posterior),
        people.assign(**model_columns(model)),
        diagnosis.min_ess,
        diagnosis.min_tail_ess,
        diagnosis.max_rhat,
        posterior.model,
        posterior,
    )


def correlations_of(posterior: Posterior) -> pd.DataFrame:
    pairs = pd.DataFrame(combinations(posterior.model.personal, 2), columns=["first", "second"])
    return pairs.assign(**_summary("correlation", np.concatenate(posterior.correlations)))


def population_of(posterior: Posterior) -> pd.DataFrame:
    means, sds = (np.concatenate(each) for each in (posterior.means, posterior.sds))
    some = slice(None, None, max(1, len(means) // _DRAWS_SUMMARISED))
    sds = np.pad(sds[some], [(0, 0), (0, means.shape[1] - sds.shape[1])])
    values = (means[some] + np.multiply.outer(_QUANTILES, sds)) @ posterior.model.signs
    to_shares(values.reshape(-1, len(TRAITS)))
    traits = posterior.model.traits_at(values)
    columns = _summary("mean", traits.mean(axis=0), "mean_") | _summary(
        "sd", traits.std(axis=0).round(12), "sd_"
    )
    return pd.DataFrame(columns, pd.Index(TRAITS, name="trait"))


def _summary(name: str, draws: np.ndarray, prefix: str = "") -> dict[str, np.ndarray]:
    low, high = np.quantile(draws, [0.025, 0.975], axis=0)
    return {name: draws.mean(axis=0), f"{prefix}low": low, f"{prefix}high": high}
