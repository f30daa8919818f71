"""``choosery reproduce traits``."""

from dataclasses import asdict
from pathlib import Path

from choosery.cli.common import UNTRUSTED, Json, Seed, Threads, emit
from choosery.cli.learn_options import ExploreA


def traits(
    *,
    out: Path,
    quick: bool = False,
    trials: Path | None = None,
    explore_a: ExploreA = None,
    games: Path | None = None,
    observed: Path | None = None,
    seed: Seed = 0,
    threads: Threads = None,
    json: Json = False,
) -> int:
    """Rerun the study of correlated traits (Lindsay, 2011) on simulated players.

    Parameters
    ----------
    out
        A folder for the report and tables.
    quick
        Fewer people, games and grid points than the paper had.
    trials
        Real people's trials, to be fitted in the same way.
    games
        The competition's games, if you have them. A column set may say estimation or competition.
    observed
        The competition's trials, or its entry, efficiency and alternation by game and block.
    """
    from choosery.learning import reproduce_traits

    result = reproduce_traits(
        out,
        quick=quick,
        trials=trials,
        explore_a=explore_a,
        games=games,
        observed=observed,
        seed=seed,
        threads=threads,
    )
    facts = {
        "findings": list(map(asdict, result.findings)),
        "converged": result.converged,
        "report": result.report,
    }
    verdicts = (f"{each.verdict}: {each.claim}\n{each.evidence}" for each in result.findings)
    warning = "" if result.converged else "A joint estimate did not converge. "
    emit(json, facts, *verdicts, f"{warning}Wrote {result.report}.")
    return 0 if result.converged else UNTRUSTED
