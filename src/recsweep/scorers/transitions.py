"""The scorer of the transitions model: sparse weights from each item to the items that come soon after it."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from scipy import sparse

from recsweep.data import Histories, Interactions
from recsweep.data.baskets import begins_basket
from recsweep.kernels.compiling import kernel
from recsweep.kernels.products import Compressed, compressed
from recsweep.kernels.selection import keep_best
from recsweep.scorers.base import Scorer, ScorerState, sparse_arrays, sparse_from
from recsweep.util.arrays import Floats, Ints

RECENT_ITEMS = 50


def ordered_rows(histories: Histories) -> Interactions:
    """Return the rows that the model reads, by user and oldest first: the positive ones whose item was trained on."""
    rows = histories.sequences.interactions()
    training = histories.training
    return rows[training.scale.liked(rows.values) & (training.counts.items[rows.items] > 0)]


@dataclass
class TransitionWeights(Scorer):
    """A sum over the end of the user's history, in which later items weigh more.

        score(u, i) = Σ_j age_j^-recency · W(j,i)

    The items j of the last basket have age 1, those of the basket before it age 2, and so on. Whole baskets are read,
    until they hold `RECENT_ITEMS` items. With event types, each term is multiplied by its event's weight.

    Attributes:
        weights: W.
        forward: For each stored entry of W, how much more often than usual item i comes after item j.
        recency: How quickly an item's weight falls with its age.
    """

    kind: ClassVar[str] = "transitions"

    weights: sparse.csr_array
    forward: Floats
    recency: float

    def scores(self, histories: Histories) -> Floats:
        """Multiply each user's recent items by W."""
        scores = np.zeros(histories.shape, np.float32)
        _add_rows(compressed(self._recent(histories)), self._compressed, np.zeros(histories.shape[1]), scores)
        return scores

    def similarities(self, item: int) -> Floats | None:
        """Return each item's share of the weight of all that comes after this item."""
        span = slice(*self.weights.indptr[item : item + 2])
        forward = self.forward[span]
        if not forward.any():
            return None
        shares = np.full(self.weights.shape[1], -np.inf, np.float32)
        shares[self.weights.indices[span]] = np.where(forward > 0, forward / forward.sum(), -np.inf)
        return shares

    @property
    def similarity_meaning(self) -> str:
        """That its similar items follow the given one."""
        return "This model lists what often comes next. The last column is each item's share of what follows."

    def reasons(self, histories: Histories, lists: Ints, liked: sparse.csr_array, count: int) -> Ints:
        """Explain each item by the recent items that add the largest terms to its score. All of them are liked."""
        reasons = np.full((*lists.shape, count), -1, np.int32)
        places = np.full(histories.shape[1], -1, np.int32)
        _largest_terms(compressed(self._recent(histories)), self._compressed, lists.astype(np.int32), places, reasons)
        return reasons

    def state(self) -> ScorerState:
        """Return what `restore` needs."""
        return ScorerState({"recency": self.recency}, {**sparse_arrays("next", self.weights), "forward": self.forward})

    @classmethod
    def restore(cls, state: ScorerState, shape: tuple[int, int]) -> Self:
        """Rebuild a saved scorer."""
        weights = sparse_from("next", state.arrays, (shape[1], shape[1]))
        if state.arrays["forward"].shape != (weights.nnz,):
            raise ValueError("its two sets of weights differ in number")
        return cls(weights, state.arrays["forward"], state.values["recency"])

    @cached_property
    def _compressed(self) -> Compressed:
        return compressed(self.weights)

    def _recent(self, histories: Histories) -> sparse.csr_array:
        """Build the users x items matrix of each recent item's age^-recency, summed over its repeats."""
        rows = ordered_rows(histories)
        begins = begins_basket(rows, histories.training.ties_together)
        baskets = np.cumsum(begins)
        basket_ends = np.append(np.flatnonzero(begins), len(rows))[baskets]
        user_ends = np.cumsum(np.bincount(rows.users))[rows.users]
        recent = np.flatnonzero(user_ends - basket_ends < RECENT_ITEMS)
        ages = 1.0 + baskets[user_ends[recent] - 1] - baskets[recent]
        weights = ages**-self.recency * histories.training.weights_of(rows)[recent]
        return sparse.csr_array((weights, (rows.users[recent], rows.items[recent])), histories.shape)


@kernel
def _add_rows(histories: Compressed, weights: Compressed, sums: Floats, scores: Floats) -> None:
    """Fill `scores` with histories @ weights. Summing in double precision keeps the items' order from deciding ties."""
    for user in range(len(scores)):
        span = range(histories.starts[user], histories.starts[user + 1])
        for n in span:
            source = histories.columns[n]
            factor = np.float64(histories.values[n])
            for m in range(np.uint64(weights.starts[source]), np.uint64(weights.starts[source + 1])):
                sums[np.uint32(weights.columns[m])] += factor * weights.values[m]
        for n in span:
            source = histories.columns[n]
            for m in range(np.uint64(weights.starts[source]), np.uint64(weights.starts[source + 1])):
                item = np.uint32(weights.columns[m])
                scores[user, item] += sums[item]
                sums[item] = 0


@kernel
def _largest_terms(histories: Compressed, weights: Compressed, lists: Ints, places: Ints, reasons: Ints) -> None:
    """Fill `reasons`. `places` is scratch space, which holds each item's place in the current list, or else -1."""
    best = np.empty(reasons.shape[2], np.float32)
    for user in range(len(lists)):
        span = slice(histories.starts[user], histories.starts[user + 1])
        sources, factors = histories.columns[span], histories.values[span]
        terms = np.zeros((lists.shape[1], len(sources)), np.float32)
        for place, item in enumerate(lists[user]):
            if item >= 0:
                places[item] = place
        for n, source in enumerate(sources):
            for m in range(weights.starts[source], weights.starts[source + 1]):
                if places[weights.columns[m]] >= 0:
                    terms[places[weights.columns[m]], n] = factors[n] * weights.values[m]
        for place, item in enumerate(lists[user]):
            if item >= 0:
                places[item] = -1
                keep_best(terms[place], sources, 0.0, best, reasons[user, place])
