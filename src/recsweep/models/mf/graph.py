"""The item graph: each item's neighbours N(i) and initial weights A0.

Let R be the training ratings, and let B mark the positive ones. As = BᵀB counts the users who like both items. Af =
BᵀFB weights pairs of users by F(u,v) = 1 / max(‖R_u - R_v‖, 1). Both have a zero diagonal and a maximum of 1, and the
similarity is S = θ·As + Af.

Neither As nor Af depends on the hyperparameters. A training set therefore caches each item's best candidates under
both, with the sums of the full rows, and a trial only chooses among those candidates.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from recsweep.data import Interactions, TrainingSet
from recsweep.kernels.products import dense_entries, sparse_best
from recsweep.kernels.selection import best_in_rows
from recsweep.models.mf.settings import EXACT_CELLS
from recsweep.util.arrays import Floats, Ints

EXACT_WORK = 5_000_000_000  # ratings x the larger of users and items
_CANDIDATES = 64
_LANDMARKS = 64
_ITEMS_PER_USER = 128
_BLOCK_CELLS = 1 << 21


@dataclass(frozen=True)
class Graph:
    """Each item's neighbours and their weights, as items x neighbours arrays with the strongest first.

    Unused slots hold neighbour -1 and weight 0.
    """

    neighbours: Ints
    weights: Floats


@dataclass(frozen=True)
class _Similarity:
    """As or Af: its entries at the candidates, and the sums of its full rows."""

    values: Floats
    sums: Floats

    def scaled(self) -> "_Similarity":
        peak = self.values.max(initial=0) or 1
        return _Similarity(self.values / peak, (self.sums / peak).astype(np.float32))


def likes_graph(data: TrainingSet, theta: float, neighbours: int) -> Graph:
    """Build IMMF's graph from S. Each item's weights are scaled to add up to the sum of its full row of S."""
    count = _candidate_count(neighbours)
    columns, same, similar = data.memo(("likes", count), lambda: _candidates(data, count))
    chosen, weights = best_in_rows(theta * same.values + similar.values, columns, neighbours, floor=0.0)
    full_sums = theta * same.sums + similar.sums
    kept_sums = weights.sum(axis=1)
    weights *= np.divide(full_sums, kept_sums, out=np.zeros_like(kept_sums), where=kept_sums > 0)[:, None]
    return Graph(chosen, weights)


def cosine_graph(data: TrainingSet, neighbours: int) -> Graph:
    """Build the graph whose weights are the cosine similarities of R's columns."""

    def build(count: int) -> tuple[Ints, Floats]:
        unit = data.ratings.matrix(data.shape)
        unit.data /= np.sqrt(np.bincount(unit.indices, unit.data**2))[unit.indices]
        return sparse_best(unit.T.tocsr(), unit if is_exact(data) else _thinned(unit), count)

    return cached_graph(data, "cosine", neighbours, build)


def cached_graph(
    data: TrainingSet, name: Hashable, neighbours: int, build: Callable[[int], tuple[Ints, Floats]]
) -> Graph:
    """Return a graph from the fold's cache, where `build(count)` finds `count` neighbours for each item.

    More neighbours are found than this trial needs, so that later trials can share them.
    """
    count = _candidate_count(neighbours)
    chosen, weights = data.memo((name, count), lambda: build(count))
    return Graph(chosen[:, :neighbours].copy(), weights[:, :neighbours].copy())


def is_exact(data: TrainingSet) -> bool:
    """Tell whether the data is small enough for an exact graph."""
    users, items = data.shape
    return users * items <= EXACT_CELLS and len(data.ratings) * max(users, items) <= EXACT_WORK


def _candidate_count(neighbours: int) -> int:
    return max(_CANDIDATES, 1 << (neighbours - 1).bit_length())


