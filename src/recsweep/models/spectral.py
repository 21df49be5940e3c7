"""A spectral filter on the graph of users and items, after GF-CF and ChebyCF."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np
from pydantic import Field

from recsweep.models.base import MAX_FACTORS, Epoch, MemoryFootprint, Run
from recsweep.models.weighted import WeightedModel

if TYPE_CHECKING:
    from recsweep.data import TrainingSet


class Spectral(WeightedModel):
    """The spectral filter model. `scorers/graph_filter.py` has the formula.

    One SVD of rank `svd_rank` is shared by all trials whose `rank` is no higher.
    """

    uses_optimizer: ClassVar[bool] = False
    uses_seed: ClassVar[bool] = False
    weightings_kept: ClassVar[int] = 6
    display_names: ClassVar[Mapping[str, str]] = {"spectral": "Spectral"}

    task: Literal["ranking"] = "ranking"
    beta: float = Field(0.4, ge=-2, le=2)
    c2: float = 0
    c3: float = 0
    alpha: float = Field(0.2, ge=0)
    rank: int = Field(512, ge=1, le=MAX_FACTORS)
    svd_rank: int = Field(512, ge=1, le=MAX_FACTORS)

    def fit(self, data: "TrainingSet", run: Run) -> Iterator[Epoch]:
        """Build the filter, and yield it as the only epoch. Nothing is minimised, so the loss is 0."""
        from recsweep.kernels.dense import singular_vectors
        from recsweep.scorers.graph_filter import FilterSettings, Graph, GraphFilter

        matrix = self.weighted_matrix(data)
        memo = self.memo(data)
        graph = memo("graph", lambda: Graph.of(matrix))
        count = self._vector_count
        vectors = memo.recent("svd", count)("V", lambda: singular_vectors(graph.by_user, count))
        kept = np.ascontiguousarray(vectors[:, : self.rank])
        settings = FilterSettings(self.beta, self.c2, self.c3, self.alpha)
        yield Epoch(0.0, GraphFilter(self.weighting, matrix, graph, kept, settings))

    def footprint(self, users: int, items: int, ratings: int) -> MemoryFootprint:
        """Estimate the memory for the SVD, the singular vectors and the graph."""
        count = min(self._vector_count, users, items)
        held = 4 * count * items + 24 * ratings
        return MemoryFootprint(16 * (count + 100) * (users + items), per_weighting=held, per_scorer=held)

    @property
    def _vector_count(self) -> int:
        return max(self.rank, self.svd_rank)
