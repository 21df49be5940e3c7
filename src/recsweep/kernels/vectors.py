"""Explicit SIMD for the kernels: vectors of 16 floats, which LLVM lowers to the instructions that the CPU has.

Auto-vectorised loops over short rows spend most of their time in set-up and remainders.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as numba_intrinsic
from numba.extending import models, overload, register_model
from numba.np.arrayobj import populate_array

from recsweep.util.arrays import Floats

LANES = 16
NARROW = 8 * LANES
_ALIGNMENT = 64
_LLVM_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INDEX = ir.IntType(32)

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = numba_intrinsic


def zero_rows(count: int, width: int) -> Floats:
    """Allocate a float32 matrix of zeros whose rows are padded to whole vectors and aligned to cache lines."""
    padded = -(-width // LANES) * LANES
    buffer = np.zeros(count * padded + LANES, np.float32)
    start = -buffer.ctypes.data % _ALIGNMENT // buffer.itemsize
    return buffer[start : start + count * padded].reshape(count, padded)


def as_rows(matrix: Floats) -> Floats:
    """Return the matrix itself if the kernels can read it, and otherwise a padded copy."""
    if matrix.dtype == np.float32 and matrix.flags.c_contiguous and matrix.shape[1] % LANES == 0:
        return matrix
    rows = zero_rows(*matrix.shape)
    rows[:, : matrix.shape[1]] = matrix
    return rows


def if_wide(rows: Floats) -> int | None:
    """Return the width of the rows if it exceeds `NARROW`, and otherwise None.

    Numba compiles a separate version of a kernel for an argument that is None. In that version, a loop runs to the
    constant `NARROW` and breaks at the row's end. It is unrolled, and nearly as fast as a version for each width.
    """
    return rows.shape[1] if rows.shape[1] > NARROW else None


class _Vector(types.Type):  # type: ignore[misc]
    pass


_VECTOR = _Vector("float32x16")
register_model(_Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _LLVM_VECTOR))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = signature.args[0]
    matrix = context.make_array(kind)(context, builder, args[0])
    cell = cgutils.get_item_pointer(context, builder, kind, matrix, list(args[1 : 1 + kind.ndim]))
    return builder.bitcast(cell, _LLVM_VECTOR.as_pointer())


def _shuffle(builder: Any, vector: Any, lanes: Any) -> Any:
    order = [ir.Constant(_INDEX, lane) for lane in lanes]
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INDEX, len(order)), order))


def _splat(builder: Any, number: Any) -> Any:
    first = builder.insert_element(ir.Constant(_LLVM_VECTOR, None), number, ir.Constant(_INDEX, 0))
    return _shuffle(builder, first, [0] * LANES)


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Load the vector that starts at matrix[row, column]."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=4, typ=_LLVM_VECTOR)

    return _VECTOR(matrix, types.intp, types.intp), generate


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    """Store a vector, starting at matrix[row, column]."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[3], _address(context, builder, signature, args), align=4)

    return types.void(matrix, types.intp, types.intp, _VECTOR), generate


@intrinsic
def prefetch(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """Start fetching the vector at matrix[row, column] into the cache."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, args), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INDEX, _INDEX, _INDEX])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *(ir.Constant(_INDEX, flag) for flag in (0, 3, 1))])

    return types.void(matrix, types.intp, types.intp), generate


@intrinsic
def has_many_registers(_: Any) -> Any:
    """Tell, at compile time, whether the CPU has AVX-512, whose 32 registers each hold a whole vector."""

    def generate(context: Any, *_: Any) -> Any:
        *_, features = context.codegen().magic_tuple()
        return context.get_constant(types.boolean, "+avx512f" in features)

    return types.boolean(), generate


@intrinsic
def register_row(_: Any) -> Any:
    """Allocate a 1 x `NARROW` matrix on the stack. If only unrolled loops use it, LLVM keeps it in registers."""
    kind = types.Array(types.float32, 2, "C")

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        buffer = cgutils.alloca_once(builder, ir.ArrayType(_LLVM_VECTOR, NARROW // LANES), zfill=True)
        row = context.make_array(kind)(context, builder)
        size = context.get_abi_sizeof(ir.FloatType())
        shape = [context.get_constant(types.intp, count) for count in (1, NARROW)]
        strides = [context.get_constant(types.intp, step) for step in (NARROW * size, size)]
        populate_array(row, builder.bitcast(buffer, row.data.type), shape, strides, size, meminfo=None)
        return row._getvalue()

    return kind(), generate


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """Return a vector with the number in every lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _splat(builder, args[0])

    return _VECTOR(types.float32), generate


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """Return the sum of a vector's lanes."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums = args[0]
        half = LANES
        while half := half // 2:
            sums = builder.fadd(_shuffle(builder, sums, range(half)), _shuffle(builder, sums, range(half, 2 * half)))
        return builder.extract_element(sums, ir.Constant(_INDEX, 0))

    return types.float32(_VECTOR), generate


@intrinsic
def all_below(_: Any, values: Any, start: Any, limit: Any) -> Any:
    """Tell whether the 16 values from `start` are all below the limit. A NaN counts as not below."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = builder.load(_address(context, builder, signature, args), align=4, typ=_LLVM_VECTOR)
        reached = builder.bitcast(builder.fcmp_unordered(">=", vector, _splat(builder, args[2])), ir.IntType(LANES))
        return builder.icmp_unsigned("==", reached, ir.Constant(reached.type, 0))

    return (types.boolean(values, types.intp, types.float32), generate) if values.layout == "C" else None


def _define(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    """Overload an arithmetic operator for vectors with an LLVM instruction."""

    @intrinsic
    def lanewise(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return getattr(builder, instruction)(*args, flags=["contract"])

        return _VECTOR(_VECTOR, _VECTOR), generate

    def on_vectors(left: Any, right: Any) -> Any:
        return lanewise(left, right)

    def choose(left: Any, right: Any) -> Any:
        return on_vectors if left == right == _VECTOR else None

    overload(operation)(choose)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
