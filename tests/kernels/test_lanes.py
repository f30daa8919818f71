import numpy as np
import pytest

from choosery.kernels.compile import kernel
from choosery.kernels.lane_math import exp, log, sqrt
from choosery.kernels.lanes import filled, from_lanes, in_lanes, load, store, total, where

PRECISIONS = [np.float32, np.float64]


@kernel
def elementwise(blocks, out):
    for b in range(len(blocks)):
        x = load(blocks, b)
        store(out, exp(x), b, 0)
        store(out, log(x), b, 1)
        store(out, where((x > 1) & (x <= 3), -x / 2, max(min(x, 2), 0.5) + sqrt(abs(x))), b, 2)
        store(out, filled(out, total(x)), b, 3)


def apply(values, dtype):
    values = np.asarray(values, dtype)
    out = in_lanes(np.zeros((len(values), 4)), dtype)
    elementwise(in_lanes(values, dtype), out)
    return values.astype(np.longdouble), from_lanes(out, len(values))


@pytest.mark.parametrize("dtype", PRECISIONS)
def test_exp_and_log_are_accurate_over_the_whole_range(dtype):
    limits = np.finfo(dtype)
    powers = np.linspace(np.log(limits.tiny) + 1, np.log(limits.max) - 1, 100_001)
    x, out = apply(powers, dtype)
    np.testing.assert_allclose(out[:, 0], np.exp(x), rtol=4 * limits.eps)
    x, out = apply(np.r_[np.exp(powers), np.linspace(0.5, 2, 10_001)], dtype)
    np.testing.assert_allclose(out[:, 1], np.log(x), rtol=4 * limits.eps)


@pytest.mark.parametrize("dtype", PRECISIONS)
def test_exp_and_log_at_the_edges(dtype):
    _, out = apply([-np.inf, -1e30, -1000, 0, 1000, 1e30, np.inf, np.nan], dtype)
    np.testing.assert_array_equal(out[:, 0], [0, 0, 0, 1, np.inf, np.inf, np.inf, np.nan])
    _, out = apply([-1, 0, 1, np.inf, np.nan], dtype)
    np.testing.assert_array_equal(out[:, 1], [np.nan, -np.inf, 0, np.inf, np.nan])


@pytest.mark.parametrize("dtype", PRECISIONS)
def test_operators_act_lane_by_lane(dtype):
    x, out = apply(np.linspace(-3, 4.5, 16), dtype)
    expected = np.where((x > 1) & (x <= 3), -x / 2, np.clip(x, 0.5, 2) + np.sqrt(abs(x)))
    np.testing.assert_allclose(out[:, 2], expected, rtol=1e-6)
    np.testing.assert_allclose(out[:, 3], x.sum(), rtol=1e-6)


@pytest.mark.parametrize("count", [0, 1, 16, 37])
def test_packing_round_trips(count):
    rows = np.random.default_rng(0).normal(size=(count, 3, 2))
    np.testing.assert_array_equal(from_lanes(in_lanes(rows), count), rows)
