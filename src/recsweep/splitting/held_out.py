"""Held-out interactions, with the histories that their users are scored from."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse

from recsweep.data import Counts, Histories, Interactions, Scale
from recsweep.util.arrays import Mask
from recsweep.util.memo import Memo


@dataclass(frozen=True)
class HeldOutSet:
    """A validation or test set.

    Attributes:
        interactions: The rows to predict, on the data's own scale.
        scale: That scale, which says which of them are relevant.
        histories: The input of the scorer. A user of `interactions` is a place in them.
        is_test: Whether every user is scored. Validation may take a sample.
        also_seen: Any interactions that lists must leave out, although the scorer is not given them.
        memo: A cache for what does not depend on the scorer.
    """

    interactions: Interactions
    scale: Scale
    histories: Histories
    is_test: bool
    also_seen: Interactions | None = None
    memo: Memo = field(default_factory=Memo)

    @property
    def liked(self) -> Mask:
        """Which of the interactions are positive, and of a target event."""
        return self.memo("liked", lambda: self.scale.liked(self.interactions.values) & self.interactions.is_target)

    @property
    def counts(self) -> Counts:
        """The number of training interactions of each user and of each item."""
        return self.histories.training.counts

    def seen(self) -> sparse.csr_array:
        """Build the matrix `Histories.seen`, together with the rows that are `also_seen`."""
        if not self.also_seen:
            return self.histories.seen
        parts = (self.histories.sequences.interactions(), self.also_seen)
        history, others = (replace(rows, values=rows.is_target.astype(np.float32)) for rows in parts)
        return (history + others).totals(self.histories.shape)
