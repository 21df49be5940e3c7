"""A dense items x items matrix of weights: the fitted form of EASE."""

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
    """`weights` is W, in whole strips."""

    kind: ClassVar[str] = "item weights"

    weights: Floats

    def similarities(self, item: int) -> Floats | None:
        """√(W(i,j)·W(j,i)): the cosine of what is left of two items once all the others have explained their part."""
        column = self.weights[:, item]
        products = np.maximum(column, 0) * self.weights[item, : len(column)]
        return np.where(products > 0, np.sqrt(np.abs(products)), -np.inf) if products.any() else None

    def scores(self, histories: Histories) -> Floats:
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
