"""What one more trial costs in a whole sweep: the difference between a long run and a short one, each from scratch."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.common import Row, beside, child

_SHORT = 20
_LONG = 220
_OURS = (
    "-m recsweep sweep model=biasmf model.k=50 split=kfold split.shuffle=false optimizer.epochs=40 "
    "optimizer.patience=null search.pruner=none workers=2 lists=false"
)


def run(overrides: list[str]) -> Iterator[Row]:
    ours = _per_trial(lambda trials: [*_OURS.split(), f"search.trials={trials}", *overrides])
    peer = _per_trial(lambda trials: ["-m", "benchmarks.peer_sweep", str(trials), *overrides])
    work = "An added trial, against Cornac + Optuna + MLflow by hand"
    yield Row(work, beside("ours", ours, "the script", peer), peer / ours, 2, True)


def _per_trial(arguments: Callable[[int], list[str]]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        child(arguments(2), Path(folder, "warm-up"))
        short, _ = child(arguments(_SHORT), Path(folder, "short"))
        long, _ = child(arguments(_LONG), Path(folder, "long"))
    return (long - short) / (_LONG - _SHORT)
