"""The learners by name, and users' own from a file."""

import runpy
import traceback
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from choosery.errors import InputError, did_you_mean, listed
from choosery.io.study_file import read_toml
from choosery.learning.data.trials import Trials
from choosery.learning.learners import rivals
from choosery.learning.learners.history import history
from choosery.learning.learners.isaw.learner import ISaw
from choosery.learning.learners.protocol import Learner
from choosery.learning.learners.rules.rule import Rule, rule
from choosery.learning.learners.rules.tracing import Step, traced
from choosery.learning.model import PRESETS, Model, ModelSource

LearnerSource: TypeAlias = ModelSource | Learner | Step

_IOWA: dict[str, Step] = {
    "pvl-delta": rivals.pvl_delta,
    "pvl-decay": rivals.pvl_decay,
    "vpp": rivals.vpp,
    "orl": rivals.orl,
}
_RULES: dict[str, Step] = {
    "delta": rivals.delta,
    "ibl": rivals.instance_based,
    "kalman": rivals.kalman,
    **_IOWA,
    "history": history,
    "repeat": rivals.repeat,
    "chance": rivals.chance,
}
_EXTENDED = "-extended"
NAMES = (*PRESETS, f"isaw{_EXTENDED}", *_RULES)
_USUAL = (
    "isaw",
    "published",
    "isaw-extended",
    "delta",
    "delta+trace",
    "+".join(["delta", *rivals.DELTA_PARTS]),
    *list(_RULES)[1:],
)


def as_learner(source: LearnerSource) -> Learner:
    """Take a learner or its name, a `Model`, a rule's function, or the path of a TOML or Python file."""
    if isinstance(source, Rule | ISaw):
        return source
    if isinstance(source, Model) or not source:
        return ISaw(source if isinstance(source, Model) else Model())
    if callable(source):
        return rule(source)
    text = str(source)
    if ".py" in (Path(text).suffix.lower(), Path(text.rpartition(":")[0]).suffix.lower()):
        return _from_python(text)
    if Path(text).suffix:
        settings = read_toml(text)
        return _named(str(settings.pop("learner", "isaw")), text, settings)
    return _named(text, "", {})


def published_isaw(learner: Learner) -> Model | None:
    """Its settings, if it is I-SAW within any bounds and memory, which has point estimates and games."""
    return learner.model if isinstance(learner, ISaw) and not learner.extended else None


def suited_to(trials: Trials) -> dict[str, Learner]:
    """The usual learners that can be fitted. The Iowa models would ignore a forgone payoff."""
    forgone = (~np.isnan(trials.payoffs) & (trials.choice[:, None] != range(len(trials.options)))).any()
    learners = {name: as_learner(name) for name in _USUAL if not (forgone and name in _IOWA)}
    return {name: learner for name, learner in learners.items() if not learner.unsuited(trials)}


def restored(settings: Mapping[str, Any]) -> Learner:
    return (
        ISaw(Model(**settings["isaw"]), settings["extended"])
        if "isaw" in settings
        else Rule.restored(settings)
    )


def _named(text: str, file: str, settings: dict[str, Any]) -> Learner:
    place = f"{file}: " if file else ""
    if file and ".py" in text.lower():
        found = _from_python(str(Path(file).parent / text))
    else:
        name, *parts = (each.strip() for each in text.lower().replace("_", "-").split("+"))
        if (preset := name.removesuffix(_EXTENDED).replace("-", "")) in PRESETS and not parts:
            return ISaw(Model(file or "The model", **PRESETS[preset] | settings), name.endswith(_EXTENDED))
        if name not in _RULES:
            raise InputError(
                f'{place}Unknown model "{text}". Give {", ".join(NAMES)}, a .toml file of settings, or a .py '
                f"file with a rule of your own.{did_you_mean(name, NAMES)}"
            )
        if parts and not (name == "delta" and set(parts) <= set(rivals.DELTA_PARTS)):
            raise InputError(
                f'{place}Unknown model "{text}". Only delta takes parts, as in delta+trace: '
                f"{listed(rivals.DELTA_PARTS)}."
            )
        found = rule(partial(rivals.delta, parts=parts) if parts else _RULES[name], "+".join([name, *parts]))
    try:
        return found.but(**settings)
    except InputError as error:
        raise InputError(f"{place}{error}") from None


def _from_python(text: str) -> Rule:
    """From "file.py:function", or from the file's function ``step``."""
    path, _, name = (text, "", "step") if text.lower().endswith(".py") else text.rpartition(":")
    if not Path(path).is_file():
        raise InputError(f"{path}: there is no such file. Check the path.")
    try:
        defined = runpy.run_path(path)
    except Exception as error:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path
        ]
        raise InputError(
            f"{path}{f', line {lines[-1]}' if lines else ''}: {error}. Mend the file."
        ) from error
    if isinstance(found := defined.get(name), Rule):
        return found
    if not callable(found):
        raise InputError(
            f"{path}: has no function {name}(trial, memory, traits). Add it, or give {path}:function."
        )
    return Rule(Path(path).stem if name == "step" else name, traced(found, path))
