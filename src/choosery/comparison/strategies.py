"""Strategies as users name them, turned into arms at each length."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from choosery.comparison.plan import Arm
from choosery.core.study import Study
from choosery.design.space import design_space
from choosery.design.versions import Versions
from choosery.errors import InputError, unknown_name
from choosery.io.study_file import load_study
from choosery.io.tasks.designs import parse_design
from choosery.runtime.seeds import stream

Strategy: TypeAlias = str | Path | Study | pd.DataFrame
PLAIN = "-plain"


def arms_of(
    study: Study, strategies: Sequence[str] | Mapping[str, Strategy], lengths: Sequence[int]
) -> tuple[Arm, ...]:
    named = strategies if isinstance(strategies, Mapping) else {str(each): each for each in strategies}
    if not named:
        raise InputError("There are no strategies to compare. Name at least one.")
    arms: list[Arm] = []
    for name, given in named.items():
        chooser = _chooser(study, given)
        if isinstance(chooser, Study):
            _check_same_tasks(study, chooser)
            arms += _at_each_length(name, chooser, lengths)
        else:
            design = parse_design(study, chooser)
            fixed = chooser_of_kind(study, "homogeneous")
            arms.append(Arm(name, Versions.of(design).length, fixed, design))
    return tuple(arms)


def usual_lengths(study: Study, tasks: int) -> list[int]:
    """The study's own, half of it, and half as many again if there are enough different tasks."""
    longer = tasks + (tasks + 1) // 2
    possible = len(design_space(study).distinct(1, stream(0, "lengths"), 4096))
    room = possible >= longer * study.experiment.rules.blocks
    return sorted({(tasks + 1) // 2, tasks, *[longer] * room})


def chooser_of_kind(study: Study, kind: str) -> Study:
    """The study, changed to choose its tasks in this way. Hold-out tasks would only slow the simulation."""
    design: dict[str, Any] = {"kind": kind, "holdout_tasks": None}
    adaptive: dict[str, Any] | None = {}
    if kind != "homogeneous":
        design |= {"blocks": None, "criterion": None}
    if kind == "published":
        design["kind"], adaptive = "sequential", {"criterion": "d-error"}
    elif kind != "sequential":
        design["initial_tasks"], adaptive = None, None
    return study.changed(design=design, adaptive=adaptive)


def _chooser(study: Study, given: Strategy) -> Study | pd.DataFrame | Path:
    if not isinstance(given, str | Path):
        return given
    kinds = ("homogeneous", "heterogeneous", "sequential", "published")
    if given in kinds:
        return chooser_of_kind(study, str(given))
    if given in (plain := [kind + PLAIN for kind in kinds]):
        return chooser_of_kind(study.without_complexity(), str(given).removesuffix(PLAIN))
    if not (path := Path(given)).suffix:
        raise unknown_name("strategies", "strategy", given, [*kinds, *plain, "a study or design file"])
    return load_study(path) if path.suffix.casefold() == ".toml" else path


def _check_same_tasks(study: Study, chooser: Study) -> None:
    def shape(each: Study) -> object:
        experiment = each.experiment
        attributes = [(a.name, a.named and a.levels) for a in experiment.attributes]
        return experiment.labels, attributes, experiment.rules.dual_response

    if shape(chooser) != shape(study):
        raise InputError(
            f"{chooser.source}: its attributes, named levels, alternatives or dual response differ from "
            f"those of {study.source}. Make them the same, in the same order."
        )


def _at_each_length(name: str, chooser: Study, lengths: Sequence[int]) -> Iterator[Arm]:
    rules = chooser.experiment.rules
    for tasks in lengths:
        design: dict[str, Any] = {"tasks": tasks}
        if rules.initial_tasks is not None:
            design["initial_tasks"] = min(rules.initial_tasks, tasks)
        if tasks < (rules.tasks or 0):
            # The default criterion gives way where so few tasks cannot identify the pooled one.
            design["criterion"] = None if rules.criterion == "pooled" else rules.criterion
        yield Arm(name, tasks, chooser.changed(design=design))
