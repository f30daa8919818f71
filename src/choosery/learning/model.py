"""The settings of an I-SAW model: the traits' bounds, the memory, and any traits done without."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from choosery.core.settings.section import Section
from choosery.errors import InputError, did_you_mean, listed
from choosery.io.study_file import read_toml
from choosery.kernels.learning.model import MOST_MU, MU
from choosery.learning.limits import MOST_TRIALS

TRAITS = "epsilon", "pi", "mu", "rho", "w"
WIDER_MU = 5
"""The top of a learnt range of μ, as in Nevo and Erev (2012), unless the trials point higher still."""


def _as_range(given: Any) -> Any:
    return (given, given) if isinstance(given, int | float) else given


def _rising(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] > bounds[1]:
        raise ValueError("the lower bound is above the upper. Write [low, high].")
    return bounds


_Share = Annotated[float, Field(ge=0, le=1)]
_Size = Annotated[int, Field(ge=1, le=MOST_MU)]
_Shares = Annotated[tuple[_Share, _Share], BeforeValidator(_as_range), AfterValidator(_rising)]
_Sizes = Annotated[tuple[_Size, _Size], BeforeValidator(_as_range), AfterValidator(_rising)]


class Settings(Section):
    """The keys of a model file, and of `Model`.

    A trait that is left out is simulated on its published range, and its range is learnt in estimation.
    """

    epsilon: _Shares = (0.0, 0.24)
    """The chance of exploring. Like every trait: [low, high], or one number to fix it."""
    pi: _Shares = (0.0, 0.6)
    """The tendency to inertia."""
    mu: _Sizes = (1, 3)
    """The size of the sample of past trials."""
    rho: _Shares = (0.0, 0.2)
    """The chance that a draw is the latest trial."""
    w: _Shares = (0.0, 0.8)
    """The weight of the mean of all past trials."""
    memory: Annotated[int, Field(ge=1)] | None = None
    """Sample only from this many latest trials. BI-SAW has 6; I-SAW has no limit."""
    first_gap: bool = True
    """Whether the first trial is a surprise. If false, its gap is 0."""
    invariant: bool = True
    """Make the payoffs' origin and unit irrelevant. If false, the first gap is measured from payoffs of 0."""
    bounds: Literal["learnt", "published"] = "learnt"
    """Where estimation takes the range of a trait that is left out."""
    shared: tuple[str, ...] = ()
    """Traits with one estimated value for everybody."""
    tied: dict[str, str] = Field(default_factory=dict)
    """Traits that follow another's rank: ``{ rho = "-w" }`` gives the highest ρ to the lowest w."""

    @model_validator(mode="after")
    def _check_reduction(self) -> Self:
        leaders = [leader.removeprefix("-") for leader in self.tied.values()]
        for name in (*self.shared, *self.tied, *leaders):
            if name not in TRAITS:
                raise ValueError(f'unknown trait "{name}". Use {listed(TRAITS)}.{did_you_mean(name, TRAITS)}')
            if len(set(getattr(self, name))) == 1:
                raise ValueError(f"{name} is fixed, so it cannot be shared or tied. Give it a range.")
        if clashes := set(self.tied) & {*self.shared, *leaders}:
            raise ValueError(f"{min(clashes)} is tied, so it cannot also be shared or followed. Drop one.")
        return self


class Model:
    """I-SAW, changed by any `Settings`: ``Model(pi=(0, 0.6), rho=0, memory=6)``."""

    def __init__(self, source: str = "The model", /, **settings: Any) -> None:
        self.settings = Settings.checked(settings, source)
        self.bounds = np.array([getattr(self.settings, trait) for trait in TRAITS], float)
        self.memory = min(self.settings.memory or MOST_TRIALS, MOST_TRIALS)
        self.first_gap, self.invariant = self.settings.first_gap, self.settings.invariant
        self.given = self.settings.model_dump(exclude_unset=True)
        """The settings that were not left to their defaults."""
        self.learnt = [
            trait for trait in TRAITS if trait not in self.given and self.settings.bounds == "learnt"
        ]
        """The traits whose range is left to the trials."""
        self.mus = np.arange(self.settings.mu[0], self.settings.mu[1] + 1)
        self.varying = [trait for trait, (low, high) in zip(TRAITS, self.bounds, strict=True) if low < high]
        free = [trait for trait in self.varying if trait not in self.settings.tied]
        self.personal = [trait for trait in free if trait not in self.settings.shared]
        """The traits in which people differ freely."""
        self.latents = self.personal + [trait for trait in free if trait in self.settings.shared]

    def __repr__(self) -> str:
        return f"Model({', '.join(f'{key}={value!r}' for key, value in self.given.items())})"

    def but(self, **settings: Any) -> "Model":
        return Model(**self.given | settings)

    def for_estimation(self) -> "Model":
        """With each learnt trait free from 0 to 1. μ has no natural end, so estimators raise its bound."""
        return self.but(**{trait: (0, 1) for trait in self.learnt if trait != "mu"})

    @property
    def signs(self) -> np.ndarray:
        """[latent, trait]: 1 where the trait rises with that free trait, −1 where it falls, else 0."""
        leaders = [self.settings.tied.get(trait, trait) for trait in TRAITS]
        signs = [[(each == latent) - (each == f"-{latent}") for each in leaders] for latent in self.latents]
        return np.array(signs, float).reshape(-1, len(TRAITS))

    def trait_at(self, trait: int, shares: np.ndarray) -> np.ndarray:
        """The quantile function of a trait that is uniform between its bounds."""
        low, high = self.bounds[trait]
        if trait == MU:
            return np.minimum(low + np.floor(shares * (high - low + 1)), high)
        return low + (high - low) * shares

    def traits_at(self, shares: np.ndarray) -> np.ndarray:
        """As `trait_at`, with all five traits on the last axis."""
        return np.stack([self.trait_at(trait, shares[..., trait]) for trait in range(len(TRAITS))], axis=-1)

    def require_whole(self, task: str) -> None:
        if self.settings.shared or self.settings.tied:
            raise InputError(
                f"{task} needs a model without shared or tied traits. Fix them at a value instead, or "
                "estimate the model jointly."
            )


ModelSource = Model | str | Path | None
PRESETS: dict[str, dict[str, Any]] = {
    "isaw": {"memory": None},
    "bisaw": {"memory": 6},
    "published": {"bounds": "published", "invariant": False},
}


def as_model(source: ModelSource) -> Model:
    """Take a model, "isaw", "bisaw", "published", or the path of a TOML file of settings."""
    if isinstance(source, Model):
        return source
    if not source:
        return Model()
    name = str(source).lower().replace("-", "")
    if name in PRESETS:
        return Model(**PRESETS[name])
    if not Path(str(source)).suffix:
        raise InputError(
            f'"{source}" is not one of the published forms of I-SAW, which this needs. Give isaw, bisaw, '
            "published, or a .toml file of settings."
        )
    return Model(str(source), **read_toml(str(source)))
