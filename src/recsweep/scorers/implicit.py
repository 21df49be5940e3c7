"""The scorer of iALS, in which a user's factors are the solution of a ridge regression on their history."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse

from recsweep.data import Histories
from recsweep.kernels.compiling import kernel, subroutine
from recsweep.kernels.products import Compressed, compressed
from recsweep.kernels.selection import keep_best
from recsweep.kernels.small import padded, product, ridge_solution
from recsweep.scorers.base import ScorerState
from recsweep.scorers.linear import EmbeddingScorer
from recsweep.util.arrays import Floats, Ints


class Penalties(NamedTuple):
    """The regularisation of iALS.

    Attributes:
        penalty: λ, the strength of the regularisation.
        unseen_weight: α0, the weight of unobserved pairs.
        items: The number of items that were trained.
    """

    penalty: float
    unseen_weight: float
    items: int


class _Ridge(NamedTuple):
    """The diagonal part of A: the term that all users share, and what each item of a history adds to it."""

    shared: Floats
    per_item: float


@dataclass
class ImplicitFactors(EmbeddingScorer):
    """The factors of iALS, with exact fold-in and explanations.

        score(u, i) = p[u]·q[i]
        p[u] = A⁻¹·Σ_j X(u,j)·q[j]
        A = Σ_j X(u,j)·q[j]·q[j]ᵀ + α0·QᵀQ + λ·(n + α0·items)·I

    Here n is the number of items in the user's history. For this user, W(j,i) = q[j]·A⁻¹·q[i].

    Attributes:
        variances: The diagonal of QᵀQ, which is a diagonal matrix.
        penalties: λ, α0 and the number of items.
    """

    kind: ClassVar[str] = "implicit factors"

    variances: Floats
    penalties: Penalties

    def reasons(self, histories: Histories, lists: Ints, liked: sparse.csr_array, count: int) -> Ints:
        """Explain each item by the liked items that add the largest positive terms to its score."""
        weighted = compressed(self.weighting.of_histories(histories))
        return _largest_terms(weighted, compressed(liked), self.q, self._ridge, lists.astype(np.int32), count)

    @cached_property
    def _ridge(self) -> _Ridge:
        penalty, unseen_weight, item_count = self.penalties
        return _Ridge(unseen_weight * (self.variances + penalty * item_count), penalty)

    def _fold_in(self, histories: Histories) -> Floats:
        """Solve each user's ridge regression exactly."""
        factors = np.zeros((len(histories), self.q.shape[1]), np.float32)
        _solve_users(compressed(self.weighting.of_histories(histories)), self.q, self._ridge, factors)
        return factors

    def state(self) -> ScorerState:
        """Return what `restore` needs."""
        return self._state({"penalties": self.penalties._asdict()}, p=self.p, q=self.q, variances=self.variances)

    @classmethod
    def restore(cls, state: ScorerState, shape: tuple[int, int]) -> Self:
        """Rebuild a saved scorer."""
        width = len(state.arrays["variances"])
        shapes = {"p": (shape[0], width), "q": (shape[1], width), "variances": (width,)}
        return cls._restore(state, shapes, penalties=Penalties(**state.values["penalties"]))


@kernel
def _solve_users(histories: Compressed, q: Floats, ridge: _Ridge, factors: Floats) -> None:
    """Compute p[u] = D^-½·(ZᵀZ + I)⁻¹·Zᵀ·√X(u), or the equal D^-½·Zᵀ·(ZZᵀ + I)⁻¹·√X(u) for a short history."""
    for user in range(len(factors)):
        span = slice(histories.starts[user], histories.starts[user + 1])
        items = histories.columns[span]
        scales, roots, z, z_transposed = _whitened(items, histories.values[span], q, ridge)
        column = padded(len(items), 1)
        for n in range(len(items)):
            column[n, 0] = roots[n]
        if len(items) < len(scales):
            solved = product(z_transposed, ridge_solution(product(z, z_transposed), column))
        else:
            solved = ridge_solution(product(z_transposed, z), product(z_transposed, column))
        for f in range(len(scales)):
            factors[user, f] = scales[f] * solved[f, 0]


@subroutine
def _whitened(items: Ints, weights: Floats, q: Floats, ridge: _Ridge) -> tuple[Floats, Floats, Floats, Floats]:
    """Return D^-½, √X(u), Z and Zᵀ for one history. D is the diagonal part of A, and Z has rows √X(u,j)·q[j]·D^-½."""
    width = q.shape[1]
    scales = 1 / np.sqrt(ridge.shared + np.float32(ridge.per_item * len(items)))
    roots = np.sqrt(weights)
    z = padded(len(items), width)
    z_transposed = padded(width, len(items))
    for n, item in enumerate(items):
        for f in range(width):
            z[n, f] = z_transposed[f, n] = roots[n] * q[item, f] * scales[f]
    return scales, roots, z, z_transposed


@kernel
def _largest_terms(histories: Compressed, liked: Compressed, q: Floats, ridge: _Ridge, lists: Ints, count: int) -> Ints:
    largest = np.full((*lists.shape, count), -1, np.int32)
    best = np.empty(count, np.float32)
    index_if_liked = np.full(len(q), -1, np.int32)  # an item's index if the current user liked it, and otherwise -1
    reason_ids = np.empty(len(q), np.int32)
    for user in range(len(lists)):
        span = slice(histories.starts[user], histories.starts[user + 1])
        terms = _terms(histories.columns[span], histories.values[span], q, ridge, lists[user])
        liked_items = liked.columns[liked.starts[user] : liked.starts[user + 1]]
        for item in liked_items:  # a loop compiles many times faster than indexing by an array
            index_if_liked[item] = item
        for n, item in enumerate(histories.columns[span]):
            reason_ids[n] = index_if_liked[item]
        for item in liked_items:
            index_if_liked[item] = -1
        for place in range(lists.shape[1]):
            if lists[user, place] >= 0:
                keep_best(terms[place], reason_ids, 0.0, best, largest[user, place])
    return largest


@subroutine
def _terms(items: Ints, weights: Floats, q: Floats, ridge: _Ridge, listed: Ints) -> Floats:
    """Compute X(u,j)·W(j,i), with a row for each listed item i and a column for each item j of one history.

    With T the columns D^-½·q[i], the terms are √X(u,j) times Z·(ZᵀZ + I)⁻¹·T, or the equal (ZZᵀ + I)⁻¹·Z·T, which has
    the smaller system for a short history.
    """
    width = q.shape[1]
    scales, roots, z, z_transposed = _whitened(items, weights, q, ridge)
    t = padded(width, len(listed))
    for place, item in enumerate(listed):
        for f in range(width):
            t[f, place] = q[item, f] * scales[f]
    if len(items) < width:
        solved = ridge_solution(product(z, z_transposed), product(z, t))
    else:
        solved = product(z, ridge_solution(product(z_transposed, z), t))
    terms = np.empty((len(listed), len(items)), np.float32)
    for place in range(len(listed)):
        for n in range(len(items)):
            terms[place, n] = roots[n] * solved[n, place]
    return terms
