"""Eight doubles as one value, for rows of topics. LLVM makes AVX, NEON or scalar code of them.

Over rows this short, Numba's own vectorised loops spend longer on getting started than on the numbers, and
take several times as long to compile. Rows are padded to a multiple of `LANES`, and nothing checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8

# Callers leave out the first argument, which Numba's own type hints demand.
_intrinsic: Any = intrinsic
_I32 = ir.IntType(32)
_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
_ORDER = ir.VectorType(_I32, LANES)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("lanes")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _DOUBLES)


_lanes = _Lanes()


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = signature.args[0]
    cell = cgutils.get_item_pointer(
        context, builder, kind, context.make_array(kind)(context, builder, args[0]), args[1:3]
    )
    return builder.bitcast(cell, ir.VectorType(context.get_data_type(kind.dtype), LANES).as_pointer())


def _widened(builder: Any, value: Any) -> Any:
    """A number stands for itself in every lane."""
    if value.type == _DOUBLES:
        return value
    first = builder.insert_element(_DOUBLES(ir.Undefined), value, _I32(0))
    return builder.shuffle_vector(first, first, _ORDER([0] * LANES))


@_intrinsic
def load(typing: Any, table: Any, row: Any, column: Any) -> Any:
    """table[row, column : column + LANES], of floats or doubles."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fpext(builder.load(_address(context, builder, signature, args), align=4), _DOUBLES)

    return _lanes(table, types.intp, types.intp), emit


@_intrinsic
def store(typing: Any, table: Any, row: Any, column: Any, value: Any) -> Any:
    """table[row, column : column + LANES] = value"""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args)
        builder.store(_widened(builder, args[3]), address, align=8)

    return types.none(table, types.intp, types.intp, value), emit


@_intrinsic
def total(typing: Any, value: Any) -> Any:
    """The sum of the lanes, in the same order on every processor."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (sums,) = args
        for step in (4, 2, 1):
            partners = builder.shuffle_vector(sums, sums, _ORDER([lane ^ step for lane in range(LANES)]))
            sums = builder.fadd(sums, partners)
        return builder.extract_element(sums, _I32(0))

    return types.float64(_lanes), emit


@_intrinsic
def zeros(typing: Any) -> Any:
    return _lanes(), lambda *_: _DOUBLES([0.0] * LANES)


def _define(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    @type_callable(operation)
    def typed(context: Any) -> Any:
        return lambda left, right: _lanes if left == _lanes and right in (_lanes, types.float64) else None

    @lower_builtin(operation, _lanes, _lanes)
    @lower_builtin(operation, _lanes, types.float64)
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(args[0], _widened(builder, args[1]))


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
