"""The transitions model: how a trial grows with the rows, on three shapes of data, and one served list."""

import tempfile
import threading
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

import recsweep
from benchmarks.common import Row, beside, child, race
from recsweep.config.compose import train_config
from recsweep.evaluation.training import validate
from recsweep.ingest.load import Frames
from recsweep.serving.responses import answer
from recsweep.workflows.steps.inputs import load_data, prepare

_SHAPES = {
    "single items": {"basket": 1, "per_user": 20},
    "baskets of 100 items": {"basket": 100, "per_user": 1000},
    "one user with a tenth of the rows": {"basket": 1, "per_user": 20, "one_users_share": 0.1},
}


def _log(rows: int, items: int, basket: int, per_user: int, one_users_share: float = 0) -> pd.DataFrame:
    random = np.random.default_rng(0)
    popularity = random.lognormal(0, 1.2, items)
    users = random.integers(rows // per_user, size=rows // basket)
    users[random.random(len(users)) < one_users_share] = 0
    log = {
        "user": users.repeat(basket) + 1,
        "item": random.choice(items, rows, p=popularity / popularity.sum()) + 1,
        "time": 1_700_000_000 + np.arange(rows) // basket,
    }
    return pd.DataFrame(log)


def _trial(log: pd.DataFrame) -> Callable[[], object]:
    config = train_config(["model=transitions", "data=file", "split=last"])
    inputs = prepare(config, load_data(config, frames=Frames(log)))
    return lambda: validate(inputs.folds, threading.Event(), inputs.plan.recipe({}), 0)


def _served_list() -> Row:
    log = _log(2_000_000, 106_000, **_SHAPES["single items"])
    with tempfile.TemporaryDirectory() as folder:
        log.to_parquet(Path(folder, "log.parquet"))
        child(
            ["-m", "recsweep", "train", "model=transitions", "data=file", "data.path=log.parquet", "out=run"],
            Path(folder),
        )
        model = recsweep.load(Path(folder, "run"))
    histories = (log["item"][20 * number : 20 * number + 20].tolist() for number in count())
    (seconds,) = race([lambda: answer(model, [{"items": next(histories)}], {})], 200)
    work = f"One served list from transitions, {len(model.item_ids):,} items"
    return Row(work, "the median of 200 histories of 20 items", 1000 * seconds, 10, False, " ms")


def run(_: list[str]) -> Iterator[Row]:
    for name, shape in _SHAPES.items():
        large, small = race([_trial(_log(rows, 20_000, **shape)) for rows in (1_000_000, 100_000)], 5)
        work = f"A transitions trial at ten times the rows: {name}"
        yield Row(work, beside("large", large, "small", small), large / small, 15, False)
    yield _served_list()
