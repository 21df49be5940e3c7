"""The base of the ranking models: the weighting of interactions, and the users x items matrix X that it gives."""

from typing import TYPE_CHECKING, ClassVar

from pydantic import Field

from recsweep.models.base import Model

if TYPE_CHECKING:
    from scipy import sparse

    from recsweep.data import TrainingSet
    from recsweep.scorers.weighting import Weighting
    from recsweep.util.memo import Memo

HALF_LIFE = "model.half_life"
WEIGHTS = ("model.dislike_weight", "model.count_weight", HALF_LIFE)


class WeightedModel(Model):
    """A model that trains on weighted interactions. `scorers/weighting.py` has the formula."""

    weightings_kept: ClassVar[int] = 1  # the number of weightings whose results stay in a fold's cache

    dislike_weight: float = Field(0.3, ge=0, le=1)
    count_weight: float = Field(1.0, ge=0, le=4)
    half_life: float | None = Field(None, gt=0)

    @property
    def weighting(self) -> "Weighting":
        """The rule that turns interactions into X."""
        from recsweep.scorers.weighting import Weighting

        return Weighting(self.dislike_weight, self.count_weight, self.half_life)

    def weighted_matrix(self, data: "TrainingSet") -> "sparse.csr_array":
        """Return X for a training set. Trials with the same weights share it."""
        return self.memo(data)("X", lambda: self.weighting.of_training_set(data))

    def memo(self, data: "TrainingSet") -> "Memo":
        """Return the cache for values that depend only on the fold and the weighting."""
        weights = (self.dislike_weight, self.count_weight, self.half_life)
        return data.memo.recent(type(self), weights, self.weightings_kept)
