"""The mark that every table from an untrusted fit carries."""

import pandas as pd

from choosery.core.fit import Fit


def marked(table: pd.DataFrame, fit: Fit) -> pd.DataFrame:
    """With the verdict as a last column if the fit did not converge, so that no copy or export loses it."""
    return table if fit.converged else table.assign(verdict=fit.verdict)
