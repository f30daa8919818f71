"""What a rule's function is given, and the formulas that calling it once records."""

import math
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NoReturn

import numpy as np

from choosery.errors import InputError, LimitError, did_you_mean, listed
from choosery.learning.learners.rules.formulas import Formula, Node, as_formula, flattened
from choosery.learning.limits import MOST_FORMULAS, MOST_TRAITS

# The logistic of this many standard normals is nearly uniform.
_LOGISTIC_SPREAD, _LOG_SPREAD = 1.7, 1.5
_FAR = 50
# Keys of a settings file, and labels in tables of traits, where a name that ends in _sd is taken too.
_RESERVED = "person", "learner", "shared", "unit", "trait", "any"
_POWERS = {None: 0, "payoff": 1, "per payoff": -1}
Unit = Literal["payoff", "per payoff"] | None


@dataclass(frozen=True)
class Trait:
    """A trait is a rising function of a normal latent, and is ``typical`` where that is 0."""

    name: str
    meaning: str
    link: Literal["share", "positive", "real"]
    typical: float
    size: float
    """The top of a share's range, or how far a real trait moves with its latent."""
    payoff_power: int

    def at(self, latent: Any, payoff_spread: float) -> Any:
        """For arrays and formulas alike."""
        if self.link == "share":
            return self.size / (1 + (self.size / self.typical - 1) * np.exp(-_LOGISTIC_SPREAD * latent))
        scale = payoff_spread**self.payoff_power
        if self.link == "positive":
            return scale * self.typical * np.exp(_LOG_SPREAD * latent)
        return scale * self.typical + scale * self.size * latent

    def latent(self, trait: np.ndarray, payoff_spread: float) -> np.ndarray:
        """The inverse of `at`: NaN outside the trait's range, and far out at its ends."""
        ratio = trait / payoff_spread**self.payoff_power
        if self.link == "real":
            return (ratio - self.typical) / self.size
        with np.errstate(divide="ignore", invalid="ignore"):
            if self.link == "share":
                log_odds = np.log(trait / (self.size - trait) * (self.size / self.typical - 1))
                return log_odds.clip(-_FAR, _FAR) / _LOGISTIC_SPREAD
            return np.log(ratio / self.typical).clip(-_FAR, _FAR) / _LOG_SPREAD


class Traits:
    """Each method names one of the person's traits, and gives its value.

    ``typical`` centres a wide prior. With a ``unit``, "payoff" or "per payoff", that prior is measured in the
    payoffs' own spread. ``meaning`` is shown in reports.
    """

    def __init__(self) -> None:
        self.declared: dict[str, Trait] = {}

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f'there is no traits.{name}. Write traits.share("{name}"), or positive or real.')

    def share(self, name: str, meaning: str = "", *, most: float = 1, typical: float | None = None) -> Any:
        """Between 0 and ``most``."""
        typical = most / 2 if typical is None else typical
        return self._declare(Trait(name, meaning, "share", typical, most, 0), 0 < typical < most)

    def positive(self, name: str, meaning: str = "", *, typical: float = 1, unit: Unit = None) -> Any:
        """Above 0."""
        return self._declare(Trait(name, meaning, "positive", typical, 1, _power(unit)), typical > 0)

    def real(
        self, name: str, meaning: str = "", *, typical: float = 0, spread: float = 2, unit: Unit = None
    ) -> Any:
        """Of either sign. The prior puts the population's mean within about two ``spread`` of ``typical``."""
        return self._declare(Trait(name, meaning, "real", typical, spread, _power(unit)), spread > 0)

    def _declare(self, trait: Trait, sensible: bool) -> Formula:
        if not (sensible and math.isfinite(trait.typical + trait.size)):
            raise InputError(f"{trait.name} needs a typical value inside its range, and a spread above 0.")
        if not (name := trait.name.lower()).isidentifier() or name in _RESERVED or name.endswith("_sd"):
            raise InputError(f'a trait cannot be called "{trait.name}". Give a name such as learning_rate.')
        self.declared.setdefault(trait.name, trait)
        if any(other.name.lower() == name and other != trait for other in self.declared.values()):
            raise InputError(f'two different traits are called "{trait.name}". Rename one.')
        return Formula("trait", trait.name)


