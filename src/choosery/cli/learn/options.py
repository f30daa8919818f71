"""The arguments that the learning commands share, and their optional output tables."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

if TYPE_CHECKING:
    import pandas as pd

Trials = Annotated[
    Path,
    Parameter(
        help="A table of person, problem, trial, choice, and either the payoff of the choice or a column "
        "payoff_<option> for each option, empty where it was not seen."
    ),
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
Learner = Annotated[
    str | None,
    Parameter(
        help="isaw, bisaw, published, isaw-extended, delta (with any of +trace, +forgetting, +asymmetry and "
        "+scaling), ibl, kalman, pvl-delta, pvl-decay, vpp, orl, history, a TOML file of settings, or a "
        "Python file with a rule of your own. Default: isaw."
    ),
]
Learners = Annotated[
    list[str] | None,
    Parameter(consume_multiple=True, negative=(), help="The learners to rank, each as for --model."),
]
By = Annotated[
    list[str] | None,
    Parameter(
        consume_multiple=True,
        negative=(),
        help="Columns of conditions or covariates that shift every trait, or only some, as in drug:rate.",
    ),
]
Mapping = Annotated[
    Path | None, Parameter(help="A TOML file that names the trials' columns, if they are unusual.")
]
Save = Annotated[Path | None, Parameter(help="Save the joint estimate here, as NetCDF, for learn report.")]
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
