"""The scorer of the spectral model: a filter on the user-item graph, computed without any items x items array."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse

from recsweep.data import Histories
from recsweep.kernels.dense import as_strips, times
from recsweep.scorers.base import ScorerState, sparse_arrays, sparse_from
from recsweep.scorers.linear import ItemToItem
from recsweep.util.arrays import Floats, Ints

_ROUNDING = 1e-5  # relative to a row's largest score


class Graph(NamedTuple):
    """The normalised user-item matrix R = Du^-½·X·Di^-½, where Du and Di are the sums of X's rows and columns.

    Attributes:
        by_user: R.
        by_item: Rᵀ.
        degrees: Di, with 1 for an item without interactions.
    """

    by_user: sparse.csr_array
    by_item: sparse.csr_array
    degrees: Floats

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> Self:
        """Normalise the matrix X."""
        user_degrees, degrees = (np.where(sums > 0, sums, 1) for sums in (matrix.sum(axis=1), matrix.sum(axis=0)))
        by_user = matrix.copy()
        by_user.data /= np.sqrt(np.repeat(user_degrees, np.diff(matrix.indptr)) * degrees[matrix.indices])
        return cls(by_user, by_user.T.tocsr(), degrees)

    def spread(self, signals: Floats) -> Floats:
        """Propagate signals over the graph once: return G·signals, with G = RᵀR."""
        return times(self.by_item, times(self.by_user, signals))


class FilterSettings(NamedTuple):
    """The hyperparameters β, c2, c3 and α in the formula of `GraphFilter`."""

    beta: float
    c2: float
    c3: float
    alpha: float


@dataclass
class GraphFilter(ItemToItem):
    """An item-to-item scorer with W = Di^-β·(G + c2·G² + c3·G³ + α·V·Vᵀ)·Di^β.

    Attributes:
        matrix: X, the weighted training interactions.
        graph: The normalised form of `matrix`, which gives G and Di.
        vectors: V, with a row for each item.
        settings: The coefficients of the filter.
    """

    kind: ClassVar[str] = "graph filter"

    matrix: sparse.csr_array
    graph: Graph
    vectors: Floats
    settings: FilterSettings

    def similarities(self, item: int) -> Floats | None:
        """Return the cosines between the item's column of R and every other column."""
        by_item = self.graph.by_item
        lengths = np.sqrt(by_item.power(2).sum(axis=1))
        if not lengths[item]:
            return None
        products = by_item @ by_item[[item]].toarray()[0]
        return np.divide(products, lengths * lengths[item], out=np.full_like(products, -np.inf), where=products > 0)

    def scores(self, histories: Histories) -> Floats:
        """Apply the filter to each user's weighted history."""
        return self._filtered(self.weighting.of_histories(histories), self.settings.beta)

    def _weights_of(self, items: Ints) -> Floats:
        """Return these columns of W, as rows. The filter is symmetric, so Wᵀ is W with -β."""
        chosen = sparse.eye_array(len(self.vectors), dtype=np.float32, format="csr")[items]
        return self._filtered(chosen, -self.settings.beta)

    def _filtered(self, rows: sparse.csr_array, beta: float) -> Floats:
        """Compute rows·W. `rows` is overwritten.

        Where V·Vᵀ cancels, only rounding errors are left. They are set to 0, so that popularity orders those items.
        """
        _, c2, c3, alpha = self.settings
        scales = self.graph.degrees**beta
        rows.data /= scales[rows.indices]
        signals = self.graph.spread(as_strips(rows.T.toarray()))
        total = signals
        if c2 or c3:
            signals = self.graph.spread(signals)
            total += c2 * signals
        if c3:
            total += c3 * self.graph.spread(signals)
        scores = (alpha * (rows @ self.vectors)) @ self.vectors.T
        scores += total[:, : len(scores)].T
        np.putmask(scores, np.abs(scores) < _ROUNDING * scores.max(axis=1, keepdims=True), 0)
        scores *= scales
        return scores

    def state(self) -> ScorerState:
        """Return what `restore` needs."""
        return self._state(self.settings._asdict(), vectors=self.vectors, **sparse_arrays("profile", self.matrix))

    @classmethod
    def restore(cls, state: ScorerState, shape: tuple[int, int]) -> Self:
        """Rebuild a saved scorer."""
        matrix = sparse_from("profile", state.arrays, shape)
        settings = FilterSettings(*(state.values[name] for name in FilterSettings._fields))
        shapes = {"vectors": (shape[1], state.arrays["vectors"].shape[-1])}
        return cls._restore(state, shapes, matrix=matrix, graph=Graph.of(matrix), settings=settings)
