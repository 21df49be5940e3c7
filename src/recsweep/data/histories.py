"""The users that a scorer is asked about. A trained user, a held-out user and a request all become `Histories`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from recsweep.data.counts import Counts
from recsweep.data.events import EventTypes
from recsweep.data.interactions import Interactions
from recsweep.data.scale import Scale
from recsweep.data.sequences import Sequences
from recsweep.util.arrays import Floats, Ints, Mask


@dataclass(frozen=True)
class TrainingInfo:
    """What a scorer was trained on.

    Attributes:
        scale: The scale of the values.
        counts: The number of training interactions of each user and item.
        sequences: Returns those interactions by user. They are sorted only if a scorer reads them.
        for_ranking: Whether the scorer was trained to rank, in which case its scores are not ratings.
        cutoff: The time of the newest interaction, or None without times.
        now: The date from which ages count, or None if the times are not dates. A few outliers may be later.
        noise: The variance of a rating model's validation errors on the 1-5 scale, for fold-in.
        ties_together: Whether a user's interactions with equal times are one basket (`data.ties=together`).
        first_seen: Each item's first position in these interactions, if it is to order equally popular items.
        events: The event types of these interactions.
        event_weights: The weight of each of `events.others`, in the view that one model has of the data.
    """

    scale: Scale
    counts: Counts
    sequences: Callable[[], Sequences]
    for_ranking: bool = False
    cutoff: float | None = None
    now: float | None = None
    noise: float = 1.0
    ties_together: bool = True
    first_seen: Ints | None = None
    events: EventTypes = field(default_factory=EventTypes)
    event_weights: Mapping[str, float] = field(default_factory=dict)

    @property
    def shape(self) -> tuple[int, int]:
        """The number of users and of items."""
        return len(self.counts.users), len(self.counts.items)

    @cached_property
    def popularity(self) -> Ints:
        """Each item's number of target events, which without event types are all its interactions."""
        if not self.events.others:
            return self.counts.items
        rows = self.sequences()
        return np.bincount(rows.items[rows.events == 0], minlength=self.shape[1])

    @cached_property
    def by_popularity(self) -> Ints:
        """The items, the most popular first."""
        tie_breakers = () if self.first_seen is None else (self.first_seen,)
        return np.lexsort((*tie_breakers, -self.popularity)).astype(np.int32)

    def weights_of(self, rows: Interactions) -> Floats:
        """Return the weight of each row's event type: 1 for the target, and 0 for a type without a weight."""
        if rows.events is None:
            return np.ones(len(rows), np.float32)
        return np.array([1, *(self.event_weights.get(name, 0) for name in self.events.others)], np.float32)[rows.events]

    def weigh(self, rows: Interactions) -> Interactions:
        """Multiply each count by the weight of its event type, and drop the rows whose weight is 0."""
        weights = self.weights_of(rows)
        return replace(rows, values=rows.values * weights)[weights > 0]


@dataclass(frozen=True)
class Histories:
    """A batch of users, each with their interactions in chronological order. Indexing selects users.

    A history is the user's training interactions, followed by any `added` ones. The rows are gathered when first
    read, so a scorer that only looks up its users' factors pays nothing for them.

    Attributes:
        training: What the scorer was trained on.
        users: Each user's index in training, or -1 for a new user.
        added: For each user, the interactions that the scorer was not trained on.
        context: The code of each context field that they are asked in, with -1 for a field's average.
    """

    training: TrainingInfo
    users: Ints
    added: Sequences | None = None
    context: Ints | None = field(default=None, kw_only=True)

    @classmethod
    def of_all_users(cls, training: TrainingInfo, added: Interactions | None = None) -> Self:
        """Make the histories of every user of the training data, in the order of their indices."""
        user_count, _ = training.shape
        return cls(training, np.arange(user_count, dtype=np.int32), Sequences.of(added, user_count) if added else None)

    def __len__(self) -> int:
        return len(self.users)

    def __getitem__(self, rows: Ints) -> Self:
        return replace(self, users=self.users[rows], added=None if self.added is None else self.added[rows])

    @property
    def shape(self) -> tuple[int, int]:
        """The number of users in the batch, and of all items."""
        return len(self), self.training.shape[1]

    @cached_property
    def is_training_data(self) -> bool:
        """Whether these are all the trained users, in order and with nothing added."""
        return self.added is None and np.array_equal(self.users, np.arange(self.training.shape[0]))

    @cached_property
    def needs_fold_in(self) -> Mask:
        """The users that training did not see as they are now: new users, and those with added interactions."""
        return self.users < 0 if self.added is None else (self.users < 0) | (self.added.lengths > 0)

    @cached_property
    def sequences(self) -> Sequences:
        """Each user's interactions, oldest first, on the data's own scale, and weighed by any event weights."""
        if not self.training.event_weights:
            return self._unweighted()
        return Sequences.of_sorted(self.training.weigh(self._unweighted().interactions()), len(self))

    def _unweighted(self) -> Sequences:
        trained = self.training.sequences()
        if self.is_training_data:
            return trained
        if self.added is None:
            return trained[self.users]
        earlier = trained[self.users].interactions()
        added = self.added.interactions()
        if earlier and not self.training.scale.is_implicit:
            earlier = earlier[~_replaced(earlier, added, self.training.scale)]
        return Sequences.of(earlier + added, len(self))

    @cached_property
    def matrix(self) -> sparse.csr_array:
        """The histories as a users x items matrix of each pair's total count, or of its highest rating."""
        rows = self.sequences.interactions()
        totals = rows.totals(self.shape)
        if self.training.scale.is_implicit or totals.nnz == len(rows):
            return totals
        return rows[rows.last_of_each_pair(rows.values)].totals(self.shape)

    @property
    def seen(self) -> sparse.csr_array:
        """A matrix with an entry for each interaction, repeats unmerged: 1 for a target event, and 0 for another."""
        rows = self.sequences
        is_target = np.ones(len(rows.items), bool) if rows.events is None else rows.events == 0
        return sparse.csr_array((is_target.astype(np.float32), rows.items, rows.starts), self.shape)


def _replaced(earlier: Interactions, added: Interactions, scale: Scale) -> Mask:
    """Mark the earlier ratings that added ones replace: the pair's highest, or after a dislike all of the pair's."""
    pairs = earlier.pairs()
    replaced = np.isin(pairs, added.pairs()[~scale.liked(added.values)])
    highest = earlier.last_of_each_pair(earlier.values)
    replaced[highest] = np.isin(pairs[highest], added.pairs())
    return replaced
