"""The six published findings, each as a set of paired comparisons."""

from collections.abc import Callable, Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from choosery.comparison.complexity.readings import FIRST_STAGE
from choosery.comparison.complexity.results import Results
from choosery.comparison.complexity.setting import GROUPS, KINDS, PUBLISHED, Setting
from choosery.comparison.complexity.verdicts import Expectation
from choosery.comparison.scoring import TASTE_ERRORS, THETA_ERRORS
from choosery.comparison.strategies import PLAIN
from choosery.comparison.summaries import OUTCOMES

# "Constant" allows this many SDs of the difficulty of random tasks, and "ties" this share of an RMSE.
_CONSTANT, _TIE = 0.1, 0.1
_BASE, _FULL = Setting(), Setting("full")


class Claim(NamedTuple):
    text: str
    expectations: Callable[[Results], Iterator[Expectation]]
    settings: tuple[Setting, ...]
    """The cases that it needs."""


def _ranking(results: Results) -> Iterator[Expectation]:
    pairs = [("sequential", other) for other in PUBLISHED if other != "sequential"]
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
        yield Expectation(text, "complexity", np.exp(adapted), np.exp(other.mean(axis=1)))
    allowed = pd.Series(_CONSTANT * results.random_difficulty.std(), adapted.index)
    for late in by_position.columns[-2:]:
        change = by_position[late] - by_position[late - 1]
        text = f"sequential's complexity changes by under {_CONSTANT} SD from task {late - 1} to {late}"
        yield Expectation(text, "complexity", np.exp(change * np.sign(change.mean())), np.exp(allowed))


def _robustness(results: Results) -> Iterator[Expectation]:
    wrong_priors = GROUPS["misspecified"]
    for setting, family, kind, outcome in product(wrong_priors, ("", PLAIN), KINDS[:2], TASTE_ERRORS):
        designs = "sequential" + family, kind + family
        yield _beats(results, setting, *designs, outcome)
        losses = (results.of(setting, d)[outcome] / results.of(_BASE, d)[outcome] for d in designs)
        text = f"{designs[0]} loses less than {designs[1]} on {OUTCOMES[outcome]} ({setting.name})"
        yield Expectation(text, outcome, *losses)


def _without_complexity(results: Results) -> Iterator[Expectation]:
    settings = GROUPS["no-complexity"]
    for outcome in TASTE_ERRORS:
        error = {d: _geometric_mean([results.of(s, d)[outcome] for s in settings]) for d in PUBLISHED}
        pairs = [(kind + PLAIN, kind) for kind in KINDS]
        pairs += product(
            ("sequential", "sequential" + PLAIN), [d for d in PUBLISHED if "sequential" not in d]
        )
        where = f"on {OUTCOMES[outcome]} (over the four cases)"
        for better, worse in pairs:
            yield Expectation(f"{better} beats {worse} {where}", outcome, error[better], error[worse])
        for kind in KINDS[:2]:
            losses = (error[each] / error[each + PLAIN] for each in ("sequential", kind))
            text = f"sequential loses less than {kind} by assuming complexity {where}"
            yield Expectation(text, outcome, *losses)


def _where_it_helps(results: Results) -> Iterator[Expectation]:
    def ratio(outcome: str) -> pd.Series:
        return _geometric_mean(
            [results.of(_BASE, kind)[outcome] / results.of(_BASE, kind + PLAIN)[outcome] for kind in KINDS]
        )

    for outcome in "rmse_mean", "rmse_individual":
        text, change = f"designing for complexity lowers {OUTCOMES[outcome]}", ratio(outcome)
        yield Expectation(f"{text} (over the three kinds)", outcome, change, pd.Series(1.0, change.index))
        yield Expectation(
            f"{text} by more than that of the covariance", outcome, change, ratio("rmse_covariance")
        )


def _full_covariance(results: Results) -> Iterator[Expectation]:
    designs = "heterogeneous", "sequential" + PLAIN
    for outcome in "rmse_mean", "rmse_individual":
        yield _beats(results, _FULL, *designs, outcome)
    for one, other in designs, designs[::-1]:
        first, second = (results.of(_FULL, design)["rmse_covariance"] for design in (one, other))
        text = f"{one}'s RMSE of the covariance is under {1 + _TIE} times {other}'s"
        yield Expectation(text, "rmse_covariance", first, (1 + _TIE) * second)


def _beats(results: Results, setting: Setting, better: str, worse: str, outcome: str) -> Expectation:
    errors = (results.of(setting, design)[outcome] for design in (better, worse))
    return Expectation(f"{better} beats {worse} on {OUTCOMES[outcome]} ({setting.name})", outcome, *errors)


def _geometric_mean(parts: list[pd.Series]) -> pd.Series:
    return np.exp(np.log(pd.concat(parts, axis=1)).mean(axis=1, skipna=False))


CLAIMS = (
    Claim(
        "The sequential design with complexity has the smallest RMSE for all parameters, and homogeneous "
        "designs are worst.",
        _ranking,
        (_BASE,),
    ),
    Claim("Sequential designs settle on a constant, relatively low complexity.", _settling, (_BASE,)),
    Claim(
        "Sequential designs stay best, and lose least, under misspecification.",
        _robustness,
        (_BASE, *GROUPS["misspecified"]),
    ),
    Claim(
        "With no complexity in the truth, designs that ignore it beat their counterparts, but the sequential "
        "design loses least, and both sequential designs still beat the rest.",
        _without_complexity,
        GROUPS["no-complexity"],
    ),
    Claim(
        "Designing for complexity helps most for the population mean and individual tastes.",
        _where_it_helps,
        (_BASE,),
    ),
    Claim(
        "With the full covariance, the heterogeneous design with complexity slightly beats the sequential "
        "one without it on the mean and on individual tastes, and ties on the covariance.",
        _full_covariance,
        (_FULL,),
    ),
)
