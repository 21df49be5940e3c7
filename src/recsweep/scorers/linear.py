"""Base classes for scorers whose score is a sum over the user's history, so each past item's contribution is known."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from recsweep.data import Histories
from recsweep.kernels.compiling import kernel
from recsweep.kernels.dense import paired_products
from recsweep.kernels.products import Compressed, compressed
from recsweep.kernels.selection import keep_best
from recsweep.scorers.base import Scorer, ScorerState, by_blocks
from recsweep.scorers.similarity import cosines_with, unit_rows
from recsweep.scorers.weighting import Weighting
from recsweep.util.arrays import Floats, Ints


@dataclass
class LinearScorer(Scorer):
    """A scorer with score(u, i) = Σ_j X(u,j)·W(j,i), plus at most a term that does not depend on the history."""

    weighting: Weighting

    def _state(self, values: Mapping[str, Any], **arrays: Any) -> ScorerState:
        """Add the weighting to a subclass's state."""
        return ScorerState({**values, "weighting": asdict(self.weighting)}, arrays)

    @classmethod
    def _restore(cls, state: ScorerState, shapes: Mapping[str, tuple[int, ...]], **others: Any) -> Self:
        """Rebuild a subclass from the arrays named in `shapes`, which are checked first, as kernels trust them."""
        arrays = {name: state.arrays[name] for name in shapes}
        for name, array in arrays.items():
            if array.shape != shapes[name] or array.dtype != np.float32 or not array.flags.c_contiguous:
                raise ValueError(f"its ids and its {name} differ in number")
        return cls(Weighting(**state.values["weighting"]), **arrays, **others)


@dataclass
class EmbeddingScorer(LinearScorer):
    """A scorer with score(u, i) = p[u]·q[i]. A trained user's p is looked up, and any other user is folded in."""

    p: Floats
    q: Floats

    def scores(self, histories: Histories) -> Floats:
        """Multiply the users' factors with every item's."""
        return self._user_factors(histories) @ self.q.T

    def similarities(self, item: int) -> Floats | None:
        """Return the cosines between the items' factors."""
        return cosines_with(self._unit, item)

    @abstractmethod
    def _fold_in(self, histories: Histories) -> Floats:
        """Compute the factors of these users from their histories."""

    @cached_property
    def _unit(self) -> Floats:
        return unit_rows(self.q)

    def _pair_scores(self, histories: Histories, users: Ints, items: Ints) -> Floats:
        return paired_products(self._user_factors(histories), users, self.q, items)

    def _user_factors(self, histories: Histories) -> Floats:
        if histories.is_training_data:
            return self.p
        p = self.p[histories.users]
        if len(changed := np.flatnonzero(histories.needs_fold_in)):
            p[changed] = self._fold_in(histories[changed])
        return p


@dataclass
class ItemToItem(LinearScorer):
    """A linear scorer whose W is the same for every user."""

    @abstractmethod
    def _weights_of(self, items: Ints) -> Floats:
        """Return these columns of W, as rows."""

    def reasons(self, histories: Histories, lists: Ints, liked: sparse.csr_array, count: int) -> Ints:
        """Explain each item by the liked items that add the largest positive terms to its score."""
        terms = compressed(self.weighting.of_histories(histories).multiply(liked > 0).tocsr())
        users, ranks = np.nonzero(lists >= 0)
        reasons = np.full((*lists.shape, count), -1, np.int32)
        for block, rows, places in by_blocks(lists[users, ranks], liked.shape[1]):
            weights = np.ascontiguousarray(self._weights_of(block))
            reasons[users[rows], ranks[rows]] = _largest_terms(terms, users[rows], weights, places, count)
        return reasons


@kernel
def _largest_terms(histories: Compressed, users: Ints, weights: Floats, places: Ints, count: int) -> Ints:
    largest = np.empty((len(users), count), np.int32)
    best = np.empty(count, np.float32)
    terms = np.empty(weights.shape[1], np.float32)
    for row in range(len(users)):
        start = histories.starts[users[row]]
        items = histories.columns[start : histories.starts[users[row] + 1]]
        for n in range(len(items)):
            terms[n] = histories.values[start + n] * weights[places[row], items[n]]
        keep_best(terms[: len(items)], items, 0.0, best, largest[row])
    return largest
