"""Matrix factorisation by stochastic gradient descent, one rating at a time, in a compiled kernel."""

from collections.abc import Iterator

import numpy as np

from recsweep.arrays import Floats, Ints, kernel
from recsweep.data.splits import TrainingSet
from recsweep.models.base import Epoch, Run
from recsweep.models.mf import MatrixFactorisation
from recsweep.models.mf_state import pull_of, start
from recsweep.models.vectors import LANES, Width, load, prefetch, splat, store, total, width_of

_AHEAD = 6


def fit(model: MatrixFactorisation, data: TrainingSet, run: Run) -> Iterator[Epoch]:
    assert run.optimizer
    factors, pull = start(model, data, run.seed), pull_of(model, data, run.optimizer.lr)
    ratings = (data.ratings.users, data.ratings.items, data.ratings.values)
    weights = (factors.p, factors.q, width_of(factors.q), factors.user_bias, factors.item_bias)
    rates = (np.float32(run.optimizer.lr), np.float32(model.lambda1))
    mean = np.float32(data.mean) if model.biases else None
    while True:
        if pull:
            pull.refresh(factors.q)
        graph = (pull.stiffness, pull.anchor) if pull else (None, None)
        yield Epoch(_epoch(*ratings, *weights, *rates, mean, *graph), factors)


@kernel
def _epoch(
    users: Ints,
    items: Ints,
    values: Floats,
    p: Floats,
    q: Floats,
    width: Width,
    user_bias: Floats,
    item_bias: Floats,
    lr: np.float32,
    lambda1: np.float32,
    mean: np.float32 | None,
    stiffness: Floats | None,
    anchor: Floats | None,
) -> float:
    """One pass, returning the mean squared error met on the way. With e = rating - prediction:

        p_u += η(e·q_i - λ1·p_u)
        q_i += η(e·p_u - λ1·q_i - λ2 Σ A(i,j)(q_i - q_j))

    The loop that updates one rating's rows also multiplies the next one's, which hides the wait for memory.
    Numba compiles a version without the branches for each argument that is None.
    """
    keep, squares, last = np.float32(1) - lr * lambda1, 0.0, len(values) - 1
    next_u, next_i = np.uint32(users[0]), np.uint32(items[0])
    products = splat(0)
    for f in range(0, len(width) * LANES, LANES):
        products = products + load(p, next_u, f) * load(q, next_i, f)
    for row in range(len(values)):
        u, i = next_u, next_i
        following, ahead = np.uint64(min(row + 1, last)), np.uint64(min(row + _AHEAD, last))
        next_u, next_i = np.uint32(users[following]), np.uint32(items[following])
        later_u, later_i = np.uint32(users[ahead]), np.uint32(items[ahead])
        error = values[row] - total(products)
        if mean is not None:
            b_u, b_i = user_bias[u], item_bias[i]
            error -= mean + b_u + b_i
            user_bias[u], item_bias[i] = keep * b_u + lr * error, keep * b_i + lr * error
        squares += error * error
        step, keep_p = splat(lr * error), splat(keep)
        keep_q = keep_p if stiffness is None else splat(keep - stiffness[i])
        products = splat(0)
        for f in range(0, len(width) * LANES, LANES):
            p_u, q_i = load(p, u, f), load(q, i, f)
            rest = keep_q * q_i if anchor is None else keep_q * q_i + load(anchor, i, f)
            store(p, u, f, step * q_i + keep_p * p_u)
            store(q, i, f, step * p_u + rest)
            products = products + load(p, next_u, f) * load(q, next_i, f)
            prefetch(p, later_u, f)
            prefetch(q, later_i, f)
    return squares / len(values)
