"""A study's runs in MLflow: a parent run, found by the study's `uid`, and a child run for each trial."""

import json
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import psutil
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, Run, RunTag
from mlflow.exceptions import MlflowException

from recsweep.config.schema import Tracking
from recsweep.search.trials import Trial
from recsweep.tracking.database import local_file
from recsweep.tracking.moves import keep_artifacts_here
from recsweep.tracking.records import PARENT, STUDY, TRIAL, RunRecord, as_entries, as_key, as_value
from recsweep.tracking.store import all_pages, connect, experiment_id, retry_on_conflict
from recsweep.tracking.views import View, view_tag

_WINNER = "winner"
_STAR = "★ "


class StudyRuns:
    """A connection to MLflow for one study. Creating it finds or creates the parent run, and marks it as running."""

    def __init__(self, settings: Tracking, uid: str, record: RunRecord) -> None:
        self.client = connect(settings.uri)
        self.experiment = retry_on_conflict(lambda: experiment_id(self.client, settings.experiment))
        if path := local_file(settings.uri):
            keep_artifacts_here(path, self.experiment)
        self._tags = as_entries(settings.tags)
        self._first_tags = {STUDY: uid, "mlflow.user": psutil.Process().username()} | self._tags
        self._data = _dataset(record.data)
        runs = all_pages(self.client.search_runs, [self.experiment], f"tags.`{STUDY}` = '{uid}'")
        self._existing: dict[str | None, Run] = {run.data.tags.get(TRIAL): run for run in runs}
        self._children: list[str] = []
        self._starred = [run.info for run in self._existing.values() if run.info.run_name.startswith(_STAR)]
        self.parent = self._existing.get(None) or self._create(record, {}, time.time())
        self.client.update_run(self.parent.info.run_id, status="RUNNING")
        new_tags = {key: value for key, value in record.tags.items() if key not in self.parent.data.tags}
        self.write_parent(replace(record, tags=new_tags))
        retry_on_conflict(lambda: self._log_data(self.parent))
        with suppress(MlflowException):  # a server may let a user log runs, and not edit the experiment
            self.client.set_experiment_tag(self.experiment, view_tag(uid), (record.view or View({STUDY: uid})).state())

    @property
    def synced(self) -> int:
        """The number of trials that are known to be in MLflow."""
        return len(self._children)

    def log_next_trial(self, trials: Sequence[Trial], record_of: Callable[[Trial], RunRecord]) -> None:
        """Log the first trial that is not yet known to be in MLflow."""
        self._children.append(self._log_trial(trials[self.synced], record_of))

    def mark_best_trial(self, number: int) -> None:
        """Mark the best trial's run with a tag and a star before its name, and unmark any earlier best trial."""
        best = self._children[number]
        for former in self._starred:
            if former.run_id != best:
                self.client.set_tag(former.run_id, _WINNER, "false")
                self.client.update_run(former.run_id, name=former.run_name.removeprefix(_STAR))
        name = self.client.get_run(best).info.run_name
        if not name.startswith(_STAR):
            self.client.set_tag(best, _WINNER, "true")
            self.client.update_run(best, name=f"{_STAR}{name}"[:250])

    def write_parent(self, record: RunRecord) -> None:
        """Log parameters, tags and metrics to the parent run."""
        self._write(self.parent, record, self.parent.info.start_time / 1000)

    def score_model(self, model_id: str, record: RunRecord) -> None:
        """Log metrics for a logged model. MLflow's Models page shows only metrics that carry a model's id."""
        of_data = {"dataset_name": self._data.name, "dataset_digest": self._data.digest}
        metrics = _metrics(record, self.parent.info.start_time / 1000, model_id=model_id, **of_data)
        self.client.log_batch(self.parent.info.run_id, metrics)

    def end_parent(self, status: str) -> None:
        """End the parent run with this status."""
        self.client.set_terminated(self.parent.info.run_id, status)

    def _log_trial(self, trial: Trial, record_of: Callable[[Trial], RunRecord]) -> str:
        """Create or complete a trial's child run, and return its id.

        The run stays RUNNING until it is fully written, so a run that a crash interrupted is written again.
        """
        run = self._existing.pop(str(trial.number), None)
        if run is None or run.info.status == "RUNNING":
            record = record_of(trial)
            run = run or self._create(record, self._child_tags(trial), trial.started)
            self._write(run, record, trial.finished)
            self._log_data(run)
            self.client.set_terminated(run.info.run_id, record.status, _milliseconds(trial.finished))
        tags = self._tags | self._child_tags(trial)  # the user may have added tags, or deleted the parent
        if changed := [RunTag(key, text) for key, text in tags.items() if run.data.tags.get(key) != text]:
            self.client.log_batch(run.info.run_id, tags=changed)
        return str(run.info.run_id)

    def _child_tags(self, trial: Trial) -> dict[str, str]:
        return {TRIAL: str(trial.number), PARENT: self.parent.info.run_id}

    def _write(self, run: Run, record: RunRecord, at: float) -> None:
        """Log a record to a run. Parameters that the run has already are skipped, as MLflow refuses to change them."""
        params = [Param(key, text) for key, text in as_entries(record.params).items() if key not in run.data.params]
        tags = [RunTag(key, text) for key, text in (as_entries(record.tags) | self._tags).items()]
        self.client.log_batch(run.info.run_id, _metrics(record, at), params, tags)

    def _log_data(self, run: Run) -> None:
        self.client.log_inputs(run.info.run_id, [DatasetInput(self._data, [InputTag("mlflow.data.context", "train")])])

    def _create(self, record: RunRecord, tags: dict[str, str], started: float) -> Run:
        return self.client.create_run(self.experiment, _milliseconds(started), self._first_tags | tags, record.run_name)


def _metrics(record: RunRecord, at: float, **links: str) -> list[Metric]:
    """Convert a record's metrics. The timestamp is fixed, so that MLflow ignores a point that is logged twice."""
    return [
        Metric(as_key(key), value, _milliseconds(at), step, **links)
        for key, points in record.metrics.items()
        for step, value in points.items()
    ]


def _dataset(description: dict[str, Any]) -> Dataset:
    name = as_value(description["name"])[:250]
    profile = json.dumps({"num_rows": description["ratings"]})
    return Dataset(name, description["hash"], "local", json.dumps({"uri": name}), profile=profile)


def _milliseconds(seconds: float) -> int:
    return int(seconds * 1000)
