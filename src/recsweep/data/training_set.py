"""The data that a model trains on."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from recsweep.data.counts import Counts
from recsweep.data.entities import Entities
from recsweep.data.histories import Histories, TrainingInfo
from recsweep.data.interactions import Interactions
from recsweep.util.arrays import Mask
from recsweep.util.memo import Memo

EVENT_WEIGHTINGS_KEPT = 2  # the best trial's, and the one that is being tried


@dataclass(frozen=True)
class TrainingSet:
    """Everything that a model sees of one fold.

    Attributes:
        ratings: The training interactions of any kind of data, shuffled. Their values are ratings mapped to 1-5, or
            else counts. Plug-ins know the attribute by this name.
        liked: Which of them are positive: a click, a rating above `data.liked_above`, or any implicit feedback.
        users: The users' ids and attributes.
        items: The items' ids and attributes.
        info: The scale, the counts and the time span of these interactions.
        context_sizes: The number of values of each field of `ratings.context`.
        memo: A cache, shared by all trials, for what depends on this fold alone, such as the item graph.
        unweighted: The interactions as they were before `weighted`, if it made this set.
    """

    ratings: Interactions
    liked: Mask
    users: Entities
    items: Entities
    info: TrainingInfo
    context_sizes: tuple[int, ...] = ()
    memo: Memo = field(default_factory=Memo)
    unweighted: Interactions | None = None

    @property
    def shape(self) -> tuple[int, int]:
        """The number of users and of items."""
        return self.info.shape

    @property
    def mean(self) -> float:
        """The mean of `ratings.values`."""
        return self.memo("mean", lambda: float(self.ratings.values.mean(dtype=np.float64)))

    @property
    def counts(self) -> Counts:
        """The number of interactions of each user and of each item."""
        return self.info.counts

    @property
    def histories(self) -> Histories:
        """The same interactions by user, in chronological order. They are shared between trials."""
        return Histories.of_all_users(self.info)

    def weighted(self, event_weights: Mapping[str, float]) -> Self:
        """Return the implicit feedback as a model with these event weights sees it, in place of any earlier weights."""
        info = replace(self.info, event_weights=event_weights)
        unweighted = self.ratings if self.unweighted is None else self.unweighted
        ratings = info.weigh(unweighted)
        memo = self.memo.recent("events", tuple(event_weights.items()), EVENT_WEIGHTINGS_KEPT)
        liked = np.ones(len(ratings), bool)
        return replace(self, ratings=ratings, liked=liked, info=info, memo=memo, unweighted=unweighted)

    def copy(self) -> Self:
        """Return a copy whose interactions, attributes and counts can be changed. It shares the memo."""
        users, items = (replace(each, attributes=copy.deepcopy(each.attributes)) for each in (self.users, self.items))
        ratings, liked, counts = copy.deepcopy((self.ratings, self.liked, self.counts))
        info = replace(self.info, counts=counts)
        return replace(self, ratings=ratings, liked=liked, users=users, items=items, info=info)
