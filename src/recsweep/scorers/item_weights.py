"""A dense items x items matrix of weights: the fitted form of EASE."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from recsweep.kernels.dense import STRIP, times
from recsweep.scorers.base import ScorerState
from recsweep.scorers.linear import ItemToItem, Profiles, require_shapes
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

    def _scores(self, users: Ints) -> Floats:
        return times(self.profiles.matrix[users], self.weights)[:, : len(self.weights)]

    def _weights_of(self, items: Ints) -> Floats:
        return self.weights[:, items].T

    def _own_state(self) -> ScorerState:
        return ScorerState({}, {"weights": self.weights})

    @classmethod
    def _restored(cls, profiles: Profiles, state: ScorerState) -> Self:
        items = profiles.matrix.shape[1]
        require_shapes(state.arrays, weights=(items, items + -items % STRIP))
        return cls(profiles, state.arrays["weights"])
