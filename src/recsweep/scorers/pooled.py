"""Factors whose users are the sum of what they have had: the fitted form of an FM that ranks."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from recsweep.data.counts import Counts
from recsweep.data.histories import Histories
from recsweep.data.interactions import Interactions
from recsweep.data.scale import Scale
from recsweep.kernels.dense import paired_products
from recsweep.scorers.base import KnownIds, ScorerState, require_shapes
from recsweep.scorers.linear import ItemToItem
from recsweep.scorers.similarity import cosines_with, normalise_rows, unit_rows
from recsweep.scorers.weighting import Weighting
from recsweep.util.arrays import Floats, Ints


@dataclass
class PooledFactors(ItemToItem):
    """score(u, i) = item_bias[i] + p[u]·q[i], where p[u] = Σ_j X(u,j)·y[j] / ‖X(u)‖ + what u's attributes add.

    By that divisor, a long history weighs no more than its direction deserves.
    A new user has `usual` for that last term: its mean over the trained users.
    """

    kind: ClassVar[str] = "pooled factors"

    item_bias: Floats
    p: Floats
    q: Floats
    y: Floats
    usual: Floats

    def predict(self, histories: Histories, pairs: Interactions, scale: Scale) -> Floats:
        """Score given pairs. An item's bias counts for an unknown user too."""
        is_item = (pairs.items >= 0) & (pairs.items < len(self.q))
        return super().predict(histories, pairs, scale) + is_item * self.item_bias.take(pairs.items, mode="clip")

    def similarities(self, item: int) -> Floats | None:
        return cosines_with(self._unit, item)

    def known(self, counts: Counts) -> KnownIds:
        """Attributes give factors and a bias to an id without rows."""
        rated = super().known(counts)
        return KnownIds(rated.users | self.p.any(axis=1), rated.items | (self.item_bias != 0))

    @cached_property
    def _unit(self) -> Floats:
        return unit_rows(self.q)

    def scores(self, histories: Histories) -> Floats:
        scores = self._user_factors(histories) @ self.q.T
        scores += self.item_bias
        return scores

    def _pair_scores(self, histories: Histories, users: Ints, items: Ints) -> Floats:
        return paired_products(self._user_factors(histories), users, self.q, items)

    def _weights_of(self, items: Ints) -> Floats:
        return self.q[items] @ self.y.T

    def _user_factors(self, histories: Histories) -> Floats:
        """Look up the trained users' factors, and pool the others'. A known user keeps what their attributes add."""
        if histories.is_training_data:
            return self.p
        p = self.p[histories.users]
        if len(changed := np.flatnonzero(histories.needs_fold_in)):
            own = histories[changed]
            from_attributes = p[changed] - self._pooled(replace(own, added=None))
            p[changed] = self._pooled(own) + np.where(own.users[:, None] < 0, self.usual, from_attributes)
        return p

    def _pooled(self, histories: Histories) -> Floats:
        return normalise_rows(self.weighting.of_histories(histories)) @ self.y

    def _own_state(self) -> ScorerState:
        return ScorerState(
            {}, {"item_bias": self.item_bias, "p": self.p, "q": self.q, "y": self.y, "usual": self.usual}
        )

    @classmethod
    def _restored(cls, weighting: Weighting, state: ScorerState, shape: tuple[int, int]) -> Self:
        users, items = shape
        width = len(state.arrays["usual"])
        shapes = {"item_bias": (items,), "p": (users, width), "q": (items, width), "y": (items, width)}
        require_shapes(state.arrays, **shapes)
        return cls(weighting, usual=state.arrays["usual"], **{name: state.arrays[name] for name in shapes})
