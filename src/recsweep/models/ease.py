"""EASE (Steck): each item as a ridge regression on all the others, in closed form."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np
from pydantic import Field

from recsweep.models.base import Epoch, MemoryFootprint, Run
from recsweep.models.weighted import WeightedModel
from recsweep.util.arrays import Floats

if TYPE_CHECKING:
    from scipy import sparse

    from recsweep.data import TrainingSet
    from recsweep.util.memo import Memo


class Ease(WeightedModel):
    """The EASE model. With P = (XᵀX + λ·I)⁻¹ and λ = `penalty`, W(j,i) = -P(j,i) / P(i,i), and W(i,i) = 0."""

    uses_optimizer: ClassVar[bool] = False
    uses_seed: ClassVar[bool] = False
    max_items: ClassVar[int | None] = 12_000
    divergence_remedy: ClassVar[str] = "Raise model.penalty."
    display_names: ClassVar[Mapping[str, str]] = {"ease": "EASE"}
    memory_remedy: ClassVar[str] = "EASE holds items x items matrices. Use model=spectral, which does not."

    task: Literal["ranking"] = "ranking"
    penalty: float = Field(300, gt=0)

    def fit(self, data: "TrainingSet", run: Run) -> Iterator[Epoch]:
        """Solve for W, and yield it as the only epoch."""
        from recsweep.scorers.item_weights import ItemWeights

        matrix = self.weighted_matrix(data)
        try:
            weights = self._precision(matrix, self.memo(data))
        except np.linalg.LinAlgError:  # the regularisation was so small that rounding cancelled it
            yield Epoch(np.nan, None)
            return
        diagonal = np.diag_indices(len(weights))
        precisions = weights[diagonal]
        weights[:, : len(weights)] /= -precisions
        weights[diagonal] = 0
        loss = np.sum(1 / precisions - self.penalty, dtype=np.float64)
        yield Epoch(loss / max(matrix.nnz, 1), ItemWeights(self.weighting, weights))

    def footprint(self, users: int, items: int, ratings: int) -> MemoryFootprint:
        """Estimate the memory, most of which is dense items x items matrices."""
        matrix = 4 * items * (items + 64)
        through_users = 12 * users * items if 2 * users < items else 0
        held = matrix + 8 * ratings
        return MemoryFootprint(held + through_users, per_weighting=held, per_scorer=held)

    def _precision(self, matrix: "sparse.csr_array", memo: "Memo") -> Floats:
        """Return P. With few users, Woodbury's identity needs a smaller inverse: λ·P = I - Xᵀ·(X·Xᵀ + λ·I)⁻¹·X."""
        from recsweep.kernels.dense import as_strips, gram, ridge_inverse, times

        users, items = matrix.shape
        if 2 * users >= items:
            return ridge_inverse(memo("gram", lambda: gram(matrix)), self.penalty)
        by_item = matrix.T.tocsr()
        inverse = ridge_inverse(memo("gram", lambda: gram(by_item)), self.penalty)
        inverse /= -self.penalty
        precision = times(by_item, as_strips(times(by_item, inverse)[:, :users].T))
        precision[np.diag_indices(items)] += 1 / self.penalty
        return precision
