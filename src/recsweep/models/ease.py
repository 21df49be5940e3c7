"""EASE (Steck): each item as a ridge regression on all the others, in closed form."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np
from pydantic import Field

from recsweep.models.base import Epoch, Footprint, Run
from recsweep.models.ranking import Weighted

if TYPE_CHECKING:
    from recsweep.data.folds import TrainingSet


class Ease(Weighted):
    """With P = (XᵀX + λ·I)⁻¹ and λ = `penalty`, W(j,i) = -P(j,i) / P(i,i), and W's diagonal is zero."""

    uses_optimizer: ClassVar[bool] = False
    uses_seed: ClassVar[bool] = False
    display_names: ClassVar[Mapping[str, str]] = {"ease": "EASE"}
    memory_remedy: ClassVar[str] = "It holds items x items matrices. Use model=spectral, which forms none."

    task: Literal["ranking"] = "ranking"
    penalty: float = Field(300, gt=0)

    def fit(self, data: "TrainingSet", run: Run) -> Iterator[Epoch]:
        from recsweep.kernels.dense import as_strips, gram, invert
        from recsweep.scorers.item_weights import ItemWeights

        profiles = self.profiles(data)
        weights = as_strips(self.memo(data)("gram", lambda: gram(profiles.matrix)))
        diagonal = np.diag_indices(len(weights))
        weights[diagonal] += self.penalty
        try:
            invert(weights)
        except np.linalg.LinAlgError:  # rounding has eaten too small a penalty
            yield Epoch(np.nan, None)
            return
        precisions = weights[diagonal]
        weights[:, : len(weights)] /= -precisions
        weights[diagonal] = 0
        loss = np.sum(1 / precisions - self.penalty, dtype=np.float64)
        yield Epoch(loss / max(profiles.matrix.nnz, 1), ItemWeights(profiles, weights))

    def footprint(self, users: int, items: int, ratings: int) -> Footprint:
        matrix = 4 * items * (items + 64)
        return Footprint(matrix + 8 * ratings, a_weighting=matrix + 8 * ratings)
