"""The published claims about I-SAW, and the rule by which each is held, not held or left open."""

import numpy as np
import pandas as pd

from choosery.core.finding import Finding
from choosery.learning import published
from choosery.learning.checks.comparison import INDEPENDENT
from choosery.learning.estimate.correlations import correlate
from choosery.learning.estimate.joint import JointFit
from choosery.learning.model import as_model
from choosery.learning.simulate.dependence import draw_traits
from choosery.learning.simulate.scoring import nmsd
from choosery.learning.simulate.simulation import simulate_trials

_RATE_TOLERANCE = 0.03
# A tenth of what sampling error alone gives a perfect model.
_SMALL_NMSD = 0.1
_PEOPLE_CORRELATE = (
    "People's estimated traits correlate at the 1% level: epsilon against pi and w, pi with w, and rho "
    "against w."
)

WITHOUT_REAL_TRIALS = Finding(
    _PEOPLE_CORRELATE, None, "This needs real people's trials. Give them with --trials to have it checked."
)


def rare_gain_rates(seed: int) -> Finding:
    model = as_model("published").but(**published.RARE_GAIN_BOUNDS)
    problem = pd.DataFrame(
        {"problem": 1, "option": ["A", "A", "B"], "payoff": [10, -1, 0], "probability": [0.1, 0.9, 1]}
    )
    trials = simulate_trials(problem, draw_traits(10_000, model=model, seed=seed), model=model, seed=seed)
    risky, high = (
        each.to_numpy().reshape(10_000, -1) for each in (trials["choice"] == "A", trials["payoff_a"] > 0)
    )
    after = [
        risky[:, 1:][(risky[:, :-1] == was) & (high[:, :-1] == won)].mean()
        for was in (0, 1)
        for won in (1, 0)
    ]
    pairs = list(zip(published.RARE_GAIN_RATES.items(), [*after, risky.mean()], strict=True))
    return Finding(
        "I-SAW gives Nevo and Erev's (2012) predicted rates of risk taking when gains are rare.",
        all(abs(ours - theirs) <= _RATE_TOLERANCE for (_, theirs), ours in pairs),
        "; ".join(f"{case} {ours:.3f} (published {theirs})" for (case, theirs), ours in pairs) + ".",
    )


def averages_barely_move(independent: pd.DataFrame, correlated: pd.DataFrame) -> Finding:
    distance = float(nmsd(correlated, independent)["nmsd"].mean())
    shifts = (correlated.select_dtypes(float) - independent.select_dtypes(float)).abs().max()
    return Finding(
        "The published correlations barely change average behaviour.",
        distance < _SMALL_NMSD,
        f"Predictions with and without them are {distance:.4f} apart in nMSD, where under {_SMALL_NMSD} "
        f"counts as barely. The largest shifts are {shifts['entry']:.4f} in entry, "
        f"{shifts['efficiency']:.3f} in efficiency and {shifts['alternation']:.4f} in alternation.",
    )


def estimates_reveal(point: pd.DataFrame, joint: JointFit) -> Finding:
    """One experiment that misses the correlation shows only a lack of power, so that is inconclusive."""
    naive, better = (
        table.set_index(["first", "second"]).loc["rho", "w"]
        for table in (correlate(point), joint.correlations)
    )
    return Finding(
        "Correlating people's estimates detects the published link between rho and w, at the 1% level.",
        bool(naive["correlation"] < 0) if naive["p_value"] < 0.01 else None,
        f"Among simulated players, whose true correlation is {published.L[4, 3]}, point estimates give "
        f"{naive['correlation']:.2f} (p = {naive['p_value']:.2g}). The joint estimate is "
        f"{better['correlation']:.2f} ({better['low']:.2f} to {better['high']:.2f}).",
    )


def individuals_gain(ranking: pd.DataFrame, who: str) -> Finding:
    gain, error = -ranking.loc[INDEPENDENT, "gain"], ranking.loc[INDEPENDENT, "gain_se"]
    return Finding(
        f"Correlations improve predictions for individuals, among {who}.",
        _beyond_doubt(gain, error),
        f"On held-out problems they change the log-likelihood by {gain:+.1f} (standard error {error:.1f}), "
        f"from {ranking.loc[INDEPENDENT, 'log_likelihood']:,.0f}.",
    )


def search_helps(scores: pd.DataFrame) -> Finding:
    held = scores.loc["held out"]
    error = np.hypot(held["simulation_se"], held["problems_se"])
    return Finding(
        "The L found by the grid search lowers nMSD on new games.",
        _beyond_doubt(-held["difference"], error),
        f"For simulated players in {held['count']:.0f} held-out games: {held['correlated']:.3f} with it and "
        f"{held['independent']:.3f} without, a difference of {held['difference']:+.4f} (standard error "
        f"{error:.4f}).",
    )


def people_correlate(point: pd.DataFrame, source: str) -> Finding:
    found = correlate(point).set_index(["first", "second"]).loc[list(published.CORRELATIONS)]
    theirs = np.array(list(published.CORRELATIONS.values()))
    significant, agrees = found["p_value"] < 0.01, found["correlation"] * theirs > 0
    details = (
        f"{first} and {second} {ours:.2f} (p = {p_value:.2g}; published {paper})"
        for ((first, second), ours, p_value), paper in zip(found.itertuples(), theirs, strict=True)
    )
    return Finding(
        _PEOPLE_CORRELATE,
        False if (significant & ~agrees).any() else True if significant.all() else None,
        f"{(significant & agrees).sum()} of {len(found)} recur in {source}: {'; '.join(details)}.",
    )


def published_nmsd(games: str, scores: pd.DataFrame | None) -> Finding:
    with_l, without = published.NMSD[games]
    claim = f"On the {games} games, nMSD is {with_l} with correlations against {without} without."
    if scores is None or games not in scores.index:
        return Finding(
            claim,
            None,
            "This cannot be recomputed without the competition's games and human data, which choosery does "
            "not have. Give them with --games and --observed.",
        )
    ours = scores.loc[games]
    near = max(abs(ours["correlated"] - with_l), abs(ours["independent"] - without)) < _SMALL_NMSD
    return Finding(
        claim,
        _beyond_doubt(-ours["difference"], ours["simulation_se"]) if near else False,
        f"On the {ours['count']:.0f} games given: {ours['correlated']:.3f} against "
        f"{ours['independent']:.3f}; the difference has a Monte Carlo error of {ours['simulation_se']:.4f}. "
        f"Held means lower with correlations, and both within {_SMALL_NMSD} of the published figures.",
    )


def _beyond_doubt(gain: float, error: float) -> bool | None:
    return bool(gain > 0) if abs(gain) > 1.96 * error else None
