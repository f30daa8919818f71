"""The six published findings, each as a set of paired comparisons, and the rule that gives its verdict."""

from collections.abc import Callable, Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from choosery.comparison.complexity.results import Results
from choosery.comparison.complexity.setting import DESIGNS, FIRST_STAGE, KINDS, MISSPECIFICATIONS, Setting
from choosery.comparison.scoring import TASTE_ERRORS, THETA_ERRORS
from choosery.comparison.strategies import PLAIN
from choosery.comparison.summaries import OUTCOMES, interval
from choosery.core.finding import Finding
from choosery.core.fit import INTERVAL

RULE = (
    "Each finding is split into comparisons, paired over data sets. Errors are skewed, so each comparison is "
    "a ratio of geometric means. A finding held if every ratio's 95% interval is below 1. It did not hold if "
    "any is above 1 even when widened for the number of comparisons (Bonferroni). Otherwise it is "
    "inconclusive. All verdicts are under our measures and levels."
)
# "Constant" allows this many SDs of the difficulty of random tasks, and "ties" this share of an RMSE.
_CONSTANT, _TIE = 0.1, 0.1
_BASE, _FULL = Setting(), Setting("full")


class Expectation(NamedTuple):
    """What a finding implies: that ``smaller`` is below ``larger``. Both are positive, by data set."""

    text: str
    smaller: pd.Series
    larger: pd.Series


def _ranking(results: Results) -> Iterator[Expectation]:
    pairs = [("sequential", other) for other in DESIGNS if other != "sequential"]
    pairs += [
        ("heterogeneous", "homogeneous"),
        *((kind + PLAIN, "homogeneous" + PLAIN) for kind in KINDS[1:]),
    ]
    for (better, worse), outcome in product(pairs, (*TASTE_ERRORS, *THETA_ERRORS)):
        yield _beats(results, _BASE, better, worse, outcome)


def _settling(results: Results) -> Iterator[Expectation]:
    by_position = results.difficulty(_BASE, "sequential")
    adapted = by_position.loc[:, FIRST_STAGE + 1 :].mean(axis=1)
    others = {"its first stage": by_position.loc[:, :FIRST_STAGE]}
    others |= {kind: results.difficulty(_BASE, kind) for kind in KINDS[:2]}
    for name, other in others.items():
        text = f"sequential's adapted tasks are less complex than {name}, as a divisor of the scale"
        yield Expectation(text, np.exp(adapted), np.exp(other.mean(axis=1)))
    allowed = pd.Series(_CONSTANT * results.random_difficulty.std(), adapted.index)
    for late in by_position.columns[-2:]:
        change = by_position[late] - by_position[late - 1]
        text = f"sequential's complexity changes by under {_CONSTANT} SD from task {late - 1} to {late}"
        yield Expectation(text, np.exp(change * np.sign(change.mean())), np.exp(allowed))


def _robustness(results: Results) -> Iterator[Expectation]:
    wrong_priors = [Setting(shift=shift, inflation=inflation) for shift, inflation in MISSPECIFICATIONS[1:]]
    for setting, family, kind, outcome in product(wrong_priors, ("", PLAIN), KINDS[:2], TASTE_ERRORS):
        designs = "sequential" + family, kind + family
        yield _beats(results, setting, *designs, outcome)
        losses = (results.of(setting, d)[outcome] / results.of(_BASE, d)[outcome] for d in designs)
        text = f"{designs[0]} loses less than {designs[1]} on {OUTCOMES[outcome]} ({setting.name})"
        yield Expectation(text, *losses)


def _without_complexity(results: Results) -> Iterator[Expectation]:
    settings = [Setting("diagonal", False, *wrong) for wrong in MISSPECIFICATIONS]
    for outcome in TASTE_ERRORS:
        error = {d: _geometric_mean([results.of(s, d)[outcome] for s in settings]) for d in DESIGNS}
        pairs = [(kind + PLAIN, kind) for kind in KINDS]
        pairs += product(("sequential", "sequential" + PLAIN), [d for d in DESIGNS if "sequential" not in d])
        where = f"on {OUTCOMES[outcome]} (over the four cases)"
        for better, worse in pairs:
            yield Expectation(f"{better} beats {worse} {where}", error[better], error[worse])
        for kind in KINDS[:2]:
            losses = (error[each] / error[each + PLAIN] for each in ("sequential", kind))
            yield Expectation(f"sequential loses less than {kind} by assuming complexity {where}", *losses)


