"""What the sampler, the comparisons and the reports ask of a model of learning."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np

from choosery.learning.data.conditions import Cells
from choosery.learning.data.replays import Replay
from choosery.learning.data.trials import Trials


class Piloted(NamedTuple):
    """What a brief fit shows."""

    traits: np.ndarray
    """[draw, person, trait]."""
    mean: np.ndarray
    """Of the latents."""
    covariance: np.ndarray
    """Of the personal ones."""


Pilot = Callable[["Learner"], Piloted]


class Likelihood(Protocol):
    """A learner's likelihood of some trials. ``values`` is [cell, trait]: each trait's latent."""

    @property
    def panel(self) -> Any:
        """The trials, as the sampler's kernels take them."""

    def probabilities(self, values: Iterable[np.ndarray]) -> np.ndarray:
        """The probability of each scored choice, averaged over draws of the values."""


class Learner(Protocol):
    """Each trait is a rising function of a latent, and the latents are correlated normals over people."""

    @property
    def name(self) -> str: ...

    @property
    def meanings(self) -> Mapping[str, str]:
        """Every trait, in order, with what it means."""

    @property
    def personal(self) -> list[str]:
        """The traits in which people differ freely."""

    @property
    def latents(self) -> list[str]:
        """Those, and then the traits with one value for everybody."""

    @property
    def signs(self) -> np.ndarray:
        """[latent, trait]: 1 where the trait rises with that latent, −1 where it falls, else 0."""

    def unsuited(self, trials: Trials) -> str:
        """Why it cannot be fitted to these trials, with a remedy; empty if it can."""

    def prepared(self, trials: Trials, pilot: Pilot) -> "Learner":
        """With the scales and ranges that these trials call for."""

    def widened(self, trials: Trials, means: Callable[[], np.ndarray]) -> "Learner | None":
        """With a wider range, if draws of the latents' means crowd at the top of one."""

    def caution(self, means: np.ndarray) -> str:
        """What to add to the verdict on these draws of the latents' means, if anything."""

    def traits_at(self, values: np.ndarray) -> np.ndarray:
        """The traits at these latents, both with the trait on the last axis."""

    def likelihood(self, trials: Trials, cells: Cells, threads: int | None) -> Likelihood: ...

    def player(self, trials: Trials, cells: Cells) -> Callable[[np.ndarray, Replay], np.ndarray]:
        """From values [cell, trait], simulated choices for every row. A run's first choice is given."""

    def settings(self) -> dict[str, Any]:
        """As JSON, from which `catalogue.restored` makes it again."""
