"""How far fits are from the truths behind their answers."""

import time

import numpy as np
import pandas as pd

import choosery
from validation.grid.studies import GRID, Case, draw_case

KINDS = ("means", "SDs", "WTP", "shares", "individuals")
_MARKETS = 3
# A fit's intervals miss if over this share of those for its means and SDs do.
_MISSES = 0.25


def trial(seed: int, grid: dict = GRID, method: str | choosery.HierarchicalBayes = "hb") -> dict:
    """Draw a study, fit it and score it."""
    case, began = draw_case(seed, grid), time.process_time()
    row = {"seed": seed, **case.cell}
    try:
        fit = choosery.fit(case.study, case.answers, method, threads=1)
    except choosery.IdentificationError as error:
        return row | {"converged": False, "cautioned": False, "verdict": f"Refused: {error}"}
    row |= {"converged": fit.converged, "cautioned": bool(fit.cautions), "verdict": fit.verdict}
    return row | {"seconds": time.process_time() - began} | score(case, fit)


def overall(trials: pd.DataFrame) -> pd.Series:
    """Shares of studies, and coverage with each study weighted alike. Unconverged fits count in it too."""
    off = np.exp(np.log(trials[["scale of means", "scale of all"]].clip(1e-9)).abs().max(axis=1))
    wrong = trials["converged"] & (trials["missed"] > _MISSES)
    shares = {
        "converged": trials["converged"],
        "with a caution": trials["cautioned"],
        "wrong by 1.5": wrong & (off > 1.5),
        "… with no caution": wrong & (off > 1.5) & ~trials["cautioned"],
        "wrong by 3": wrong & (off > 3),
    }
    return pd.concat(
        [pd.Series({"studies": len(trials)}), pd.DataFrame(shares).mean(), trials[list(KINDS)].mean()]
    )


def by_family(trials: pd.DataFrame, factors=tuple(GRID)) -> pd.DataFrame:
    """`overall` for each value of each factor, worst coverage of the 95% intervals first."""
    rows = {
        f"{factor}: {value}": overall(some) for factor in factors for value, some in trials.groupby(factor)
    }
    table = pd.DataFrame(rows).T
    return table.iloc[table[list(KINDS[:4])].min(axis=1).argsort()]


def score(case: Case, fit: choosery.Fit) -> dict:
    """For each of `KINDS`, the share of intervals that hold the truth; and the factor on the scale."""
    population = case.population()
    return estimates(case, fit, population) | {
        "WTP": _willingness_to_pay(case, fit, population),
        "shares": _shares(case, fit, population),
    }


def estimates(case: Case, fit: choosery.Fit, population: np.ndarray) -> dict:
    """An SD or a person's value that is exactly 0, as with idle complexity, is not scored."""
    values = case.truth.reported(population)
    mean, sd, varies = values.mean(axis=0), values.std(axis=0), case.truth.factor.any(axis=1)
    means, sds = holds(fit.parameters, mean), holds(fit.spread, sd)[varies]
    low, high = np.quantile(fit.individuals.draws, [0.05, 0.95], axis=0, method="weibull")
    people = ((low <= case.people) & (case.people <= high))[:, varies]
    true, found = _in_utility(case, fit, mean, sd), _in_utility(case, fit, *_estimated(fit))
    return {
        "means": means.mean(),
        "SDs": sds.mean(),
        "individuals": people.mean(),
        "missed": 1 - np.append(means, sds).mean(),
        "scale of means": found[0] @ true[0] / (true[0] @ true[0]),
        "scale of all": np.linalg.norm(found) / np.linalg.norm(true),
    }


def _estimated(fit: choosery.Fit) -> tuple[np.ndarray, np.ndarray]:
    return fit.parameters["estimate"].to_numpy(), fit.spread["estimate"].to_numpy()


def _in_utility(case: Case, fit: choosery.Fit, mean: np.ndarray, sd: np.ndarray) -> np.ndarray:
    """[2, taste]: means and SDs, for each SD of their attribute within tasks."""
    x = fit.study.model.code_tastes(fit.choices.tasks)
    unit = np.sqrt(x.var(axis=1).mean(axis=0))
    if case.truth.model == "money":
        unit[1:] *= -mean[0]
    return np.array([mean, sd])[:, : case.truth.tastes] * unit


def _willingness_to_pay(case: Case, fit: choosery.Fit, population: np.ndarray) -> float:
    """Of the median person."""
    table, tastes = choosery.willingness_to_pay(fit), case.truth.in_utility(population)
    columns = [fit.study.model.names.index(name) for name in table.index]
    return holds(table, np.median(tastes[:, columns] / -tastes[:, :1], axis=0)).mean()


def _shares(case: Case, fit: choosery.Fit, population: np.ndarray) -> float:
    """In markets of random products, at average complexity."""
    model = case.study.model
    markets = model.typical_tasks.select(slice(_MARKETS)).with_context(task=np.arange(_MARKETS))
    utility = model.code_tastes(markets) @ case.truth.in_utility(population)[:, : case.truth.tastes].T
    odds = np.exp(utility - utility.max(axis=1, keepdims=True))
    shares = (odds / odds.sum(axis=1, keepdims=True)).mean(axis=2)
    return holds(choosery.predict(fit, model.experiment.table(markets, ("task",))), shares.ravel()).mean()


def holds(table: pd.DataFrame, truth: np.ndarray) -> np.ndarray:
    return ((table["low"] <= truth) & (truth <= table["high"])).to_numpy()
