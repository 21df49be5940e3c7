"""The scorer of a ranking FM, in which a user's factors are pooled from the items in their history."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from recsweep.data import Counts, Histories, Interactions, Scale
from recsweep.scorers.base import KnownIds, ScorerState
from recsweep.scorers.linear import EmbeddingScorer, ItemToItem
from recsweep.scorers.similarity import normalise_rows
from recsweep.util.arrays import Floats, Ints


@dataclass
class PooledFactors(EmbeddingScorer, ItemToItem):
    """Factors in which a user is represented by the items that they have interacted with.

        score(u, i) = item_bias[i] + p[u]·q[i]
        p[u] = Σ_j X(u,j)·y[j] / ‖X(u)‖ + the term of u's attributes

    Dividing by ‖X(u)‖ keeps a long history from weighing more merely because of its length.

    Attributes:
        item_bias: Each item's bias.
        y: Each item's factors as part of a history.
        usual: The attribute term of a new user, which is the mean of that term over the trained users.
    """

    kind: ClassVar[str] = "pooled factors"

    item_bias: Floats
    y: Floats
    usual: Floats

    def predict(self, histories: Histories, pairs: Interactions, scale: Scale) -> Floats:
        """Score given pairs. An item's bias counts for an unknown user too."""
        is_item = (pairs.items >= 0) & (pairs.items < len(self.q))
        return super().predict(histories, pairs, scale) + is_item * self.item_bias.take(pairs.items, mode="clip")

    def known(self, counts: Counts) -> KnownIds:
        """Mark the known ids, including those without interactions whose attributes gave them factors or a bias."""
        trained = super().known(counts)
        return KnownIds(trained.users | self.p.any(axis=1), trained.items | (self.item_bias != 0))

    def scores(self, histories: Histories) -> Floats:
        """Multiply the users' factors with every item's, and add the items' biases."""
        scores = super().scores(histories)
        scores += self.item_bias
        return scores

    def _weights_of(self, items: Ints) -> Floats:
        return self.q[items] @ self.y.T

    def _fold_in(self, histories: Histories) -> Floats:
        """Pool each history into user factors. A known user keeps the term of their attributes."""
        from_attributes = self.p[histories.users] - self._pooled(replace(histories, added=None))
        return self._pooled(histories) + np.where(histories.users[:, None] < 0, self.usual, from_attributes)

    def _pooled(self, histories: Histories) -> Floats:
        return normalise_rows(self.weighting.of_histories(histories)) @ self.y

    def state(self) -> ScorerState:
        """Return what `restore` needs."""
        return self._state({}, item_bias=self.item_bias, p=self.p, q=self.q, y=self.y, usual=self.usual)

    @classmethod
    def restore(cls, state: ScorerState, shape: tuple[int, int]) -> Self:
        """Rebuild a saved scorer."""
        users, items = shape
        width = len(state.arrays["usual"])
        shapes = {"p": (users, width), "q": (items, width), "y": (items, width)}
        return cls._restore(state, {**shapes, "item_bias": (items,), "usual": (width,)})
