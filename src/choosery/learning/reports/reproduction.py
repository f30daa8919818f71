"""Lindsay's (2011) study of correlated traits, run again from start to end, with a verdict on each claim."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from choosery.core.finding import Finding
from choosery.errors import InputError
from choosery.io.tables.reading import Source, read_table
from choosery.io.tables.spelling import respelled
from choosery.io.tables.writing import write_table
from choosery.learning import published
from choosery.learning.checks.comparison import full_candidates, ranked
from choosery.learning.checks.held_out import FOLDS, folds_of
from choosery.learning.data.complete import complete_trials
from choosery.learning.data.generation import random_games
from choosery.learning.data.problems import Problem, parse_problems
from choosery.learning.data.trials import Trials, TrialsSource
from choosery.learning.estimate.fitting import fit_traits
from choosery.learning.estimate.joint import JointFit, fit_jointly
from choosery.learning.model import as_model
from choosery.learning.reports import charts, claims
from choosery.learning.reports.report import correlations_section, headed
from choosery.learning.simulate.averages import simulate_statistics
from choosery.learning.simulate.calibration import calibrate, matched, score_against_independence
from choosery.learning.simulate.dependence import as_dependence, draw_traits
from choosery.learning.simulate.scoring import Target, as_target
from choosery.learning.simulate.simulation import simulate_trials
from choosery.pages.document import Block, Chart, Document, Section, Table, Verdict
from choosery.runtime.seeds import stream
from choosery.runtime.writing import check_writable

# Each set of games is split between this many cohorts of people.
_COHORTS = 4
_MODEL = "published"


@dataclass(frozen=True)
class _Size:
    people: int
    games: int
    points: int
    groups: int
    """For each game, when averages are compared."""


_PAPER, _QUICK = _Size(120, 40, 5, 20_000), _Size(48, 16, 3, 4_000)


@dataclass
class Reproduction:
    """The verdicts and the figures behind them, which grow as the study runs."""

    report: Path
    findings: list[Finding] = field(default_factory=list)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    """Each is also written as NAME.csv."""
    sections: list[Section] = field(default_factory=list)
    converged: bool = True


def reproduce_traits(
    out: str | Path,
    *,
    quick: bool = False,
    trials: TrialsSource | None = None,
    explore_a: float | None = None,
    games: Source | None = None,
    observed: Source | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> Reproduction:
    """Run the paper's pipeline on simulated players, and write report.html and its tables into ``out``.

    Traits keep to the published bounds. ``trials`` are real people's, to be fitted in the same way. ``games``
    and ``observed`` are the competition's games and its people's statistics or trials, without which the
    published nMSD cannot be recomputed; a column ``set`` in the games says "estimation" (the default) or
    "competition".
    """
    size, result = _QUICK if quick else _PAPER, Reproduction(Path(out) / "report.html")
    check_writable(result.report)
    real = None if trials is None else complete_trials(trials, explore_a)
    competition = _read_competition(games, observed)
    result.findings.append(claims.rare_gain_rates(seed))
    _simulated_study(result, size, seed, threads)
    if real is None:
        result.findings.append(claims.WITHOUT_REAL_TRIALS)
    else:
        name = Path(real.source).name
        point, _ = _fit(result, real, "real", f"the people of {name}", seed, threads)
        result.findings.append(claims.people_correlate(point, name))
    scores = None
    if competition:
        problems, target, sets = competition
        scores = score_against_independence(
            problems, target, as_dependence("published"), sets, as_model(_MODEL), seed, threads
        )
    result.findings += [claims.published_nmsd(name, scores) for name in published.NMSD]
    _write(result, size, [source for source in (trials, games, observed) if isinstance(source, str | Path)])
    return result


def _read_competition(
    games: Source | None, observed: Source | None
) -> tuple[list[Problem], Target, dict[str, list[str]]] | None:
    if games is None and observed is None:
        return None
    if games is None or observed is None:
        raise InputError("The published nMSD needs both the games and what was observed in them. Give both.")
    table, names = read_table(games), list(published.NMSD)
    problems = parse_problems(table)
    target = as_target(observed, problems)
    places = table.positions("set", names) if "set" in table else np.zeros(len(table), int)
    sets: dict[str, list[str]] = {}
    for problem, place in zip(respelled(table.text("problem"), target.problems), places, strict=True):
        if problem in target.problems:
            sets.setdefault(names[place], []).append(problem)
    return matched(problems, target), target, sets


def _simulated_study(result: Reproduction, size: _Size, seed: int, threads: int | None) -> None:
    games = random_games(2 * size.games, seed=seed)
    first, second = games[: size.games], games[size.games :]
    estimation = _experiment(first, size.people, seed, "E")
    later = _experiment(second, size.people, seed, "C")
    _average_behaviour(result, first, size, seed, threads)
    who = "simulated players with the published L"
    point, joint = _fit(result, complete_trials(estimation), "simulated", who, seed, threads)
    result.findings.append(claims.estimates_reveal(point, joint))
    found = calibrate(
        games,
        pd.concat([estimation, later]),
        points=size.points,
        model=_MODEL,
        held_out=list(second["problem"]),
        seed=seed,
        threads=threads,
    )
    result.findings.append(claims.search_helps(found.scores))
    result.tables |= {"generated_games": games, "search": found.grid, "found_l": found.best.table()}
    blocks: list[Block] = [
        f"The grid has {len(found.grid)} points around the paper's four correlations. Of those, "
        f"{found.close} are within two Monte Carlo errors of the best.",
        Table("The L that was found", found.best.table()),
        Table("nMSD with that L and with independent traits", headed(found.scores)),
    ]
    result.sections.append(Section("The search for L", blocks))


def _experiment(games: pd.DataFrame, people: int, seed: int, name: str) -> pd.DataFrame:
    """Simulated groups with the published L, each playing its cohort's share of the games."""
    own_seed = int(stream(seed, "experiment", name).integers(2**32))
    traits = draw_traits(people, correlation="published", model=_MODEL, seed=own_seed)
    traits["person"] = name + traits["person"]
    cohort_of = np.arange(people) // 4 % _COHORTS
    return pd.concat(
        simulate_trials(games.iloc[cohort::_COHORTS], traits[cohort_of == cohort], seed=own_seed + cohort)
        for cohort in range(_COHORTS)
    )


