"""Selected entries from each row of an items x items matrix product, computed without storing the product."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from recsweep.kernels.compiling import kernel
from recsweep.kernels.selection import TopN, keep_best
from recsweep.util.arrays import Floats, Ints


class Compressed(NamedTuple):
    """A CSR matrix in the form that kernels take. The entries of row r lie from `starts[r]` to `starts[r + 1]`."""

    starts: Ints
    columns: Ints
    values: Floats


class _Row(NamedTuple):
    """Scratch space for one row of a product.

    Attributes:
        sums: The dense row. It is reset to zero after each row.
        touched: The columns in which the row has an entry.
        entries: The values in those columns.
    """

    sums: Floats
    touched: Ints
    entries: Floats


def compressed(matrix: sparse.csr_array) -> Compressed:
    """Convert a CSR matrix for the kernels, copying only the arrays that have another type."""
    return Compressed(
        starts=matrix.indptr.astype(np.int64, copy=False),
        columns=matrix.indices.astype(np.int32, copy=False),
        values=matrix.data.astype(np.float32, copy=False),
    )


def sparse_best(left: sparse.csr_array, right: sparse.csr_array, count: int, also: Ints | None = None) -> TopN:
    """Find the `count` largest off-diagonal entries in each row of left @ right, whose entries must be positive.

    The columns in `also` come first, and are not repeated. Unused slots hold column -1 and value 0.
    """
    size = left.shape[0]
    required = np.empty((size, 0), np.int32) if also is None else also
    best = TopN.empty(size, required.shape[1] + count)
    row = _Row(np.zeros(size, np.float32), np.empty(size + 1, np.int32), np.empty(size, np.float32))
    _sparse_best(compressed(left), compressed(right), required, row, best)
    return best


def dense_entries(left: sparse.csr_array, right: Floats, columns: Ints) -> Floats:
    """Return the entries of left @ right at each row's `columns`. Column -1 gives 0."""
    entries = np.zeros(columns.shape, np.float32)
    _dense_entries(compressed(left), right, columns, entries)
    return entries


@kernel
def _sparse_best(left: Compressed, right: Compressed, also: Ints, scratch: _Row, best: TopN) -> None:
    size, required = also.shape
    columns, values = best
    sums, touched, entries = scratch
    for row in range(size):
        used = 0
        for n in range(left.starts[row], left.starts[row + 1]):
            term = left.columns[n]
            for m in range(right.starts[term], right.starts[term + 1]):
                column = np.uint32(right.columns[np.uint64(m)])
                touched[np.uint64(used)] = column
                used += sums[column] == 0
                sums[column] += left.values[n] * right.values[np.uint64(m)]
        sums[row] = 0
        for n in range(required):
            columns[row, n] = also[row, n]
            if also[row, n] >= 0:
                values[row, n] = sums[also[row, n]]
                sums[also[row, n]] = 0
        for n in range(used):
            entries[n] = sums[touched[n]]
            sums[touched[n]] = 0
        keep_best(entries[:used], touched[:used], 0.0, values[row, required:], columns[row, required:])


@kernel
def _dense_entries(left: Compressed, right: Floats, columns: Ints, entries: Floats) -> None:
    for row in range(len(columns)):
        for n in range(left.starts[row], left.starts[row + 1]):
            for slot in range(columns.shape[1]):
                if columns[row, slot] >= 0:
                    entries[row, slot] += left.values[n] * right[left.columns[n], columns[row, slot]]
