"""What matrix factorisation keeps under any optimizer: the start values, and the graph's pull on each item."""

import numpy as np

from recsweep.arrays import Floats, Ints, kernel
from recsweep.data.splits import TrainingSet
from recsweep.models.factors import Factors
from recsweep.models.graph import Graph, cosine_graph, likes_graph
from recsweep.models.mf import MatrixFactorisation
from recsweep.models.vectors import LANES, Width, load, splat, store, total, width_of, zero_rows

_TOGETHER = 4  # neighbours that the kernels take at once, to keep the vector units busy


def start(model: MatrixFactorisation, data: TrainingSet, seed: int) -> Factors:
    """Zero biases, and factors uniform on 0 to `init_scale` for the ids that have ratings."""
    random = np.random.default_rng(seed)
    p, q = (zero_rows(size, model.k) for size in data.shape)
    for rows, counts in zip((p, q), data.counts, strict=True):
        rows[counts > 0, : model.k] = model.init_scale * random.random((np.count_nonzero(counts), model.k), np.float32)
    return Factors(data.mean, np.zeros(len(p)), np.zeros(len(q)), p, q, bias_free=not model.biases)


class Pull:
    """The graph's step on item i, η·λ2 Σ A(i,j)(q_j - q_i), as `anchor[i]` - `stiffness[i]`·q_i.

    Both are refreshed once an epoch. The rule for each rating of item i,

        A(i,j) += η(-λ2‖q_i - q_j‖² - λ3(A(i,j) - A0(i,j))),

    is then applied for all its c ratings at once: A += g·(A0 - A) - g·(λ2/λ3)‖q_i - q_j‖², with
    g = 1 - (1 - ηλ3)^c. A is kept at 0 or more; negative weights push items apart until training diverges.
    """

    def __init__(self, model: MatrixFactorisation, data: TrainingSet, lr: float) -> None:
        graph, spare = _graph(model, data), ((0, 0), (0, -model.neighbours % _TOGETHER))
        self._linked = np.flatnonzero(graph.neighbours[:, 0] >= 0)
        self._neighbours = np.pad(graph.neighbours.clip(0).astype(np.uint32), spare)  # spare places weigh 0 for good
        self._start = np.pad(graph.weights, spare)
        self._strength, self._adaptive, self._started = np.float32(lr * model.lambda2), model.lambda3 is not None, False
        self.weights = self._start.copy()
        self.stiffness = np.zeros(data.shape[1], np.float32)
        self.anchor = zero_rows(data.shape[1], model.k)
        counts, lambda3 = data.counts[1], model.lambda3 or 0.0
        with np.errstate(all="ignore"):  # ηλ3 > 2 diverges, which scoring reports
            gain = 1 - (1 - lr * lambda3) ** counts
            erosion = model.lambda2 * (gain / lambda3 if lambda3 else lr * counts)
            self._rates = gain.astype(np.float32), erosion.astype(np.float32)

    def refresh(self, q: Floats) -> None:
        """Call before each epoch."""
        graph = (width_of(q), self._linked, self._neighbours, self.weights)
        if self._adaptive and self._started:
            _adapt(q, *graph, self._start, *self._rates)
        self._started = True
        _gather(q, *graph, self._strength, self.stiffness, self.anchor)


def pull_of(model: MatrixFactorisation, data: TrainingSet, lr: float) -> Pull | None:
    return None if model.graph == "none" else Pull(model, data, lr)


def _graph(model: MatrixFactorisation, data: TrainingSet) -> Graph:
    if model.graph == "cosine":
        return cosine_graph(data, model.neighbours)
    return likes_graph(data, model.theta, model.neighbours)


@kernel
def _adapt(
    q: Floats,
    width: Width,
    linked: Ints,
    neighbours: Ints,
    weights: Floats,
    start: Floats,
    gain: Floats,
    erosion: Floats,
) -> None:
    squares = np.empty(neighbours.shape[1], np.float32)
    for item in linked:
        i = np.uint64(item)
        for group in range(len(squares) // _TOGETHER):
            n = group * _TOGETHER
            a, b, c, d = neighbours[i, n], neighbours[i, n + 1], neighbours[i, n + 2], neighbours[i, n + 3]
            to_a = to_b = to_c = to_d = splat(0)
            for f in range(0, len(width) * LANES, LANES):
                q_i = load(q, i, f)
                gaps = q_i - load(q, a, f), q_i - load(q, b, f), q_i - load(q, c, f), q_i - load(q, d, f)
                to_a, to_b = to_a + gaps[0] * gaps[0], to_b + gaps[1] * gaps[1]
                to_c, to_d = to_c + gaps[2] * gaps[2], to_d + gaps[3] * gaps[3]
            squares[n], squares[n + 1], squares[n + 2], squares[n + 3] = (
                total(to_a),
                total(to_b),
                total(to_c),
                total(to_d),
            )
        regained, eroded = gain[i], erosion[i]
        for n in range(len(squares)):
            weight = weights[i, n] + regained * (start[i, n] - weights[i, n]) - eroded * squares[n]
            weights[i, n] = max(weight, np.float32(0))


@kernel
def _gather(
    q: Floats,
    width: Width,
    linked: Ints,
    neighbours: Ints,
    weights: Floats,
    strength: np.float32,
    stiffness: Floats,
    anchor: Floats,
) -> None:
    for item in linked:
        i, weight = np.uint64(item), np.float32(0)
        for group in range(neighbours.shape[1] // _TOGETHER):
            n = group * _TOGETHER
            a, b, c, d = neighbours[i, n], neighbours[i, n + 1], neighbours[i, n + 2], neighbours[i, n + 3]
            w = (
                strength * weights[i, n],
                strength * weights[i, n + 1],
                strength * weights[i, n + 2],
                strength * weights[i, n + 3],
            )
            weight += w[0] + w[1] + w[2] + w[3]
            for f in range(0, len(width) * LANES, LANES):
                sums = load(anchor, i, f) if group else splat(0)
                sums = sums + splat(w[0]) * load(q, a, f) + splat(w[1]) * load(q, b, f)
                store(anchor, i, f, sums + splat(w[2]) * load(q, c, f) + splat(w[3]) * load(q, d, f))
        stiffness[i] = weight