def _average_behaviour(
    result: Reproduction, games: pd.DataFrame, size: _Size, seed: int, threads: int | None
) -> None:
    independent, correlated = (
        simulate_statistics(
            games, groups=size.groups, correlation=correlation, model=_MODEL, seed=seed, threads=threads
        )
        for correlation in (None, "published")
    )
    result.findings.append(claims.averages_barely_move(independent, correlated))
    result.tables |= {"averages_independent": independent, "averages_published_l": correlated}
    figure = charts.against_independence(independent, correlated)
    result.sections.append(
        Section("Average behaviour", [Chart("Each point is one block of one game.", figure)])
    )


def _fit(
    result: Reproduction, trials: Trials, kind: str, who: str, seed: int, threads: int | None
) -> tuple[pd.DataFrame, JointFit]:
    point = fit_traits(trials, model=_MODEL, threads=threads)
    joint = fit_jointly(trials, model=_MODEL, seed=seed, threads=threads)
    if len(trials.problems) > 1:
        ranking = ranked(
            trials, full_candidates(joint.model), None, folds_of(trials, "auto", FOLDS, seed), seed, threads
        )
        result.findings.append(claims.individuals_gain(ranking, who))
    result.tables |= {f"{kind}_traits": point, f"{kind}_correlations": joint.correlations}
    result.sections.append(correlations_section(point, joint, f"Correlations among {who}"))
    result.converged &= joint.converged
    return point, joint


def _write(result: Reproduction, size: _Size, inputs: list[str | Path]) -> None:
    paths = {name: result.report.with_name(f"{name}.csv") for name in result.tables}
    for path in paths.values():
        check_writable(path, *inputs)
    for name, table in result.tables.items():
        write_table(table, paths[name])
    verdicts = [
        Verdict(each.held, f"{each.verdict}: {each.claim}", each.evidence) for each in result.findings
    ]
    if not result.converged:
        verdicts.insert(0, Verdict(False, "A joint estimate did not converge: do not rely on its intervals."))
    subtitle = (
        f"Lindsay (2011), run again on two sets of {size.people} simulated players and {size.games} "
        "generated games, within the published bounds. The competition's own games and people "
        "are not part of choosery."
    )
    Document(
        "Correlated traits and choice prediction", subtitle, [Section("Findings", verdicts), *result.sections]
    ).write(result.report)
