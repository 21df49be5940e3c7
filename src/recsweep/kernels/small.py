"""Products and linear solves for matrices so small that calling BLAS or LAPACK would cost more than the arithmetic.

The right-hand matrix and each result have their rows padded to whole SIMD vectors.
"""

import numpy as np

from recsweep.kernels.compiling import subroutine
from recsweep.kernels.vectors import LANES, load, splat, store
from recsweep.util.arrays import Floats


@subroutine
def padded(rows: int, columns: int) -> Floats:
    """Allocate a matrix of zeros whose rows are padded to whole vectors."""
    return np.zeros((rows, -(-columns // LANES) * LANES), np.float32)


@subroutine
def product(left: Floats, right: Floats) -> Floats:
    """Return left @ right, ignoring any columns of `left` beyond the number of rows of `right`.

    Four rows are computed together, so that no sum waits for the previous one. The last group is filled by repeating
    the last row.
    """
    result = np.empty((len(left), right.shape[1]), np.float32)
    last = len(left) - 1
    for row1 in range(0, len(left), 4):
        row2 = min(row1 + 1, last)
        row3 = min(row1 + 2, last)
        row4 = min(row1 + 3, last)
        for f in range(0, right.shape[1], LANES):
            sum1 = sum2 = sum3 = sum4 = splat(0)
            for n in range(len(right)):
                terms = load(right, n, f)
                sum1 = sum1 + splat(left[row1, n]) * terms
                sum2 = sum2 + splat(left[row2, n]) * terms
                sum3 = sum3 + splat(left[row3, n]) * terms
                sum4 = sum4 + splat(left[row4, n]) * terms
            store(result, row1, f, sum1)
            store(result, row2, f, sum2)
            store(result, row3, f, sum3)
            store(result, row4, f, sum4)
    return result


@subroutine
def ridge_solution(gram: Floats, right: Floats) -> Floats:
    """Return (gram + I)⁻¹ @ right, overwriting both arguments.

    It uses Gaussian elimination, which needs no pivoting for a positive definite matrix.
    """
    size = len(gram)
    for pivot in range(size):
        gram[pivot, pivot] = 1 / (gram[pivot, pivot] + 1)
        for row in range(pivot + 1, size):
            factor = splat(gram[pivot, row] * gram[pivot, pivot])
            for f in range(row - row % LANES, gram.shape[1], LANES):  # only the upper triangle is read
                store(gram, row, f, load(gram, row, f) - factor * load(gram, pivot, f))
            for f in range(0, right.shape[1], LANES):
                store(right, row, f, load(right, row, f) - factor * load(right, pivot, f))
    for f in range(0, right.shape[1], LANES):
        for pivot in range(size - 1, -1, -1):
            solved = load(right, pivot, f) * splat(gram[pivot, pivot])
            store(right, pivot, f, solved)
            for row in range(pivot):
                store(right, row, f, load(right, row, f) - splat(gram[row, pivot]) * solved)
    return right
