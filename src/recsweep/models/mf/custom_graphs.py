"""Item graphs from other sources than the ratings: a file of links, the items' attributes, or a custom matrix."""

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
    """Build the graph from a file of weighted links."""
    return cached_graph(data, ("table", file), neighbours, lambda count: _best_of(data.items.links[file], data, count))


def attribute_graph(data: TrainingSet, neighbours: int) -> Graph:
    """Build the graph from the cosine similarity of two items' attribute values, averaged over the attributes.

    A value links only to the `MAX_ITEMS_PER_VALUE` most rated items that have it. Otherwise the work would be
    quadratic.
    """
    fields = data.items.attributes.values()
    if not fields:
        raise UserError("model.graph=attributes, but the items have none. Give data.item_path, or check data.fields.")

    def build(count: int) -> tuple[Ints, Floats]:
        order = data.counts.by_popularity
        unit = sparse.hstack([normalise_rows(field) for field in fields], format="csr")[order]
        by_value = unit.T.tocsr()
        ranks = np.arange(by_value.nnz) - np.repeat(by_value.indptr[:-1], np.diff(by_value.indptr))
        by_value.data *= (ranks < MAX_ITEMS_PER_VALUE) / np.float32(len(fields))
        return _best(unit, by_value, data, order, count)

    return cached_graph(data, "attributes", neighbours, build)


def matrix_graph(data: TrainingSet, similarity: Any, neighbours: int, name: str) -> Graph:
    """Validate a custom `similarity` matrix and build its graph. `name` names its class in error messages."""
    items = data.shape[1]
    if np.shape(similarity) != (items, items):
        raise UserError(f"{name}.similarity returned the shape {np.shape(similarity)}. It must be {items} x {items}.")
    matrix = sparse.csr_array(similarity, dtype=np.float32)
    if not np.isfinite(matrix.data).all():
        raise UserError(f"{name}.similarity returned NaN or infinity. Give 0 where two items have no similarity.")
    return Graph(*_best_of(matrix, data, neighbours))


def as_matrix(graph: Graph) -> sparse.csr_array:
    """Convert a graph to a sparse items x items matrix."""
    rows, slots = np.nonzero(graph.neighbours >= 0)
    size = len(graph.neighbours)
    return sparse.csr_array((graph.weights[rows, slots], (rows, graph.neighbours[rows, slots])), shape=(size, size))


def _best_of(matrix: sparse.csr_array, data: TrainingSet, count: int) -> tuple[Ints, Floats]:
    order = data.counts.by_popularity
    positive = matrix[order].maximum(0)
    positive.eliminate_zeros()
    return _best(positive, sparse.eye_array(len(order), dtype=np.float32, format="csr")[:, order], data, order, count)


def _best(
    left: sparse.csr_array, right: sparse.csr_array, data: TrainingSet, order: Ints, count: int
) -> tuple[Ints, Floats]:
    """Find the largest entries in each row of left @ right, whose rows and columns have the items in `order`.

    With the items in order of popularity, a tie goes to the more rated item. An item without training ratings is never
    a neighbour, as its factors are never learnt.
    """
    right.data *= data.counts.items[order[right.indices]] > 0
    right.eliminate_zeros()
    chosen, weights = sparse_best(left, right, count)
    back = np.argsort(order)
    return np.where(chosen < 0, -1, order[chosen]).astype(np.int32)[back], weights[back]
