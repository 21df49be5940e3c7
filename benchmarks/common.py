"""Timing, child processes, and the rows of the table."""

import io
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import median

import psutil

from recsweep.config.compose import train_config
from recsweep.config.plan import Plan
from recsweep.data import TrainingSet
from recsweep.errors import UserError
from recsweep.models.base import Epoch, Run
from recsweep.scorers.base import Scorer
from recsweep.splitting.apply import split_data
from recsweep.splitting.folds import Folds
from recsweep.workflows.steps.inputs import load_data

ROOT = Path(__file__).parents[1]
RELEASE = "0.1.0"
_RELEASE_COMMIT = "4b23f70"
LOG = ("data=synthetic", "data.ratings=455000", "data.users=5949", "data.items=2810", "data.columns.rating=false")


@dataclass(frozen=True)
class Row:
    work: str
    measured: str
    result: float
    target: float
    at_least: bool
    unit: str = "x"

    def __str__(self) -> str:
        met = self.result >= self.target if self.at_least else self.result <= self.target
        target = f"{'≥' if self.at_least else '≤'} {self.target:g}{self.unit}"
        cells = (self.work, self.measured, f"{self.result:.2f}{self.unit}", target, "met" if met else "MISSED")
        return f"| {' | '.join(cells)} |"


def beside(name: str, seconds: float, other: str, other_seconds: float) -> str:
    """Two times, each with its name."""
    if min(seconds, other_seconds) < 1:
        return f"{name} {seconds * 1000:,.0f} ms, {other} {other_seconds * 1000:,.0f} ms"
    return f"{name} {seconds:.1f} s, {other} {other_seconds:.1f} s"


def folds_of(*overrides: str) -> Folds:
    """Five folds of everything. On ML-100K they are the official ones."""
    config = train_config(["split=kfold", "split.shuffle=false", *overrides])
    return split_data(load_data(config), config.splitter, config.seed, config.data, config.task.for_ranking)[0]


def training(data: TrainingSet, *overrides: str) -> Callable[[], Iterator[Epoch]]:
    """A call that starts to train a configuration, without scoring it."""
    recipe = Plan(train_config(overrides), len(data.ratings)).recipe({})
    run = Run(recipe.task.goal(data), recipe.optimizer, seed=0)
    return lambda: recipe.model.fit(data, run)


def fitting(data: TrainingSet, epochs: int | None, *overrides: str) -> Callable[[], Scorer]:
    """A call that trains it for this many epochs, or to its end."""
    start = training(data, *overrides)
    return lambda: deque(islice(start(), epochs), maxlen=1)[0].scorer


def race(calls: Sequence[Callable[[], object]], rounds: int, warm_up: bool = True) -> list[float]:
    """Each call's median seconds. They take turns, so drift hits all alike, after any round to warm up."""
    seconds: list[list[float]] = [[] for _ in calls]
    for _ in range(rounds + warm_up):
        for call, times in zip(calls, seconds, strict=True):
            start = time.perf_counter()
            call()
            times.append(time.perf_counter() - start)
    return [median(times[-rounds:]) for times in seconds]


@contextmanager
def released() -> Iterator[Path]:
    """A checkout of the `RELEASE`, from this repository's history."""
    archive = subprocess.run(["git", "archive", "--format=zip", _RELEASE_COMMIT], cwd=ROOT, capture_output=True)
    if archive.returncode:
        raise UserError(f"This benchmark runs commit {_RELEASE_COMMIT} too. Run it in a clone with the whole history.")
    with tempfile.TemporaryDirectory() as folder:
        zipfile.ZipFile(io.BytesIO(archive.stdout)).extractall(folder)
        yield Path(folder)


def child(arguments: Sequence[str], folder: Path, root: Path = ROOT, **variables: str) -> tuple[float, float]:
    """Run Python with these arguments in `folder` and the checkout `root`. Return its seconds and peak gigabytes.

    Memory is read every 10 ms. The system's own peak for a child starts at its parent's size.
    """
    elsewhere = ("MLFLOW_TRACKING_URI", "RECSWEEP_STORAGE", "RECSWEEP_SCHEDULER")
    environment = {key: value for key, value in os.environ.items() if key not in elsewhere} | variables
    environment["PYTHONPATH"] = os.pathsep.join([str(root / "src"), str(root)])
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "log.txt").open("w") as log:
        start = time.perf_counter()
        peak = 0
        process = subprocess.Popen([sys.executable, *arguments], cwd=folder, env=environment, stdout=log, stderr=log)
        watched = psutil.Process(process.pid)
        while process.poll() is None:
            peak = max(peak, watched.memory_info().rss)
            time.sleep(0.01)
    if process.returncode:
        raise RuntimeError((folder / "log.txt").read_text())
    return time.perf_counter() - start, peak / 1e9
