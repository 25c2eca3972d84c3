"""A Numba type for eight complex numbers that are computed on at once.

Numba's own vectoriser gives up on strided amplitude updates, so the kernels ask LLVM for vectors
directly. LLVM maps them to whatever registers the processor has. In memory, cell i of a float
array is eight real parts followed by eight imaginary parts.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.extending import lower_builtin, models, register_model, type_callable

from pqk.arrays import Floats

LANE_BITS = 3
LANES = 1 << LANE_BITS
CELL = 2 * LANES
CELL_BYTES = 8 * CELL

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_PAIR = ir.ArrayType(_VECTOR, 2)
_FUSED = ("contract",)
# Numba's type stubs count the typing context among an intrinsic's arguments; callers do not.
intrinsic: Any = extending.intrinsic


class _Cell(types.Type):
    pass


_cell = _Cell("pqk.Cell")


@register_model(_Cell)
class _CellModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _PAIR)


def allocate(cells: int) -> Floats:
    """Zeroed cells that start on a cache line."""
    floats = np.zeros(cells * CELL + LANES)
    start = -floats.ctypes.data % 64 // 8
    return floats[start : start + cells * CELL]


def _split(builder: Any, cell: Any) -> list[Any]:
    return [builder.extract_value(cell, part) for part in (0, 1)]


def _join(builder: Any, real: Any, imag: Any) -> Any:
    return builder.insert_value(builder.insert_value(_PAIR(ir.Undefined), real, 0), imag, 1)


def _shuffle(builder: Any, sources: list[int], first: Any, second: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), LANES)(sources))


def _pointers(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    cell = builder.bitcast(data, _PAIR.as_pointer())
    return [builder.gep(cell, [args[1], ir.IntType(32)(part)]) for part in (0, 1)]


@intrinsic
def load(typing: Any, memory: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointers = _pointers(context, builder, signature, args)
        return _join(builder, *(builder.load(pointer, align=8) for pointer in pointers))

    return _cell(memory, types.intp), emit


@intrinsic
def store(typing: Any, memory: Any, index: Any, cell: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointers = _pointers(context, builder, signature, args)
        for part, pointer in zip(_split(builder, args[2]), pointers, strict=True):
            builder.store(part, pointer, align=8)

    return types.void(memory, types.intp, _cell), emit


@intrinsic
def splat(typing: Any, real: Any, imag: Any) -> Any:
    """The same complex number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = (builder.insert_element(_VECTOR(None), part, ir.IntType(32)(0)) for part in args)
        return _join(builder, *(_shuffle(builder, [0] * LANES, part, part) for part in first))

    return _cell(types.float64, types.float64), emit


@intrinsic
def conj(typing: Any, cell: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        real, imag = _split(builder, args[0])
        return _join(builder, real, builder.fneg(imag))

    return _cell(_cell), emit


def _alternate_lanes(start: int) -> Any:
    """Every second lane of one cell, from `start`, followed by the same lanes of another."""
    sources = list(range(start, 2 * LANES, 2))

    @intrinsic
    def pick(typing: Any, first: Any, second: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            parts = zip(_split(builder, args[0]), _split(builder, args[1]), strict=True)
            return _join(builder, *(_shuffle(builder, sources, *pair) for pair in parts))

        return _cell(_cell, _cell), emit

    return pick


even_lanes, odd_lanes = _alternate_lanes(0), _alternate_lanes(1)


def _define(function: Any, formula: Callable[..., tuple[Any, Any]]) -> None:
    """Define `function` on cells a and b, as `formula(builder, a.real, a.imag, b.real, b.imag)`."""

    @type_callable(function)
    def infer(context: Any) -> Any:
        return lambda a, b: _cell if a == b == _cell else None

    @lower_builtin(function, _Cell, _Cell)
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        parts = _split(builder, args[0]) + _split(builder, args[1])
        return _join(builder, *formula(builder, *parts))


def _add(builder: Any, a: Any, b: Any, c: Any, d: Any) -> tuple[Any, Any]:
    return builder.fadd(a, c, flags=_FUSED), builder.fadd(b, d, flags=_FUSED)


def _subtract(builder: Any, a: Any, b: Any, c: Any, d: Any) -> tuple[Any, Any]:
    return builder.fsub(a, c, flags=_FUSED), builder.fsub(b, d, flags=_FUSED)


def _multiply(builder: Any, a: Any, b: Any, c: Any, d: Any) -> tuple[Any, Any]:
    ac, bd, ad, bc = (builder.fmul(*xy, flags=_FUSED) for xy in ((a, c), (b, d), (a, d), (b, c)))
    return builder.fsub(ac, bd, flags=_FUSED), builder.fadd(ad, bc, flags=_FUSED)


_define(operator.add, _add)
_define(operator.sub, _subtract)
_define(operator.mul, _multiply)
