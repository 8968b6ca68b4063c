"""A Numba type for ``WIDTH`` float64 numbers that the CPU's vector units treat as one.

A kernel puts one sample in each lane and then reads like scalar code: ``+ - * /`` act lane by
lane, a plain number stands for itself in every lane, and ``< > ==`` give 1.0 or 0.0. LLVM maps the
type to whatever the CPU has (AVX2, AVX-512, NEON), so nothing rests on its loop vectoriser.
"""

import ctypes
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

intrinsic: Any = extending.intrinsic  # callers leave out the first argument of what it wraps

WIDTH = 8
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_INT = ir.IntType(32)
_ZEROS, _ONES = _VECTOR([0.0] * WIDTH), _VECTOR([1.0] * WIDTH)


class Lanes(types.Type):
    """The type itself."""


_LANES = Lanes("lanes")
register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def padded(count: int) -> int:
    """The least multiple of ``WIDTH`` that holds ``count``."""
    return -(-count // WIDTH) * WIDTH


def scratch(*shape: int) -> np.ndarray:
    """Float64 zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    room = np.zeros(size + 8)
    start = -ctypes.addressof(ctypes.c_char.from_buffer(room.data)) % 64 // 8
    return room[start : start + size].reshape(shape)


def _widen(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _LANES:
        return value
    first = builder.insert_element(
        _ZEROS, context.cast(builder, value, kind, types.float64), _INT(0)
    )
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, WIDTH)([0] * WIDTH))


def _address(context: Any, builder: Any, kind: Any, array: Any, index: list[Any]) -> Any:
    view = context.make_array(kind)(context, builder, array)
    return cgutils.get_item_pointer(context, builder, kind, view, index)


def _define(operation: Any, emit: Callable[[Any, Any, Any], Any]) -> None:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(_widen(context, builder, *pair) for pair in pairs))

    type_callable(operation)(lambda _: lambda a, b: _LANES if _LANES in (a, b) else None)
    for pair in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
        lower_builtin(operation, *pair)(lower)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _prefix in ("", "i"):
        _define(getattr(operator, _prefix + _name), getattr(ir.IRBuilder, _instruction))
_define(operator.lt, lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), _ONES, _ZEROS))
_define(operator.gt, lambda b, x, y: b.select(b.fcmp_ordered(">", x, y), _ONES, _ZEROS))
_define(operator.eq, lambda b, x, y: b.select(b.fcmp_ordered("==", x, y), _ONES, _ZEROS))


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """``number`` in every lane."""
    return _LANES(number), lambda context, builder, _, a: _widen(context, builder, a[0], number)


@intrinsic
def positions(_: Any) -> Any:
    """Each lane's own number."""
    return _LANES(), lambda *_: _VECTOR([float(i) for i in range(WIDTH)])


@intrinsic
def where(_: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    """``chosen`` in the lanes where the condition is not zero. NaN in the other does no harm."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        test, *pair = (_widen(context, builder, *a) for a in zip(args, signature.args, strict=True))
        return builder.select(builder.fcmp_unordered("!=", test, _ZEROS), *pair)

    return _LANES(condition, chosen, otherwise), emit


@intrinsic
def sqrt(_: Any, value: Any) -> Any:
    """The square root of each lane."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        name = f"llvm.sqrt.v{WIDTH}f64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)

    return _LANES(_LANES), emit


@intrinsic
def lane(_: Any, value: Any, index: Any) -> Any:
    """The number in one lane."""
    return types.float64(_LANES, types.intp), lambda _, builder, __, a: builder.extract_element(*a)


def _fold(builder: Any, value: Any, combine: Callable[[Any, Any], Any]) -> Any:
    span = WIDTH
    while span := span // 2:
        turn = ir.VectorType(_INT, WIDTH)([(i + span) % WIDTH for i in range(WIDTH)])
        value = combine(value, builder.shuffle_vector(value, value, turn))
    return builder.extract_element(value, _INT(0))


@intrinsic
def total(_: Any, value: Any) -> Any:
    """The sum over the lanes."""
    return types.float64(_LANES), lambda _, builder, __, a: _fold(builder, a[0], builder.fadd)


@intrinsic
def least(_: Any, value: Any) -> Any:
    """The least of the lanes."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return _fold(
            builder, args[0], lambda x, y: builder.select(builder.fcmp_ordered("<", x, y), x, y)
        )

    return types.float64(_LANES), emit


@intrinsic
def any_lane(_: Any, value: Any) -> Any:
    """Whether some lane is not zero."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_unordered("!=", args[0], _ZEROS), ir.IntType(WIDTH))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(_LANES), emit


def _slot(context: Any, builder: Any, kind: Any, array: Any, chunk: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [chunk])


@intrinsic
def load(_: Any, array: Any, chunk: Any) -> Any:
    """The ``chunk``-th run of ``WIDTH`` numbers in a contiguous float64 array."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(_slot(context, builder, array, *args), align=8)

    return _LANES(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, chunk: Any, value: Any) -> Any:
    """Write the ``chunk``-th run of ``WIDTH`` numbers in a contiguous float64 array."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        builder.store(args[2], _slot(context, builder, array, *args[:2]), align=8)

    return types.none(array, types.intp, _LANES), emit


@intrinsic
def lookup(_: Any, array: Any, index: Any) -> Any:
    """``array.flat[index]`` for each lane's own index, in a contiguous float64 array."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        data, result = context.make_array(array)(context, builder, args[0]).data, _ZEROS
        offsets = builder.fptosi(args[1], ir.VectorType(_INT, WIDTH))
        for i in range(WIDTH):
            address = builder.gep(data, [builder.extract_element(offsets, _INT(i))])
            result = builder.insert_element(result, builder.load(address), _INT(i))
        return result

    return _LANES(array, _LANES), emit


@intrinsic
def item(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """``matrix[row, column]``, without the test for negative indices."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, matrix, args[0], args[1:]))

    return matrix.dtype(matrix, types.intp, types.intp), emit


def _rows(context: Any, builder: Any, kind: Any, matrix: Any, first: Any, column: Any) -> list[Any]:
    """The addresses of ``WIDTH`` entries down a column; the last row repeats past the end."""
    height = builder.extract_value(context.make_array(kind)(context, builder, matrix).shape, 0)
    last = builder.sub(height, height.type(1))
    rows = [builder.add(first, first.type(i)) for i in range(WIDTH)]
    rows = [builder.select(builder.icmp_signed("<", row, last), row, last) for row in rows]
    return [_address(context, builder, kind, matrix, [row, column]) for row in rows]


@intrinsic
def gather(_: Any, matrix: Any, first: Any, column: Any) -> Any:
    """``matrix[first : first + WIDTH, column]`` as float64, padded with its last entry."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        result = _ZEROS
        for i, address in enumerate(_rows(context, builder, matrix, *args)):
            number = context.cast(builder, builder.load(address), matrix.dtype, types.float64)
            result = builder.insert_element(result, number, _INT(i))
        return result

    return _LANES(matrix, types.intp, types.intp), emit


@intrinsic
def transpose(_: Any, matrix: Any, first: Any, column: Any) -> Any:
    """What ``gather`` gives for ``WIDTH`` columns that lie side by side in memory, but sooner."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.VectorType(context.get_value_type(matrix.dtype), WIDTH).as_pointer()
        addresses = _rows(context, builder, matrix, *args)
        rows = [builder.load(builder.bitcast(address, kind), align=1) for address in addresses]
        half, masks = WIDTH // 2, ir.VectorType(_INT, WIDTH)
        low = [i // 2 + i % 2 * WIDTH for i in range(WIDTH)]
        for _ in range(WIDTH.bit_length() - 1):  # so many perfect shuffles make a transpose
            rows = [
                builder.shuffle_vector(rows[i], rows[i + half], masks([j + shift for j in low]))
                for i in range(half)
                for shift in (0, half)
            ]
        rows = [builder.fpext(row, _VECTOR) for row in rows]
        return context.make_tuple(builder, signature.return_type, rows)

    return types.UniTuple(_LANES, WIDTH)(matrix, types.intp, types.intp), emit


@intrinsic
def scatter(_: Any, matrix: Any, first: Any, column: Any, value: Any) -> Any:
    """Write ``matrix[first : first + WIDTH, column]``, dropping the lanes past its end."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        addresses = _rows(context, builder, matrix, *args[:3])
        for i in reversed(range(WIDTH)):  # so that the last row's own lane is written last
            builder.store(builder.extract_element(args[3], _INT(i)), addresses[i])

    return types.none(matrix, types.intp, types.intp, _LANES), emit


@intrinsic
def prefetch(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Ask for ``matrix[row, column]`` to be brought into the cache. It need not exist."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        address = builder.bitcast(
            _address(context, builder, matrix, args[0], args[1:]), cgutils.voidptr_t
        )
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INT(0), _INT(2), _INT(1)])

    return types.none(matrix, types.intp, types.intp), emit
