"""The plot and page of a power analysis."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, PercentFormatter, StrMethodFormatter

from choosery.analysis.planning.expected_precision import count_of_people, power_at, with_people
from choosery.errors import InputError
from choosery.pages.charts import COLOURS, MUTED, chart
from choosery.pages.document import Block, Chart, Document, Section, Table
from choosery.runtime.writing import replacing

if TYPE_CHECKING:
    from choosery.comparison.power import Power

PICTURES = (".png", ".svg", ".pdf")
_MOST_LINES = 14


def check_suffix(path: str | Path) -> None:
    if Path(path).suffix.lower() not in (".html", *PICTURES):
        raise InputError(
            f"{path}: give an .html file for the page, or .png, .svg or .pdf for the plot alone."
        )


def write_power(power: "Power", path: str | Path) -> Path:
    check_suffix(path)
    figure = _plot(power)
    if Path(path).suffix.lower() in PICTURES:
        with replacing(path) as draft:
            figure.savefig(draft, dpi=150)
        return Path(path)
    caption = "Lines are analytic" + (", and dots simulated." if power.simulated is not None else ".")
    many = f" Only the {_MOST_LINES} hardest quantities are drawn." * (len(power.needed) > _MOST_LINES)
    blocks: list[Block] = [
        Table(needed_caption(power), needed_table(power)),
        *power.notes,
        Chart(caption + many, figure),
    ]
    blocks.append(Table("Analytic standard errors", error_table(power)))
    if power.simulated is not None:
        blocks.append(Table(f"Simulated samples, fitted by {power.method}", power.simulated))
    subtitle = f"Sample size: {power.evaluation.extent}"
    return Document(power.evaluation.study.title, subtitle, [Section("People needed", blocks)]).write(path)


def needed_caption(power: "Power") -> str:
    test = f"{power.target:.0%} power, two-sided {100 * power.alpha:g}% test"
    return f"People needed to tell each value from zero ({test})"


def needed_table(power: "Power") -> pd.DataFrame:
    table = power.needed.rename(columns={"people": "analytic", "people_simulated": "simulated"})
    counts = table.iloc[:, 1:].map(count_of_people)
    return table[["value"]].join(counts)


def error_table(power: "Power") -> pd.DataFrame:
    return pd.DataFrame({f"{n:,} people": with_people(power.one_person, n)["se"] for n in power.sizes})


def _plot(power: "Power") -> Figure:
    needed = power.needed["people"]
    finite = needed[np.isfinite(needed)]
    names = (finite if len(finite) else needed).nlargest(_MOST_LINES).index
    one = power.one_person.loc[names]
    people = np.geomspace(
        min(10, power.sizes[0]), max(1000, power.sizes[-1], min(2 * max(finite, default=0), 1e5)), 80
    )
    errors = [with_people(one, n) for n in people]
    probabilities = pd.DataFrame([power_at(each, power.alpha) for each in errors], columns=names)
    with chart(1, 2, height=3.8, sharex=True) as (figure, (left, right)):
        lines = []
        for n, name in enumerate(names):
            colour, style = COLOURS[n % len(COLOURS)], "-" if n < len(COLOURS) else "--"
            size = abs(one.loc[name, "value"]) or np.nan
            lines += left.plot(people, probabilities[name], style, color=colour)
            right.plot(people, one.loc[name, "se"] / people**0.5 / size, style, color=colour)
            if power.simulated is not None:
                dots = power.simulated.xs(name, level="quantity")
                left.plot(dots.index, dots["power"], "o", color=colour, clip_on=False)
                right.plot(dots.index, dots["se"] / size, "o", color=colour)
        left.axhline(power.target, color=MUTED, linewidth=0.8)
        left.set(title="Chance of a significant estimate", xscale="log", ylim=(0, 1.01))
        right.set(title="Standard error, as a share of the value", ylim=(0, 0.6))
        for axes in left, right:
            axes.set_xlabel("People")
            axes.xaxis.set(major_formatter=StrMethodFormatter("{x:,.0f}"), minor_formatter=NullFormatter())
            axes.yaxis.set_major_formatter(PercentFormatter(1))
        figure.legend(lines, names, loc="outside right center")
    return figure
