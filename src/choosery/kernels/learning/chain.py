"""The state of a Markov chain for any learner, and the likelihood of people's proposed latents.

The first latents differ between people; any further ones are shared by everybody. A trait's own latent in a
*cell*, which is one person in one condition, is a weighted sum of these.
"""

import math
from typing import NamedTuple

import numpy as np

from choosery.kernels.compile import inlined, subroutine
from choosery.kernels.dispatch import by_first_argument
from choosery.kernels.learning.panel import TrialPanel, refit_isaw
from choosery.kernels.learning.steps import StepPanel, refit_steps

HELD, CARRIED, COLLAPSED = range(3)
"""What happens to people when the population moves."""
SHIFT, STRETCH, SHIFT_ALONG, STRETCH_ALONG, ABOUT_BOUND, EFFECT = range(6)
"""The kinds of move. That of each covariate's effect follows the first's."""

_refit = by_first_argument({TrialPanel: refit_isaw, StepPanel: refit_steps})


class Layout(NamedTuple):
    terms: np.ndarray
    """[term, 2]: a latent, and a trait that follows it."""
    weights: np.ndarray
    """[cell, term]."""
    cell_edges: np.ndarray
    covariates: np.ndarray
    """[person, covariate], centred."""
    shifted: np.ndarray
    """[covariate, latent]: whether there is such an effect."""
    alone: np.ndarray
    """[trait]: the personal latent that gives this trait and no other, by itself; or −1."""
    parts: np.ndarray
    """Edges of the sets of people who are scored together."""
    correlated: bool


class People(NamedTuple):
    latents: np.ndarray
    """[person, latent]."""
    values: np.ndarray
    """[cell, trait]."""
    fits: np.ndarray
    """Each person's log-likelihood; NaN before it is known."""


class Population(NamedTuple):
    mean: np.ndarray
    covariance: np.ndarray
    """Of the latents that differ between people."""
    effects: np.ndarray
    """[covariate, latent]."""
    shifts: np.ndarray
    """[person, latent]: what the effects add to the mean."""


class Chain(NamedTuple):
    people: People
    new_people: People
    population: Population
    new_population: Population
    """The same as ``population``, except during a move."""
    person_steps: np.ndarray
    """[person, each latent and then all at once]."""
    population_steps: np.ndarray
    """[what happens to people, kind of move, latent]."""


@subroutine
def score(panel: TrialPanel | StepPanel, layout: Layout, now: People, new: People, part: int) -> None:
    """Fill in the values and fits of one part of the ``new`` people from their latents."""
    first, stop = layout.parts[part], layout.parts[part + 1]
    for person in range(first, stop):
        for cell in range(layout.cell_edges[person], layout.cell_edges[person + 1]):
            for trait in range(new.values.shape[1]):
                new.values[cell, trait] = 0.0
            for term in range(len(layout.terms)):
                latent, trait = layout.terms[term, 0], layout.terms[term, 1]
                new.values[cell, trait] += layout.weights[cell, term] * new.latents[person, latent]
    _refit(panel, layout.cell_edges, first, stop, now.values, now.fits, new.values, new.fits)


@subroutine
def score_all(panel: TrialPanel | StepPanel, layout: Layout, now: People, new: People) -> float:
    """The gain in log-likelihood."""
    for part in range(len(layout.parts) - 1):
        score(panel, layout, now, new, part)
    gain = 0.0
    for person in range(len(new.fits)):
        gain += new.fits[person] - now.fits[person]
    return gain


@subroutine
def copy_people(layout: Layout, source: People, target: People, first: int, stop: int) -> None:
    for person in range(first, stop):
        target.fits[person] = source.fits[person]
        for latent in range(source.latents.shape[1]):
            target.latents[person, latent] = source.latents[person, latent]
    for cell in range(layout.cell_edges[first], layout.cell_edges[stop]):
        for trait in range(source.values.shape[1]):
            target.values[cell, trait] = source.values[cell, trait]


@inlined
def accept(log_ratio: float, uniform_draw: float) -> bool:
    return log_ratio >= 0 or uniform_draw < math.exp(log_ratio)
