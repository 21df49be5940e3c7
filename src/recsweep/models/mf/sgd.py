"""Matrix factorisation by stochastic gradient descent, one rating at a time, in a compiled kernel."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from recsweep.data import TrainingSet
from recsweep.kernels.compiling import kernel
from recsweep.kernels.vectors import (
    LANES,
    NARROW,
    has_many_registers,
    if_wide,
    load,
    prefetch,
    register_row,
    splat,
    store,
    total,
)
from recsweep.models.base import Epoch, Run
from recsweep.models.mf.graph import Graph
from recsweep.models.mf.settings import MfSettings
from recsweep.models.mf.state import GraphRegulariser, GraphStep, initial_factors
from recsweep.util.arrays import Floats, Ints

_COLUMNS_AHEAD = 512  # to prefetch from each matrix: enough to hide memory latency, few enough to stay in the cache


class _Ratings(NamedTuple):
    users: Ints
    items: Ints
    values: Floats


class _Rows(NamedTuple):
    p: Floats
    q: Floats


class _Biases(NamedTuple):
    mean: np.float32
    users: Floats
    items: Floats


class _Rates(NamedTuple):
    lr: np.float32
    lambda1: np.float32


def fit(model: MfSettings, graph: Graph | None, data: TrainingSet, run: Run) -> Iterator[Epoch]:
    """Yield after each pass over the ratings, until the caller stops."""
    assert run.optimizer
    factors = initial_factors(model, data, run.seed)
    regulariser = GraphRegulariser(model, graph, data, run.optimizer.lr) if graph else None
    ratings = _Ratings(data.ratings.users, data.ratings.items, data.ratings.values)
    rows = _Rows(factors.p, factors.q)
    rates = _Rates(np.float32(run.optimizer.lr), np.float32(model.lambda1))
    biases = _Biases(np.float32(data.mean), factors.user_bias, factors.item_bias) if model.biases else None
    while True:
        graph_step = regulariser.refresh(factors.q) if regulariser else None
        loss = train_epoch(ratings, rows, if_wide(rows.q), rates, biases, graph_step)
        yield Epoch(loss, replace(factors))  # shares the arrays, but not the previous epoch's cached values


@kernel
def train_epoch(
    ratings: _Ratings, rows: _Rows, wide: int | None, rates: _Rates, biases: _Biases | None, graph: GraphStep | None
) -> float:
    """Run one epoch of SGD, and return the mean squared error, measured before each update.

    With e = rating - prediction, the updates are:

        p_u += η(e·q_i - λ1·p_u)
        q_i += η(e·p_u - λ1·q_i - λ2 Σ A(i,j)(q_i - q_j))

    The loop that updates one rating's factors also computes the next rating's dot product, which hides memory latency.
    If the CPU has enough registers, the next rating's factors stay in them until their update. With fewer registers
    that would be slower. For each argument that is None, Numba compiles a version without its branches.
    """
    users, items, values = ratings
    p, q = rows
    keep = np.float32(1) - rates.lr * rates.lambda1
    last = len(values) - 1
    prefetch_distance = max(_COLUMNS_AHEAD // q.shape[1], 2)
    squares = 0.0
    next_u = np.uint32(users[0])
    next_i = np.uint32(items[0])
    in_registers = wide is None and has_many_registers()
    held_p = register_row()
    held_q = register_row()
    products = splat(0)
    for f in range(0, NARROW if wide is None else wide, LANES):
        if f == q.shape[1]:
            break
        products = products + load(p, next_u, f) * load(q, next_i, f)
        if in_registers:
            store(held_p, 0, f, load(p, next_u, f))
            store(held_q, 0, f, load(q, next_i, f))
    for row in range(len(values)):
        u = next_u
        i = next_i
        following = np.uint64(min(row + 1, last))
        next_u = np.uint32(users[following])
        next_i = np.uint32(items[following])
        ahead = np.uint64(min(row + prefetch_distance, last))
        later_u = np.uint32(users[ahead])
        later_i = np.uint32(items[ahead])

        error = values[row] - total(products)
        if biases is not None:
            b_u = biases.users[u]
            b_i = biases.items[i]
            error -= biases.mean + b_u + b_i
            biases.users[u] = keep * b_u + rates.lr * error
            biases.items[i] = keep * b_i + rates.lr * error
        squares += error * error

        step = splat(rates.lr * error)
        keep_p = splat(keep)
        keep_q = keep_p if graph is None else splat(keep - graph.stiffness[i])
        products = splat(0)
        for f in range(0, NARROW if wide is None else wide, LANES):
            if f == q.shape[1]:
                break
            p_u = load(held_p, 0, f) if in_registers else load(p, u, f)
            q_i = load(held_q, 0, f) if in_registers else load(q, i, f)
            rest = keep_q * q_i if graph is None else keep_q * q_i + load(graph.anchor, i, f)
            store(p, u, f, step * q_i + keep_p * p_u)
            store(q, i, f, step * p_u + rest)
            products = products + load(p, next_u, f) * load(q, next_i, f)
            if in_registers:
                store(held_p, 0, f, load(p, next_u, f))
                store(held_q, 0, f, load(q, next_i, f))
            prefetch(p, later_u, f)
            prefetch(q, later_i, f)
            if graph is not None:
                prefetch(graph.anchor, later_i, f)
    return squares / len(values)
