"""The scorer of EASE: a dense items x items matrix of weights."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from recsweep.data import Histories
from recsweep.kernels.dense import STRIP, times
from recsweep.scorers.base import ScorerState
from recsweep.scorers.linear import ItemToItem
from recsweep.util.arrays import Floats, Ints


@dataclass
class ItemWeights(ItemToItem):
    """An item-to-item scorer that stores W. `weights` is W, with its rows padded to a multiple of `STRIP` columns."""

    kind: ClassVar[str] = "item weights"

    weights: Floats

    def similarities(self, item: int) -> Floats | None:
        """Return √(W(i,j)·W(j,i)), the cosine between two items' residuals after regressing on all other items."""
        column = self.weights[:, item]
        products = np.maximum(column, 0) * self.weights[item, : len(column)]
        return np.where(products > 0, np.sqrt(np.abs(products)), -np.inf) if products.any() else None

    def scores(self, histories: Histories) -> Floats:
        """Multiply each user's weighted history by W."""
        return times(self.weighting.of_histories(histories), self.weights)[:, : len(self.weights)]

    def _weights_of(self, items: Ints) -> Floats:
        return self.weights[:, items].T

    def state(self) -> ScorerState:
        """Return what `restore` needs."""
        return self._state({}, weights=self.weights)

    @classmethod
    def restore(cls, state: ScorerState, shape: tuple[int, int]) -> Self:
        """Rebuild a saved scorer."""
        _, items = shape
        return cls._restore(state, {"weights": (items, items + -items % STRIP)})