def _candidates(data: TrainingSet, count: int) -> tuple[Ints, _Similarity, _Similarity]:
    """Find each item's candidate neighbours, and return them with As and Af."""
    likes = _likes(data)
    every_item: Ints = np.arange(data.shape[1], dtype=np.int32)
    # Af = left @ right, with `right` dense. Its best entries are sought only in the columns `pool`.
    if is_exact(data):
        left = likes_by_item = likes.T.tocsr()
        right = _liked_by_similar_users(data.ratings.matrix(data.shape), likes_by_item)
        pool = every_item
        pooled = right
        co_likes = likes
    else:  # Af is approximated with rank 1, so every item has the same best columns
        reach = _reach(data.ratings.matrix(data.shape), likes)
        left = sparse.csr_array(reach[:, None])
        right = reach[None, :]
        pool = np.argsort(-reach, kind="stable")[: count + 1]
        pooled = right[:, pool]
        co_likes = _thinned(likes)
        likes_by_item = likes.T.tocsr()  # built last to save memory, as each of these is as large as the data

    columns, same = sparse_best(likes_by_item, co_likes, count, also=_dense_best(left, pooled, pool, count))
    same_sums = likes_by_item @ (np.diff(likes.indptr) - 1.0)
    diagonal = dense_entries(left, right, every_item[:, None])[:, 0]
    similar_sums = left @ right.sum(axis=1, dtype=np.float64) - diagonal
    similar = _Similarity(dense_entries(left, right, columns), np.maximum(similar_sums, 0))
    return columns, _Similarity(same, same_sums).scaled(), similar.scaled()


def _likes(data: TrainingSet) -> sparse.csr_array:
    """Return B."""
    users = data.ratings.users[data.liked]
    return Interactions(users, data.ratings.items[data.liked], np.ones(len(users), np.float32)).matrix(data.shape)


def _blocks(count: int, width: int) -> list[slice]:
    step = max(1, _BLOCK_CELLS // width)
    return [slice(start, start + step) for start in range(0, count, step)]


def _user_similarity(ratings: sparse.csr_array, norms: Floats, others: Ints) -> Floats:
    """Return the columns `others` of F."""
    squares = ratings @ (-2 * ratings[others].T).toarray(order="C")
    squares += norms[:, None]
    squares += norms[others]
    similarity = 1 / np.sqrt(np.maximum(squares, 1, out=squares), out=squares)
    similarity[others, np.arange(len(others))] = 0
    return similarity


def _liked_by_similar_users(ratings: sparse.csr_array, likes_by_item: sparse.csr_array) -> Floats:
    """Return FB, without ever storing all of F."""
    users = np.arange(ratings.shape[0])
    norms = ratings.power(2).sum(axis=1)
    product = np.empty(ratings.shape, np.float32)
    for block in _blocks(len(users), max(ratings.shape)):
        product[block] = (likes_by_item @ _user_similarity(ratings, norms, users[block])).T
    return product


def _reach(ratings: sparse.csr_array, likes: sparse.csr_array) -> Floats:
    """Estimate Af's row sums, up to a factor, from a sample of users. Af is close to their outer product."""
    if not likes.nnz:
        return np.zeros(ratings.shape[1], np.float32)
    drawn_likes = np.random.default_rng(0).integers(likes.nnz, size=_LANDMARKS)
    landmarks = np.searchsorted(likes.indptr, drawn_likes, side="right") - 1
    similarity = _user_similarity(ratings, ratings.power(2).sum(axis=1), landmarks).mean(axis=1)
    return similarity @ likes


def _thinned(matrix: sparse.csr_array) -> sparse.csr_array:
    """Subsample each long row without bias. Otherwise a user would cost the square of their number of items."""
    lengths = np.diff(matrix.indptr)
    chance = np.repeat(np.minimum(_ITEMS_PER_USER / np.maximum(lengths, 1), 1).astype(np.float32), lengths)
    thinned = matrix.copy()
    thinned.data *= (np.random.default_rng(0).random(matrix.nnz, np.float32) < chance) / chance
    thinned.eliminate_zeros()
    return thinned


def _dense_best(left: sparse.csr_array, pooled: Floats, pool: Ints, count: int) -> Ints:
    """Find the columns of the largest off-diagonal entries in each row of left @ pooled, whose columns are `pool`."""
    items = np.arange(left.shape[0])
    best = []
    for block in _blocks(len(items), len(pool)):
        rows = left[block] @ pooled
        rows[items[block, None] == pool] = 0
        best.append(best_in_rows(rows, pool, count, floor=0.0)[0])
    return np.concatenate(best)
