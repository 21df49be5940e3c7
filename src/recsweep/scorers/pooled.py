"""Factors whose users are the sum of what they have had: the fitted form of an FM that ranks."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

from recsweep.data.scale import Scale
from recsweep.data.training_set import Counts
from recsweep.kernels.dense import paired_products
from recsweep.scorers.base import KnownIds, ScorerState, TrainingInfo, Update
from recsweep.scorers.linear import ItemToItem, Profiles, require_shapes
from recsweep.scorers.similarity import cosines_with, normalise_rows, unit_rows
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

    def predict(self, users: Ints, items: Ints, scale: Scale) -> Floats:
        """An item's bias counts for an unknown user too."""
        is_item = (items >= 0) & (items < len(self.q))
        return super().predict(users, items, scale) + is_item * self.item_bias.take(items, mode="clip")

    def updated(self, update: Update, training: TrainingInfo) -> Self:
        """The user keeps what their own attributes add."""
        pooled_before = normalise_rows(self.profiles.matrix[[update.user]]) @ self.y
        updated = super().updated(update, training)
        return replace(updated, p=updated.p - self.usual + self.p[update.user] - pooled_before)

    def similarities(self, item: int) -> Floats | None:
        return cosines_with(self._unit, item)

    def known(self, counts: Counts) -> KnownIds:
        """Attributes give factors and a bias to an id without rows."""
        rated = super().known(counts)
        return KnownIds(rated.users | self.p.any(axis=1), rated.items | (self.item_bias != 0))

    @cached_property
    def _unit(self) -> Floats:
        return unit_rows(self.q)

    def _scores(self, users: Ints) -> Floats:
        scores = self.p[users] @ self.q.T
        scores += self.item_bias
        return scores

    def _pair_scores(self, users: Ints, items: Ints) -> Floats:
        return paired_products(self.p, users, self.q, items)

    def _weights_of(self, items: Ints) -> Floats:
        return self.q[items] @ self.y.T

    def _for(self, profiles: Profiles) -> Self:
        return replace(self, profiles=profiles, p=normalise_rows(profiles.matrix) @ self.y + self.usual)

    def _own_state(self) -> ScorerState:
        return ScorerState(
            {}, {"item_bias": self.item_bias, "p": self.p, "q": self.q, "y": self.y, "usual": self.usual}
        )

    @classmethod
    def _restored(cls, profiles: Profiles, state: ScorerState) -> Self:
        users, items = profiles.matrix.shape
        width = len(state.arrays["usual"])
        shapes = {"item_bias": (items,), "p": (users, width), "q": (items, width), "y": (items, width)}
        require_shapes(state.arrays, **shapes)
        return cls(profiles, usual=state.arrays["usual"], **{name: state.arrays[name] for name in shapes})
