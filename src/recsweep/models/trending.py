"""What is trending: popularity in which recent interactions count more. `scorers/item_scores.py` has the formula."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import Field

from recsweep.models.composite import Baseline

if TYPE_CHECKING:
    from recsweep.data import TrainingSet
    from recsweep.scorers.base import Scorer

HALF_LIVES = (7.0, 0.25, 0.5, 1.0, 2.0, 4.0, 14.0, 30.0, 90.0, 365.0)  # in days, as in the model's YAML; default first


class Trending(Baseline):
    """Each item's number of positive interactions, each halved for every `half_life` days of its age."""

    needs_times: ClassVar[bool] = True
    display_names: ClassVar[Mapping[str, str]] = {"trending": "Trending"}

    task: Literal["ranking"] = "ranking"
    half_life: float | None = Field(HALF_LIVES[0], gt=0)

    @property
    def is_personalised(self) -> bool:
        """False, as every user gets the same order."""
        return False

    def scorer(self, data: "TrainingSet") -> "Scorer":
        """Count the interactions."""
        from recsweep.scorers.item_scores import ItemScores

        return ItemScores.trending(data.ratings, data.liked, data.info, self.half_life)
