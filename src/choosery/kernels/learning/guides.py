"""A guide: for each person, a sum of a few exponentiated quadratics that stands in for their likelihood.

Component k is exp(−½ θ'Hθ + b'θ + a). Times the population's density it is a normal, with centre c and
precision RR', under which z = R'(θ − c) is standard. Arrays hold a person in each lane.
"""

from typing import NamedTuple

import numpy as np

from choosery.kernels.compile import inlined, subroutine
from choosery.kernels.lane_math import exp, log, sqrt
from choosery.kernels.lanes import WIDTH, Lanes, filled, load, store, where
from choosery.kernels.learning.chain import Population
from choosery.kernels.learning.population import invert


class Guide(NamedTuple):
    curvature: np.ndarray
    """[block, component, latent, latent, lanes]: H."""
    pull: np.ndarray
    """[block, component, latent, lanes]: b."""
    level: np.ndarray
    """[block, component, lanes]: a."""
    log_weights: np.ndarray
    """[block, component, lanes]: how often each is proposed."""


class Guided(NamedTuple):
    """Everybody's latents, as a component and a z under one population."""

    component: np.ndarray
    """[block, lanes]."""
    z: np.ndarray
    """[block, latent, lanes]."""
    density: np.ndarray
    """[block, lanes]: the log density of the component and z, but for the likelihood."""


class Room(NamedTuple):
    precision: np.ndarray
    """The population's."""
    means: np.ndarray
    """[block, latent, lanes]: the population's, for each person."""
    latents: np.ndarray
    root: np.ndarray
    """[latent, latent, lanes]: R below its diagonal; on it, the reciprocals."""
    centre: np.ndarray
    """[latent, lanes]: R'c."""
    terms: np.ndarray
    """[component, lanes]."""


@subroutine
def standardise(
    guide: Guide, population: Population, latents: np.ndarray, uniforms: np.ndarray, room: Room, out: Guided
) -> None:
    """Draw each person's component, by its share of the guide at their latents, and find their z."""
    log_determinant, size = _take(population, room), len(room.precision)
    for person in range(len(latents)):
        for a in range(size):
            room.latents[person // WIDTH, a, person % WIDTH] = latents[person, a]
    for block in range(len(out.z)):
        _fill_log_shares(guide, block, room)
        store(out.component, drawn(room.terms[: guide.level.shape[1]], load(uniforms, block)), block)
        log_volume = _condition(guide, block, load(out.component, block), room)
        for a in range(size):
            value = load(room.latents, block, a) / load(room.root, a, a) - load(room.centre, a)
            for b in range(a + 1, size):
                value += load(room.root, b, a) * load(room.latents, block, b)
            store(out.z, value, block, a)
        store(out.density, log_volume - 0.5 * log_determinant + _log_density(block, room, out), block)


@subroutine
def restore(guide: Guide, population: Population, given: Guided, room: Room, latents: np.ndarray) -> None:
    """Fill in the latents, and the density, of these components and z."""
    log_determinant, size = _take(population, room), len(room.precision)
    for block in range(len(given.z)):
        log_volume = _condition(guide, block, load(given.component, block), room)
        for a in range(size - 1, -1, -1):
            value = load(given.z, block, a) + load(room.centre, a)
            for b in range(a + 1, size):
                value -= load(room.root, b, a) * load(room.latents, block, b)
            store(room.latents, value * load(room.root, a, a), block, a)
        _fill_log_shares(guide, block, room)
        store(given.density, log_volume - 0.5 * log_determinant + _log_density(block, room, given), block)
    for person in range(len(latents)):
        for a in range(size):
            latents[person, a] = room.latents[person // WIDTH, a, person % WIDTH]


@inlined
def drawn(log_shares: np.ndarray, uniform: Lanes) -> Lanes:
    """A component, from [component, lanes]."""
    below = component = filled(uniform, 0.0)
    for k in range(len(log_shares) - 1):
        below += exp(load(log_shares, k))
        component = where(below <= uniform, k + 1.0, component)
    return component


@inlined
def _take(population: Population, room: Room) -> float:
    """Fill in the population's precision and means, and return its covariance's log determinant."""
    for person in range(len(population.shifts)):
        for a in range(len(room.precision)):
            room.means[person // WIDTH, a, person % WIDTH] = population.mean[a] + population.shifts[person, a]
    return invert(population.covariance, room.precision)


@subroutine
def _condition(guide: Guide, block: int, component: Lanes, room: Room) -> Lanes:
    """Fill in the root and the centre, by Cholesky's method, and return −log det R."""
    precision, root, centre, volume = room.precision, room.root, room.centre, filled(component, 1.0)
    for a in range(len(precision)):
        pull = filled(component, 0.0)
        for k in range(guide.level.shape[1]):
            pull = where(component == k, load(guide.pull, block, k, a), pull)
        for b in range(len(precision)):
            pull += precision[a, b] * load(room.means, block, b)
        for b in range(a + 1):
            entry = filled(component, 0.0)
            for k in range(guide.level.shape[1]):
                entry = where(component == k, load(guide.curvature, block, k, a, b), entry)
            entry += precision[a, b]
            for k in range(b):
                entry -= load(root, a, k) * load(root, b, k)
            entry = entry * load(root, b, b) if b < a else 1.0 / sqrt(entry)
            pull = pull - entry * load(centre, b) if b < a else pull * entry
            store(root, entry, a, b)
        store(centre, pull, a)
        volume *= load(root, a, a)
    return log(volume)


@subroutine
def _fill_log_shares(guide: Guide, block: int, room: Room) -> None:
    """Of each component in the guide, at the room's latents."""
    latents, terms, largest = room.latents, room.terms[: guide.level.shape[1]], filled(room.terms, -np.inf)
    for k in range(len(terms)):
        term = load(guide.level, block, k)
        for a in range(latents.shape[1]):
            slope = load(guide.pull, block, k, a) - 0.5 * load(guide.curvature, block, k, a, a) * load(
                latents, block, a
            )
            for b in range(a):
                slope -= load(guide.curvature, block, k, a, b) * load(latents, block, b)
            term += slope * load(latents, block, a)
        store(terms, term, k)
        largest = max(largest, term)
    whole = filled(terms, 0.0)
    for k in range(len(terms)):
        whole += exp(load(terms, k) - largest)
    largest += log(whole)
    for k in range(len(terms)):
        store(terms, load(terms, k) - largest, k)


@subroutine
def _log_density(block: int, room: Room, given: Guided) -> Lanes:
    """The log of the component's share, and the exponent of the population's density."""
    density = filled(room.terms, 0.0)
    for k in range(len(room.terms)):
        density = where(load(given.component, block) == k, load(room.terms, k), density)
    for a in range(len(room.precision)):
        residual = load(room.latents, block, a) - load(room.means, block, a)
        pull = 0.5 * room.precision[a, a] * residual
        for b in range(a):
            pull += room.precision[a, b] * (load(room.latents, block, b) - load(room.means, block, b))
        density -= residual * pull
    return density
