"""Alternating least squares, with a few conjugate-gradient steps for each row.

Both factor matrices are first rotated so that the Gram matrix of the fixed one is diagonal. The rotation changes no
score and no step, and it removes the k x k product from every step of every row.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from recsweep.data import TrainingSet
from recsweep.kernels.compiling import kernel, subroutine
from recsweep.kernels.products import Compressed, compressed
from recsweep.kernels.vectors import LANES, load, splat, store, total, zero_rows
from recsweep.models.base import Epoch, Run
from recsweep.models.ials.settings import IalsSettings
from recsweep.scorers.implicit import ImplicitFactors, Penalties
from recsweep.util.arrays import Floats, Ints

STEPS = 3
_INIT_SCALE = 0.1
_SOLVED = 1e-20  # below this squared residual, a step would divide by almost zero
_DIAGONAL, _RESIDUAL, _DIRECTION, _PRODUCT = range(4)  # the rows of the kernel's scratch matrix


class _Problem(NamedTuple):
    """The least-squares problems of the users or of the items: the rows of X or Xᵀ, and each row's regularisation."""

    entries: Compressed
    ridge: Floats


def fit(model: IalsSettings, data: TrainingSet, run: Run) -> Iterator[Epoch]:
    """Yield after each update of the item factors and the user factors, until the caller stops."""
    matrix = model.weighted_matrix(data)
    by_user = compressed(matrix)
    by_item = model.memo(data)("transposed", lambda: compressed(matrix.T.tocsr()))
    user_problem = _problem(model, by_user, by_item)
    item_problem = _problem(model, by_item, by_user)
    penalties = Penalties(model.penalty, model.unseen_weight, _filled_rows(by_item))
    random = np.random.default_rng(run.seed)
    p = start(random, by_user, model.k)
    q = start(random, by_item, model.k)
    scratch = zero_rows(4, model.k)
    while True:
        q, p, variances = _rotated(q, p, model.k)
        _improve(q, item_problem, p, model.unseen_weight * variances[None], scratch)
        p, q, variances = _rotated(p, q, model.k)
        loss = _improve(p, user_problem, q, model.unseen_weight * variances[None], scratch)
        loss += float(item_problem.ridge @ np.einsum("ik,ik->i", q, q))
        yield Epoch(loss / max(matrix.nnz, 1), ImplicitFactors(model.weighting, p, q, variances, penalties))


def start(random: np.random.Generator, entries: Compressed, k: int) -> Floats:
    """Draw random initial factors. A row without entries is zero, and stays zero in training."""
    filled = np.diff(entries.starts) > 0
    rows = zero_rows(len(filled), k)
    rows[filled, :k] = random.standard_normal((np.count_nonzero(filled), k), np.float32) * (_INIT_SCALE / k**0.5)
    return rows


def _filled_rows(entries: Compressed) -> int:
    return int(np.count_nonzero(np.diff(entries.starts)))


def _problem(model: IalsSettings, entries: Compressed, other: Compressed) -> _Problem:
    ridge = model.penalty * (np.diff(entries.starts) + model.unseen_weight * _filled_rows(other))
    return _Problem(entries, ridge.astype(np.float32))


def _rotated(rows: Floats, fixed: Floats, k: int) -> tuple[Floats, Floats, Floats]:
    """Rotate both matrices to the principal axes of `fixed`. Also return the diagonal of its rotated Gram matrix."""
    width = rows.shape[1]
    variances = np.zeros(width, np.float32)
    axes = np.zeros((width, width), np.float32)
    variances[:k], axes[:k, :k] = np.linalg.eigh((fixed.T @ fixed)[:k, :k])
    rows, fixed = (np.matmul(each, axes, out=zero_rows(*each.shape)) for each in (rows, fixed))
    return rows, fixed, np.maximum(variances, 0)


