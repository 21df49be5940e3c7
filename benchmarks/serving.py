"""Lists from a saved model at 100,000 items: everyone's against implicit's, one user's, and a blend's memory."""

import tempfile
import tracemalloc
from collections import deque
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse
from threadpoolctl import threadpool_limits

import recsweep
from benchmarks.common import Row, beside, child, race
from recsweep.serving.recommender import Recommender

_TRAIN = "-m recsweep train split.folds=1 data=synthetic data.columns.rating=false"
_BATCH = 1000  # users for each of implicit's calls, which hold all their scores


def _trained(model: str, rows: int, users: int, items: int) -> Recommender:
    size = f"data.ratings={rows} data.users={users} data.items={items}"
    with tempfile.TemporaryDirectory() as folder:
        child(f"{_TRAIN} {model} {size} out=run".split(), Path(folder))
        return recsweep.load(Path(folder, "run"))


def _against_implicit(ours: Recommender) -> Row:
    """It gets our factors, and both cores. Ours also gives ids and reasons."""
    saved = ours.model
    peer = AlternatingLeastSquares()
    peer.user_factors, peer.item_factors = saved.scorer.p, saved.scorer.q
    seen = sparse.csr_matrix(saved.histories.matrix)
    batches = np.array_split(np.arange(seen.shape[0]), seen.shape[0] // _BATCH)

    def theirs(blas_threads: int | None) -> None:
        with threadpool_limits(blas_threads, "blas"):
            for users in batches:
                peer.recommend(users, seen[users], N=10)

    seconds, *peers = race([lambda: deque(ours.recommend_all(), 0), lambda: theirs(1), lambda: theirs(None)], 3)
    work = f"Everyone's lists from iALS, {len(saved.items):,} items, against implicit's `recommend`"
    return Row(work, beside("ours", seconds, "implicit", min(peers)), min(peers) / seconds, 1, True)


def _one_user(model: Recommender) -> Row:
    users = (model.model.users[number] for number in count())
    (seconds,) = race([lambda: model.recommend(next(users))], 200)
    work = f"One user's list from iALS, {len(model.model.items):,} items"
    return Row(work, "the median of 200 users", 1000 * seconds, 10, False, " ms")


def _blend_memory(model: Recommender) -> Row:
    def peak(blocks: int | None) -> tuple[int, int]:
        tracemalloc.start()
        users = sum(block["user"].nunique() for block in islice(model.recommend_all(), blocks))
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return users, most

    model.recommend(model.model.users[0])  # compiles
    few, small = peak(1)
    many, large = peak(None)
    measured = f"{many:,} users {large / 1e6:,.0f} MB, {few:,} users {small / 1e6:,.0f} MB"
    return Row("A blend's memory for all users' lists over the first block's", measured, large / small, 1.1, False)


def run(_: list[str]) -> Iterator[Row]:
    ials = "model=ials model.k=64 optimizer.epochs=2"
    model = _trained(ials, 2_000_000, 40_000, 120_000)  # of which 100,000 occur
    yield _against_implicit(model)
    yield _one_user(model)
    yield _against_implicit(_trained(ials, 2_000_000, 40_000, 10_000))
    yield _blend_memory(_trained("model=blend", 1_000_000, 50_000, 10_000))
