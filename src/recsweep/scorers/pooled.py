"""Factors whose users are the sum of what they have had: the fitted form of an FM that ranks."""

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
    """score(u, i) = item_bias[i] + p[u]·q[i], where p[u] = Σ_j X(u,j)·y[j] / ‖X(u)‖ + what u's attributes add.

    By that divisor, a long history weighs no more than its direction deserves.
    A new user has `usual` for that last term: its mean over the trained users.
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
        """Attributes give factors and a bias to an id without rows."""
        rated = super().known(counts)
        return KnownIds(rated.users | self.p.any(axis=1), rated.items | (self.item_bias != 0))

    def scores(self, histories: Histories) -> Floats:
        scores = super().scores(histories)
        scores += self.item_bias
        return scores

    def _weights_of(self, items: Ints) -> Floats:
        return self.q[items] @ self.y.T

    def _fold_in(self, histories: Histories) -> Floats:
        """Pool each history. A known user keeps what their own attributes add."""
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