@kernel
def _improve(rows: Floats, problem: _Problem, fixed: Floats, unseen: Floats, scratch: Floats) -> float:
    """Move each row x towards the solution of A·x = b. Return the objective without the regularisation of `fixed`.

    A = Σ w·y·yᵀ + diag(unseen + ridge) and b = Σ w·y, over the row's entries w and their `fixed` rows y.
    """
    starts, columns, values = problem.entries
    width = rows.shape[1]
    loss = 0.0
    for row in range(len(rows)):
        others = columns[starts[row] : starts[row + 1]]
        weights = values[starts[row] : starts[row + 1]]
        for f in range(0, width, LANES):
            store(scratch, _DIAGONAL, f, load(unseen, 0, f) + splat(problem.ridge[row]))
            store(scratch, _DIRECTION, f, load(rows, row, f))
        loss += float(_multiply(scratch, fixed, others, weights, np.float32(1)))
        squares = splat(0)
        for f in range(0, width, LANES):
            left = splat(0) - load(scratch, _PRODUCT, f)
            store(scratch, _RESIDUAL, f, left)
            store(scratch, _DIRECTION, f, left)
            squares = squares + left * left
        residual = total(squares)
        for _ in range(STEPS):
            if residual < _SOLVED:
                break
            step = residual / _multiply(scratch, fixed, others, weights, np.float32(0))
            loss -= float(step * residual)
            squares = splat(0)
            for f in range(0, width, LANES):
                store(rows, row, f, load(rows, row, f) + splat(step) * load(scratch, _DIRECTION, f))
                left = load(scratch, _RESIDUAL, f) - splat(step) * load(scratch, _PRODUCT, f)
                store(scratch, _RESIDUAL, f, left)
                squares = squares + left * left
            kept = splat(total(squares) / residual)
            residual = total(squares)
            for f in range(0, width, LANES):
                store(scratch, _DIRECTION, f, load(scratch, _RESIDUAL, f) + kept * load(scratch, _DIRECTION, f))
    return loss


@subroutine
def _multiply(scratch: Floats, fixed: Floats, others: Ints, weights: Floats, target: np.float32) -> np.float32:
    """Set the product to A·d - target·b for the direction d, and return Σ w·(y·d - target)² + d·diag·d.

    Four entries are computed together, so that no sum waits for the previous one. The last group is padded with weights
    of 0.
    """
    width = scratch.shape[1]
    products = splat(0)
    for f in range(0, width, LANES):
        product = load(scratch, _DIAGONAL, f) * load(scratch, _DIRECTION, f)
        store(scratch, _PRODUCT, f, product)
        products = products + product * load(scratch, _DIRECTION, f)
    squares = total(products)
    for n in range(0, len(others), 4):
        row1, weight1 = _entry(others, weights, n)
        row2, weight2 = _entry(others, weights, n + 1)
        row3, weight3 = _entry(others, weights, n + 2)
        row4, weight4 = _entry(others, weights, n + 3)
        sum1 = sum2 = sum3 = sum4 = splat(0)
        for f in range(0, width, LANES):
            direction = load(scratch, _DIRECTION, f)
            sum1 = sum1 + direction * load(fixed, row1, f)
            sum2 = sum2 + direction * load(fixed, row2, f)
            sum3 = sum3 + direction * load(fixed, row3, f)
            sum4 = sum4 + direction * load(fixed, row4, f)
        error1 = total(sum1) - target
        error2 = total(sum2) - target
        error3 = total(sum3) - target
        error4 = total(sum4) - target
        squares += (weight1 * error1**2 + weight2 * error2**2) + (weight3 * error3**2 + weight4 * error4**2)
        for f in range(0, width, LANES):
            one = splat(weight1 * error1) * load(fixed, row1, f) + splat(weight2 * error2) * load(fixed, row2, f)
            two = splat(weight3 * error3) * load(fixed, row3, f) + splat(weight4 * error4) * load(fixed, row4, f)
            store(scratch, _PRODUCT, f, load(scratch, _PRODUCT, f) + (one + two))
    return squares


@subroutine
def _entry(others: Ints, weights: Floats, n: int) -> tuple[np.uint32, np.float32]:
    """Return entry n's row and weight. Past the end, return the last entry's row with weight 0."""
    index = np.uint64(min(n, len(others) - 1))
    return np.uint32(others[index]), weights[index] if n < len(others) else np.float32(0)
