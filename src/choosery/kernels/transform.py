"""From latent values, which are normal between people, to the coefficients that utility uses, and back.

1. Where ``signs`` is ±1, the value is ±exp(latent): a lognormal taste.
2. A value that breaks a restriction, rows · value ≥ limits, is censored to it: a bound, or an order.
   These *natural* values are what a fit reports.
3. In willingness-to-pay space, every taste but price is −β_price times its natural value, which is in money.
"""

from typing import NamedTuple

import numpy as np

from choosery.kernels.compile import inlined, kernel
from choosery.kernels.lane_math import exp
from choosery.kernels.lanes import Lanes, filled, from_lanes, in_lanes, load, store, where

# A value this near its limit was put there, give or take single precision.
_CENSORED = 1e-5


class Transform(NamedTuple):
    signs: np.ndarray
    """[taste]."""
    numeraire: int
    """The position of price in willingness-to-pay space, else −1."""
    rows: np.ndarray
    """[restriction, coefficient]."""
    limits: np.ndarray
    repairs: np.ndarray
    """[restriction, coefficient]: the move that raises its row by 1, and leaves other rows as they are."""
    spans: np.ndarray
    """[restriction, 2]: the range of coefficients outside which both are 0."""

    @classmethod
    def of(
        cls, signs: np.ndarray, numeraire: int, rows: np.ndarray, limits: np.ndarray, repairs: np.ndarray
    ) -> "Transform":
        touched = [np.flatnonzero(each) for each in (rows != 0) | (repairs != 0)]
        spans = np.array([[each[0], each[-1] + 1] for each in touched], np.int64).reshape(-1, 2)
        rows, limits, repairs = (np.array(each, float, order="C") for each in (rows, limits, repairs))
        return cls(signs, numeraire, rows, limits, repairs, spans)

    @property
    def restricted(self) -> np.ndarray:
        """[coefficient]: whether some restriction reads or moves it."""
        return (abs(self.rows) + abs(self.repairs)).sum(axis=0) > 0

    def keeping(self, restrictions: np.ndarray | bool) -> "Transform":
        """With only the restrictions where this is true."""
        kept = np.broadcast_to(restrictions, len(self.rows))
        return self.of(self.signs, self.numeraire, self.rows[kept], self.limits[kept], self.repairs[kept])

    def in_units(self, offset: np.ndarray, unit: np.ndarray) -> "Transform":
        """For values z that stand for offset + unit · z."""
        size = np.linalg.norm(self.rows * unit, axis=1, keepdims=True)
        limits = (self.limits - self.rows @ offset) / size[:, 0]
        return self.of(
            self.signs, self.numeraire, self.rows * unit / size, limits, self.repairs / unit * size
        )

    def coefficients(self, latent: np.ndarray) -> np.ndarray:
        """What utility uses, from latent values [..., coefficient]."""
        if not (self.signs.any() or len(self.rows)):
            return latent
        flat = latent.reshape(-1, latent.shape[-1])
        return from_lanes(_coefficients(in_lanes(flat), self), len(flat)).reshape(latent.shape)

    def natural(self, latent: np.ndarray) -> np.ndarray:
        return self._replace(numeraire=-1).coefficients(latent)

    def latent(self, tastes: np.ndarray, least: float = 0.0) -> np.ndarray:
        """The inverse, for ``tastes`` [..., taste] in utility.

        One of the wrong sign has no logarithm, so it counts as ``least``, which by default gives −infinity.
        """
        tastes = np.array(tastes, float)
        with np.errstate(divide="ignore", invalid="ignore"):
            if (k := self.numeraire) >= 0:
                price = self.signs[k] * (self.signs[k] * tastes[..., k]).clip(least)
                tastes /= -price[..., None]
                tastes[..., k] = price
            return np.where(self.signs, np.log((self.signs * tastes).clip(least)), tastes)

    def jacobian(self, gamma: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The slopes of coefficients [draw, coefficient] in their own latent values, and in that of price.

        Censoring is left out, so they are the slopes of a person who is inside every limit.
        """
        own, through_price, tastes = np.ones_like(gamma), np.zeros_like(gamma), len(self.signs)
        if self.numeraire >= 0:
            own[:, :tastes] = -gamma[:, [self.numeraire]]
            through_price[:, :tastes] = gamma[:, :tastes] * (np.arange(tastes) != self.numeraire)
        own[:, :tastes] = np.where(self.signs, gamma[:, :tastes], own[:, :tastes])
        return own, through_price


@inlined
def to_natural(latent: np.ndarray, transform: Transform, gamma: np.ndarray) -> None:
    """Steps 1 and 2, on [coefficient, lanes]. ``gamma`` may be ``latent``."""
    signs = transform.signs
    for k in range(latent.shape[0]):
        value = load(latent, k)
        store(gamma, signs[k] * exp(value) if k < len(signs) and signs[k] else value, k)
    for r in range(len(transform.limits)):
        shortfall = max(transform.limits[r] - _along(transform, transform.rows, r, gamma), 0.0)
        for k in range(transform.spans[r, 0], transform.spans[r, 1]):
            store(gamma, load(gamma, k) + transform.repairs[r, k] * shortfall, k)


@inlined
def to_coefficients(latent: np.ndarray, transform: Transform, gamma: np.ndarray) -> None:
    to_natural(latent, transform, gamma)
    if transform.numeraire >= 0:
        for k in range(len(transform.signs)):
            if k != transform.numeraire:
                store(gamma, -load(gamma, transform.numeraire) * load(gamma, k), k)


@inlined
def to_latent_score(gamma: np.ndarray, transform: Transform, score: np.ndarray) -> None:
    """The chain rule for `to_coefficients`: turn a gradient in γ into a latent one, in place."""
    signs, numeraire, money = transform.signs, transform.numeraire, filled(score, 1.0)
    if numeraire >= 0:
        money, through_others = -load(gamma, numeraire), filled(score, 0.0)
        for k in range(len(signs)):
            if k != numeraire:
                through_others += load(score, k) * load(gamma, k)
                if not signs[k]:
                    store(score, money * load(score, k), k)
        store(score, load(score, numeraire) - through_others / money, numeraire)
    for r in range(len(transform.limits)):
        value = _along(transform, transform.rows, r, gamma)
        if transform.spans[r, 0] < len(signs):
            value /= money
        censored = value < transform.limits[r] + _CENSORED
        lost = where(censored, _along(transform, transform.repairs, r, score), 0.0)
        for k in range(transform.spans[r, 0], transform.spans[r, 1]):
            store(score, load(score, k) - transform.rows[r, k] * lost, k)
    for k in range(len(signs)):
        if signs[k]:
            store(score, load(score, k) * load(gamma, k), k)


@inlined
def _along(transform: Transform, matrix: np.ndarray, r: int, values: np.ndarray) -> Lanes:
    result = filled(values, 0.0)
    for k in range(transform.spans[r, 0], transform.spans[r, 1]):
        result += matrix[r, k] * load(values, k)
    return result


@kernel
def _coefficients(latent: np.ndarray, transform: Transform) -> np.ndarray:
    for block in range(len(latent)):
        to_coefficients(latent[block], transform, latent[block])
    return latent
