"""Epochs of implicit ALS on one thread, with three conjugate-gradient steps a row in every library."""

from collections.abc import Iterator
from functools import partial

from implicit.cpu.als import AlternatingLeastSquares
from irspack import IALSRecommender
from scipy import sparse
from threadpoolctl import threadpool_limits

from benchmarks.common import LOG, Row, beside, fitting, folds_of, race

_EPOCHS = 5


def _implicit(matrix: sparse.csr_matrix, k: int) -> None:
    model = AlternatingLeastSquares(k, regularization=10, alpha=10, iterations=_EPOCHS, num_threads=1, random_state=0)
    model.fit(matrix, show_progress=False)


def _irspack(matrix: sparse.csr_matrix, k: int) -> None:
    """Its trainer is stepped directly, without the progress bar."""
    model = IALSRecommender(matrix, n_components=k, alpha0=0.1, reg=0.01, n_threads=1)
    model.start_learning()
    for _ in range(_EPOCHS):
        model.run_epoch()


def run(_: list[str]) -> Iterator[Row]:
    data = folds_of("model=ials", *LOG).training(None)
    matrix = sparse.csr_matrix(data.ratings.matrix(data.shape))
    with threadpool_limits(1):
        for k in (64, 256):
            fit = fitting(data, _EPOCHS, "model=ials", f"model.k={k}")
            ours, *peers = race([fit, partial(_implicit, matrix, k), partial(_irspack, matrix, k)], 5)
            seconds, name = min(zip(peers, ("implicit", "irspack"), strict=True))
            measured = beside("ours", ours / _EPOCHS, name, seconds / _EPOCHS)
            yield Row(f"An iALS epoch, k = {k}, against the faster peer", measured, seconds / ours, 1.5, True)
