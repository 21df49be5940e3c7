"""Matrix factorisation by stochastic gradient descent, one rating at a time, in a compiled kernel."""

from collections.abc import Iterator

import numpy as np

from recsweep.arrays import Floats, Ints, kernel
from recsweep.data.splits import TrainingSet
from recsweep.models.base import Epoch, Run
from recsweep.models.mf import MatrixFactorisation
from recsweep.models.mf_state import pull_of, start
from recsweep.models.vectors import LANES, load, prefetch, splat, store, total

_AHEAD = 8


def fit(model: MatrixFactorisation, data: TrainingSet, run: Run) -> Iterator[Epoch]:
    assert run.optimizer
    factors, pull = start(model, data, run.seed), pull_of(model, data, run.optimizer.lr)
    ratings = (data.ratings.users, data.ratings.items, data.ratings.values)
    weights = (factors.p, factors.q, factors.user_bias, factors.item_bias)
    rates = (np.float32(run.optimizer.lr), np.float32(model.lambda1))
    mean = np.float32(data.mean) if model.biases else None
    while True:
        if pull:
            pull.refresh(factors.q)
        graph = (pull.stiffness, pull.anchor) if pull else None
        yield Epoch(_epoch(*ratings, *weights, *rates, mean, graph), factors)


@kernel
def _epoch(
    users: Ints,
    items: Ints,
    values: Floats,
    p: Floats,
    q: Floats,
    user_bias: Floats,
    item_bias: Floats,
    lr: np.float32,
    lambda1: np.float32,
    mean: np.float32 | None,
    graph: tuple[Floats, Floats] | None,
) -> float:
    """One pass, returning the mean squared error met on the way. With e = rating - prediction:

        p_u += η(e·q_i - λ1·p_u)
        q_i += η(e·p_u - λ1·q_i - λ2 Σ A(i,j)(q_i - q_j))

    Numba compiles a version without the branches for each argument that is None.
    """
    keep, squares = np.float32(1) - lr * lambda1, 0.0
    for row in range(len(values)):
        u, i = np.uint32(users[row]), np.uint32(items[row])
        ahead = min(row + _AHEAD, len(values) - 1)
        products = splat(0)
        for f in range(0, p.shape[1], LANES):
            prefetch(p, users[ahead], f)
            prefetch(q, items[ahead], f)
            products = products + load(p, u, f) * load(q, i, f)
        error = values[row] - total(products)
        if mean is not None:
            error -= mean + user_bias[u] + item_bias[i]
            user_bias[u] = keep * user_bias[u] + lr * error
            item_bias[i] = keep * item_bias[i] + lr * error
        squares += error * error
        step, keep_p, keep_q = splat(lr * error), splat(keep), splat(keep)
        if graph is not None:
            keep_q = splat(keep - lr * graph[0][i])
        for f in range(0, p.shape[1], LANES):
            p_u, q_i = load(p, u, f), load(q, i, f)
            rest = keep_q * q_i
            if graph is not None:
                rest = rest + splat(lr) * load(graph[1], i, f)
            store(p, u, f, step * q_i + keep_p * p_u)
            store(q, i, f, step * p_u + rest)
    return squares / len(values)
