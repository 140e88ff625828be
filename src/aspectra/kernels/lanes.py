"""Several numbers as one value: eight doubles for topics, and 64 floats for word vectors.

LLVM makes AVX, NEON or scalar code of them, with the same result. Over rows this short, Numba's own
vectorised loops spend longer on getting started than on the numbers, and take several times as long to
compile. Rows are padded to a multiple of the lanes, and nothing checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES, WIDE = 8, 64

# Callers leave out the first argument, which Numba's own type hints demand.
_intrinsic: Any = intrinsic
_I32 = ir.IntType(32)


class _Lanes(types.Type):
    def __init__(self, dtype: Any, size: int) -> None:
        self.dtype, self.size = dtype, size
        super().__init__(f"{size} lanes of {dtype}")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, ir.VectorType(manager[kind.dtype].get_value_type(), kind.size))


def _address(context: Any, builder: Any, signature: Any, args: Any, size: int) -> Any:
    kind = signature.args[0]
    cell = cgutils.get_item_pointer(
        context, builder, kind, context.make_array(kind)(context, builder, args[0]), args[1:3]
    )
    return builder.bitcast(cell, ir.VectorType(context.get_data_type(kind.dtype), size).as_pointer())


def _picked(builder: Any, value: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(value, value, ir.VectorType(_I32, len(lanes))(lanes))


def _loader(lanes: _Lanes) -> Any:
    @_intrinsic
    def load(typing: Any, table: Any, row: Any, column: Any) -> Any:
        """table[row, column : column + size]. Floats may be read as doubles."""

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            value = builder.load(_address(context, builder, signature, args, lanes.size), align=4)
            return builder.fpext(value, context.get_value_type(lanes))

        return lanes(table, types.intp, types.intp), emit

    return load


def _zeros(lanes: _Lanes) -> Any:
    return _intrinsic(lambda typing: (lanes(), lambda context, *_: context.get_constant_null(lanes)))


load, zeros = _loader(_Lanes(types.float64, LANES)), _zeros(_Lanes(types.float64, LANES))
load_wide, wide_zeros = _loader(_Lanes(types.float32, WIDE)), _zeros(_Lanes(types.float32, WIDE))


@_intrinsic
def store(typing: Any, table: Any, row: Any, column: Any, lanes: Any) -> Any:
    """table[row, column : column + size] = lanes"""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[3], _address(context, builder, signature, args, lanes.size), align=4)

    return types.none(table, types.intp, types.intp, lanes), emit


@_intrinsic
def total(typing: Any, lanes: Any) -> Any:
    """The sum of the lanes, in the same order on every processor."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (sums,) = args
        while half := sums.type.count // 2:
            low, high = (_picked(builder, sums, [*range(at, at + half)]) for at in (0, half))
            sums = builder.fadd(low, high)
        return builder.extract_element(sums, _I32(0))

    return lanes.dtype(lanes), emit


def _define(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    @type_callable(operation)
    def typed(context: Any) -> Any:
        return lambda left, right: left if isinstance(left, _Lanes) and right in (left, left.dtype) else None

    @lower_builtin(operation, _Lanes, _Lanes)
    @lower_builtin(operation, _Lanes, types.Float)
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = args
        if right.type != left.type:  # A number stands for itself in every lane.
            right = _picked(builder, builder.insert_element(left, right, _I32(0)), [0] * left.type.count)
        return getattr(builder, instruction)(left, right)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
