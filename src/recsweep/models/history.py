"""The user's history as a model, so that its weights can be tuned and it can be part of a blend."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import Field

from recsweep.models.base import Epoch, Run
from recsweep.models.weighted import WeightedModel

if TYPE_CHECKING:
    from recsweep.data import TrainingSet


class OwnHistory(WeightedModel):
    """A model whose scores are the weighted history X itself. With its defaults it is the `history` baseline."""

    uses_optimizer: ClassVar[bool] = False
    uses_seed: ClassVar[bool] = False
    needs_repeats: ClassVar[bool] = True
    display_names: ClassVar[Mapping[str, str]] = {"history": "History"}

    task: Literal["ranking"] = "ranking"
    dislike_weight: float = Field(0, ge=0, le=1)

    def fit(self, data: "TrainingSet", run: Run) -> Iterator[Epoch]:
        """Yield the scorer at once, as there is nothing to train."""
        from recsweep.scorers.history import HistoryScorer

        yield Epoch(0.0, HistoryScorer(self.weighting, item_count=data.shape[1]))
