"""Forty epochs over ML-100K's first official fold, on one thread. Every library gets its data ready-made."""

from collections.abc import Iterator
from functools import partial

import cornac
import pandas as pd
import surprise
from threadpoolctl import threadpool_limits

from benchmarks.common import Row, beside, fitting, folds_of, race

EPOCHS = 40


def cornac_mf(k: int, lambda1: float) -> cornac.models.MF:
    """A seed makes Cornac use one thread."""
    return cornac.models.MF(k=k, max_iter=EPOCHS, learning_rate=0.005, lambda_reg=lambda1, use_bias=True, seed=0)


def run(overrides: list[str]) -> Iterator[Row]:
    data = folds_of(*overrides).training(0)
    frame = pd.DataFrame({"user": data.ratings.users, "item": data.ratings.items, "rating": data.ratings.values})
    for_cornac = cornac.data.Dataset.from_uir(list(frame.itertuples(index=False)))
    for_surprise = surprise.Dataset.load_from_df(frame, surprise.Reader()).build_full_trainset()
    with threadpool_limits(1):
        for k in (25, 100):
            biasmf = fitting(data, EPOCHS, "model=biasmf", f"model.k={k}")
            immf = fitting(data, EPOCHS, "model=immf", f"model.k={k}")
            svd = surprise.SVD(n_factors=k, n_epochs=EPOCHS, lr_all=0.005, reg_all=0.003, random_state=0)
            ours, graph, peer = race([biasmf, immf, lambda k=k: cornac_mf(k, 0.003).fit(for_cornac)], 15)
            yield Row(f"BiasMF, k = {k}, against Cornac MF", beside("ours", ours, "Cornac", peer), peer / ours, 3, True)
            measured = beside("IMMF", graph, "BiasMF", ours)
            yield Row(f"IMMF's time over BiasMF's, k = {k}", measured, graph / ours, 1.6, False)
            ours, peer = race([biasmf, partial(svd.fit, for_surprise)], 5)
            measured = beside("ours", ours, "Surprise", peer)
            yield Row(f"BiasMF, k = {k}, against Surprise SVD", measured, peer / ours, 25, True)
