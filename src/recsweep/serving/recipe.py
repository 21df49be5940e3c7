"""The recipe that a saved model carries: what its search decided, so that `fit` can train it again."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self


@dataclass(frozen=True)
class TunedRanker:
    """The ranking model that orders the lists of a rating or click model.

    `validation` is empty if no list could be scored on validation data.
    """

    model: str
    label: str
    settings: dict[str, Any]
    epochs: int
    validation: dict[str, float]
    test: dict[str, int | float] | None


@dataclass(frozen=True)
class SavedRecipe:
    """How a model was trained. Two models with equal recipes differ only in their data.

    Attributes:
        settings: The model's and the optimizer's settings, the seed, `data.seen` and `data.liked_above`.
        epochs: The number of epochs that early stopping chose.
        validation: The validation scores of the trial.
        ranker: The ranker of a rating or click model, if it has one.
        trending_half_life: The tuned half-life of the `trending` baseline, if the run was split by time.
    """

    settings: dict[str, Any]
    epochs: int
    validation: dict[str, float]
    ranker: TunedRanker | None = None
    trending_half_life: float | None = field(default=None, compare=False)  # it does not change the model

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """Rebuild a recipe from its `asdict` form."""
        ranker = TunedRanker(**stored["ranker"]) if stored["ranker"] else None
        return cls(stored["settings"], stored["epochs"], stored["validation"], ranker, stored.get("trending_half_life"))
