"""The scorer of an FM with `data.context`: factors whose scores also depend on the context of an interaction."""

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
    """A weight w and a vector v for each value of each context field.

    Field f has the rows from `starts[f]` up to `starts[f + 1]`.
    """

    starts: Ints
    weights: Floats
    vectors: Floats


@dataclass
class ContextFactors(Factors):
    """Factors with additional terms for the context.

    The score is that of `Factors`, plus Σ_f w_f + Σ_{f<g} v_f·v_g + (p[u] + q[i])·Σ_f v_f over the context's values.

    Each field's effects average zero over the training interactions. The plain `Factors` therefore score the average
    context, and an unknown value stands for the average of its field.
    """

    kind: ClassVar[str] = "context factors"

    effects: Effects = field(kw_only=True)

    @classmethod
    def centred(cls, factors: Factors, effects: Effects, shares: Floats) -> Self:
        """Build the scorer from effects with any mean, by centring them without changing a score.

        `shares` is each value's share of the training interactions.
        """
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
        """Combine factors with effects that are already centred."""
        return cls(base.mean, base.user_bias, base.item_bias, base.p, base.q, base.logistic, effects=effects)

    def predict(self, histories: Histories, pairs: Interactions, scale: Scale) -> Floats:
        """Predict each pair in its context. Pairs without a context take the context of the histories."""
        if pairs.context is None:
            return super().predict(histories, pairs, scale)
        factors = super()._for(histories)
        shifts = _shifts(pairs.users, pairs.items, pairs.context, factors.p, factors.q, self.effects)
        return factors._shifted_predictions(pairs.users, pairs.items, shifts, scale)

    def state(self) -> ScorerState:
        """Return what `restore` needs."""
        values, arrays, _ = super().state()
        effects = {f"context_{name}": array for name, array in self.effects._asdict().items()}
        return ScorerState(values, {**arrays, **effects})

    @classmethod
    def restore(cls, state: ScorerState, shape: tuple[int, int]) -> Self:
        """Rebuild a saved scorer."""
        factors = Factors.restore(state, shape)
        starts, weights, vectors = (state.arrays[f"context_{name}"] for name in Effects._fields)
        if vectors.shape != (starts[-1], factors.p.shape[1]) or len(weights) != len(vectors):
            raise ValueError("its context's values and effects differ in number")
        return cls.of(factors, Effects(starts, weights, as_rows(vectors)))

    def _for(self, histories: Histories) -> Factors:
        """Fold users in under the average context, and then apply the context of the histories."""
        factors = super()._for(histories)
        if histories.context is None:
            return factors
        rows = (self.effects.starts[:-1] + histories.context)[histories.context >= 0]
        return _with_values(factors, self.effects.weights[rows], self.effects.vectors[rows])


def _with_values(factors: Factors, weights: Floats, vectors: Floats) -> Factors:
    """Absorb one effect of each context field into the mean and the biases."""
    summed = vectors.sum(axis=0)
    return replace(
        factors,
        mean=factors.mean + weights.sum() + (summed @ summed - (vectors * vectors).sum()) / 2,
        user_bias=factors.user_bias + factors.p @ summed,
        item_bias=factors.item_bias + factors.q @ summed,
    )


@kernel
def _shifts(users: Ints, items: Ints, context: Ints, p: Floats, q: Floats, effects: Effects) -> Floats:
    """Compute what the context adds to each pair's score.

    Each field's vector is multiplied by the running sum of the earlier vectors, which starts from p[u] + q[i].
    """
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
