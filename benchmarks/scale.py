"""Large data: reading a CSV, building five graphs and one five-fold IMMF trial at k = 32, for 40 epochs.

Each size runs in a process of its own, on two workers. The time leaves out imports, and the memory does not.
"""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import Row, beside, child
from recsweep.config.compose import train_config
from recsweep.data.settings import Synthetic
from recsweep.data.synthetic import generate
from recsweep.evaluation.training import validate
from recsweep.workflows.inputs import load_data, prepare

_TRIAL = ("model=immf", "model.k=32", "split=kfold", "optimizer.epochs=40", "optimizer.patience=null", "workers=2")


def run(_: list[str]) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _measure(folder, ratings=50_000, items=10_000)  # compiles the kernels
        small, _ = _measure(folder, ratings=10**6, items=10_000)
        large, peak = _measure(folder, ratings=10**7, items=10_000)
        wide, _ = _measure(folder, ratings=10**6, items=100_000)
    yield Row("Peak memory at 10 million ratings", "70,000 users, 10,000 items", peak, 2.5, False, " GB")
    work = "Time at 10 million ratings over 1 million"
    yield Row(work, beside("large", large, "small", small), large / small, 15, False)
    work = "Time at 100,000 items over 10,000, 1 million ratings"
    yield Row(work, beside("large", wide, "small", small), wide / small, 5, False)


def _measure(folder: Path, ratings: int, items: int) -> tuple[float, float]:
    generate(Synthetic(ratings=ratings, users=70_000, items=items))[0].to_csv(folder / "ratings.csv", index=False)
    _, peak = child(["-m", "benchmarks.scale"], folder)
    return float((folder / "seconds").read_text()), peak


def _trial() -> None:
    config = train_config(["data=file", "data.path=ratings.csv", *_TRIAL])
    start = time.perf_counter()
    inputs = prepare(config, load_data(config))
    with inputs.workers.start(inputs.folds, "benchmark") as submit:
        futures = [submit(validate, inputs.plan.recipe({}), fold) for fold in range(inputs.folds.count)]
        for future in futures:
            future.result()
    Path("seconds").write_text(str(time.perf_counter() - start))


if __name__ == "__main__":
    _trial()
