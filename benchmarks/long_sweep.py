"""Whether a sweep slows down as its study grows: 2,000 tiny TPE trials, through Optuna's SQLite and MLflow."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import optuna

from benchmarks.common import Row, beside, child

_TINY = "-m recsweep sweep data=synthetic data.ratings=500 optimizer.epochs=2 split.folds=2 study=long"


def run(_: list[str]) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        child([*_TINY.split(), "search.trials=2000"], Path(folder))
        trials = optuna.load_study(study_name="long", storage=f"sqlite:///{folder}/optuna.db").trials
    ends = [trial.datetime_complete.timestamp() for trial in trials]
    first = ends[100] - ends[0]
    last = ends[-1] - ends[-101]
    measured = beside("last", last, "first", first)
    yield Row("The last hundred of 2,000 trials over the first", measured, last / first, 2, False)
