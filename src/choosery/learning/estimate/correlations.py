"""The published summary of point estimates: correlations, their significance, means and variances."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import betainc

from choosery.learning.model import TRAITS

PAIRS = tuple(combinations(TRAITS, 2))


def correlate(traits: pd.DataFrame) -> pd.DataFrame:
    """Pearson's correlation for each pair of traits, with the two-sided p-value of its t test.

    Noise in the estimates distorts these correlations; `fit_jointly` corrects for it.
    """
    values = _estimated(traits)
    matrix, freedom = values.corr(), len(values) - 2
    correlations = np.array([matrix.loc[pair] for pair in PAIRS]).clip(-1, 1)
    p_values = betainc(freedom / 2, 0.5, 1 - correlations**2) if freedom > 0 else np.nan
    return pd.DataFrame(PAIRS, columns=["first", "second"]).assign(correlation=correlations, p_value=p_values)


def describe_traits(traits: pd.DataFrame) -> pd.DataFrame:
    """Each trait's mean, variance and range; after `fit_traits`, also the shares of people flagged."""
    summary = _estimated(traits).agg(["mean", "var", "min", "max"]).T.rename(columns={"var": "variance"})
    for flag in traits.columns.intersection(["at_bound", "not_identified"]):
        named = traits[flag].fillna("").str.split()
        summary[flag] = [np.mean([trait in names for names in named]) for trait in TRAITS]
    return summary.rename_axis("trait")


def starred(correlations: pd.DataFrame) -> pd.DataFrame:
    """The lower triangle as it is printed in papers: * for 5%, ** for 1% and *** for 0.1%."""
    triangle = pd.DataFrame("", pd.Index(TRAITS[1:], name="trait"), TRAITS[:-1])
    for first, second, correlation, p_value in correlations.itertuples(index=False):
        stars = "*" * sum(p_value < level for level in (0.05, 0.01, 0.001))
        triangle.loc[second, first] = "" if np.isnan(correlation) else f"{correlation:.2f}{stars:<3}"
    return triangle


def _estimated(traits: pd.DataFrame) -> pd.DataFrame:
    """Without people whose trials say nothing, or whom the model cannot explain at all."""
    if "trials" in traits and "log_likelihood" in traits:
        traits = traits[(traits["trials"] > 0) & np.isfinite(traits["log_likelihood"])]
    return traits[list(TRAITS)].astype(float)
