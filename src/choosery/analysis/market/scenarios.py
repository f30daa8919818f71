"""Scenarios as tasks that a fit can predict, and tables that name their rows."""

import logging

import numpy as np
import pandas as pd

from choosery.analysis.audience import positions
from choosery.core.fit import Fit
from choosery.core.measures import MEASURES
from choosery.core.tasks import Tasks
from choosery.errors import InputError, listed
from choosery.io.tables.reading import Source
from choosery.io.tasks.designs import parse_scenarios

log = logging.getLogger(__name__)


def read_scenarios(fit: Fit, source: Source, *, audience_named: bool) -> Tasks:
    """In the fit's own coding, whichever levels they show."""
    tasks, model = parse_scenarios(fit.study, source), fit.study.model
    place = "the scenarios" if isinstance(source, pd.DataFrame) else str(source)
    for name in model.measures:
        if name not in (*MEASURES, *model.functions, *tasks.context):
            raise InputError(
                f'{place}: there is no column "{name}". The fit measures complexity by it, and a saved fit '
                f"keeps no Python function. Add its value for each task; {model.known_centres[name]:.4g} "
                "is the fit's centre."
            )
    if "person" in tasks.context:
        if audience_named:
            raise InputError(
                f"{place}: its person column already says who chooses. Remove it, or the segment or people."
            )
        ids = pd.unique(tasks.context["person"])
        if len(new := ids[positions(fit, ids) < 0]):
            log.info("Not in the fit, so predicted from the population: person %s.", listed(new))
    _note_extrapolation(fit, tasks)
    return tasks


def task_keys(tasks: Tasks, t: np.ndarray) -> dict[str, np.ndarray]:
    """The columns that name these tasks."""
    return {key: tasks.context[key][t] for key in ("person", "task") if key in tasks.context}


def labels_at(tasks: Tasks, t: np.ndarray, slot: np.ndarray) -> np.ndarray:
    return np.array(tasks.labels, object)[tasks.label[t, slot]]


def seen_range(fit: Fit, a: int) -> tuple[float, float]:
    """The lowest and highest value of attribute a that people saw."""
    seen = fit.choices.tasks.values[..., a]
    return float(np.nanmin(seen)), float(np.nanmax(seen))


def _note_extrapolation(fit: Fit, tasks: Tasks) -> None:
    for a, attribute in enumerate(fit.study.experiment.attributes):
        asked, (low, high) = tasks.values[..., a], seen_range(fit, a)
        if attribute.coding == "linear" and len(beyond := asked[(asked < low) | (asked > high)]):
            message = "%s %g is outside the range that people saw, %g to %g, so its shares are extrapolated."
            log.warning(message, attribute.name, beyond[0], low, high)
