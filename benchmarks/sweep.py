"""A whole sweep in a new folder, and what one more trial costs: the difference between a longer one and that."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.common import Row, beside, child, race

_WHOLE = 100
_LONG = 200
_OURS = (
    "-m recsweep sweep model=biasmf model.k=50 split=kfold split.shuffle=false optimizer.epochs=40 "
    "optimizer.patience=null search.pruner=none workers=2 lists=false"
)


def run(overrides: list[str]) -> Iterator[Row]:
    _ours(2, overrides)  # compiles the kernels, and fetches the data
    _peer(2, overrides)
    calls = [partial(sweep, trials, overrides) for trials in (_WHOLE, _LONG) for sweep in (_ours, _peer)]
    ours, peer, our_long, peer_long = race(calls, 3, warm_up=False)
    work = f"A whole sweep of {_WHOLE} trials, against Cornac + Optuna + MLflow by hand"
    yield Row(work, beside("ours", ours, "the script", peer), peer / ours, 3, True)
    ours = (our_long - ours) / (_LONG - _WHOLE)
    peer = (peer_long - peer) / (_LONG - _WHOLE)
    yield Row("An added trial of the same", beside("ours", ours, "the script", peer), peer / ours, 3.5, True)


def _ours(trials: int, overrides: list[str]) -> None:
    _in_a_new_folder([*_OURS.split(), f"search.trials={trials}", *overrides])


def _peer(trials: int, overrides: list[str]) -> None:
    _in_a_new_folder(["-m", "benchmarks.peer_sweep", str(trials), *overrides])


def _in_a_new_folder(arguments: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        child(arguments, Path(folder))
