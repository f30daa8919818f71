"""Find a design."""

import math
import time
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from choosery.core.admissible import TaskSpace
from choosery.core.policy import CHOSEN_BY
from choosery.core.study import Study
from choosery.core.tasks import Tasks
from choosery.design.baselines import neutral_criterion
from choosery.design.blocks import balanced_versions, level_features
from choosery.design.criterion import Criterion
from choosery.design.exchanger import Exchanger, Given
from choosery.design.personal import holdout_levels
from choosery.design.shape import Shape
from choosery.design.space import design_space
from choosery.design.starts import Session, Stop, best_tasks
from choosery.errors import InputError
from choosery.io.tables import Source
from choosery.runtime.progress import progress
from choosery.runtime.seeds import stream
from choosery.runtime.threads import thread_pool

MOST_EFFORT = 1000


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
    found = Search(study, seed, threads, effort, extend).run(time_limit)
    if found.stop.interrupted:
        raise SearchInterrupted(found.table)
    return found.table


@dataclass(frozen=True, eq=False)
class Found:
    study: Study
    tasks: Tasks
    seconds: float
    """Of search, after the kernels were compiled or loaded."""
    stop: Stop

    @property
    def table(self) -> pd.DataFrame:
        context = {key: self.tasks.context[key] for key in ("version", "task")}
        return self.study.experiment.table(replace(self.tasks, context=context), tuple(context))


@dataclass(frozen=True, eq=False)
class Search:
    study: Study
    seed: int = 0
    threads: int | None = None
    effort: float = 1.0
    extend: Source | None = None
    relaxed: Literal["balance", "dominance"] | None = None
    """A rule to set aside, while the model and the prior stay as they are."""

    def run(self, time_limit: float | None = None) -> Found:
        if not 0 < self.effort <= MOST_EFFORT:
            raise InputError(f"The effort is {self.effort:g}. Give a number above 0, up to {MOST_EFFORT}.")
        if time_limit is not None and not time_limit > 0:
            raise InputError(f"The time limit is {time_limit:g}. Give a number of seconds above 0.")
        with thread_pool(self.threads) as run, progress("Finding a design", 1.0) as advance:
            self._exchanger.warm_up()
            began = time.monotonic()
            session = Session(self.seed, self.effort, run, advance, Stop(began + (time_limit or math.inf)))
            if self._exchanger.criterion.by_version:
                levels, version = self._each_version(session)
            else:
                levels, version = self._all_together(session)
        return Found(self.study, self._assembled(levels, version), time.monotonic() - began, session.stop)

    @cached_property
    def shape(self) -> Shape:
        return Shape.of(self.study, self.extend)

    @cached_property
    def _space(self) -> TaskSpace:
        space = design_space(self.study, np.vstack([self.shape.kept.values, self.shape.holdouts.values]))
        return space if self.relaxed != "dominance" else space.allowing_dominance()

    @property
    def avoids_dominance(self) -> bool:
        rules = self._space.rules
        alike = (rules.kind[:, None] == rules.kind) & rules.must_trade
        return bool(np.triu(alike, 1).any() and not np.isnan(rules.rank).all())

    @cached_property
    def _kept_keys(self) -> np.ndarray:
        kept = np.concatenate([self.shape.kept.values, self.shape.holdouts.values])
        return self._space.keys(self._space.levels(kept))

    @cached_property
    def _exchanger(self) -> Exchanger:
        shape, rules = self.shape, self.study.experiment.rules
        criterion = Criterion.of(self.study, shape.total)
        if rules.algorithm == "orthogonal":
            criterion = neutral_criterion(self.study)
        judged = shape.length if criterion.by_version else shape.total
        needed = (shape.length if shape.personal else shape.total) + rules.holdout_tasks
        exchanger = Exchanger.of(criterion, self._space, judged, needed, stream(self.seed, "pool"))
        return replace(exchanger, balanced=False) if self.relaxed == "balance" else exchanger

    def _best(self, count: int, given: Given, session: Session, part: int = 0, parts: int = 1) -> np.ndarray:
        if self.study.experiment.rules.algorithm == "random" or not count:
            return self._exchanger.start(count, stream(self.seed, "random", part), given).levels
        return best_tasks(self._exchanger, count, given, session, part, parts)

    def _all_together(self, session: Session) -> tuple[np.ndarray, np.ndarray]:
        shape, space = self.shape, self._space
        version = np.repeat(np.arange(shape.versions), shape.missing)
        levels = self._best(len(version), Given(shape.kept, self._kept_keys), session)
        features = level_features(
            space, self._exchanger.menu.group, np.vstack([space.levels(shape.kept.values), levels])
        )
        everyone = np.append(shape.kept_version, version)
        version = balanced_versions(features, everyone, len(shape.kept), stream(self.seed, "blocks"))
        return levels, version[len(shape.kept) :]

    def _each_version(self, session: Session) -> tuple[np.ndarray, np.ndarray]:
        shape, exchanger = self.shape, self._exchanger
        taken, found = self._kept_keys, []
        shown = exchanger.level_counts(self._space.levels(shape.kept.values))
        for v, count in enumerate(shape.missing):
            leaning = 0.5 * shown / (1 + shown.max(axis=2, keepdims=True) - _least(shown))
            given = Given(shape.kept.select(shape.kept_version == v), taken, leaning - _least(leaning))
            found.append(self._best(count, given, session, v, shape.versions))
            shown += exchanger.level_counts(found[-1])
            if not shape.personal:
                taken = np.append(taken, self._space.keys(found[-1]))
        return np.vstack(found), np.repeat(np.arange(shape.versions), shape.missing)

    def _assembled(self, levels: np.ndarray, version: np.ndarray) -> Tasks:
        """Hold-outs as version 0, then each version: its kept tasks, and the new ones in random order."""
        shape, space = self.shape, self._space
        wanted = max(0, self.study.experiment.rules.holdout_tasks - len(shape.holdouts))
        holdouts = holdout_levels(
            self.study, space, self.seed, np.append(self._kept_keys, space.keys(levels))
        )
        order = stream(self.seed, "order").permutation(len(levels))
        parts = [shape.holdouts, space.tasks(holdouts[:wanted]), shape.kept, space.tasks(levels[order])]
        version = np.concatenate(
            [np.zeros(len(shape.holdouts) + wanted, int), shape.kept_version + 1, version[order] + 1]
        )
        tasks = Tasks.joined([replace(part, context={}) for part in parts]).select(
            np.argsort(version, kind="stable")
        )
        version = np.sort(version)
        task = np.arange(len(version)) - np.searchsorted(version, version) + 1
        chosen_by = np.where(version == 0, "holdout", "fixed").astype(object)
        return tasks.with_context(version=version, task=task, **{CHOSEN_BY: chosen_by})


def _least(counts: np.ndarray) -> np.ndarray:
    return counts.min(axis=2, keepdims=True, where=counts > 0, initial=counts.max())
