"""All that the study's fits show: a verdict on each finding, by reading and outcome and overall."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from choosery.comparison.complexity import beyond
from choosery.comparison.complexity.findings import CLAIMS
from choosery.comparison.complexity.results import Results, by_reading
from choosery.comparison.complexity.verdicts import SUPPORT, finding, judge, support, tally
from choosery.core.finding import Finding

ALL = "all"
"""Stands for every outcome of a reading together."""


@dataclass(frozen=True, eq=False)
class Evidence:
    fits: pd.DataFrame

    @cached_property
    def readings(self) -> list[Results]:
        return by_reading(self.fits)

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """A row for each comparison that the cases run allow, with its support within its reading."""
        tables = [
            judge(claim.expectations(results)).assign(support=support, finding=n, reading=results.reading)
            for n, claim in enumerate(CLAIMS, 1)
            for results in self.readings
            if results.has(claim.settings)
        ]
        keys = ["finding", "reading", "outcome"]
        return pd.concat(tables).set_index(keys).reset_index() if tables else pd.DataFrame(columns=keys)

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """The strict verdicts: on all of a finding's comparisons, in every reading."""
        number = self.comparisons["finding"]
        return tuple(finding(claim.text, self.comparisons[number == n]) for n, claim in enumerate(CLAIMS, 1))

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        """By finding, reading and outcome: held, verdict, data_sets, and the comparisons by their support."""
        rows: list[tuple[Any, ...]] = []
        for key, own in self.comparisons.groupby(["finding", "reading"], sort=False):
            for outcome, judged in [(ALL, own), *own.groupby("outcome", sort=False)]:
                found, sets = finding("", judged), judged["data_sets"].min()
                rows.append((*key, outcome, found.held, found.verdict, sets, *tally(judged).values()))
        columns = ["finding", "reading", "outcome", "held", "verdict", "data_sets", *SUPPORT]
        return pd.DataFrame(rows, columns=columns)

    @cached_property
    def by_medians(self) -> "Evidence":
        return Evidence(pd.concat(results.by_medians().fits for results in self.readings))

    @cached_property
    def with_base(self) -> list[Results]:
        """The readings whose base case has been run."""
        return [results for results in self.readings if results.has([beyond.BASE])]

    @cached_property
    def origins(self) -> pd.DataFrame:
        """`beyond.origin_test`; empty without a base case, as is ``default``."""
        return beyond.origin_test(self.with_base) if self.with_base else pd.DataFrame()

    @property
    def origin_conclusion(self) -> str:
        return beyond.origin_conclusion(self.origins) if self.with_base else "The base case has not been run."

    @cached_property
    def default(self) -> pd.DataFrame:
        return beyond.default_ratios(self.with_base) if self.with_base else pd.DataFrame()
