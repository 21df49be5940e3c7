"""The scorer of the MF and FM families: a bias and a row of latent factors for each user and item."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse

from recsweep.data import Counts, Histories, Interactions, Scale
from recsweep.data.scale import MAX_SCORE, LinearMap
from recsweep.kernels.compiling import kernel, subroutine
from recsweep.kernels.products import compressed
from recsweep.kernels.vectors import LANES, NARROW, as_rows, if_wide, load, splat, total
from recsweep.scorers.base import KnownIds, Scorer, ScorerState
from recsweep.scorers.fold_in import HistoryMap, UserPrior
from recsweep.scorers.similarity import cosines_with, nearest_among, unit_rows
from recsweep.util.arrays import Floats, Ints, Mask
from recsweep.util.memo import Memo


class _Form(NamedTuple):
    mean: float
    logistic: bool
    bias_free: bool


class _Pairs(NamedTuple):
    """The pairs to predict. `shifts` is empty, or is added to each pair's score."""

    users: Ints
    items: Ints
    shifts: Floats


class _Weights(NamedTuple):
    user_bias: Floats
    item_bias: Floats
    p: Floats
    q: Floats


@dataclass
class Factors(Scorer):
    """A matrix factorisation with biases.

        score(u, i) = mean + user_bias[u] + item_bias[i] + p[u]·q[i]

    Scores are on the 1-5 scale on which models train, or are logits. A user or item that was not in training has zero
    factors and a zero bias, and so has any index outside the arrays.

    Attributes:
        mean: The global offset of every score.
        user_bias: Each user's bias, in index order.
        item_bias: Each item's bias, in index order.
        p: The users x factors matrix.
        q: The items x factors matrix, with as many columns as `p`.
        logistic: Whether scores are logits, which `predict` turns into click probabilities.
        bias_free: Whether the score is p[u]·q[i] alone, with `mean` as the fallback where either row is zero.
    """

    kind: ClassVar[str] = "factors"

    mean: float
    user_bias: Floats
    item_bias: Floats
    p: Floats
    q: Floats
    logistic: bool = False
    bias_free: bool = False
    _memo: Memo = field(default_factory=Memo, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        if len(self.user_bias) != len(self.p) or self.q.shape != (len(self.item_bias), self.p.shape[1]):
            raise ValueError("Factors needs a bias for each row of p and of q, and p and q equally wide")
        self.mean = float(self.mean)
        self.user_bias = np.ascontiguousarray(self.user_bias, np.float32)
        self.item_bias = np.ascontiguousarray(self.item_bias, np.float32)
        self.p = as_rows(self.p)
        self.q = as_rows(self.q)

    @classmethod
    def of_biases(cls, mean: float, user_bias: Floats, item_bias: Floats, logistic: bool = False) -> Self:
        """Make a model that has biases and no factors.

        Args:
            mean: The global offset of every score.
            user_bias: Each user's bias, in index order.
            item_bias: Each item's bias, in index order.
            logistic: Whether scores are logits.

        Returns:
            A scorer whose `p` and `q` have no columns.
        """
        p = np.zeros((len(user_bias), 0))
        q = np.zeros((len(item_bias), 0))
        return cls(mean, user_bias, item_bias, p, q, logistic)

    def predict(self, histories: Histories, pairs: Interactions, scale: Scale) -> Floats:
        """Predict the rating or the click probability of each pair.

        Args:
            histories: The users. New users and users with added interactions are folded in.
            pairs: The pairs, whose `users` are places in `histories`. Their values are not read.
            scale: The rating scale to predict on.

        Returns:
            For each pair, a rating clipped to `scale`, or a probability if the model is `logistic`. A score that has
            diverged gives NaN.
        """
        return self._for(histories)._shifted_predictions(pairs.users, pairs.items, np.empty(0), scale)

    def scores(self, histories: Histories) -> Floats:
        """Score every item for each history.

        Args:
            histories: The users. New users and users with added interactions are folded in.

        Returns:
            A users x items matrix of raw scores, which are neither mapped to the rating scale nor clipped.
        """
        factors = self._for(histories)
        scores = factors.p @ factors.q.T
        if factors.bias_free:
            scores[scores == 0] = factors.mean
        else:
            scores += factors.item_bias
            scores += factors.mean + factors.user_bias[:, None]
        return scores

    def similarities(self, item: int) -> Floats | None:
        """Compute the cosine similarity between one item's factors and every item's.

        Args:
            item: The item's index.

        Returns:
            A cosine for each item, after removing the direction that all items share. None if this item's factors
            are zero.

        Raises:
            UserError: If the model has no item factors.
        """
        return cosines_with(self._unit, item)

    def reasons(self, histories: Histories, lists: Ints, liked: sparse.csr_array, count: int) -> Ints:
        """Explain each recommended item by the user's liked items that are most similar to it.

        Args:
            histories: The users. This scorer does not read them.
            lists: A users x places array of the recommended items, with -1 in spare places.
            liked: A users x items matrix with an entry for each item that may be given as a reason.
            count: The maximum number of reasons for an item.

        Returns:
            A users x places x `count` array of item indices, the most similar first, with -1 in spare places.
        """
        return nearest_among(self._unit, lists, compressed(liked), count)

    def known(self, counts: Counts) -> KnownIds:
        """Mark the users and items that the model has learnt about.

        Args:
            counts: The number of training interactions of each user and item.

        Returns:
            Masks of the users and items with interactions, or with a bias that was learnt from their attributes.
        """
        rated = super().known(counts)
        return KnownIds(rated.users | (self.user_bias != 0), rated.items | (self.item_bias != 0))

    def state(self) -> ScorerState:
        """Export the model for saving.

        Returns:
            The mean and the two flags as plain values, and the biases and the factors as arrays.
        """
        return ScorerState(self._form._asdict(), self._weights._asdict())

    @classmethod
    def restore(cls, state: ScorerState, shape: tuple[int, int]) -> Self:
        """Rebuild a saved model.

        Args:
            state: What `state` returned.
            shape: The expected number of users and of items.

        Returns:
            The model.

        Raises:
            ValueError: If the arrays do not fit `shape`.
        """
        form = {name: state.values[name] for name in _Form._fields}
        weights = {name: state.arrays[name] for name in _Weights._fields}
        if (len(weights["p"]), len(weights["q"])) != shape:
            raise ValueError("its ids and its factors differ in number")
        return cls(**form, **weights)

    @property
    def _form(self) -> _Form:
        return _Form(self.mean, self.logistic, self.bias_free)

    @property
    def _weights(self) -> _Weights:
        return _Weights(self.user_bias, self.item_bias, self.p, self.q)

    @cached_property
    def _unit(self) -> Floats:
        return unit_rows(self.q)

    def _for(self, histories: Histories) -> "Factors":
        """Return the same model with one user for each history: looked up if trained, and otherwise folded in."""
        if histories.is_training_data:
            return self
        weights = self._user_weights(histories.users)
        if len(changed := np.flatnonzero(self._needs_fold_in(histories))):
            fold_in = self._fold_in_for_ranking if histories.training.for_ranking else self._fold_in_by_regression
            weights[changed] = fold_in(histories[changed])
        return replace(self, user_bias=weights[:, 0], p=weights[:, 1:])

    def _needs_fold_in(self, histories: Histories) -> Mask:
        return histories.needs_fold_in

    def _user_weights(self, users: Ints | Mask | slice) -> Floats:
        """Return each user's bias, followed by their factors."""
        return np.column_stack([self.user_bias[users], self.p[users]])

    def _fold_in_for_ranking(self, histories: Histories) -> Floats:
        """Map each history to user weights.

        A trained user keeps their trained weights, plus the change that the added interactions cause in the map.
        """
        training = histories.training

        def fitted_map() -> HistoryMap:
            trained = Histories.of_all_users(training).matrix
            return HistoryMap(trained, self._user_weights(slice(None)), self.q, training.scale)

        history_map = self._memo.recent("map", training.sequences)("map", fitted_map)
        is_trained = (histories.users >= 0) & (training.counts.users[histories.users] > 0)
        offsets = self._user_weights(histories.users) - history_map(replace(histories, added=None).matrix)
        return history_map(histories.matrix) + offsets * is_trained[:, None]

    def _fold_in_by_regression(self, histories: Histories) -> Floats:
        """Fit each user's weights to their ratings or clicks of the items that the model knows."""
        training = histories.training
        cache = self._memo.recent("prior", training.sequences)
        prior = cache("prior", lambda: UserPrior(self._user_weights(training.counts.users > 0)))
        known_items = self.known(training.counts).items
        weights = []
        for user in range(len(histories)):
            history = histories.matrix[[user]]
            usable = known_items[history.indices]
            items, ratings = history.indices[usable], history.data[usable]
            design = np.column_stack([np.ones(len(items)), self.q[items]])
            offsets = np.zeros(len(items)) if self.bias_free else self.mean + self.item_bias[items]
            if self.logistic:
                weights.append(prior.logistic_fit(design, offsets, training.scale.liked(ratings)))
            else:
                targets = training.scale.to_model(ratings)
                weights.append(prior.linear_fit(design, offsets, targets, training.noise))
        return np.array(weights)

    def _shifted_predictions(self, users: Ints, items: Ints, shifts: Floats, scale: Scale) -> Floats:
        predictions = np.empty(len(users))
        _predict(_Pairs(users, items, shifts), self._weights, if_wide(self.p), self._form, scale.line, predictions)
        return predictions


@kernel
def _predict(
    pairs: _Pairs, weights: _Weights, wide: int | None, form: _Form, line: LinearMap, predictions: Floats
) -> None:
    users, items, shifts = pairs
    user_bias, item_bias, p, q = weights
    for row in range(len(predictions)):
        u = np.uint32(users[row])  # unsigned, so that -1 is out of range too
        i = np.uint32(items[row])
        if u >= len(p) or i >= len(q):
            predictions[row] = form.mean + (user_bias[u] if u < len(p) else 0) + (item_bias[i] if i < len(q) else 0)
            continue
        products = splat(0)
        for f in range(0, NARROW if wide is None else wide, LANES):
            if f == q.shape[1]:
                break
            products = products + load(p, u, f) * load(q, i, f)
        score = np.float64(total(products))
        if not form.bias_free or score == 0:
            score += form.mean + user_bias[u] + item_bias[i]
        predictions[row] = score
    for row in range(len(shifts)):
        predictions[row] += shifts[row]
    _to_scale(predictions, form.logistic, line)


@subroutine
def _to_scale(scores: Floats, logistic: bool, line: LinearMap) -> None:
    """Turn scores into ratings or probabilities in place. As a separate pass, the compiler can vectorise it."""
    for row in range(len(scores)):
        score = scores[row]
        if logistic:
            prediction = 1 / (1 + math.exp(-score))
        else:
            prediction = min(max(line.low + (score - line.origin) * line.stretch, line.low), line.high)
        scores[row] = prediction if abs(score) < MAX_SCORE else np.nan
