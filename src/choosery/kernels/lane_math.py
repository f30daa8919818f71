"""``exp``, ``log`` and ``sqrt`` of lanes. libm works on one number at a time, so these are series."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba.extending import intrinsic

from choosery.kernels.lanes import WIDTH, call_llvm

# ln 2 in two parts: the first is short enough that a multiple of it is exact in either precision.
_LN2_HEAD = 355 / 512
_LN2_TAIL = -2.1219444005469058277e-4


class _Format(NamedTuple):
    bits: int
    fraction_bits: int
    bias: int
    exp_terms: int
    log_terms: int


_SINGLE = _Format(32, 23, 127, exp_terms=7, log_terms=4)
_DOUBLE = _Format(64, 52, 1023, exp_terms=13, log_terms=10)


class _Emitter:
    """Shorthand for emitting instructions on one kind of lanes."""

    def __init__(self, builder: Any, floats: Any) -> None:
        self.builder, self.floats = builder, floats
        self.format = _SINGLE if floats.element == ir.FloatType() else _DOUBLE
        self.integers = ir.VectorType(ir.IntType(self.format.bits), WIDTH)

    def real(self, value: float) -> Any:
        return self.floats([value] * WIDTH)

    def whole(self, value: int) -> Any:
        return self.integers([value] * WIDTH)

    def multiply_add(self, a: Any, b: Any, c: Any) -> Any:
        return call_llvm(self.builder, "fmuladd", a, b, c)

    def polynomial(self, x: Any, coefficients: list[float]) -> Any:
        result = self.real(coefficients[-1])
        for coefficient in reversed(coefficients[:-1]):
            result = self.multiply_add(result, x, self.real(coefficient))
        return result

    def replace_where(self, x: Any, symbol: str, bound: float, value: float, otherwise: Any) -> Any:
        matches = self.builder.fcmp_ordered(symbol, x, self.real(bound))
        return self.builder.select(matches, self.real(value), otherwise)


def _emit_exp(builder: Any, x: Any) -> Any:
    """exp(x) = 2^n · exp(r), with n whole and |r| ≤ ln 2 / 2."""
    emit = _Emitter(builder, x.type)
    _, fraction_bits, bias, terms, _ = emit.format
    # Adding this rounds to a whole number and leaves the biased exponent in the lowest bits.
    rounder = emit.real(1.5 * 2**fraction_bits + bias)
    rounded = emit.multiply_add(x, emit.real(1 / math.log(2)), rounder)
    n = builder.fsub(rounded, rounder)
    r = emit.multiply_add(n, emit.real(-_LN2_TAIL), emit.multiply_add(n, emit.real(-_LN2_HEAD), x))
    power = builder.shl(builder.bitcast(rounded, emit.integers), emit.whole(fraction_bits))
    series = emit.polynomial(r, [1 / math.factorial(k) for k in range(terms)])
    result = builder.fmul(series, builder.bitcast(power, emit.floats))
    result = emit.replace_where(x, "<", (2 - bias) * math.log(2), 0.0, result)
    return emit.replace_where(x, ">", bias * math.log(2), math.inf, result)


def _emit_log(builder: Any, x: Any) -> Any:
    """log(x) = n · ln 2 + 2 atanh((m − 1) / (m + 1)), where x = 2^n · m and √½ ≤ m < √2."""
    emit = _Emitter(builder, x.type)
    _, fraction_bits, bias, _, terms = emit.format
    bits, shift = builder.bitcast(x, emit.integers), emit.whole(fraction_bits)
    n = builder.ashr(builder.sub(bits, builder.bitcast(emit.real(math.sqrt(0.5)), emit.integers)), shift)
    m = builder.bitcast(builder.sub(bits, builder.shl(n, shift)), emit.floats)
    s = builder.fdiv(builder.fsub(m, emit.real(1.0)), builder.fadd(m, emit.real(1.0)))
    series = emit.polynomial(builder.fmul(s, s), [2 / (2 * k + 1) for k in range(terms)])
    result = emit.multiply_add(
        builder.sitofp(n, emit.floats), emit.real(math.log(2)), builder.fmul(s, series)
    )
    result = emit.replace_where(x, "<", 2.0 ** (1 - bias), -math.inf, result)
    result = emit.replace_where(x, "<", 0.0, math.nan, result)
    return builder.select(builder.fcmp_ordered("<", x, emit.real(math.inf)), result, x)


def _function_of_lanes(emit: Callable[[Any, Any], Any]) -> Any:
    @intrinsic
    def function(typing: Any, x: Any) -> Any:
        return x(x), lambda context, builder, _, args: emit(builder, args[0])

    return function


exp = _function_of_lanes(_emit_exp)
"""Within a few units in the last place; 0 or infinity within a factor of two of the format's limits."""
log = _function_of_lanes(_emit_log)
"""Within a few units in the last place; −infinity for 0 and for subnormal numbers."""
sqrt = _function_of_lanes(lambda builder, x: call_llvm(builder, "sqrt", x))
