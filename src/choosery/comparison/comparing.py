"""Compare ways of choosing tasks, by simulating and fitting the whole study many times."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from choosery.comparison.plan import Case, Plan, misspecified
from choosery.comparison.responses import assumed_scales
from choosery.comparison.results import Comparison
from choosery.comparison.running import run_plan
from choosery.comparison.strategies import Strategy, arms_of, usual_lengths
from choosery.core.arms import warn_of_arms
from choosery.core.population import Population
from choosery.core.settings.design import MOST_TASKS_EACH
from choosery.core.study import Study
from choosery.design.shape import tasks_per_person
from choosery.errors import InputError, check_count, listed
from choosery.estimate.bayes.method import HierarchicalBayes
from choosery.simulate.people import true_population
from choosery.simulate.respondents import check_size

log = logging.getLogger(__name__)

USUAL_STRATEGIES = ("homogeneous", "heterogeneous", "sequential")
# Scores rest on posterior means alone, and 100 effective draws add only 1% to their squared error.
SHORT_CHAINS = HierarchicalBayes(chains=2, warm_up=100, draws=5000, ess=100, rhat=1.05)


@dataclass(frozen=True)
class Truth:
    """How simulated people differ from the prior that the designs rest on."""

    shift: float = 0.0
    """Added to every mean, but for the scales of later picks."""
    inflation: float = 1.0
    """Multiplies the covariance between people."""
    complexity: bool = True
    """If false, complexity has no effect, and the fitted model leaves it out."""

    def __str__(self) -> str:
        changes = {
            f"means shifted by {self.shift:g}": self.shift != 0,
            f"covariance × {self.inflation:g}": self.inflation != 1,
            "no complexity": not self.complexity,
        }
        return ", ".join(text for text, applies in changes.items() if applies) or "the prior"

    def of(self, study: Study) -> tuple[Study, Population]:
        """The model by which people answer, and their population."""
        if not (0 <= self.inflation <= 1e6 and abs(self.shift) <= 1e6):
            raise InputError(f"The truth has {self}. Give an inflation from 0, and both at most a million.")
        answering = study if self.complexity else study.without_complexity()
        # Moving those scales would change what the later picks are worth, and only in some strategies.
        shift = self.shift * ~np.isin(answering.model.names, answering.model.response.scales)
        return answering, misspecified(answering.prior, shift, self.inflation)


def run_study(
    study: Study,
    strategies: Sequence[str] | Mapping[str, Strategy] = USUAL_STRATEGIES,
    *,
    truth: Truth | Population | None = None,
    people: int = 200,
    replications: int = 10,
    lengths: Sequence[int] | None = None,
    method: HierarchicalBayes = SHORT_CHAINS,
    out: str | Path | None = None,
    seed: int = 0,
    threads: int | None = None,
    scheduler: str | None = None,
) -> Comparison:
    """Compare design strategies on the same simulated people, with hierarchical Bayes fits.

    A strategy is a kind ("homogeneous", "heterogeneous", "sequential"), one design under a criterion
    ("pooled", "individual") or "published", any of them with "-plain" to design without complexity; or
    "random", or a study or design file. A name that ends in "-choice", "-best_worst" or "-ranking" asks for
    that response. In a mapping from names, a strategy may also be a `Study` or a design table.
    The first is the baseline. Each is tried at the study's number of tasks and at ``lengths``, by default
    half and one and a half times that.

    With ``out``, tables and a report are written to that folder, and a stopped run resumes from it.
    ``scheduler`` is the address of a Dask cluster to run on.
    """
    study.check_has_tasks()
    warn_of_arms(study)
    tasks = tasks_per_person(study)
    for length in lengths or ():
        check_count("One of the lengths", length, 1, MOST_TASKS_EACH)
    lengths = usual_lengths(study, tasks) if lengths is None else sorted({tasks, *lengths})
    check_size(study, people, max(lengths))
    if people < 10:
        raise InputError(
            f"people is {people}. A population cannot be estimated from so few; give 10 or more."
        )
    study = study.changed(design={"people": people})
    name, answering, population = _truth(study, truth or Truth())
    case = Case(name, answering, population, arms_of(study, strategies, lengths))
    if scales := assumed_scales(study, (arm.study for arm in case.arms)):
        log.warning(
            "Nothing gives %s, so later picks are simulated as no noisier than the first, which favours "
            "them. Give that strategy as a study file, with a prior such as mean = -0.36 for a scale of 0.7.",
            listed(scales),
        )
    folder = None if out is None else Path(out)
    fits = run_plan(Plan((case,), people, seed, method), replications, folder, threads, scheduler)
    fielding = {arm.strategy: arm.fielding for arm in case.arms}
    fits = fits.drop(columns=["case", "complexity"])
    comparison = Comparison(study.title, name, people, tasks, fits, fielding)
    if folder:
        # Charts are slow to import.
        from choosery.comparison.comparison_page import write_comparison

        write_comparison(comparison, folder)
    return comparison


def _truth(study: Study, truth: Truth | Population) -> tuple[str, Study, Population]:
    if isinstance(truth, Truth):
        return (str(truth), *truth.of(study))
    return "a given population", study, true_population(study, truth)
