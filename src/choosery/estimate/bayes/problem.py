"""The answers and the prior as the sampler takes them, and its results as everybody else does."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from choosery.core.fit import PopulationDraws
from choosery.core.rough_logit import RoughLogit, rough_logit, some_tasks
from choosery.estimate.scaling import Scaled
from choosery.kernels.bayes.arrays import Panel, Prior
from choosery.kernels.lanes import WIDTH, aligned_zeros, from_lanes, in_lanes


@dataclass(frozen=True, eq=False)
class Problem:
    """With complexity, the sampler's tastes are those at the ``anchor``: exp(level) times the true ones,
    where level = anchor · mean θ. That straightens the ridge between the size of β and θ. The level rides
    along as one last common coefficient, whose measure is −1 in every task.
    """

    scaled: Scaled
    panel: Panel
    prior: Prior
    anchor: np.ndarray
    place: np.ndarray
    """[person]: their position among the lanes, where people with as many tasks stand together."""

    @classmethod
    def of(cls, scaled: Scaled, prior: Prior, anchor: np.ndarray, weights: np.ndarray) -> Self:
        model, counts = scaled.model, np.diff(scaled.choices.starts)
        order = np.argsort(-counts, kind="stable")
        place = np.argsort(order)
        starts = np.append(0, counts[order][::WIDTH].cumsum())
        # Weights that sum to the effective number of people give intervals of the right width.
        weights = (weights * weights.sum() / (weights**2).sum()).astype(np.float32)
        explanatory = np.column_stack([np.ones(len(order)), scaled.explanatory])
        x, c, offered = _tasks_in_lanes(scaled, place, starts)
        panel = Panel(
            x,
            c,
            offered,
            starts,
            in_lanes(weights[order], np.float32),
            float(weights.sum(dtype=float)),
            in_lanes(explanatory[order], np.float32),
            np.flatnonzero(model.random),
            bool(
                model.random[len(model.terms) :].any()
                or (model.numeraire >= 0 and model.random[model.numeraire])
            ),
            model.signs,
            model.numeraire,
            *_effects_of_level(scaled),
            _stretch_powers(scaled),
        )
        level = (0, 0), (0, bool(model.measures))
        prior = prior._replace(
            precision=np.pad(prior.precision, level), in_money=np.pad(prior.in_money, level)
        )
        return cls(scaled, panel, prior, anchor, place)

    @cached_property
    def free_means(self) -> np.ndarray:
        """[free value, column, coefficient]: how the mean follows from the values that are estimated."""
        model, (columns, size) = self.scaled.model, self.prior.precision.shape
        free = np.zeros((columns, size), bool)
        free[0, : len(model.names)], free[1:, self.panel.random] = True, True
        units = np.zeros((free.sum(), columns, size))
        units[np.arange(len(units)), *np.nonzero(free)] = 1.0
        if model.measures:
            units[len(model.terms) : len(model.names), 0, -1] = self.anchor
        return units

    @cached_property
    def normal_tastes(self) -> np.ndarray:
        """[coefficient]: whether it is a taste, and not the logarithm of one."""
        return np.pad(self.panel.signs == 0, (0, self.prior.precision.shape[1] - len(self.panel.signs)))

    @cached_property
    def tied_by_origin(self) -> np.ndarray:
        """[random]: whether it is a number whose origin is learnt, or a constant that makes up for one."""
        origins = self.prior.shared.origins
        return np.isin(np.arange(len(self.panel.random)), [*origins.numbers, *origins.constants])

    @cached_property
    def pooled(self) -> RoughLogit:
        """In utility, for each SD of a column."""
        some = some_tasks(self.scaled.choices)
        return rough_logit(self.scaled.coded.x[some], self.scaled.choices.select(some))

    def in_utility(self, means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The median person's tastes, and the slope of each in its own latent value; both [draw, taste]."""
        model, tastes = self.scaled.model, len(self.panel.signs)
        values = model.coefficients(means[:, 0, : len(model.names)])[:, :tastes]
        money = -values[:, [model.numeraire]] if model.numeraire >= 0 else 1.0
        return values, np.where(model.signs, values, money)

    def population(self, means: np.ndarray, roots: np.ndarray) -> PopulationDraws:
        """In the data's units, from the sampler's means and roots, each with a first axis of draws."""
        count, size, random = len(means), len(self.panel.slides), self.panel.random
        level = means[:, 0, -1:]
        shrink = np.exp(-level * self.panel.shrinks)
        means = means[..., :size] * shrink[:, None]
        factor = np.zeros((count, size, len(random)))
        factor[:, random] = np.linalg.inv(roots) * shrink[:, random, None]
        internal = PopulationDraws(
            means[:, :1] - (level * self.panel.slides)[:, None],
            factor @ factor.mT,
            means[:, 1:],
            np.zeros((count, means.shape[1], 1)),
            np.empty((count, 0)),
        )
        return self.scaled.population(internal)

    def by_person(self, blocks: np.ndarray) -> np.ndarray:
        """[person, ...] from [block, ..., lanes]."""
        return from_lanes(blocks, len(self.place))[self.place]


def _tasks_in_lanes(scaled: Scaled, place: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, ...]:
    """x, c and offered, with each task's chosen alternative swapped to the front."""
    (x, c, offered), choices = scaled.coded, scaled.choices
    task = np.arange(len(choices))
    block, lane = np.divmod(place[choices.person], WIDTH)
    row = starts[block] + task - choices.starts[choices.person]
    if c.shape[1]:
        c = np.column_stack([c, np.full(len(c), -1.0)])
    x_lanes, c_lanes, offered_lanes = (
        aligned_zeros((starts[-1], *each.shape[1:], WIDTH), np.float32) for each in (x, c, offered)
    )
    c_lanes[row, :, lane], offered_lanes[:, 0] = c, 1.0
    for j in range(x.shape[1]):
        source = np.where(choices.chosen == j, 0, j) if j else choices.chosen
        x_lanes[row, j, :, lane], offered_lanes[row, j, lane] = x[task, source], offered[task, source]
    return x_lanes, c_lanes, offered_lanes


def _effects_of_level(scaled: Scaled) -> tuple[np.ndarray, np.ndarray]:
    """`Panel.shrinks` and `Panel.slides`. Values in money are ratios, which the level leaves alone."""
    model = scaled.model
    tastes = np.arange(len(model.terms))
    affected = ((tastes == model.numeraire) | (model.numeraire < 0)) & bool(model.measures)
    shrinks, slides = (
        np.pad(affected & kind, (0, len(model.measures))).astype(float)
        for kind in (model.signs == 0, model.signs != 0)
    )
    return shrinks, slides


def _stretch_powers(scaled: Scaled) -> np.ndarray:
    """All of utility grows. In money, that is the price alone; or the values grow as the price shrinks."""
    model = scaled.model
    price = np.arange(len(model.terms)) == model.numeraire
    return np.array([price, 1 - 2 * price] if price.any() else [~price], float)
