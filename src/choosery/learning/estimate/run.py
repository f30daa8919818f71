"""One Markov chain of the joint estimate: its start, its sweeps and the draws that it keeps."""

from typing import Any

import numpy as np

from choosery.kernels.learning import isaw_sweeps, rule_sweeps
from choosery.kernels.learning.chain import EFFECT, Chain, Layout, People, Population
from choosery.runtime.work import checkpoint

SWEEPS_PER_CALL = 5


class Run:
    def __init__(
        self, panel: Any, layout: Layout, personal: int, traits: int, rng: np.random.Generator
    ) -> None:
        self.panel, self.layout, self.rng, self.made = panel.with_own_room(), layout, rng, 0
        self.chain = _started(layout, personal, traits, rng)
        self.guides: rule_sweeps.Guides | None = None
        """Only a rule's chain has them."""
        self.forget()

    def forget(self) -> None:
        """Take the draws so far for warm-up."""
        self.population: list[np.ndarray] = []
        self.latents: list[np.ndarray] = []
        self.thinning = 1

    def sweep(self, rates: np.ndarray, most_kept: int, held: bool = False) -> None:
        """Once for each rate at which steps adapt. Keep ``most_kept`` draws of people, or up to double."""
        for tuning in rates.reshape(-1, SWEEPS_PER_CALL):
            checkpoint()
            state = self.panel, self.layout, self.chain
            draws = np.empty((len(tuning), sum(part.size for part in self.chain.population[:3])))
            if self.guides is None:
                isaw_sweeps.advance(*state, self.rng, tuning, draws)
            elif draws.size:
                rule_sweeps.advance(*state, self.guides, self.made, held, self.rng, tuning, draws)
            if len(self.population) % self.thinning == 0:
                self.latents.append(self.chain.people.latents.copy())
            if len(self.latents) == 2 * most_kept:
                self.latents, self.thinning = self.latents[::2], 2 * self.thinning
            self.population.append(draws)
            self.made += len(tuning)

    def draws(self) -> list[np.ndarray]:
        """The means, covariances and effects."""
        parts, draws = self.chain.population[:3], np.concatenate(self.population)
        columns = np.split(draws, np.cumsum([part.size for part in parts[:-1]]), axis=1)
        return [column.reshape(len(draws), *part.shape) for column, part in zip(columns, parts, strict=True)]


def _started(layout: Layout, personal: int, traits: int, rng: np.random.Generator) -> Chain:
    people, (covariates, latents) = len(layout.covariates), layout.shifted.shape
    # Everybody starts well inside I-SAW's bounds, since at ε = 0 some choices are impossible.
    mean = rng.uniform(-0.7, 0.7, (latents,))
    own = mean + rng.uniform(-0.7, 0.7, (people, latents)) * (np.arange(latents) < personal)
    everybody = People(own, np.zeros((len(layout.weights), traits)), np.full(people, np.nan))
    population = Population(
        mean, 0.25 * np.eye(personal), np.zeros((covariates, latents)), np.zeros(own.shape)
    )
    return Chain(
        everybody,
        People(*map(np.copy, everybody)),
        population,
        Population(*map(np.copy, population)),
        np.full((people, personal + 1), 0.7),
        np.full((3, EFFECT + covariates, latents), 0.5 / np.sqrt(people)),
    )
