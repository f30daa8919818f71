"""The mark that every table from an untrusted or cautioned fit carries."""

import pandas as pd

from choosery.core.fit import Fit


def marked(table: pd.DataFrame, fit: Fit) -> pd.DataFrame:
    """With the verdict as a last column unless it is all clear, so that no copy or export loses it."""
    return table if fit.all_clear else table.assign(verdict=fit.verdict)
