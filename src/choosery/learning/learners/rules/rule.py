"""A learner made from a rule: its traits, and how it meets trials."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np

from choosery.errors import InputError, unknown_name
from choosery.io.tables.reading import Source, Table
from choosery.learning.data.conditions import Cells
from choosery.learning.data.replays import Replay
from choosery.learning.data.traits import people_in
from choosery.learning.data.trials import Trials
from choosery.learning.learners.protocol import Pilot
from choosery.learning.learners.rules.choosing import RuleLikelihood, RulePlayer, Speller
from choosery.learning.learners.rules.formulas import Formula, as_formula
from choosery.learning.learners.rules.tapes import Spelled, spelled_out
from choosery.learning.learners.rules.tracing import Step, Traced, Trait, traced
from choosery.learning.limits import MOST_RECALLED

# The sampler works in single precision, which must hold a payoff's square.
_SIZES = 1e-9, 1e15


@dataclass(frozen=True, eq=False, repr=False)
class Rule:
    """A learner that is written as one function of a trial. Make one with `rule`."""

    name: str
    formulas: Traced
    fixed: Mapping[str, float] = field(default_factory=dict)
    shared: tuple[str, ...] = ()
    unit: float | None = None
    """``trial.unit``. Traits have their meaning in it, so it is kept once it is given or found."""
    spread: float = 1.0
    """The payoffs' mean absolute deviation."""

    def __repr__(self) -> str:
        return f"<learner {self.name}: {', '.join(self.meanings)}>"

    def but(self, /, *, shared: Sequence[str] = (), unit: float | None = None, **fixed: float) -> "Rule":
        """With the ``shared`` traits estimated once for everybody, and those named fixed at a value.

        ``unit`` is the payoff that the Iowa models count as 1, in place of the nearest power of ten.
        """
        traits = {trait.name: trait for trait in self.formulas.traits}
        shared = list(map(str, shared if isinstance(shared, list | tuple) else [shared]))
        if unit is not None and not self.formulas.reads_unit:
            raise InputError(f"{self.name}: takes payoffs as they are. Leave out unit.")
        if unit is not None and not (_is_number(unit) and _SIZES[0] <= unit <= _SIZES[1]):
            raise InputError(f"{self.name}: unit is {unit}. Give the usual size of a payoff, above 0.")
        for name in *shared, *fixed:
            if name not in traits:
                raise unknown_name(self.name, "trait", name, traits)
        for name, value in fixed.items():
            low = -np.inf if traits[name].link == "real" else 0
            high = traits[name].size if traits[name].link == "share" else np.inf
            if not (_is_number(value) and low <= value <= high):
                raise InputError(f"{self.name}: {name} is {value}. Give one number from {low:g} to {high:g}.")
        unit = self.unit if unit is None else float(unit)
        return replace(self, fixed={**self.fixed, **fixed}, shared=(*self.shared, *shared), unit=unit)

    def as_stated_in(self, traits: Table) -> "Rule":
        """With the unit that a table of traits gives, unless it has its own."""
        if self.unit or not (self.formulas.reads_unit and "unit" in traits):
            return self
        units = traits.numbers("unit")
        traits.refuse((units != units[0]) | (units <= 0), "unit", "Give everybody the same, above 0.")
        return self.but(unit=units[0])

    @property
    def columns(self) -> dict[str, Any]:
        """What a table of its traits must state, for `as_stated_in` to read."""
        return {"unit": self.unit} if self.unit and self.formulas.reads_unit else {}

    @property
    def meanings(self) -> dict[str, str]:
        return {trait.name: trait.meaning for trait in self.formulas.traits}

    @property
    def personal(self) -> list[str]:
        return [name for name in self.meanings if name not in self.fixed and name not in self.shared]

    @property
    def latents(self) -> list[str]:
        return self.personal + [
            name for name in self.meanings if name in self.shared and name not in self.fixed
        ]

    @property
    def signs(self) -> np.ndarray:
        signs = [[latent == trait for trait in self.meanings] for latent in self.latents]
        return np.array(signs, float).reshape(len(signs), len(self.meanings))

    def unsuited(self, trials: Trials) -> str:
        largest = np.nan_to_num(abs(trials.payoffs)).max()
        if largest and not _SIZES[0] < largest < _SIZES[1]:
            return f"{trials.source}: its largest payoff is {largest:g}. Give payoffs in a more usual unit."
        if self.formulas.recalls and (longest := np.diff(trials.run_edges).max()) > MOST_RECALLED:
            return (
                f"{trials.source}: a problem has {longest:,} trials, and {self.name} recalls at most "
                f"{MOST_RECALLED:,}. Fit another learner, or keep the first {MOST_RECALLED:,}."
            )
        return ""

    def prepared(self, trials: Trials, pilot: Pilot | None = None) -> "Rule":
        shown = ~np.isnan(trials.payoffs)
        # Trials that are held out set the priors' scale only if nothing was paid before them.
        if trials.counted is not None and trials.payoffs[shown & trials.counted[:, None]].any():
            shown &= trials.counted[:, None]
        seen = trials.payoffs[shown]
        if not seen.any():
            return self
        unit = 10 ** np.round(np.log10(abs(seen[seen != 0]).mean()))
        spread = abs(seen - seen.mean()).mean() if np.ptp(seen) else unit
        return replace(self, unit=self.unit or float(unit), spread=float(spread))

    def widened(self, trials: Trials, means: Callable[[], np.ndarray]) -> None:
        return None

    def caution(self, means: np.ndarray) -> str:
        return ""

    def traits_at(self, values: np.ndarray) -> np.ndarray:
        traits = np.empty(values.shape)
        with np.errstate(over="ignore"):
            for n, trait in enumerate(self._traits(np.moveaxis(values, -1, 0)).values()):
                traits[..., n] = trait
        return traits

    def values_in(
        self, source: Source, people: Sequence[str] | None = None
    ) -> tuple[tuple[str, ...], np.ndarray]:
        """From a table of traits: these people's names, or everybody's, and their latents [person, trait]."""
        table, names, rows = people_in(source, people)
        values = np.zeros((len(table), len(self.meanings)))
        for n, trait in enumerate(self.formulas.traits):
            if trait.name not in self.fixed:
                values[:, n] = trait.latent(table.numbers(trait.name), self.spread)
                top = f"to {trait.size:g}" if trait.link == "share" else "up"
                table.refuse(np.isnan(values[:, n]), trait.name, f"Give a number from 0 {top}.")
        return names, values[rows]

    def likelihood(
        self, trials: Trials, cells: Cells, threads: int | None = None, dtype: type = np.float32
    ) -> RuleLikelihood:
        return RuleLikelihood.of(self._speller(len(trials.options)), trials, cells, dtype)

    def player(self, trials: Trials, cells: Cells) -> Callable[[np.ndarray, Replay], np.ndarray]:
        return RulePlayer.of(self.name, self._speller(len(trials.options)), trials, cells)

    def settings(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def restored(cls, settings: Mapping[str, Any]) -> "Rule":
        given = settings["formulas"]
        traits, nodes = tuple(Trait(**each) for each in given["traits"]), tuple(map(tuple, given["nodes"]))
        formulas = Traced(traits, nodes, given["memory"], given["utility"])
        return cls(**{**settings, "formulas": formulas, "shared": tuple(settings["shared"])})

    def _traits(self, latents: Any) -> dict[str, Any]:
        return {
            trait.name: self.fixed[trait.name] if trait.name in self.fixed else trait.at(latent, self.spread)
            for trait, latent in zip(self.formulas.traits, latents, strict=True)
        }

    def _speller(self, options: int) -> Speller:
        count = len(self.meanings)
        numbers = {"unit": [self.unit or 1], "options": [options], "option": range(options)}
        constants = {name: list(map(as_formula, values)) for name, values in numbers.items()}  # type: ignore[call-overload]

        def spell(trial: Mapping[str, Spelled], sets: int) -> tuple[Spelled, dict[Any, Formula], int]:
            latents = [[Formula("trait", each * count + n) for n in range(count)] for each in range(sets)]
            traits = list(map(self._traits, latents))
            return *spelled_out(self.formulas, options, constants | dict(trial), traits), sets * count

        return spell


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and bool(np.isfinite(float(value)))


def rule(step: Step, name: str | None = None) -> Rule:
    """Make a learner from a function ``step(trial, memory, traits)`` that returns each option's next utility.

    The function is called once, with stand-ins for NumPy arrays, and what it does runs in a compiled kernel.
    ``name`` is shown in tables, and is the function's own by default.
    """
    name = name or getattr(step, "__name__", "own learner")
    return Rule(name, traced(step, name))
