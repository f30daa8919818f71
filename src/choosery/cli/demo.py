"""``choosery demo``."""

import logging
from pathlib import Path

from choosery.cli.common import UNTRUSTED, Json, Seed, Threads, emit
from choosery.cli.init import write_starter
from choosery.errors import InputError

_PEOPLE = 400
_MARK = " (simulated respondents)"
_log = logging.getLogger(__name__)


def demo(
    *, out: Path = Path("choosery-demo"), seed: Seed = 0, threads: Threads = None, json: Json = False
) -> int:
    """Run a whole study on simulated respondents: design, answers, fit and report.

    Parameters
    ----------
    out
        The folder for the study file and everything made from it.
    """
    import choosery

    _check_unused(out)
    study = choosery.load_study(write_starter(out))
    study = study.changed(title=study.title + _MARK)
    _log.info("1/4 Finding a design. The first run also compiles, which takes up to a minute.")
    design = choosery.find_design(study, seed=seed, threads=threads)
    _log.info("2/4 Simulating %d respondents.", _PEOPLE)
    answers = choosery.simulate_choices(study, design, people=_PEOPLE, seed=seed, threads=threads)
    _log.info("3/4 Fitting by hierarchical Bayes.")
    result = choosery.fit(study, answers, seed=seed, threads=threads)
    _log.info("4/4 Writing the report.")
    choosery.save(result, out / "fit.nc")
    choosery.write_table(design, out / "design.csv")
    choosery.write_table(answers, out / "choices.csv")
    report = choosery.write_report(result, out / "report.html")

    beside_truth = result.parameters.assign(truth=study.prior.mean)
    facts = {"report": report, "converged": result.converged}
    emit(json, facts, f"{result.heading}\n{result.verdict}", beside_truth, f"Open {report}")
    return 0 if result.converged else UNTRUSTED


def _check_unused(out: Path) -> None:
    """The demo's files have the names that people give their own. Its fit, saved first, tells them apart."""
    from choosery.io.fit_file import load

    names = ("choices.csv", "design.csv", "fit.nc", "report.html")
    found, fit = [out / name for name in names if (out / name).exists()], out / "fit.nc"
    if found and not (fit in found and load(fit).study.title.endswith(_MARK)):
        raise InputError(f"{found[0]}: is not from a demo, so it is left as it is. Choose another folder.")
