"""What the ranking models share: the weights of a history, and the matrix X that they make of a fold."""

from typing import TYPE_CHECKING, ClassVar

from pydantic import Field

from recsweep.models.base import Model

if TYPE_CHECKING:
    from recsweep.data.training_set import TrainingSet
    from recsweep.scorers.linear import Profiles
    from recsweep.util.memo import Memo

HALF_LIFE = "model.half_life"
WEIGHTS = ("model.dislike_weight", "model.count_weight", HALF_LIFE)


class WeightedModel(Model):
    """`scorers/weighting.py` has the formula."""

    weightings_kept: ClassVar[int] = 1  # how many of them keep their work in a fold's memo

    dislike_weight: float = Field(0.3, ge=0, le=1)
    count_weight: float = Field(1.0, ge=0, le=4)
    half_life: float | None = Field(None, gt=0)

    def profiles(self, data: "TrainingSet") -> "Profiles":
        from recsweep.scorers.linear import Profiles
        from recsweep.scorers.weighting import Weighting

        weighting = Weighting(self.dislike_weight, self.count_weight, self.half_life)
        matrix = self.memo(data)("X", lambda: weighting.matrix(data.events, data.liked, data.shape))
        return Profiles(matrix, weighting)

    def memo(self, data: "TrainingSet") -> "Memo":
        """For what depends on the fold and these weights alone."""
        weights = (self.dislike_weight, self.count_weight, self.half_life)
        return data.memo.recent(type(self), weights, self.weightings_kept)
