"""The scorers that give every user the same list: all-time popularity, and what is trending."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from recsweep.data import Histories, Interactions, Scale, TrainingInfo
from recsweep.data.times import DAY
from recsweep.scorers.base import Scorer, ScorerState
from recsweep.util.arrays import Floats, Mask

_YEAR = 365  # days


@dataclass
class ItemScores(Scorer):
    """One score for each item, whoever asks."""

    kind: ClassVar[str] = "item scores"

    values: Floats

    @property
    def reads_history(self) -> bool:
        """False, as every user gets the same scores."""
        return False

    @classmethod
    def trending(cls, rows: Interactions, liked: Mask, training: TrainingInfo, half_life: float | None) -> Self:
        """Count each item's positive training rows, each halved for every `half_life` days of its age.

        A row counts with the weight of its event type. Times that are not dates have no days, so the whole training
        period then counts as a year.
        """
        assert rows.times is not None
        if training.now is None:
            ages = (rows.times.max() - rows.times) * (_YEAR / (np.ptp(rows.times) or 1))
        else:
            ages = np.maximum(training.now - rows.times, 0) / DAY
        weights = liked * training.weights_of(rows) * np.exp2(-ages / (half_life or np.inf))
        return cls(np.bincount(rows.items, weights, minlength=training.shape[1]).astype(np.float32))

    def scores(self, histories: Histories) -> Floats:
        """Repeat the items' scores for each history."""
        return np.tile(self.values, (len(histories), 1))

    def predict(self, histories: Histories, pairs: Interactions, scale: Scale) -> Floats:
        """Return each pair's item's score, for an unknown user too. An unknown item gets 0."""
        is_item = (pairs.items >= 0) & (pairs.items < len(self.values))
        return np.where(is_item, self.values.take(pairs.items, mode="clip"), 0).astype(np.float64)

    def state(self) -> ScorerState:
        """Return what `restore` needs."""
        return ScorerState({}, {"item_scores": self.values})

    @classmethod
    def restore(cls, state: ScorerState, shape: tuple[int, int]) -> Self:
        """Rebuild a saved scorer."""
        if state.arrays["item_scores"].shape != shape[1:]:
            raise ValueError("its ids and its scores differ in number")
        return cls(state.arrays["item_scores"])
