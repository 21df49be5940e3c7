"""The Bayesian FM beside myFM: rank 10, 200 samples, ids and implicit features in blocks, one thread."""

from collections.abc import Iterator
from contextlib import redirect_stderr
from io import StringIO

import myfm
import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from benchmarks.common import Row, beside, fitting, folds_of, race
from recsweep.config.compose import train_config
from recsweep.models.bfm.sampler import feature_groups

_SAME_WORK = ("model=bfm", "model.embed_dim=10", "model.samples=195", "model.burn_in=5")


def run(overrides: list[str]) -> Iterator[Row]:
    folds = folds_of(*overrides)
    data = folds.training(0)
    validation = folds.validation(0)
    test = validation.interactions
    groups = feature_groups(train_config(_SAME_WORK).model, data)
    sides = [sparse.csr_matrix(sparse.hstack(side), dtype=np.float64) for side in groups]
    shapes = [group.shape[1] for side in groups for group in side]

    def blocks(users: np.ndarray, items: np.ndarray) -> list[myfm.RelationBlock]:
        return [myfm.RelationBlock(ids.tolist(), side) for ids, side in zip((users, items), sides, strict=True)]

    training = blocks(data.ratings.users, data.ratings.items)
    machine = myfm.MyFMRegressor(rank=10)
    fit = fitting(data, None, *_SAME_WORK)
    fitted = []

    def fit_peer() -> None:
        with redirect_stderr(StringIO()):
            machine.fit(None, data.ratings.values, X_rel=training, n_iter=200, n_kept_samples=195, group_shapes=shapes)

    with threadpool_limits(1):
        ours, peer = race([lambda: fitted.append(fit()), fit_peer], 3)

    def rmse(predictions: np.ndarray) -> str:
        return f"{np.sqrt(np.mean((predictions - test.values) ** 2)):.4f}"

    our_rmse = rmse(fitted[-1].predict(validation.histories, test, folds.scale))
    peer_rmse = rmse(machine.predict(None, blocks(test.users, test.items)).clip(1, 5))
    measured = f"{beside('ours', ours, 'myFM', peer)}; RMSE: ours {our_rmse}, myFM {peer_rmse}"
    yield Row("The Bayesian FM, against myFM", measured, peer / ours, 2, True)
