"""A few entries from each row of an items x items matrix product, without ever holding the product."""

import numpy as np
from scipy import sparse

from recsweep.arrays import Floats, Ints, kernel
from recsweep.models.selection import keep_best

Compressed = tuple[Ints, Ints, Floats]


def compressed(matrix: sparse.csr_array) -> Compressed:
    """A sparse matrix as kernels take it: where each row starts, the columns and the values."""
    return (
        matrix.indptr.astype(np.int64, copy=False),
        matrix.indices.astype(np.int32, copy=False),
        matrix.data.astype(np.float32, copy=False),
    )


def sparse_best(
    left: sparse.csr_array, right: sparse.csr_array, count: int, also: Ints | None = None
) -> tuple[Ints, Floats]:
    """The columns and values of each row's `count` largest off-diagonal entries, for positive factors.

    The columns in `also` come first, and are not given twice. Spare places hold column -1 and value 0.
    """
    given = np.empty((left.shape[0], 0), np.int32) if also is None else also
    return _sparse_best(compressed(left), compressed(right), count, given)


def dense_entries(left: sparse.csr_array, right: Floats, columns: Ints) -> Floats:
    """The entries of left @ right at each row's `columns`, and 0 at column -1."""
    return _dense_entries(compressed(left), right, columns)


@kernel
def _sparse_best(left: Compressed, right: Compressed, count: int, also: Ints) -> tuple[Ints, Floats]:
    (starts, terms, factors), (right_starts, right_columns, right_values) = left, right
    size, given = also.shape
    columns, values = np.empty((size, given + count), np.int32), np.zeros((size, given + count), np.float32)
    sums, touched, found = (np.zeros(size, np.float32), np.empty(size + 1, np.int32), np.empty(size, np.float32))
    for row in range(size):
        used = 0
        for n in range(starts[row], starts[row + 1]):
            for m in range(right_starts[terms[n]], right_starts[terms[n] + 1]):
                column = np.uint32(right_columns[np.uint64(m)])
                touched[np.uint64(used)] = column
                used += sums[column] == 0
                sums[column] += factors[n] * right_values[np.uint64(m)]
        sums[row] = 0
        for n in range(given):
            columns[row, n] = also[row, n]
            if also[row, n] >= 0:
                values[row, n], sums[also[row, n]] = sums[also[row, n]], 0
        for n in range(used):
            found[n], sums[touched[n]] = sums[touched[n]], 0
        keep_best(found[:used], touched[:used], 0.0, values[row, given:], columns[row, given:])
    return columns, values


@kernel
def _dense_entries(left: Compressed, right: Floats, columns: Ints) -> Floats:
    starts, terms, factors = left
    entries = np.zeros(columns.shape, np.float32)
    for row in range(len(columns)):
        for n in range(starts[row], starts[row + 1]):
            for place in range(columns.shape[1]):
                if columns[row, place] >= 0:
                    entries[row, place] += factors[n] * right[terms[n], columns[row, place]]
    return entries
