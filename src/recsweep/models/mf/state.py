"""The parts of matrix factorisation that all optimizers share: the initial factors and the graph regulariser."""

from typing import NamedTuple

import numpy as np

from recsweep.data import TrainingSet
from recsweep.kernels.compiling import kernel
from recsweep.kernels.vectors import LANES, NARROW, if_wide, load, splat, store, total, zero_rows
from recsweep.models.mf.graph import Graph
from recsweep.models.mf.settings import MfSettings
from recsweep.scorers.factors import Factors
from recsweep.util.arrays import Floats, Ints

_GROUP_SIZE = 4  # neighbours that the kernels take at once, to keep the vector units busy


def initial_factors(model: MfSettings, data: TrainingSet, seed: int) -> Factors:
    """Initialise the model: zero biases, and factors uniform on 0 to `init_scale` for the ids that have ratings."""
    random = np.random.default_rng(seed)

    def rows_of(counts: Ints) -> Floats:
        rows = zero_rows(len(counts), model.k)
        rows[counts > 0, : model.k] = model.init_scale * random.random((np.count_nonzero(counts), model.k), np.float32)
        return rows

    p = rows_of(data.counts.users)
    q = rows_of(data.counts.items)
    return Factors(data.mean, np.zeros(len(p)), np.zeros(len(q)), p, q, bias_free=not model.biases)


class GraphStep(NamedTuple):
    """The graph's step on item i, η·λ2 Σ A(i,j)(q_j - q_i), as `anchor[i]` - `stiffness[i]`·q_i."""

    stiffness: Floats
    anchor: Floats


class _Links(NamedTuple):
    """The items that have neighbours, and every item's neighbours with their weights A."""

    items: Ints
    neighbours: Ints
    weights: Floats


class _WeightUpdate(NamedTuple):
    """The constants of the update of A: `start` is A0, and for each item `gain` is g and `decay` is g·λ2/λ3."""

    start: Floats
    gain: Floats
    decay: Floats


class GraphRegulariser:
    """The item graph's weights A, and the `GraphStep` that they give. Both are updated once an epoch.

    The rule for each rating of item i is

        A(i,j) += η(-λ2‖q_i - q_j‖² - λ3(A(i,j) - A0(i,j)))

    It is applied for all c ratings of the item at once:

        A += g·(A0 - A) - g·(λ2/λ3)‖q_i - q_j‖², with g = 1 - (1 - ηλ3)^c

    A is clipped at 0, because negative weights push items apart until training diverges.
    """

    def __init__(self, model: MfSettings, graph: Graph, data: TrainingSet, lr: float) -> None:
        padding = ((0, 0), (0, -model.neighbours % _GROUP_SIZE))  # the padding always has weight 0
        start_weights = np.pad(graph.weights, padding)
        self.links = _Links(
            items=np.flatnonzero(graph.neighbours[:, 0] >= 0),
            neighbours=np.pad(graph.neighbours.clip(0).astype(np.uint32), padding),
            weights=start_weights.copy(),
        )
        self._weight_update = _weight_update(model, start_weights, data.counts.items, lr)
        self._step = GraphStep(np.zeros(len(start_weights), np.float32), zero_rows(len(start_weights), model.k))
        self._squares = np.empty(start_weights.shape[1], np.float32)
        self._strength = np.float32(lr * model.lambda2)
        self._started = False

    def refresh(self, q: Floats) -> GraphStep:
        """Update A, except on the first call, and return the step for the item factors `q`. Call before each epoch."""
        if self._weight_update and self._started:
            _adapt(q, if_wide(q), self.links, self._weight_update, self._squares)
        self._started = True
        _gather(q, if_wide(q), self.links, self._strength, self._step)
        return self._step


def _weight_update(model: MfSettings, start_weights: Floats, counts: Ints, lr: float) -> _WeightUpdate | None:
    if model.lambda3 is None:
        return None
    with np.errstate(all="ignore"):  # ηλ3 > 2 diverges, which scoring reports
        gain = 1 - (1 - lr * model.lambda3) ** counts
        decay = model.lambda2 * (gain / model.lambda3 if model.lambda3 else lr * counts)
        return _WeightUpdate(start_weights, gain.astype(np.float32), decay.astype(np.float32))


@kernel
def _adapt(q: Floats, wide: int | None, links: _Links, update: _WeightUpdate, squares: Floats) -> None:
    """Apply one epoch's update to the weights A."""
    linked, neighbours, weights = links
    for item in linked:
        i = np.uint64(item)
        for group in range(len(squares) // _GROUP_SIZE):
            n = group * _GROUP_SIZE
            a, b, c, d = neighbours[i, n], neighbours[i, n + 1], neighbours[i, n + 2], neighbours[i, n + 3]
            to_a = to_b = to_c = to_d = splat(0)
            for f in range(0, NARROW if wide is None else wide, LANES):
                if f == q.shape[1]:
                    break
                q_i = load(q, i, f)
                gap_a = q_i - load(q, a, f)
                gap_b = q_i - load(q, b, f)
                gap_c = q_i - load(q, c, f)
                gap_d = q_i - load(q, d, f)
                to_a = to_a + gap_a * gap_a
                to_b = to_b + gap_b * gap_b
                to_c = to_c + gap_c * gap_c
                to_d = to_d + gap_d * gap_d
            squares[n] = total(to_a)
            squares[n + 1] = total(to_b)
            squares[n + 2] = total(to_c)
            squares[n + 3] = total(to_d)
        gain = update.gain[i]
        decay = update.decay[i]
        for n in range(len(squares)):
            weight = weights[i, n] + gain * (update.start[i, n] - weights[i, n]) - decay * squares[n]
            weights[i, n] = max(weight, np.float32(0))


@kernel
def _gather(q: Floats, wide: int | None, links: _Links, strength: np.float32, step: GraphStep) -> None:
    """Compute each item's `GraphStep` from its neighbours' factors."""
    linked, neighbours, weights = links
    stiffness, anchor = step
    for item in linked:
        i = np.uint64(item)
        weight = np.float32(0)
        for group in range(neighbours.shape[1] // _GROUP_SIZE):
            n = group * _GROUP_SIZE
            a, b, c, d = neighbours[i, n], neighbours[i, n + 1], neighbours[i, n + 2], neighbours[i, n + 3]
            w_a = strength * weights[i, n]
            w_b = strength * weights[i, n + 1]
            w_c = strength * weights[i, n + 2]
            w_d = strength * weights[i, n + 3]
            weight += w_a + w_b + w_c + w_d
            for f in range(0, NARROW if wide is None else wide, LANES):
                if f == q.shape[1]:
                    break
                sums = load(anchor, i, f) if group else splat(0)
                sums = sums + splat(w_a) * load(q, a, f) + splat(w_b) * load(q, b, f)
                sums = sums + splat(w_c) * load(q, c, f) + splat(w_d) * load(q, d, f)
                store(anchor, i, f, sums)
        stiffness[i] = weight
