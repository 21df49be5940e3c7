"""Factors whose scores also depend on the context of a row: the fitted form of an FM with `data.context`."""

from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple, Self

import numpy as np

from recsweep.data import Histories, Interactions, Scale
from recsweep.kernels.compiling import kernel
from recsweep.kernels.vectors import LANES, as_rows, load, splat, total
from recsweep.scorers.base import ScorerState
from recsweep.scorers.factors import Factors
from recsweep.util.arrays import Floats, Ints


class Effects(NamedTuple):
    """A weight w and a vector v for each value of each field. Field f has the rows from `starts[f]` to the next."""

    starts: Ints
    weights: Floats
    vectors: Floats


@dataclass
class ContextFactors(Factors):
    """The score of Factors, plus Σ_f w_f + Σ_{f<g} v_f·v_g + (p[u] + q[i])·Σ_f v_f over the row's values.

    Each field's effects average zero over the training rows. So as plain Factors this scores the average context,
    and an unknown value stands for the average of its field.
    """

    kind: ClassVar[str] = "context factors"

    effects: Effects = field(kw_only=True)

    @classmethod
    def centred(cls, factors: Factors, effects: Effects, shares: Floats) -> Self:
        """The same scores from effects with any mean. `shares` is each value's share of the training rows."""
        starts, weights, vectors = effects
        fields = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        mean_weights = np.add.reduceat(shares * weights, starts[:-1])
        mean_vectors = np.add.reduceat(shares[:, None] * vectors, starts[:-1])
        vectors = as_rows(vectors - mean_vectors[fields])
        of_other_fields = as_rows(mean_vectors.sum(axis=0) - mean_vectors)[fields]
        weights = weights - mean_weights[fields] + (vectors * of_other_fields).sum(axis=1)
        weights[shares == 0] = 0
        vectors[shares == 0] = 0
        average = _with_values(factors, mean_weights, as_rows(mean_vectors))
        return cls.of(average, Effects(starts, weights.astype(np.float32), vectors))

    @classmethod
    def of(cls, base: Factors, effects: Effects) -> Self:
        return cls(base.mean, base.user_bias, base.item_bias, base.p, base.q, base.logistic, effects=effects)

    def predict(self, histories: Histories, pairs: Interactions, scale: Scale) -> Floats:
        """Predict each pair in its own context, or without one in that of the histories."""
        if pairs.context is None:
            return super().predict(histories, pairs, scale)
        own = super()._for(histories)
        shifts = _shifts(pairs.users, pairs.items, pairs.context, own.p, own.q, self.effects)
        return own._shifted_predictions(pairs.users, pairs.items, shifts, scale)

    def state(self) -> ScorerState:
        values, arrays, _ = super().state()
        return ScorerState(
            values, {**arrays, **{f"context_{name}": each for name, each in self.effects._asdict().items()}}
        )

    @classmethod
    def restore(cls, state: ScorerState, shape: tuple[int, int]) -> Self:
        factors = Factors.restore(state, shape)
        starts, weights, vectors = (state.arrays[f"context_{name}"] for name in Effects._fields)
        if vectors.shape != (starts[-1], factors.p.shape[1]) or len(weights) != len(vectors):
            raise ValueError("its context's values and effects differ in number")
        return cls.of(factors, Effects(starts, weights, as_rows(vectors)))

    def _for(self, histories: Histories) -> Factors:
        """Fold users in under the average context, and then apply the context of the histories."""
        own = super()._for(histories)
        if histories.context is None:
            return own
        rows = (self.effects.starts[:-1] + histories.context)[histories.context >= 0]
        return _with_values(own, self.effects.weights[rows], self.effects.vectors[rows])


def _with_values(factors: Factors, weights: Floats, vectors: Floats) -> Factors:
    """With these effects, one of each field, taken into the mean and the biases."""
    summed = vectors.sum(axis=0)
    return replace(
        factors,
        mean=factors.mean + weights.sum() + (summed @ summed - (vectors * vectors).sum()) / 2,
        user_bias=factors.user_bias + factors.p @ summed,
        item_bias=factors.item_bias + factors.q @ summed,
    )


@kernel
def _shifts(users: Ints, items: Ints, context: Ints, p: Floats, q: Floats, effects: Effects) -> Floats:
    """Each vector is multiplied by the sum of those before it, which begins with the user's and the item's."""
    starts, weights, vectors = effects
    shifts = np.zeros(len(users))
    for row in range(len(users)):
        products = splat(0)
        for f in range(0, p.shape[1], LANES):
            before = load(p, users[row], f) if 0 <= users[row] < len(p) else splat(0)
            if 0 <= items[row] < len(q):
                before = before + load(q, items[row], f)
            for place in range(context.shape[1]):
                if context[row, place] >= 0:
                    vector = load(vectors, starts[place] + context[row, place], f)
                    products = products + before * vector
                    before = before + vector
        shifts[row] = total(products)
        for place in range(context.shape[1]):
            if context[row, place] >= 0:
                shifts[row] += weights[starts[place] + context[row, place]]
    return shifts
