"""The user's history as a model, so that its weights can be tuned and it can be part of a blend."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import Field

from recsweep.models.composite import Baseline
from recsweep.models.weighted import WeightedModel

if TYPE_CHECKING:
    from recsweep.data import TrainingSet
    from recsweep.scorers.base import Scorer


class OwnHistory(Baseline, WeightedModel):
    """A model whose scores are the weighted history X itself. With its defaults it is the `history` baseline."""

    needs_repeats: ClassVar[bool] = True
    display_names: ClassVar[Mapping[str, str]] = {"history": "History"}

    task: Literal["ranking"] = "ranking"
    dislike_weight: float = Field(0, ge=0, le=1)

    def scorer(self, data: "TrainingSet") -> "Scorer":
        """Build the scorer, which has nothing to train."""
        from recsweep.scorers.history import HistoryScorer

        return HistoryScorer(self.weighting, item_count=data.shape[1])
