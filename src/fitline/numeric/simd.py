"""Four doubles at a time in Numba, for the loops that its compiler will not vectorise itself.

LLVM turns these into the processor's own instructions. Memory is reached by address.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.extending import models, register_model

intrinsic: Any = extending.intrinsic  # Its stubs count the typing context as an argument.

_VECTOR = ir.VectorType(ir.DoubleType(), 4)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="fitline.Lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_LANES = _Lanes()


def _shuffle(builder: Any, first: Any, second: Any, *picks: int) -> Any:
    return builder.shuffle_vector(
        first, second, ir.Constant(ir.VectorType(ir.IntType(32), 4), picks)
    )


@intrinsic
def pointer(_: Any, address: Any, like: Any) -> Any:
    """The address as a pointer to numbers of the type of `like`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(signature.return_type))

    return types.CPointer(like)(address, like), generate


@intrinsic
def load(_: Any, address: Any, like: Any) -> Any:
    """Four neighbouring floats of the type of `like`, widened to doubles."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        stored = ir.VectorType(context.get_value_type(like), 4)
        lanes = builder.load(builder.inttoptr(values[0], stored.as_pointer()), align=1, typ=stored)
        return lanes if like == types.float64 else builder.fpext(lanes, _VECTOR)

    return _LANES(address, like), generate


@intrinsic
def store(_: Any, address: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[1], builder.inttoptr(values[0], _VECTOR.as_pointer()), align=1)

    return types.none(address, lanes), generate


@intrinsic
def repeat(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), values[0], ir.IntType(32)(0))
        return _shuffle(builder, first, first, 0, 0, 0, 0)

    return _LANES(types.float64), generate


@intrinsic
def unpack(_: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        each = [builder.extract_element(values[0], ir.IntType(32)(lane)) for lane in range(4)]
        return context.make_tuple(builder, signature.return_type, each)

    return types.UniTuple(types.float64, 4)(lanes), generate


@intrinsic
def subtract(_: Any, first: Any, second: Any) -> Any:
    return _LANES(first, second), lambda context, builder, signature, values: builder.fsub(*values)


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c for single doubles, rounded once."""
    signature = types.float64(types.float64, types.float64, types.float64)
    return signature, lambda context, builder, signature, values: builder.fma(*values)


def _picking(comparison: str) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(comparison, *values), *values)

    return intrinsic(lambda _, first, second: (_LANES(first, second), generate))


least, greatest = _picking("<"), _picking(">")


@intrinsic
def transpose(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, rows: Any) -> Any:
        even, odd = (
            [_shuffle(builder, *pair, *picks) for pair in (rows[:2], rows[2:])]
            for picks in ((0, 4, 2, 6), (1, 5, 3, 7))
        )
        columns = [
            _shuffle(builder, *pair, *picks)
            for picks in ((0, 1, 4, 5), (2, 3, 6, 7))
            for pair in (even, odd)
        ]
        return context.make_tuple(builder, signature.return_type, columns)

    return types.UniTuple(_LANES, 4)(a, b, c, d), generate


@intrinsic
def prefetch(_: Any, address: Any) -> Any:
    """Start fetching a cache line. The address need not be valid."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        bytes_at, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [bytes_at, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind)
        builder.call(function, [builder.inttoptr(values[0], bytes_at), word(0), word(2), word(1)])

    return types.none(address), generate
