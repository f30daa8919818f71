"""Which strategy to use, in one sentence that claims only what the paired intervals show."""

import math
from collections.abc import Iterable, Mapping
from itertools import permutations
from typing import NamedTuple

import pandas as pd

from choosery.comparison.plan import Fielding
from choosery.comparison.summaries import interval, outcomes_in
from choosery.core.fit import INTERVAL

RULE = (
    "One strategy beats another on the mean tastes, individual tastes, willingness to pay or shares if the "
    "interval of their paired difference in that error lies wholly below 0. These intervals are widened so "
    "that all hold together 95% of the time. The recommendation is the strategy that is beaten on the fewest "
    "errors, and among equals the simplest: one design for all, then random tasks, then a design for each "
    "person, then adapting."
)
_JUDGED = {
    "rmse_mean": "mean tastes",
    "rmse_individual": "individual tastes",
    "rmse_wtp": "willingness to pay",
    "rmse_shares": "shares",
}


class Recommendation(NamedTuple):
    strategy: str
    sentence: str


def recommend(fits: pd.DataFrame, fielding: Mapping[str, Fielding]) -> Recommendation:
    """Follow `RULE`, on one length of each strategy. Fewer tasks, then an earlier place, break ties."""
    tasks = fits.groupby("strategy")["tasks"].first()
    burden = {name: (fielding[name], tasks[name]) for name in fielding}
    wins = _wins(fits, list(fielding))

    def losses(name: str) -> int:
        return len({outcome for (_, loser), won in wins.items() if loser == name for outcome in won})

    best = min(fielding, key=lambda name: (losses(name), burden[name]))
    if not (others := [name for name in fielding if name != best]):
        return Recommendation(best, f"Only {best} was tried, so name a second strategy to compare it with.")
    clauses = []
    if ahead := _on_what({name: wins[best, name] for name in others}):
        clauses.append(f"it beats {ahead}")
    if tied := [name for name in others if not (wins[best, name] or wins[name, best])]:
        rival = min(burden[name] for name in tied)
        reason = "is simpler" if burden[best] < rival else "is as simple"
        if burden[best] > rival:
            reason = "is the simplest that is beaten on " + ("so little" if losses(best) else "nothing")
        clauses.append(
            f"in {fits['replication'].nunique()} data sets it cannot be told apart from "
            f"{_joined(tied, last=' or ')}, and it {reason}"
        )
    if not losses(best):
        return Recommendation(best, f"Use {best}: {'; '.join(clauses)}.")
    behind = _on_what({name: wins[name, best] for name in others})
    clauses.append(f"but it loses to {behind}")
    return Recommendation(best, f"No strategy is best at everything, so use {best}: {'; '.join(clauses)}.")


def _wins(fits: pd.DataFrame, names: list[str]) -> dict[tuple[str, str], tuple[str, ...]]:
    """For each ordered pair of strategies, the outcomes on which the first beats the second."""
    judged = [outcome for outcome in _JUDGED if outcome in outcomes_in(fits)]
    errors = fits.pivot(index="replication", columns="strategy", values=judged)
    # Bonferroni's correction.
    level = 1 - (1 - INTERVAL) / max(len(judged) * math.comb(len(names), 2), 1)
    return {
        (one, other): tuple(
            _JUDGED[outcome]
            for outcome in judged
            if interval(errors[outcome][one] - errors[outcome][other], level)["high"] < 0
        )
        for one, other in permutations(names, 2)
    }


def _on_what(outcomes: Mapping[str, tuple[str, ...]]) -> str:
    """Such as "a and b on shares, and c on mean tastes". Strategies without an outcome are left out."""
    groups = (
        f"{_joined(name for name in outcomes if outcomes[name] == shared)} on {_joined(shared)}"
        for shared in dict.fromkeys(filter(None, outcomes.values()))
    )
    return ", and ".join(groups)


def _joined(words: Iterable[str], last: str = " and ") -> str:
    *first, final = words
    return last.join(filter(None, [", ".join(first), final]))