def _power(unit: Unit) -> int:
    if unit not in _POWERS:
        raise InputError(f'unit is "{unit}". Give "payoff" or "per payoff", or leave it out.')
    return _POWERS[unit]


class Memory:
    """What a person carries from trial to trial. Any name may be set, and each is 0 when a problem starts."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return Formula("memory", name)

    def __setattr__(self, name: str, value: Any) -> None:
        vars(self)[name] = as_formula(value)

    @staticmethod
    def recall(value: Any, decay: Any) -> Any:
        """The sum of ``value`` over the problem's trials so far, each times its age to the power −``decay``.

        The latest trial's age is 1. ``decay`` may depend on traits alone.
        """
        return Formula("recall", value, decay)


class Trial:
    """The trial that was just played."""

    chosen: Any
    """For each option: 1 if it was chosen, else 0."""
    seen: Any
    """For each option: 1 if its payoff was shown, else 0."""
    payoff: Any
    """For each option: its payoff, or 0 if that was not shown."""
    available: Any
    """For each option: 1 if it was on offer, else 0."""
    obtained: Any
    """The chosen option's payoff, or 0 if that was not shown."""
    number: Any
    """Counted from 1 in each problem, without the missed trials."""
    option: Any
    """For each option: its position, from 0."""
    options: Any
    """How many there are."""
    unit: Any
    """The power of ten nearest to the usual size of a payoff other than 0, unless the settings give one."""

    def __getattr__(self, name: str) -> Any:
        known = Trial.__annotations__
        if name not in known:
            raise InputError(f"a trial has no {name}. It has {listed(known)}.{did_you_mean(name, known)}")
        return Formula("trial", name)


Step = Callable[[Trial, Memory, Traits], Any]
"""Takes in a trial, and returns each option's utility in the next. Choice is a logit of those."""


@dataclass(frozen=True)
class Traced:
    """A rule as data, which a saved fit can hold."""

    traits: tuple[Trait, ...]
    nodes: tuple[Node, ...]
    memory: dict[str, int]
    """The node of each memory's new value."""
    utility: int

    @property
    def recalls(self) -> bool:
        return any(node[0] == "recall" for node in self.nodes)

    @property
    def reads_unit(self) -> bool:
        return ("trial", "unit") in self.nodes


def traced(step: Step, place: str) -> Traced:
    memory, traits = Memory(), Traits()
    try:
        if (utility := step(Trial(), memory, traits)) is None:
            raise InputError("the function returns nothing. Return each option's utility.")
        nodes, (result, *kept) = flattened([as_formula(utility), *vars(memory).values()])
    except Exception as error:
        raise InputError(f"{place}{_line(error, step)}: {error}") from error
    if len(nodes) > MOST_FORMULAS or len(traits.declared) > MOST_TRAITS:
        raise LimitError(
            f"{place}: is too large. Keep to {MOST_TRAITS} traits and {MOST_FORMULAS:,} operations."
        )
    if unset := [node[1] for node in nodes if node[0] == "memory" and node[1] not in vars(memory)]:
        hint = did_you_mean(unset[0], vars(memory))
        raise InputError(f"{place}: memory.{unset[0]} is read but never set. Set it, or mend its name.{hint}")
    if unused := [name for name in traits.declared if ("trait", name) not in nodes]:
        raise InputError(f"{place}: the trait {unused[0]} has no effect. Use it, or remove it.")
    of_traits: list[bool] = []
    for kind, *operands in nodes:
        if kind == "recall" and not of_traits[operands[1]]:
            raise InputError(
                f"{place}: the decay of memory.recall changes by trial. Give a trait or a number."
            )
        settled = kind in ("constant", "trait")
        of_traits.append(
            settled or (kind not in ("memory", "trial", "recall") and all(of_traits[n] for n in operands))
        )
    return Traced(
        tuple(traits.declared.values()), tuple(nodes), dict(zip(vars(memory), kept, strict=True)), result
    )


def _line(error: Exception, step: Step) -> str:
    file = getattr(getattr(step, "__code__", None), "co_filename", None)
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    return f", line {lines[-1]}" if lines else ""
