"""Operations on 32 float32 values at once, for use inside kernels.

numba's auto-vectoriser will not keep several running sums in registers, so these spell the vector
instructions out. LLVM maps them to whatever the machine has. Wherever lanes are expected, a plain
number stands for 32 copies of itself.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, models, register_model

WIDTH = 32
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)


class LanesType(types.Type):
    """numba's type for one vector."""


_LANES = LanesType("Lanes")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes_type: Any) -> None:
        super().__init__(manager, lanes_type, _VECTOR)


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _LANES:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_VECTOR(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _integers(32)(None))


def _operation(emit: Callable[..., Any], result: Any = _LANES) -> Any:
    """Make `emit`, which takes a builder and two or three lanes, callable from kernels."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_as_lanes(context, builder, *pair) for pair in pairs))

    def of_two(typing: Any, left: Any, right: Any) -> Any:
        return result(left, right), generate

    def of_three(typing: Any, total: Any, left: Any, right: Any) -> Any:
        return result(total, left, right), generate

    return intrinsic(of_two if emit.__code__.co_argcount == 3 else of_three)


def _add_product(builder: Any, total: Any, left: Any, right: Any) -> Any:
    return builder.fadd(total, builder.fmul(left, right, flags=["contract"]), flags=["contract"])


def _integers(n_bits: int, count: int = WIDTH) -> Any:
    return ir.VectorType(ir.IntType(n_bits), count)


def _add_pair_products(builder: Any, total: Any, left: Any, right: Any) -> Any:
    """LLVM knows this pattern, and makes one instruction of it where the machine has one."""
    pairs = (builder.bitcast(side, _integers(16, 2 * WIDTH)) for side in (left, right))
    products = builder.mul(*(builder.sext(side, _integers(32, 2 * WIDTH)) for side in pairs))
    places = (_integers(32)(list(range(first, 2 * WIDTH, 2))) for first in (0, 1))
    sums = builder.add(*(builder.shuffle_vector(products, products, half) for half in places))
    return builder.bitcast(builder.add(builder.bitcast(total, _integers(32)), sums), _VECTOR)


def _scaled(builder: Any, total: Any, scale: Any) -> Any:
    return builder.fmul(builder.sitofp(builder.bitcast(total, _integers(32)), _VECTOR), scale)


def _bits(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(WIDTH)), ir.IntType(64))


add = _operation(lambda ops, x, y: ops.fadd(x, y))
multiply = _operation(lambda ops, x, y: ops.fmul(x, y))
subtract = _operation(lambda ops, x, y: ops.fsub(x, y))
add_product = _operation(_add_product)
add_square = _operation(lambda ops, total, gap: _add_product(ops, total, gap, gap))
# Each lane of left and right holds two int16. The total holds an int32, which `scaled` converts.
add_pair_products, scaled = _operation(_add_pair_products), _operation(_scaled)
# These two keep a NaN on the left.
minimum = _operation(lambda ops, x, y: ops.select(ops.fcmp_ordered("<", y, x), y, x))
maximum = _operation(lambda ops, x, y: ops.select(ops.fcmp_ordered(">", y, x), y, x))
fill_blanks = _operation(lambda ops, x, y: ops.select(ops.fcmp_unordered("uno", x, x), y, x))
# An integer with bit i set where lane i of the left is at most that of the right.
where_at_most = _operation(lambda ops, x, y: _bits(ops, ops.fcmp_ordered("<=", x, y)), types.int64)


def _address(context: Any, builder: Any, signature: Any, values: Any, kind: Any = _VECTOR) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), kind.as_pointer())


def _repeat(typing: Any, number: Any) -> Any:
    """Return lanes that all hold `number`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as_lanes(context, builder, values[0], signature.args[0])

    return _LANES(number), generate


def _load(typing: Any, array: Any, offset: Any) -> Any:
    """Read lanes from a C-ordered float32 array, at a flat offset."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return _LANES(array, types.int64), generate


def _spread(typing: Any, array: Any, offset: Any) -> Any:
    """Fill lanes with one value of a C-ordered float32 array, at a flat offset."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        number = builder.load(_address(context, builder, signature, values, ir.FloatType()))
        return _as_lanes(context, builder, number, types.float32)

    return _LANES(array, types.int64), generate


def _store(typing: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """Write lanes to a C-ordered float32 array, at a flat offset."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    return types.void(array, types.int64, _LANES), generate


def _replace(typing: Any, lanes: Any, bits: Any, number: Any) -> Any:
    """Return lanes with `number` wherever an integer has a bit set."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        flags = builder.bitcast(builder.trunc(values[1], ir.IntType(WIDTH)), _integers(1))
        return builder.select(flags, _as_lanes(context, builder, values[2], number), values[0])

    return _LANES(_LANES, types.int64, number), generate


def _largest(typing: Any, lanes: Any) -> Any:
    """Return the largest of lanes that hold no NaN."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        name, kind = (
            f"llvm.vector.reduce.fmax.v{WIDTH}f32",
            ir.FunctionType(ir.FloatType(), [_VECTOR]),
        )
        function = get_or_insert_function(builder.module, kind, name)
        return builder.call(function, values, fastmath=["nnan"])

    return types.float32(_LANES), generate


def _prefetch(typing: Any, array: Any, offset: Any) -> Any:
    """Start loading a C-ordered array at a flat offset, which may be out of bounds."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address, word = _address(context, builder, signature, values, ir.IntType(8)), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        function = get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, word(0), word(3), word(1)])  # To read, to keep, as data.

    return types.void(array, types.int64), generate


def _on_bits(emit: Callable[..., Any]) -> Any:
    """Make `emit(builder, integer)` callable from kernels."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, values[0])

    def operation(typing: Any, bits: Any) -> Any:
        return types.int64(types.int64), generate

    return intrinsic(operation)


repeat, load, spread, store = map(intrinsic, (_repeat, _load, _spread, _store))
replace, largest, prefetch = map(intrinsic, (_replace, _largest, _prefetch))
lowest_bit = _on_bits(lambda ops, bits: ops.cttz(bits, ir.IntType(1)(0)))
count_bits = _on_bits(lambda ops, bits: ops.ctpop(bits))
