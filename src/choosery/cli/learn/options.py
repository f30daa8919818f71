"""The arguments that the learning commands share, and their optional output tables."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

if TYPE_CHECKING:
    import pandas as pd

Trials = Annotated[
    Path,
    Parameter(help="A table of person, problem, trial, choice (A or B), payoff_a, payoff_b and any group."),
]
Problems = Annotated[
    Path,
    Parameter(
        help="A table of games (problem, k, H, L, s), of lotteries (problem, option, payoff, probability), "
        "or of trials whose payoffs are played again."
    ),
]
ExploreA = Annotated[
    float | None,
    Parameter(
        help="The chance of A in a first trial and when exploring. Default: the column explore_a, else 0.5, "
        "or 0.66 in a table of games. Trials with groups have no default."
    ),
]
Model = Annotated[
    str | None,
    Parameter(
        help="isaw, bisaw, published (isaw within the published bounds), or a TOML file of settings. "
        "Default: isaw, or what a table of traits says."
    ),
]
Sweeps = Annotated[
    int | None, Parameter(help="The most sweeps of each chain, which stops once converged. Default: 16,000.")
]
Correlation = Annotated[
    str | None,
    Parameter(help="How traits go together: independent, published, or a table of L or of correlations."),
]
Blocks = Annotated[int, Parameter(help="Split each problem's trials into this many blocks.")]


def written(table: "pd.DataFrame", out: Path | None) -> list[str]:
    """Write the table if a place was given, and say so."""
    from choosery.io.tables.writing import write_table

    if out is None:
        return []
    write_table(table, out)
    return [f"Wrote {out}."]
