"""Find a design, of profiles or of items."""

import pandas as pd

from choosery.core.arms import warn_of_arms
from choosery.core.study import Study
from choosery.design.search.finding import Search
from choosery.io.tables.reading import Source


class SearchInterrupted(KeyboardInterrupt):
    """Ctrl-C during `find_design`. ``design`` is the best one found so far."""

    def __init__(self, design: pd.DataFrame) -> None:
        super().__init__()
        self.design = design


def find_design(
    study: Study,
    *,
    seed: int = 0,
    threads: int | None = None,
    time_limit: float | None = None,
    effort: float = 1.0,
    extend: Source | None = None,
) -> pd.DataFrame:
    """The design table for a study: a row for each version, task and alternative.

    ``effort`` multiplies the work done. ``time_limit`` is in seconds, and only cuts the search short.
    ``extend`` is a design whose tasks are kept, while more are added up to the study's tasks and blocks.
    A heterogeneous study gets ``blocks`` personal designs, and a sequential one its first stage.
    """
    study.check_has_tasks()
    warn_of_arms(study)
    return searched(search_for(study)(study, seed, threads, effort, extend), time_limit)


def searched(search: Search, time_limit: float | None = None) -> pd.DataFrame:
    found = search.run(time_limit)
    if found.stop.interrupted:
        raise SearchInterrupted(found.table)
    return found.table


def search_for(study: Study) -> type[Search]:
    if study.experiment.items:
        from choosery.design.items.finding import ItemDesignSearch

        return ItemDesignSearch
    return Search
