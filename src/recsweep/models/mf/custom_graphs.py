"""Item graphs from outside the ratings: a table of links, the items' attributes, or a user's matrix."""

from typing import Any

import numpy as np
from scipy import sparse

from recsweep.data import TrainingSet
from recsweep.errors import UserError
from recsweep.kernels.products import sparse_best
from recsweep.models.mf.graph import Graph, cached_graph
from recsweep.scorers.similarity import normalise_rows
from recsweep.util.arrays import Floats, Ints

MAX_ITEMS_PER_VALUE = 4000


def table_graph(data: TrainingSet, file: str, neighbours: int) -> Graph:
    return cached_graph(data, ("table", file), neighbours, lambda count: _best_of(data.items.links[file], data, count))


def attribute_graph(data: TrainingSet, neighbours: int) -> Graph:
    """The mean over the fields of the cosine between two items' values.

    A value counts only for the `MAX_ITEMS_PER_VALUE` most rated neighbours that have it, or the work would be quadratic.
    """
    fields = data.items.attributes.values()
    if not fields:
        raise UserError("model.graph=attributes, but the items have none. Give data.item_path, or check data.fields.")

    def build(count: int) -> tuple[Ints, Floats]:
        order = data.counts.by_popularity
        unit = sparse.hstack([normalise_rows(field) for field in fields], format="csr")[order]
        holders = unit.T.tocsr()
        places = np.arange(holders.nnz) - np.repeat(holders.indptr[:-1], np.diff(holders.indptr))
        holders.data *= (places < MAX_ITEMS_PER_VALUE) / np.float32(len(fields))
        return _best(unit, holders, data, order, count)

    return cached_graph(data, "attributes", neighbours, build)


def matrix_graph(data: TrainingSet, similarity: Any, neighbours: int, owner: str) -> Graph:
    """`owner` is the class whose method gave the `similarity`."""
    items = data.shape[1]
    if np.shape(similarity) != (items, items):
        raise UserError(f"{owner}.similarity returned the shape {np.shape(similarity)}. It must be {items} x {items}.")
    matrix = sparse.csr_array(similarity, dtype=np.float32)
    if not np.isfinite(matrix.data).all():
        raise UserError(f"{owner}.similarity returned NaN or infinity. Give 0 where two items have no similarity.")
    return Graph(*_best_of(matrix, data, neighbours))


def as_matrix(graph: Graph) -> sparse.csr_array:
    rows, places = np.nonzero(graph.neighbours >= 0)
    size = len(graph.neighbours)
    return sparse.csr_array((graph.weights[rows, places], (rows, graph.neighbours[rows, places])), shape=(size, size))


def _best_of(matrix: sparse.csr_array, data: TrainingSet, count: int) -> tuple[Ints, Floats]:
    order = data.counts.by_popularity
    positive = matrix[order].maximum(0)
    positive.eliminate_zeros()
    return _best(positive, sparse.eye_array(len(order), dtype=np.float32, format="csr")[:, order], data, order, count)


def _best(
    left: sparse.csr_array, right: sparse.csr_array, data: TrainingSet, order: Ints, count: int
) -> tuple[Ints, Floats]:
    """The largest entries in each row of left @ right, which has the items in `order`. So a tie goes to the more rated.

    An item without training ratings is nobody's neighbour, as its factors are never learnt.
    """
    right.data *= data.counts.items[order[right.indices]] > 0
    right.eliminate_zeros()
    chosen, weights = sparse_best(left, right, count)
    back = np.argsort(order)
    return np.where(chosen < 0, -1, order[chosen]).astype(np.int32)[back], weights[back]
