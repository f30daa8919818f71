"""The joint, hierarchical estimate of everybody's traits and of how traits go together."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from choosery.errors import InputError
from choosery.learning.data.trials import TrialsSource, parse_trials
from choosery.learning.estimate.sampling import THOROUGH, Posterior, is_converged, posterior_of
from choosery.learning.model import TRAITS, Model, ModelSource, as_model
from choosery.runtime.seeds import stream

_QUANTILES = ndtri((np.arange(200) + 0.5) / 200)
_DRAWS_SUMMARISED = 2000


@dataclass(frozen=True, eq=False)
class JointFit:
    """Estimates are posterior means, and low to high is a 95% interval."""

    correlations: pd.DataFrame
    """For each pair of traits, the correlation of their normal scores: the LᵀL of `Dependence`."""
    population: pd.DataFrame
    """Each trait's mean and SD between people."""
    people: pd.DataFrame
    """Each person's traits and their posterior SDs. As a mean, mu need not be whole."""
    min_ess: float
    max_rhat: float
    model: Model
    posterior: Posterior = field(repr=False)

    @cached_property
    def draws(self) -> np.ndarray:
        """[draw, person, trait]: posterior draws of everybody's traits."""
        return self.model.traits_at(self.posterior.shares)

    @property
    def converged(self) -> bool:
        return is_converged(self.min_ess, self.max_rhat)

    @property
    def verdict(self) -> tuple[str, str]:
        """A headline and its evidence."""
        outcome = "converged" if self.converged else "did not converge: do not rely on it"
        evidence = f"Smallest effective sample size {self.min_ess:.0f}; largest R-hat {self.max_rhat:.3f}."
        return f"The joint estimate {outcome}.", evidence


def fit_jointly(
    trials: TrialsSource,
    *,
    explore_a: float | None = None,
    model: ModelSource = None,
    seed: int = 0,
    threads: int | None = None,
) -> JointFit:
    """Estimate people's traits together with their population, so that noise does not distort correlations.

    Traits are F⁻¹(Φ(y)) with y normal, as in the published model, but y's means and SDs are estimated too.
    The chains run until every population parameter has converged, or a limit is reached: check ``converged``.
    """
    parsed, model = parse_trials(trials, explore_a), as_model(model)
    if not model.varying:
        raise InputError(
            "Every trait of the model is fixed, so there is nothing to estimate. Give one a range."
        )
    posterior = posterior_of(parsed, model, THOROUGH, stream(seed, "joint"), threads)
    draws = model.traits_at(posterior.shares)
    people = pd.DataFrame(draws.mean(axis=0), columns=TRAITS).join(
        pd.DataFrame(draws.std(axis=0), columns=TRAITS).add_suffix("_sd")
    )
    people.insert(0, "person", parsed.people)
    return JointFit(
        correlations_of(posterior, model),
        _population(posterior, model),
        people,
        *posterior.diagnose(),
        model,
        posterior,
    )


def correlations_of(posterior: Posterior, model: Model) -> pd.DataFrame:
    pairs = pd.DataFrame(combinations(model.personal, 2), columns=["first", "second"])
    return pairs.assign(**_summary("correlation", np.concatenate(posterior.correlations)))


def _population(posterior: Posterior, model: Model) -> pd.DataFrame:
    means, sds = (np.concatenate(each) for each in (posterior.means, posterior.sds))
    some = slice(None, None, max(1, len(means) // _DRAWS_SUMMARISED))
    sds = np.pad(sds[some], [(0, 0), (0, means.shape[1] - sds.shape[1])])
    traits = model.traits_at(ndtr((means[some] + np.multiply.outer(_QUANTILES, sds)) @ model.signs))
    columns = _summary("mean", traits.mean(axis=0), "mean_") | _summary(
        "sd", traits.std(axis=0).round(12), "sd_"
    )
    return pd.DataFrame(columns, pd.Index(TRAITS, name="trait"))


def _summary(name: str, draws: np.ndarray, prefix: str = "") -> dict[str, np.ndarray]:
    low, high = np.quantile(draws, [0.025, 0.975], axis=0)
    return {name: draws.mean(axis=0), f"{prefix}low": low, f"{prefix}high": high}
