"""Random numbers and look-ups that differ from lane to lane."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from choosery.kernels.lanes import WIDTH, LanesType

_WORDS = ir.VectorType(ir.IntType(64), WIDTH)
_INDEX = ir.IntType(32)
_DOUBLES = LanesType(types.float64)
# SplitMix64 (Steele, Lea and Flood 2014), whose nth number needs none of the earlier ones.
_STRIDE = 0x9E3779B97F4A7C15
_ROUNDS = (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)
_LAST_SHIFT = 31
_BITS_OF_ONE = 0x3FF0000000000000


def _words(value: int) -> Any:
    return _WORDS([value] * WIDTH)


@intrinsic
def uniform(typing: Any, key: Any, counter: Any) -> Any:
    """Lanes in [0, 1) that depend only on the key and the counter, so that runs can share them."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        first = builder.add(args[0], builder.mul(args[1], _WORDS.element(_STRIDE * WIDTH % 2**64)))
        alone = builder.insert_element(_words(0), first, _INDEX(0))
        spread = builder.shuffle_vector(alone, alone, ir.Constant(ir.VectorType(_INDEX, WIDTH), None))
        bits = builder.add(spread, _WORDS([_STRIDE * lane % 2**64 for lane in range(WIDTH)]))
        for shift, factor in _ROUNDS:
            bits = builder.mul(builder.xor(bits, builder.lshr(bits, _words(shift))), _words(factor))
        bits = builder.xor(bits, builder.lshr(bits, _words(_LAST_SHIFT)))
        floats = context.get_value_type(_DOUBLES)
        one_to_two = builder.or_(builder.lshr(bits, _words(12)), _words(_BITS_OF_ONE))
        return builder.fsub(builder.bitcast(one_to_two, floats), floats([1.0] * WIDTH))

    return _DOUBLES(types.int64, types.int64), emit


@intrinsic
def gather(typing: Any, array: Any, rows: Any) -> Any:
    """``array[int(rows[lane]), lane]`` for each lane of a contiguous [rows, lanes] array. Not checked."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        indices = ir.VectorType(_INDEX, WIDTH)
        starts = builder.mul(builder.fptosi(args[1], indices), indices([WIDTH] * WIDTH))
        places = builder.add(starts, indices(list(range(WIDTH))))
        result = args[1]
        for lane in map(_INDEX, range(WIDTH)):
            value = builder.load(builder.gep(data, [builder.extract_element(places, lane)]))
            result = builder.insert_element(result, value, lane)
        return result

    return _DOUBLES(array, _DOUBLES), emit


@intrinsic
def prefetch(typing: Any, array: Any, row: Any, block: Any) -> Any:
    """Start to bring ``array[row, block]`` into the cache. It need not exist."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        view = context.make_array(array)(context, builder, args[0])
        place = builder.add(builder.mul(args[1], builder.extract_value(view.shape, 1)), args[2])
        address = builder.bitcast(
            builder.gep(view.data, [builder.mul(place, place.type(WIDTH))]), cgutils.voidptr_t
        )
        declared = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INDEX, _INDEX, _INDEX])
        hint = cgutils.get_or_insert_function(builder.module, declared, "llvm.prefetch.p0")
        # For reading, into every level of the cache for data.
        builder.call(hint, [address, _INDEX(0), _INDEX(3), _INDEX(1)])
        return context.get_dummy_value()

    return types.none(array, types.int64, types.int64), emit
