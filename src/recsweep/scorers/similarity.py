"""Item similarity, as the cosine of learnt factors. Neighbours in the item graph would mostly be blockbusters."""

import numpy as np
from scipy import sparse

from recsweep.errors import UserError
from recsweep.kernels.compiling import kernel
from recsweep.kernels.products import Compressed
from recsweep.kernels.selection import keep_best
from recsweep.kernels.vectors import LANES, as_rows, load, splat, total
from recsweep.util.arrays import Floats, Ints


def unit_rows(q: Floats) -> Floats:
    """Scale the item factors to unit length, after removing the direction that all items share.

    That direction acts as a bias rather than a taste, and rarely rated items point almost along it. If it stayed, the
    item closest to it would be the nearest neighbour of all those items.
    """
    shared = q.sum(axis=0)
    if np.count_nonzero(shared) > 2:  # with fewer factors, too little would be left
        q = q - np.outer(q @ shared, shared) / (shared @ shared)
    lengths = np.linalg.norm(q, axis=1, keepdims=True)
    return as_rows(np.divide(q, lengths, out=np.zeros_like(q), where=lengths > 0))


def normalise_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    """Scale each non-empty row to unit length."""
    unit = matrix.copy()
    unit.data /= np.repeat(np.sqrt(matrix.power(2).sum(axis=1)), np.diff(matrix.indptr))
    return unit


def cosines_with(unit: Floats, item: int) -> Floats | None:
    """Return the cosines between an item and all items, or None if the item's row of `unit` is zero."""
    if not unit.any():
        raise UserError("This model has no item factors, so it cannot find similar items. Use another model.")
    return unit @ unit[item] if unit[item].any() else None


@kernel
def nearest_among(unit: Floats, lists: Ints, liked: Compressed, count: int) -> Ints:
    """Find the user's `liked` items that are most similar to each item of each list. Spare places hold -1."""
    nearest = np.full((*lists.shape, count), -1, np.int32)
    best = np.empty(count, np.float32)
    for user in range(len(lists)):
        items = liked.columns[liked.starts[user] : liked.starts[user + 1]]
        cosines = np.empty(len(items), np.float32)
        for place, listed in enumerate(lists[user]):
            if listed < 0:
                continue
            for n, item in enumerate(items):
                products = splat(0)
                for f in range(0, unit.shape[1], LANES):
                    products = products + load(unit, listed, f) * load(unit, item, f)
                cosines[n] = total(products)
            keep_best(cosines, items, 0.0, best, nearest[user, place])
    return nearest
