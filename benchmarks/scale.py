"""Large data: reading a CSV, building five graphs and one five-fold IMMF trial at k = 32, for 40 epochs.

Each size runs in a process of its own, on two workers. The time leaves out imports, and the memory does not.
"""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import Row, child
from recsweep.config.compose import train_config
from recsweep.data.settings import Synthetic
from recsweep.data.synthetic import generate
from recsweep.evaluation.training import validate
from recsweep.search.pools import open_pool
from recsweep.workflows.inputs import load_data, prepare

_TRIAL = ("model=immf", "model.k=32", "split=kfold", "optimizer.epochs=40", "optimizer.patience=null", "workers=2")


def run(_: list[str]) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        sizes = ((50_000, 10_000), (10**6, 10_000), (10**7, 10_000), (10**6, 100_000))
        _, (small, _), (large, peak), (wide, _) = (_measure(Path(folder), *size) for size in sizes)
    yield Row("Peak memory at 10 million ratings", "70,000 users, 10,000 items", peak, 2.5, False, " GB")
    yield Row("Time at 10 million ratings over 1 million", f"{large:.1f} and {small:.1f} s", large / small, 15, False)
    work = "Time at 100,000 items over 10,000, 1 million ratings"
    yield Row(work, f"{wide:.1f} and {small:.1f} s", wide / small, 5, False)


def _measure(folder: Path, ratings: int, items: int) -> tuple[float, float]:
    generate(Synthetic(ratings=ratings, users=70_000, items=items))[0].to_csv(folder / "ratings.csv", index=False)
    _, peak = child(["-m", "benchmarks.scale"], folder)
    return float((folder / "seconds").read_text()), peak


def _trial() -> None:
    config = train_config(["data=file", "data.path=ratings.csv", *_TRIAL])
    start = time.perf_counter()
    folds = prepare(config, load_data(config)).folds
    with open_pool(config, folds, "benchmark") as submit:
        for future in [submit(validate, config.recipe({}), fold) for fold in range(folds.count)]:
            future.result()
    Path("seconds").write_text(str(time.perf_counter() - start))


if __name__ == "__main__":
    _trial()
