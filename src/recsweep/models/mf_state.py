"""What matrix factorisation keeps under any optimizer: the start values, and the graph's pull on each item."""

import numpy as np

from recsweep.arrays import Floats, Ints, kernel
from recsweep.data.splits import TrainingSet
from recsweep.models.factors import Factors
from recsweep.models.graph import Graph, cosine_graph, likes_graph
from recsweep.models.mf import MatrixFactorisation
from recsweep.models.vectors import LANES, load, splat, store, total, zero_rows


def start(model: MatrixFactorisation, data: TrainingSet, seed: int) -> Factors:
    """Zero biases, and factors uniform on 0 to `init_scale` for the ids that have ratings."""
    random = np.random.default_rng(seed)
    p, q = (zero_rows(size, model.k) for size in data.shape)
    for rows, counts in zip((p, q), data.counts, strict=True):
        rows[counts > 0, : model.k] = model.init_scale * random.random(
            (np.count_nonzero(counts), model.k), np.float32
        )
    return Factors(data.mean, np.zeros(len(p)), np.zeros(len(q)), p, q, bias_free=not model.biases)


class Pull:
    """The graph's gradient on item i, λ2 Σ A(i,j)(q_i - q_j), as `stiffness[i]`·q_i - `anchor[i]`.

    Both are refreshed once an epoch. The rule for each rating of item i,

        A(i,j) += η(-λ2‖q_i - q_j‖² - λ3(A(i,j) - A0(i,j))),

    is then applied for all its c ratings at once: A += g·(A0 - A) - g·(λ2/λ3)‖q_i - q_j‖², with
    g = 1 - (1 - ηλ3)^c. A is kept at 0 or more; negative weights push items apart until training diverges.
    """

    def __init__(self, model: MatrixFactorisation, data: TrainingSet, lr: float) -> None:
        self._graph = _graph(model, data)
        self._lambda2, self._adaptive, self._started = model.lambda2, model.lambda3 is not None, False
        self.weights = self._graph.weights.copy()
        self.stiffness = np.zeros(data.shape[1], np.float32)
        self.anchor = zero_rows(data.shape[1], model.k)
        counts, lambda3 = data.counts[1], model.lambda3 or 0.0
        with np.errstate(over="ignore"):  # ηλ3 > 2 diverges, which scoring reports
            gain = 1 - (1 - lr * lambda3) ** counts
            erosion = model.lambda2 * (gain / lambda3 if lambda3 else lr * counts)
            self._rates = gain.astype(np.float32), erosion.astype(np.float32)

    def refresh(self, q: Floats) -> None:
        """Call before each epoch."""
        if self._adaptive and self._started:
            _adapt(q, self._graph.neighbours, self.weights, self._graph.weights, *self._rates)
        self._started = True
        _gather(
            q, self._graph.neighbours, self.weights, np.float32(self._lambda2), self.stiffness, self.anchor
        )


def pull_of(model: MatrixFactorisation, data: TrainingSet, lr: float) -> Pull | None:
    return None if model.graph == "none" else Pull(model, data, lr)


def _graph(model: MatrixFactorisation, data: TrainingSet) -> Graph:
    if model.graph == "cosine":
        return cosine_graph(data, model.neighbours)
    return likes_graph(data, model.theta, model.neighbours)


@kernel
def _adapt(
    q: Floats, neighbours: Ints, weights: Floats, start: Floats, gain: Floats, erosion: Floats
) -> None:
    for i in range(len(q)):
        for n in range(neighbours.shape[1]):
            j = neighbours[i, n]
            if j < 0:
                break
            squares = splat(0)
            for f in range(0, q.shape[1], LANES):
                gap = load(q, i, f) - load(q, j, f)
                squares = squares + gap * gap
            weight = weights[i, n] + gain[i] * (start[i, n] - weights[i, n]) - erosion[i] * total(squares)
            weights[i, n] = max(weight, np.float32(0))


@kernel
def _gather(
    q: Floats, neighbours: Ints, weights: Floats, lambda2: np.float32, stiffness: Floats, anchor: Floats
) -> None:
    for i in range(len(q)):
        if neighbours[i, 0] < 0:
            continue
        weight = np.float32(0)
        for n in range(neighbours.shape[1]):
            weight += weights[i, n]
        stiffness[i] = lambda2 * weight
        for f in range(0, q.shape[1], LANES):
            sums = splat(0)
            for n in range(neighbours.shape[1]):
                sums = sums + splat(weights[i, n]) * load(q, max(neighbours[i, n], 0), f)
            store(anchor, i, f, splat(lambda2) * sums)
