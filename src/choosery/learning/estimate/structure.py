"""Which latents a learner has under some conditions, and how they add up to its traits."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from choosery.errors import LimitError
from choosery.kernels.learning.chain import Layout
from choosery.learning.data.conditions import Cells, Factor
from choosery.learning.learners.protocol import Learner
from choosery.learning.limits import MOST_TRAITS

AVERAGE = -1


class Latent(NamedTuple):
    trait: str
    contrast: int
    """Among those within people: the one whose effect on the trait this is, or ``AVERAGE``."""
    name: str


@dataclass(frozen=True, eq=False)
class Structure:
    """A factor within people gives each of its traits an effect that differs between people like a trait.

    A factor between people shifts the means of its traits, and of their effects within people.
    """

    learner: Learner
    factors: tuple[Factor, ...] = ()
    correlated: bool = True

    def contrasts(self, within: bool) -> list[tuple[Factor, str]]:
        return [(each, name) for each in self.factors if each.within == within for name in each.contrasts]

    @cached_property
    def latents(self) -> list[Latent]:
        """The personal ones come first."""
        latents = [Latent(trait, AVERAGE, trait) for trait in self.learner.latents] + [
            Latent(trait, n, f"{trait} by {name}")
            for n, (factor, name) in enumerate(self.contrasts(within=True))
            for trait in factor.traits
        ]
        if len(latents) > MOST_TRAITS:
            raise LimitError(
                f"The traits and their effects within people number {len(latents)}, and the limit is "
                f"{MOST_TRAITS}. Name the traits that a condition shifts, as in condition:{latents[0].trait}."
            )
        return sorted(latents, key=lambda latent: latent.trait not in self.learner.personal)

    @cached_property
    def personal(self) -> list[str]:
        return [latent.name for latent in self.latents if latent.trait in self.learner.personal]

    @cached_property
    def shifted(self) -> np.ndarray:
        """[contrast between people, latent]."""
        rows = [[each.trait in factor.traits for each in self.latents] for factor, _ in self.contrasts(False)]
        return np.array(rows, bool).reshape(len(rows), len(self.latents))

    def loadings(self, within: np.ndarray | None = None) -> np.ndarray:
        """[..., latent, trait], in conditions coded as [..., contrast]; by default, the average one."""
        within = np.zeros(len(self.contrasts(within=True))) if within is None else within
        signs = self.learner.signs[[self.learner.latents.index(latent.trait) for latent in self.latents]]
        weights = np.concatenate([within, np.ones((*within.shape[:-1], 1))], axis=-1)
        return weights[..., [latent.contrast for latent in self.latents], None] * signs

    def values(self, latents: np.ndarray, cells: Cells) -> np.ndarray:
        """From [person, latent] to [cell, trait]."""
        return np.einsum("cl,clt->ct", latents[cells.person], self.loadings(cells.within))

    def layout(self, cells: Cells, part: int) -> Layout:
        """``part`` people at a time are scored together."""
        links = self.loadings(np.ones(cells.within.shape[1]))
        terms, people = np.argwhere(links), len(cells.between)
        alone = np.full(links.shape[1], -1)
        for latent, trait in terms:
            if latent < len(self.personal) and abs(links[latent]).sum() == abs(links[:, trait]).sum() == 1:
                alone[trait] = latent
        arrays = (
            terms,
            self.loadings(cells.within)[:, terms[:, 0], terms[:, 1]],
            cells.edges,
            cells.between,
            self.shifted,
            alone,
            np.append(np.arange(0, people, part), people),
        )
        return Layout(*map(np.ascontiguousarray, arrays), self.correlated)  # type: ignore[call-arg, arg-type]
