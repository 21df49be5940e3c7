"""Large data: reading a CSV, building five graphs and one five-fold IMMF trial at k = 32, for 40 epochs.

Each size runs in a process of its own, on two workers. The time leaves out imports, and the memory does not.
"""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import RELEASE, ROOT, Row, beside, child, released
from recsweep.config.compose import train_config
from recsweep.evaluation.training import validate
from recsweep.ingest.settings import Synthetic
from recsweep.ingest.synthetic import generate
from recsweep.workflows.steps.inputs import load_data, prepare

_TRIAL = ("model=immf", "model.k=32", "split=kfold", "optimizer.epochs=40", "optimizer.patience=null", "workers=2")


def run(_: list[str]) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name, released() as release:
        folder = Path(name)
        _measure(folder, ratings=50_000)  # compiles the kernels
        _run_trial(folder, release)
        small, _ = _measure(folder, ratings=10**6)
        wide, _ = _measure(folder, ratings=10**6, items=100_000)
        large, peak = _measure(folder, ratings=10**7)
        before, peak_before = _run_trial(folder, release)
        largest, largest_peak = _measure(folder, ratings=32 * 10**6)
    yield Row("Peak memory at 10 million ratings", f"{RELEASE} {peak_before:.2f} GB", peak, 1.5, False, " GB")
    yield Row("Peak memory at 32 million ratings", "", largest_peak, 4.5, False, " GB")
    work = f"Time at 10 million ratings, against {RELEASE}"
    yield Row(work, beside("ours", large, RELEASE, before), before / large, 1, True)
    for work, more, less, target in [
        ("Time at 10 million ratings over 1 million", large, small, 15),
        ("Time at 32 million ratings over 10 million", largest, large, 4),
        ("Time at 100,000 items over 10,000, 1 million ratings", wide, small, 5),
    ]:
        yield Row(work, beside("large", more, "small", less), more / less, target, False)


def _measure(folder: Path, ratings: int, items: int = 10_000) -> tuple[float, float]:
    generate(Synthetic(ratings=ratings, users=70_000, items=items))[0].to_csv(folder / "ratings.csv", index=False)
    return _run_trial(folder, ROOT)


def _run_trial(folder: Path, root: Path) -> tuple[float, float]:
    _, peak = child(["-m", "benchmarks.scale"], folder, root)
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
