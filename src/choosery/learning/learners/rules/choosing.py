"""From a rule's utilities to logit choices: the likelihood of those that were made, and simulated ones."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np

from choosery.errors import InputError
from choosery.kernels.lanes import WIDTH
from choosery.kernels.learning.steps import BLOCKS, StepPanel, StepTape, run_steps
from choosery.learning.data.conditions import Cells
from choosery.learning.data.replays import Replay
from choosery.learning.data.trials import MISSED, Trials
from choosery.learning.learners.rules.formulas import Formula, as_formula, operated
from choosery.learning.learners.rules.runs import Runs
from choosery.learning.learners.rules.tapes import Spelled, across, tape_of
from choosery.runtime.work import checkpoint

NO_NUMBER = "Look for a division by 0, or a logarithm or power of 0 or less, in the rule."
_Readers = dict[str, Any]
Speller = Callable[[Mapping[str, Spelled], int], tuple[Spelled, dict[Any, Formula], int]]
"""From a trial's formulas and the count of sets of traits: the utilities, memory and count of latents."""


@dataclass(frozen=True, eq=False)
class RuleLikelihood:
    trials: Trials
    runs: Runs
    panel: StepPanel

    @classmethod
    def of(cls, spell: Speller, trials: Trials, cells: Cells, dtype: type) -> "RuleLikelihood":
        runs, options = Runs.of(trials, cells, trials.scored), range(len(trials.options))
        seen, payoffs = ~np.isnan(trials.payoffs), np.nan_to_num(trials.payoffs)
        was_chosen = trials.choice[:, None] == options
        chosen = [_input("choice") == option for option in options]
        trial = {"chosen": chosen, "obtained": [_input("obtained")]}
        # The two usual kinds of feedback need far fewer inputs.
        if (seen == was_chosen).all():
            trial |= {"seen": chosen, "payoff": [each * _input("obtained") for each in chosen]}
        else:
            trial["seen"] = [as_formula(1) if seen.all() else _input("seen", option) for option in options]
            trial["payoff"] = [_input("payoff", option) for option in options]
        utilities, kept, latents = spell(trial | _shared_inputs(trials), runs.cells.shape[1])
        utilities, following = _less_largest(utilities, trials), _input("next")
        picked = utilities[0]
        for option in options[1:]:
            picked = operated("where", following == option, utilities[option], picked)
        log_chance = picked - np.log(across("add", [np.exp(each) for each in utilities]))
        tape, names = tape_of(operated("where", following == MISSED, 0.0, log_chance), kept, latents)
        readers: _Readers = _shared_readers(trials, runs) | {
            "choice": lambda: trials.choice[runs.now],
            "obtained": lambda: (payoffs * was_chosen).sum(axis=1)[runs.now],
            "seen": lambda option: seen[runs.now, option],
            "payoff": lambda option: payoffs[runs.now, option],
            "next": lambda: np.where(runs.real & trials.scored[runs.then], trials.choice[runs.then], MISSED),
        }
        return cls(trials, runs, runs.panel(tape, names, lambda name: readers[name[0]](*name[1:]), dtype))

    def by_person(self, values: np.ndarray) -> np.ndarray:
        """Each person's log-likelihood."""
        sums, nothing = (
            np.empty(len(self.trials.people)),
            np.empty((0, BLOCKS, WIDTH), self.panel.inputs.dtype),
        )
        run_steps(self.panel.with_own_room(), np.ascontiguousarray(values), sums, nothing)
        return sums

    def probabilities(self, values: Iterable[np.ndarray]) -> np.ndarray:
        total, by_row, draws = np.zeros(self.runs.now.shape), np.zeros(len(self.trials.person)), 0
        for draw in values:
            draws += 1
            checkpoint()
            total += np.exp(self.runs.results(self.panel, draw), dtype=float)
        by_row[self.runs.then[self.runs.real]] = np.nan_to_num(total[self.runs.real]) / draws
        return by_row[self.trials.scored]


@dataclass(frozen=True, eq=False)
class RulePlayer:
    name: str
    trials: Trials
    runs: Runs
    tape: StepTape
    names: list[Any]

    @classmethod
    def of(cls, name: str, spell: Speller, trials: Trials, cells: Cells) -> "RulePlayer":
        runs, options = Runs.of(trials, cells, trials.follows_choice), range(len(trials.options))
        choice = operated("where", _input("own"), Formula("memory", "choice"), _input("choice"))
        chosen = [choice == option for option in options]
        seen = [operated("where", chosen[n], _input("shown if chosen"), _input("shown", n)) for n in options]
        payoff = [seen[option] * _input("payoff", option) for option in options]
        obtained = across("add", [chosen[option] * payoff[option] for option in options])
        trial = {"chosen": chosen, "seen": seen, "payoff": payoff, "obtained": [obtained]}
        utilities, kept, latents = spell(trial | _shared_inputs(trials), runs.cells.shape[1])
        *below, whole = accumulate(np.exp(each) for each in _less_largest(utilities, trials))
        drawn = across("add", [each < _input("uniform") * whole for each in below])
        # Utilities that are not numbers would always give the first option.
        result = operated("where", whole > 0, drawn, MISSED)
        return cls(name, trials, runs, *tape_of(result, kept | {"choice": drawn}, latents))

    def __call__(self, values: np.ndarray, replay: Replay) -> np.ndarray:
        runs, own = self.runs, self.trials.follows_choice
        readers: _Readers = _shared_readers(self.trials, runs) | {
            "own": lambda: own[runs.now],
            "choice": lambda: replay.choice[runs.now],
            "shown if chosen": lambda: replay.shown_if_chosen[runs.now],
            "shown": lambda option: replay.shown_otherwise[runs.now, option],
            "payoff": lambda option: replay.payoffs[runs.now, option],
            "uniform": lambda: 1 - replay.uniform[runs.then],
        }
        panel = runs.panel(self.tape, self.names, lambda name: readers[name[0]](*name[1:]), np.float32)
        choice, drawn = replay.choice.copy(), runs.real & own[runs.then]
        choice[runs.then[drawn]] = runs.results(panel, values)[drawn]
        if (failed := own & (choice == MISSED)).any():
            raise InputError(
                f"{self.trials.place(int(failed.argmax()))}: in simulated play, {self.name} gives a utility "
                f"that is not a number. {NO_NUMBER}"
            )
        return choice


def _input(*name: Any) -> Formula:
    return Formula("trial", name)


def _shared_inputs(trials: Trials) -> dict[str, Spelled]:
    offered = [_input("available", option) for option in range(len(trials.options))]
    return {
        "number": [_input("number")],
        "available": [as_formula(1)] if trials.available is None else offered,
    }


def _shared_readers(trials: Trials, runs: Runs) -> _Readers:
    available: Any = trials.available
    return {
        "number": lambda: runs.number,
        "available": lambda option: available[runs.now, option],
        "available next": lambda option: available[runs.then, option],
    }


def _less_largest(utilities: Spelled, trials: Trials) -> Spelled:
    """So that no exponential overflows. An option that is not available has −∞."""
    if trials.available is not None:
        offered = (
            operated("where", _input("available next", n), each, -np.inf) for n, each in enumerate(utilities)
        )
        utilities = list(offered)
    largest = across("maximum", utilities)
    return [each - largest for each in utilities]
