"""Tables of a posterior: the population, its correlations, conditions' effects, and each person."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import ndtri

from choosery.learning.data.conditions import Factor
from choosery.learning.estimate.posterior import Posterior
from choosery.learning.learners.rules.rule import Rule

_QUANTILES = ndtri((np.arange(200) + 0.5) / 200)
_DRAWS_SUMMARISED = 2000


def correlations_of(posterior: Posterior) -> pd.DataFrame:
    pairs = pd.DataFrame(combinations(posterior.structure.personal, 2), columns=["first", "second"])
    return pairs.assign(**_summary("correlation", np.concatenate(posterior.correlations)))


def population_of(posterior: Posterior) -> pd.DataFrame:
    traits = _population(posterior)
    columns = (
        _summary("mean", traits.mean(axis=0), "mean_")
        | _summary("sd", traits.std(axis=0).round(12), "sd_")
        | _summary("median", np.median(traits, axis=0), "median_")
    )
    return pd.DataFrame(columns, pd.Index(list(posterior.learner.meanings), name="trait"))


def conditions_of(posterior: Posterior) -> pd.DataFrame:
    """The median person's traits at each level of each factor."""
    tables = [
        _by_trait(posterior, factor, {"factor": factor.column, "level": level} | _summary("median", medians))
        for factor, at_levels in _medians(posterior)
        for level, medians in zip(factor.levels, at_levels, strict=False)
    ]
    table = _stacked(tables, ["trait", "factor", "level", "median", "low", "high"])
    return table.iloc[np.argsort(pd.factorize(table["trait"])[0], kind="stable")].reset_index(drop=True)


def effects_of(posterior: Posterior) -> pd.DataFrame:
    """What each contrast adds to the median person's traits."""
    tables = []
    for factor, (base, *others) in _medians(posterior):
        for name, other in zip(factor.contrasts, others, strict=True):
            columns = {"contrast": name, "people": "within" if factor.within else "between"}
            above = {"probability_above_0": (other > base).mean(axis=0)}
            tables.append(_by_trait(posterior, factor, columns | _summary("effect", other - base) | above))
    columns = ["trait", "contrast", "people", "effect", "low", "high", "probability_above_0"]  # type: ignore[assignment]
    return _stacked(tables + list(_interactions(posterior)), list(columns))


def people_of(posterior: Posterior, people: Sequence[str]) -> pd.DataFrame:
    """Each person's traits in the average condition, and then in each condition within people."""
    structure, names = posterior.structure, list(posterior.learner.meanings)
    table = pd.DataFrame(own_estimates(posterior, posterior.traits), columns=names)
    table = table.join(pd.DataFrame(posterior.traits.std(axis=0), columns=names).add_suffix("_sd"))
    for factor in (factor for factor in structure.factors if factor.within):
        for level, point in zip(factor.levels, factor.compared(), strict=False):
            within = _coded(posterior, {factor: point})[0]
            traits = own_estimates(
                posterior, posterior.learner.traits_at(posterior.latents @ structure.loadings(within))
            )
            for trait in factor.traits:
                table[f"{trait}: {factor.column} {level}"] = traits[:, names.index(trait)]
    table.insert(0, "person", people)
    return table


def own_estimates(posterior: Posterior, draws: np.ndarray) -> np.ndarray:
    """From [draw, person, trait]. A rule's trait may be unbounded, and a far draw would sway its mean."""
    return np.median(draws, axis=0) if isinstance(posterior.learner, Rule) else draws.mean(axis=0)


def _population(posterior: Posterior) -> np.ndarray:
    """[quantile, draw, trait], among people of the average condition and covariates."""
    loadings, some = posterior.structure.loadings(), _some(posterior)
    covariances = np.concatenate(posterior.covariances)[some]
    personal = loadings[: covariances.shape[1]]
    sds = np.sqrt(np.einsum("at,dab,bt->dt", personal, covariances, personal))
    return posterior.learner.traits_at(_centres(posterior, {}) + np.multiply.outer(_QUANTILES, sds))


def _some(posterior: Posterior) -> slice:
    return slice(None, None, max(1, posterior.means[..., 0].size // _DRAWS_SUMMARISED))


def _coded(posterior: Posterior, points: dict[Factor, np.ndarray]) -> list[np.ndarray]:
    """The contrasts within people and between them, with other factors at their averages."""
    factors = posterior.structure.factors
    return [
        np.concatenate([[], *(points.get(f, np.zeros(len(f.centre))) for f in factors if f.within == within)])
        for within in (True, False)
    ]


def _centres(posterior: Posterior, points: dict[Factor, np.ndarray]) -> np.ndarray:
    """[draw, trait]: the mean of each trait's latent."""
    within, between = _coded(posterior, points)
    means = np.concatenate(posterior.means + between @ posterior.effects)[_some(posterior)]
    return means @ posterior.structure.loadings(within)


def _median(posterior: Posterior, points: dict[Factor, np.ndarray]) -> np.ndarray:
    return posterior.learner.traits_at(_centres(posterior, points))


def _medians(posterior: Posterior) -> Iterator[tuple[Factor, list[np.ndarray]]]:
    for factor in posterior.structure.factors:
        yield factor, [_median(posterior, {factor: point}) for point in factor.compared()]


def _interactions(posterior: Posterior) -> Iterator[pd.DataFrame]:
    """How an effect within people differs between them."""
    factors = posterior.structure.factors
    for inner, outer in ((a, b) for a in factors for b in factors if a.within and not b.within):
        medians = np.array(
            [[_median(posterior, {inner: a, outer: b}) for b in outer.compared()] for a in inner.compared()]
        )
        differences = (medians - medians[:1]) - (medians - medians[:1])[:, :1]
        for a, b in np.ndindex(len(inner.contrasts), len(outer.contrasts)):
            draws = differences[a + 1, b + 1]
            columns = {"contrast": f"({inner.contrasts[a]}) × ({outer.contrasts[b]})", "people": "both"}
            above = {"probability_above_0": (draws > 0).mean(axis=0)}
            table = _by_trait(posterior, inner, columns | _summary("effect", draws) | above)
            yield table[table["trait"].isin(outer.traits)]


def _by_trait(posterior: Posterior, factor: Factor, columns: dict) -> pd.DataFrame:
    table = pd.DataFrame({"trait": list(posterior.learner.meanings)} | columns)
    return table[table["trait"].isin(factor.traits)]


def _stacked(tables: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=columns)


def _summary(name: str, draws: np.ndarray, prefix: str = "") -> dict[str, np.ndarray]:
    low, high = np.quantile(draws, [0.025, 0.975], axis=0)
    return {name: draws.mean(axis=0), f"{prefix}low": low, f"{prefix}high": high}
