"""``choosery simulate``."""

from pathlib import Path

from choosery.cli.common import Json, Seed, Threads, check_outputs, emit


def simulate(
    study: Path,
    /,
    *,
    people: int,
    out: Path,
    design: Path | None = None,
    truth: Path | None = None,
    seed: Seed = 0,
    threads: Threads = None,
    json: Json = False,
) -> None:
    """Simulate respondents' answers, with people drawn from the study's prior.

    Parameters
    ----------
    study
        The study file.
    people
        How many respondents to simulate.
    out
        Where to write their answers.
    design
        A design to ask in full; a sequential study adapts after it, if tasks remain.
        Default: tasks are chosen as the study's kind says.
    truth
        Where to write each person's true coefficients.
    """
    from choosery.io.study_file import load_study
    from choosery.io.tables.writing import write_table
    from choosery.simulate.respondents import simulate_respondents

    check_outputs([study, design], tables=[out, truth])
    loaded = load_study(study)
    simulation = simulate_respondents(loaded, design, people=people, seed=seed, threads=threads)
    write_table(simulation.table, out)
    tasks = len(simulation.tasks) // people
    lines = [f"Wrote {out}: {people:,} simulated respondents with {tasks} tasks each."]
    if truth:
        write_table(simulation.truth, truth)
        lines.append(f"Wrote {truth}: their true coefficients.")
    lines += loaded.assumptions
    facts = {"people": people, "tasks": len(simulation.tasks), "out": out, "truth": truth}
    emit(json, facts | {"assumed_priors": loaded.assumed}, "\n".join(lines))
