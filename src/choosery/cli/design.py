"""``choosery design``."""

from contextlib import ExitStack
from pathlib import Path

from choosery.cli.common import Json, Seed, Threads, check_outputs, emit
from choosery.cli.interrupts import on_ctrl_c

_USUAL = Path("design.csv")
_HURRIED = 1 / 16
_RULES = {"balance": "Balancing the levels", "dominance": "Avoiding dominated alternatives"}


def design(
    study: Path,
    /,
    *,
    out: Path | None = None,
    report: Path | None = None,
    extend: Path | None = None,
    prior: Path | None = None,
    effort: float = 1.0,
    time_limit: float | None = None,
    seed: Seed = 0,
    threads: Threads = None,
    json: Json = False,
) -> None:
    """Find a design. Ctrl-C stops the search and keeps the best design so far.

    A sequential study gets its first stage, and a heterogeneous one a personal design for each block.

    Parameters
    ----------
    study
        The study file.
    out
        Where to write the design. Default: design.csv, unless it exists.
    report
        Where to write a page about it.
    extend
        A design whose tasks are kept. More are added, up to the study's tasks and blocks.
    prior
        The fit of a pilot, whose estimates take the place of the study's prior.
    effort
        Multiplies the work done. Larger values may find slightly better designs.
    time_limit
        Stop after this many seconds of search, keeping the best design so far.
    """
    from choosery.cli.evaluate import described, study_with_prior, write_page
    from choosery.core.arms import warn_of_arms
    from choosery.design.criteria.choice import reported_criterion
    from choosery.design.evaluating import evaluate_design
    from choosery.design.finding import search_for
    from choosery.design.scoring.efficiency import design_errors, warm_up_scoring
    from choosery.design.scoring.evaluation import ERROR_NAMES
    from choosery.design.search.costs import rule_costs
    from choosery.errors import InputError
    from choosery.io.tables.writing import write_table

    if out is None and _USUAL.exists():
        raise InputError(f"{_USUAL}: exists, and may be in use. Name it, or another file, with --out.")
    out = out or _USUAL
    check_outputs([study, extend, prior], tables=[out], others=[report])
    loaded = study_with_prior(study, prior)
    loaded.check_has_tasks()
    warn_of_arms(loaded)
    rules = loaded.experiment.rules
    search = search_for(loaded)(loaded, seed, threads, effort, extend)
    # A design of items is scored in a moment, and its rules cost nothing.
    criterion = None if loaded.experiment.items else reported_criterion(loaded, search.shape.total)
    if criterion:
        warm_up_scoring(criterion)
    with ExitStack() as keeping:
        found = search.run(time_limit, lambda stop: keeping.enter_context(on_ctrl_c(stop.interrupt)))
        write_table(found.table, out)
    if criterion and found.stop.interrupted:
        # A full score would take longer than anybody waits after Ctrl-C.
        error = design_errors(criterion, found.tasks, seed, ["d_error"], effort=_HURRIED)["d_error"]
        facts = {"d_error": error, "seconds": found.seconds, "stopped_early": True, "out": out}
        said = f"Wrote {out}, the best design so far. Its D-error is about {error:.3g}."
        emit(json, facts, f"{said}\nFor more: choosery evaluate {study} {out}")
        return

    evaluation = evaluate_design(loaded, found.tasks, seed=seed)
    facts, lines = described(evaluation)
    lines[0] = f"Wrote {out} after {found.seconds:.2f} s of search: {lines[0]}"
    costs = {}
    if criterion:
        error_name = evaluation.minimised.error
        costs = rule_costs(search, found, evaluation.whole_study_error or evaluation.errors[error_name])
    lines[2:2] = [
        f"{_RULES[r]} adds {cost:.1%} to the {ERROR_NAMES[error_name]}." for r, cost in costs.items()
    ]
    if found.stop.early:
        lines.append("The search was stopped early. This is the best design so far.")
    if rules.kind != "homogeneous":
        part = (
            "the first stage of a sequential study"
            if rules.kind == "sequential"
            else "a sample of personal designs"
        )
        lines.append(f"This is {part}. Without it, simulate and serve make one for each person.")
    facts |= {"seconds": found.seconds, "stopped_early": found.stop.early, "out": out, "report": report}
    facts |= {f"{rule}_cost": costs.get(rule) for rule in _RULES}
    emit(json, facts, "\n".join(lines + write_page(evaluation, report)))
