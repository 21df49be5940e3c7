"""The memory that `recsweep recommend` takes to write every user's list."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import Row, child

_TRAIN = (
    "-m recsweep train model=biasmf model.k=64 optimizer.epochs=3 split.folds=1 lists=false out=run "
    "data=synthetic data.ratings=5000000 data.users=100000 data.items=10000"
)


def run(_: list[str]) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        child(_TRAIN.split(), Path(folder))
        seconds, peak = child(["-m", "recsweep", "recommend", "from=run", "out=lists.csv"], Path(folder))
    yield Row("Peak memory of lists for 100,000 users over 10,000 items", f"{seconds:.0f} s", peak, 1, False, " GB")
