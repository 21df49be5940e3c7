"""Bringing MLflow up to date from the study. It can be repeated at any time, and its failure costs nothing."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mlflow.entities import Metric, Param, Run, RunTag

from recsweep.config.schema import Tracking
from recsweep.errors import first_line, redact
from recsweep.interrupts import uninterrupted
from recsweep.progress import note
from recsweep.search.trials import Trial
from recsweep.tracking.runs import Entry
from recsweep.tracking.store import connect, experiment_id

_STUDY, _TRIAL, _PARENT = "recsweep.study", "recsweep.trial", "mlflow.parentRunId"
_RETRY_SECONDS = 60


class Tracker:
    """A parent run, found again by `uid`, with a child for each trial, found again by its number."""

    def __init__(self, settings: Tracking, uid: str, parent: Entry) -> None:
        self._settings, self._uid, self._entry = settings, uid, parent
        self._runs: _Runs | None = None
        self._retry_at = 0.0

    @property
    def experiment_id(self) -> str | None:
        """None while MLflow is behind."""
        return self._runs.experiment if self._runs else None

    def sync(self, trials: Sequence[Trial], describe: Callable[[Trial], Entry], insist: bool = False) -> None:
        """After a failure MLflow is left alone for a while, unless the caller insists."""
        if self._runs or insist or time.monotonic() >= self._retry_at:
            with self._best_effort():
                with uninterrupted():
                    self._runs = self._runs or _Runs(self._settings, self._uid, self._entry)
                for trial in trials[self._runs.synced :]:
                    with uninterrupted():
                        self._runs.put(trial, describe)

    def open(self) -> None:
        """Start a run that has no trials."""
        self.sync([], lambda _: self._entry)

    def end(self, result: Entry, artifacts: Mapping[str, Path] | None = None) -> None:
        """`artifacts` maps names to files or folders."""
        if runs := self._runs:
            with self._best_effort(), uninterrupted():
                for name, path in (artifacts or {}).items():
                    if path.is_dir():
                        runs.client.log_artifacts(runs.parent, str(path), name)
                    else:
                        runs.client.log_artifact(runs.parent, str(path))
                runs.write(runs.parent, result, runs.started)
                runs.client.set_terminated(runs.parent, result.status)

    @contextmanager
    def _best_effort(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._runs = None  # what was written is unknown, so look again
            if not self._retry_at:
                note(f"MLflow is not taking runs ({first_line(error)}). The sweep goes on, and no trial is lost.")
            self._retry_at = time.monotonic() + _RETRY_SECONDS


class _Runs:
    """One connection, with what it has learnt of the study's runs."""

    def __init__(self, settings: Tracking, uid: str, entry: Entry) -> None:
        self.client = connect(settings.uri)
        self.experiment, self._uid = experiment_id(self.client, settings.experiment), uid
        self._found = {run.data.tags.get(_TRIAL): run for run in self._search()}
        parent = self._found.get(None) or self._create(entry.name, {}, time.time())
        self.parent: str = parent.info.run_id
        self.started, self.synced = parent.info.start_time / 1000, 0
        self.client.update_run(self.parent, status="RUNNING")
        self.write(self.parent, entry, self.started)

    def put(self, trial: Trial, describe: Callable[[Trial], Entry]) -> None:
        """A child is RUNNING until all of it is written, so one that a crash cut short is written again."""
        run = self._found.pop(str(trial.number), None)
        if run is None or run.info.status == "RUNNING":
            entry = describe(trial)
            run = run or self._create(entry.name, {_TRIAL: str(trial.number), _PARENT: self.parent}, trial.started)
            self.write(run.info.run_id, entry, trial.finished)
            self.client.set_terminated(run.info.run_id, entry.status, int(trial.finished * 1000))
        if run.data.tags[_PARENT] != self.parent:  # its parent was deleted
            self.client.set_tag(run.info.run_id, _PARENT, self.parent)
        self.synced += 1

    def write(self, run: str, entry: Entry, at: float) -> None:
        """With a fixed time, MLflow takes the same points twice as once."""
        self.client.log_batch(
            run,
            [Metric(key, y, int(at * 1000), x) for key, points in entry.metrics.items() for x, y in points.items()],
            [Param(key, _text(value)) for key, value in entry.params.items()],
            [RunTag(key, _text(value)) for key, value in entry.tags.items()],
        )

    def _create(self, name: str, tags: dict[str, str], started: float) -> Run:
        return self.client.create_run(self.experiment, int(started * 1000), {_STUDY: self._uid} | tags, name[:250])

    def _search(self) -> Iterator[Run]:
        token = None
        while True:
            page = self.client.search_runs([self.experiment], f"tags.`{_STUDY}` = '{self._uid}'", page_token=token)
            yield from page
            if not (token := page.token):
                return


def _text(value: Any) -> str:
    return redact(str(value))[:5000]
