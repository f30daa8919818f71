"""``choosery reproduce``."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from choosery.cli.common import UNTRUSTED, Json, Seed, Threads, emit
from choosery.cli.compare import Scheduler
from choosery.cli.learn.options import ExploreA

reproduce = App(name="reproduce", help="Rerun the two published studies.", help_format="plaintext")


@reproduce.command
def complexity(
    *,
    out: Path,
    quick: bool = False,
    replications: int | None = None,
    readings: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    cases: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    scheduler: Scheduler = None,
    seed: Seed = 0,
    threads: Threads = None,
    json: Json = False,
) -> None:
    """Rerun the six-design study of complexity (Danthurebandara, Yu and Vandebroek, 2015).

    Parameters
    ----------
    out
        A folder for the report, tables and checkpoints. Running again resumes.
    quick
        A small run, which shows the tables and plots but cannot judge the findings.
    replications
        Data sets for each case and design. Give as many as a stopped run has finished to get its report.
        Default: 100, as published.
    readings
        Run only these readings of the published population: uncentred, centred, swissmetro.
    cases
        Run only these cases: base (findings 1, 2 and 5), misspecified (3, with base), no-complexity (4),
        full (6), others. The report also covers whatever else the folder holds.
    """
    from choosery.comparison.comparison_page import convergence_verdict
    from choosery.comparison.complexity.page import verdict_table
    from choosery.comparison.complexity.reproduction import reproduce_complexity

    result = reproduce_complexity(
        out,
        quick=quick,
        replications=replications,
        readings=readings,
        cases=cases,
        seed=seed,
        threads=threads,
        scheduler=scheduler,
    )
    fits, evidence = result.fits, result.evidence
    facts = {
        "findings": [asdict(finding) for finding in result.findings],
        "verdicts": evidence.verdicts.drop(columns="verdict").to_dict("records"),
        "origin": {"conclusion": evidence.origin_conclusion, "ratios": evidence.origins.to_dict("records")},
        "default": evidence.default.to_dict("records"),
        "replications": fits["replication"].max(),
        "fits": len(fits),
        "unconverged": (~fits["converged"]).sum(),
        "report": result.report,
    }
    verdicts = (f"{n}. {f.verdict}: {f.claim}\n{f.evidence}" for n, f in enumerate(result.findings, 1))
    emit(
        json,
        facts,
        *verdicts,
        "By reading and outcome, with the comparisons supported / unclear / contradicted:",
        verdict_table(evidence),
        evidence.origin_conclusion,
        f"{convergence_verdict(fits).headline} Wrote {result.report}.",
    )


@reproduce.command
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