def _where_it_helps(results: Results) -> Iterator[Expectation]:
    def ratio(outcome: str) -> pd.Series:
        return _geometric_mean(
            [results.of(_BASE, kind)[outcome] / results.of(_BASE, kind + PLAIN)[outcome] for kind in KINDS]
        )

    for outcome in "rmse_mean", "rmse_individual":
        text, change = f"designing for complexity lowers {OUTCOMES[outcome]}", ratio(outcome)
        yield Expectation(f"{text} (over the three kinds)", change, pd.Series(1.0, change.index))
        yield Expectation(f"{text} by more than that of the covariance", change, ratio("rmse_covariance"))


def _full_covariance(results: Results) -> Iterator[Expectation]:
    designs = "heterogeneous", "sequential" + PLAIN
    for outcome in "rmse_mean", "rmse_individual":
        yield _beats(results, _FULL, *designs, outcome)
    for one, other in designs, designs[::-1]:
        first, second = (results.of(_FULL, design)["rmse_covariance"] for design in (one, other))
        text = f"{one}'s RMSE of the covariance is under {1 + _TIE} times {other}'s"
        yield Expectation(text, first, (1 + _TIE) * second)


def _beats(results: Results, setting: Setting, better: str, worse: str, outcome: str) -> Expectation:
    errors = (results.of(setting, design)[outcome] for design in (better, worse))
    return Expectation(f"{better} beats {worse} on {OUTCOMES[outcome]} ({setting.name})", *errors)


def _geometric_mean(parts: list[pd.Series]) -> pd.Series:
    return np.exp(np.log(pd.concat(parts, axis=1)).mean(axis=1))


CLAIMS: dict[str, Callable[[Results], Iterator[Expectation]]] = {
    "The sequential design with complexity has the smallest RMSE for all parameters, and homogeneous designs "
    "are worst.": _ranking,
    "Sequential designs settle on a constant, relatively low complexity.": _settling,
    "Sequential designs stay best, and lose least, under misspecification.": _robustness,
    "With no complexity in the truth, designs that ignore it beat their counterparts, but the sequential "
    "design loses least, and both sequential designs still beat the rest.": _without_complexity,
    "Designing for complexity helps most for the population mean and individual tastes.": _where_it_helps,
    "With the full covariance, the heterogeneous design with complexity slightly beats the sequential one "
    "without it on the mean and on individual tastes, and ties on the covariance.": _full_covariance,
}


def judge(expectations: list[Expectation]) -> pd.DataFrame:
    """A row for each: both geometric means, their ratio with its paired interval, and the outcome."""
    widened = 1 - (1 - INTERVAL) / len(expectations)
    rows = []
    for text, smaller, larger in expectations:
        first, second = np.log(smaller), np.log(larger)
        found, against = interval(first - second), interval(first - second, widened)["low"] > 0
        logs = {"first": first.mean(), "second": second.mean(), "ratio": found["estimate"]}
        logs |= {"low": found["low"], "high": found["high"]}
        outcome = "supported" if found["high"] < 0 else "contradicted" if against else "unclear"
        rows.append({"comparison": text} | {k: np.exp(log) for k, log in logs.items()} | {"outcome": outcome})
    return pd.DataFrame(rows)


def judge_all(results: Results) -> dict[Finding, pd.DataFrame]:
    """Each finding, with its comparisons."""
    judged = {claim: judge(list(expectations(results))) for claim, expectations in CLAIMS.items()}
    return {finding(claim, table): table for claim, table in judged.items()}


def finding(claim: str, judged: pd.DataFrame) -> Finding:
    counts = {
        name: int((judged["outcome"] == name).sum()) for name in ("supported", "unclear", "contradicted")
    }
    held = False if counts["contradicted"] else None if counts["unclear"] else True
    weakest = judged.loc[(np.log(judged["ratio"]) / np.log(judged["high"] / judged["low"])).idxmax()]
    return Finding(
        claim,
        held,
        f"Under our measures and levels, of {len(judged)} comparisons: "
        f"{', '.join(f'{count} {name}' for name, count in counts.items())}. "
        f"The least supported is “{weakest['comparison']}”, with "
        f"{weakest['first']:.3g} against {weakest['second']:.3g}, "
        f"a ratio of {weakest['ratio']:.3f} ({weakest['low']:.3f} to {weakest['high']:.3f}).",
    )
