"""Dense results from sparse matrices: products, the Gram matrix, its inverse and the top singular vectors.

A strip is `STRIP` adjacent columns. A matrix "in whole strips" has its rows padded with zeros to a multiple of that.
"""

import ctypes

import numpy as np
from numba.extending import get_cython_function_address
from scipy import sparse

from recsweep.kernels.compiling import kernel
from recsweep.kernels.products import Compressed, compressed
from recsweep.kernels.vectors import LANES, load, splat, store, zero_rows
from recsweep.util.arrays import Floats, Ints

STRIP = 4 * LANES  # the columns that `times` sums at once
_TILE = 64
_OVERSAMPLING_DIVISOR = 4  # the randomised SVD iterates on a quarter more vectors than it returns
_ITERATIONS = 8
_NEGLIGIBLE = 1e-5  # relative to the largest eigenvalue: float32 cannot tell smaller ones from zero


def zero_strips(count: int, width: int) -> Floats:
    """Allocate a matrix of zeros in whole strips, as `times` requires."""
    return zero_rows(count, -(-width // STRIP) * STRIP)


def as_strips(matrix: Floats) -> Floats:
    """Copy a matrix, padding it to whole strips."""
    strips = zero_strips(*matrix.shape)
    strips[:, : matrix.shape[1]] = matrix
    return strips


def times(left: sparse.csr_array, right: Floats) -> Floats:
    """Return left @ right. `right` must be in whole strips."""
    assert right.shape[0] == left.shape[1]
    assert right.shape[1] % STRIP == 0
    product = zero_rows(left.shape[0], right.shape[1])
    _times(compressed(left), right, product)
    return product


def gram(matrix: sparse.csr_array) -> Floats:
    """Return matrixᵀ @ matrix, in whole strips."""
    product = zero_strips(matrix.shape[1], matrix.shape[1])
    _add_gram(compressed(matrix.T.tocsr()), compressed(matrix), product)
    return product


def ridge_inverse(symmetric: Floats, penalty: float) -> Floats:
    """Return (symmetric + penalty·I)⁻¹, in whole strips. Raise LinAlgError unless the sum is positive definite.

    LAPACK is called through a function pointer, as SciPy's wrappers would hold the GIL and block every other trial.
    """
    matrix = as_strips(symmetric)
    matrix[np.diag_indices(len(matrix))] += penalty
    size = ctypes.c_int(matrix.shape[0])
    stride = ctypes.c_int(matrix.shape[1])
    info = ctypes.c_int()
    prototype = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 5)
    for name in ("spotrf", "spotri"):
        routine = prototype(get_cython_function_address("scipy.linalg.cython_lapack", name))
        routine(b"L", ctypes.byref(size), matrix.ctypes.data, ctypes.byref(stride), ctypes.byref(info))
        if info.value:
            raise np.linalg.LinAlgError("the matrix is not positive definite")
    _mirror(matrix)
    return matrix


def singular_vectors(matrix: sparse.csr_array, count: int) -> Floats:
    """Return the top `count` right singular vectors as columns, by randomised subspace iteration.

    A matrix of lower rank gives fewer vectors. Empty rows and columns, such as those of ids that occur only in a test
    set, change neither the random start nor the rounding.
    """
    columns = np.flatnonzero(np.bincount(matrix.indices))
    filled = _singular_vectors(matrix[np.flatnonzero(np.diff(matrix.indptr))][:, columns], count)
    vectors = np.zeros((matrix.shape[1], filled.shape[1]), np.float32)
    vectors[columns] = filled
    return vectors


def _singular_vectors(matrix: sparse.csr_array, count: int) -> Floats:
    transposed = matrix.T.tocsr()
    width = min(count + max(count // _OVERSAMPLING_DIVISOR, LANES), *matrix.shape)
    basis = np.random.default_rng(0).standard_normal((matrix.shape[0], width), np.float32)
    basis = _orthonormal(times(transposed, as_strips(basis)))
    for _ in range(_ITERATIONS):
        basis = _orthonormal(times(matrix, as_strips(basis)))
        basis = _orthonormal(times(transposed, as_strips(basis)))
    projected = times(matrix, as_strips(basis))[:, : basis.shape[1]]
    _, directions = _principal_axes(projected)
    return basis @ directions[:, :count]


def _orthonormal(columns: Floats) -> Floats:
    variances, directions = _principal_axes(columns)
    return columns @ (directions / np.sqrt(variances))


def _principal_axes(columns: Floats) -> tuple[Floats, Floats]:
    """Return the non-negligible eigenvalues of columnsᵀ @ columns, largest first, and their eigenvectors."""
    variances, directions = np.linalg.eigh(columns.T @ columns)
    kept = np.flatnonzero(variances > _NEGLIGIBLE * variances.max(initial=0))[::-1]
    return variances[kept], directions[:, kept]


@kernel
def paired_products(left: Floats, left_rows: Ints, right: Floats, right_rows: Ints) -> Floats:
    """Return the dot product of each pair of rows, without copying the rows."""
    products = np.zeros(len(left_rows))
    for n in range(len(products)):
        for f in range(left.shape[1]):
            products[n] += left[left_rows[n], f] * right[right_rows[n], f]
    return products


@kernel
def _times(left: Compressed, right: Floats, product: Floats) -> None:
    """Multiply one strip at a time, so that the sums stay in registers and that strip of `right` in the cache."""
    for f in range(0, right.shape[1], STRIP):
        for row in range(len(product)):
            first = second = third = fourth = splat(0)
            for n in range(left.starts[row], left.starts[row + 1]):
                term = np.uint32(left.columns[np.uint64(n)])
                value = splat(left.values[np.uint64(n)])
                first = first + value * load(right, term, f)
                second = second + value * load(right, term, f + LANES)
                third = third + value * load(right, term, f + 2 * LANES)
                fourth = fourth + value * load(right, term, f + 3 * LANES)
            store(product, row, f, first)
            store(product, row, f + LANES, second)
            store(product, row, f + 2 * LANES, third)
            store(product, row, f + 3 * LANES, fourth)


@kernel
def _add_gram(left: Compressed, right: Compressed, product: Floats) -> None:
    for row in range(len(product)):
        for n in range(left.starts[row], left.starts[row + 1]):
            term = left.columns[n]
            for m in range(right.starts[term], right.starts[term + 1]):
                product[row, np.uint32(right.columns[np.uint64(m)])] += left.values[n] * right.values[np.uint64(m)]


@kernel
def _mirror(matrix: Floats) -> None:
    """Copy the upper triangle onto the lower, a tile at a time."""
    for start in range(0, len(matrix), _TILE):
        for row in range(start, len(matrix)):
            for column in range(start, min(start + _TILE, row)):
                matrix[row, column] = matrix[column, row]
