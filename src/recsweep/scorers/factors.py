"""A bias and a row of factors for each user and item: the fitted form of the MF and FM families."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy import sparse

from recsweep.data import Counts, Histories, Interactions, Scale
from recsweep.data.scale import MAX_SCORE, LinearMap
from recsweep.kernels.compiling import kernel, subroutine
from recsweep.kernels.vectors import LANES, NARROW, as_rows, if_wide, load, splat, total
from recsweep.scorers.base import KnownIds, Scorer, ScorerState
from recsweep.scorers.fold_in import HistoryMap, UserPrior
from recsweep.scorers.similarity import cosines_with, nearest_among, unit_rows
from recsweep.util.arrays import Floats, Ints, Mask


class _Form(NamedTuple):
    mean: float
    logistic: bool
    bias_free: bool


class _Pairs(NamedTuple):
    """`shifts` is empty, or is added to each pair's score."""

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
    """score(u, i) = mean + user_bias[u] + item_bias[i] + p[u]·q[i], on the 1-5 scale or as a logit.

    An id that training never saw has a zero row and bias, as does any index outside the arrays.
    A `bias_free` model scores p[u]·q[i] alone, and the mean where either row is zero.
    """

    kind: ClassVar[str] = "factors"

    mean: float
    user_bias: Floats
    item_bias: Floats
    p: Floats
    q: Floats
    logistic: bool = False
    bias_free: bool = False
    _prior: UserPrior | None = field(default=None, init=False, repr=False)
    _map: HistoryMap | None = field(default=None, init=False, repr=False)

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
        p = np.zeros((len(user_bias), 0))
        q = np.zeros((len(item_bias), 0))
        return cls(mean, user_bias, item_bias, p, q, logistic)

    def predict(self, histories: Histories, pairs: Interactions, scale: Scale) -> Floats:
        """Predict ratings, clipped to the user's scale, or click probabilities."""
        return self._for(histories)._shifted_predictions(pairs.users, pairs.items, np.empty(0), scale)

    def scores(self, histories: Histories) -> Floats:
        """Score every item, without clipping."""
        own = self._for(histories)
        scores = own.p @ own.q.T
        if own.bias_free:
            scores[scores == 0] = own.mean
        else:
            scores += own.item_bias
            scores += own.mean + own.user_bias[:, None]
        return scores

    def similarities(self, item: int) -> Floats | None:
        return cosines_with(self._unit, item)

    def reasons(self, histories: Histories, lists: Ints, liked: sparse.csr_array, count: int) -> Ints:
        return nearest_among(self._unit, lists, liked, count)

    def known(self, counts: Counts) -> KnownIds:
        """Attributes give a bias to an id without ratings."""
        rated = super().known(counts)
        return KnownIds(rated.users | (self.user_bias != 0), rated.items | (self.item_bias != 0))

    def state(self) -> ScorerState:
        return ScorerState(self._form._asdict(), self._weights._asdict())

    @classmethod
    def restore(cls, state: ScorerState, shape: tuple[int, int]) -> Self:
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
        """Map each history to weights. A trained user's weights move by as much as the added rows move the map's."""
        training = histories.training
        if self._map is None:
            trained = Histories.of_all_users(training).matrix
            self._map = HistoryMap(trained, self._user_weights(slice(None)), self.q, training.scale)
        is_trained = (histories.users >= 0) & (training.counts.users[histories.users] > 0)
        offsets = self._user_weights(histories.users) - self._map(replace(histories, added=None).matrix)
        return self._map(histories.matrix) + offsets * is_trained[:, None]

    def _fold_in_by_regression(self, histories: Histories) -> Floats:
        """Fit each user's weights to their ratings or clicks of the items that the model knows."""
        training = histories.training
        if self._prior is None:
            self._prior = UserPrior(self._user_weights(training.counts.users > 0))
        known_items = self.known(training.counts).items
        weights = []
        for user in range(len(histories)):
            history = histories.matrix[[user]]
            usable = known_items[history.indices]
            items, ratings = history.indices[usable], history.data[usable]
            design = np.column_stack([np.ones(len(items)), self.q[items]])
            offsets = np.zeros(len(items)) if self.bias_free else self.mean + self.item_bias[items]
            if self.logistic:
                weights.append(self._prior.logistic_fit(design, offsets, training.scale.liked(ratings)))
            else:
                weights.append(
                    self._prior.linear_fit(design, offsets, training.scale.to_model(ratings), training.noise)
                )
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
        u = np.uint32(users[row])  # -1 is then past the end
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
    """In a pass of its own, which the compiler can vectorise."""
    for row in range(len(scores)):
        score = scores[row]
        if logistic:
            prediction = 1 / (1 + math.exp(-score))
        else:
            prediction = min(max(line.low + (score - line.origin) * line.stretch, line.low), line.high)
        scores[row] = prediction if abs(score) < MAX_SCORE else np.nan
