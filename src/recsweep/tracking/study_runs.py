"""A study's runs in MLflow: a parent, found again by `uid`, and a child for each trial, found by its number."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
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
from recsweep.tracking.records import PARENT, STUDY, TRIAL, RunRecord, as_key, as_text, as_texts
from recsweep.tracking.store import connect, experiment_id, retry_on_conflict
from recsweep.tracking.views import View, view_tag

_WINNER = "winner"
_STAR = "★ "


class StudyRuns:
    """One connection, with what it has learnt of the runs."""

    def __init__(self, settings: Tracking, uid: str, entry: RunRecord) -> None:
        self.client = connect(settings.uri)
        self.experiment = retry_on_conflict(lambda: experiment_id(self.client, settings.experiment))
        if path := local_file(settings.uri):
            keep_artifacts_here(path, self.experiment)
        self._uid = uid
        self._tags = as_texts(settings.tags)
        self._first_tags = {STUDY: uid, "mlflow.user": psutil.Process().username()} | self._tags
        self._data = _dataset(entry.data)
        self._found = {run.data.tags.get(TRIAL): run for run in self._search()}
        self._children: list[str] = []
        self._winners = [run.info for run in self._found.values() if run.info.run_name.startswith(_STAR)]
        self.parent = self._found.get(None) or self._create(entry, {}, time.time())
        self.client.update_run(self.parent.info.run_id, status="RUNNING")
        new_tags = {key: value for key, value in entry.tags.items() if key not in self.parent.data.tags}
        self.write_parent(replace(entry, tags=new_tags))
        retry_on_conflict(lambda: self._log_data(self.parent))
        with suppress(MlflowException):  # a server may let a user log runs, and not edit the experiment
            self.client.set_experiment_tag(self.experiment, view_tag(uid), (entry.view or View({STUDY: uid})).state())

    @property
    def synced(self) -> int:
        """How many trials it knows to be there."""
        return len(self._children)

    def put_next(self, trials: Sequence[Trial], describe: Callable[[Trial], RunRecord]) -> None:
        """Copy the first of the study's trials that is not known to be there."""
        self._children.append(self._put(trials[self.synced], describe))

    def mark_winner(self, number: int) -> None:
        """With a star before its name, and a tag. A shorter search's winner loses both."""
        winner = self._children[number]
        for former in self._winners:
            if former.run_id != winner:
                self.client.set_tag(former.run_id, _WINNER, "false")
                self.client.update_run(former.run_id, name=former.run_name.removeprefix(_STAR))
        name = self.client.get_run(winner).info.run_name
        if not name.startswith(_STAR):
            self.client.set_tag(winner, _WINNER, "true")
            self.client.update_run(winner, name=f"{_STAR}{name}"[:250])

    def write_parent(self, entry: RunRecord) -> None:
        self._write(self.parent, entry, self.parent.info.start_time / 1000)

    def score_model(self, model_id: str, entry: RunRecord) -> None:
        """The Models page shows only the scores that name their model."""
        of_data = {"dataset_name": self._data.name, "dataset_digest": self._data.digest}
        metrics = _metrics(entry, self.parent.info.start_time / 1000, model_id=model_id, **of_data)
        self.client.log_batch(self.parent.info.run_id, metrics)

    def end_parent(self, status: str) -> None:
        self.client.set_terminated(self.parent.info.run_id, status)

    def _put(self, trial: Trial, describe: Callable[[Trial], RunRecord]) -> str:
        """A child is RUNNING until all of it is written, so one that a crash cut short is written again."""
        run = self._found.pop(str(trial.number), None)
        if run is None or run.info.status == "RUNNING":
            entry = describe(trial)
            run = run or self._create(entry, self._place_of(trial), trial.started)
            self._write(run, entry, trial.finished)
            self._log_data(run)
            self.client.set_terminated(run.info.run_id, entry.status, milliseconds(trial.finished))
        tags = self._tags | self._place_of(trial)  # the user may have given more, or deleted the parent
        if changed := [RunTag(key, text) for key, text in tags.items() if run.data.tags.get(key) != text]:
            self.client.log_batch(run.info.run_id, tags=changed)
        return str(run.info.run_id)

    def _place_of(self, trial: Trial) -> dict[str, str]:
        return {TRIAL: str(trial.number), PARENT: self.parent.info.run_id}

    def _write(self, run: Run, entry: RunRecord, at: float) -> None:
        """MLflow refuses to change a parameter."""
        params = [Param(key, text) for key, text in as_texts(entry.params).items() if key not in run.data.params]
        tags = [RunTag(key, text) for key, text in (as_texts(entry.tags) | self._tags).items()]
        self.client.log_batch(run.info.run_id, _metrics(entry, at), params, tags)

    def _log_data(self, run: Run) -> None:
        self.client.log_inputs(run.info.run_id, [DatasetInput(self._data, [InputTag("mlflow.data.context", "train")])])

    def _create(self, entry: RunRecord, tags: dict[str, str], started: float) -> Run:
        return self.client.create_run(self.experiment, milliseconds(started), self._first_tags | tags, entry.run_name)

    def _search(self) -> Iterator[Run]:
        token = None
        while True:
            page = self.client.search_runs([self.experiment], f"tags.`{STUDY}` = '{self._uid}'", page_token=token)
            yield from page
            if not (token := page.token):
                return


def _metrics(entry: RunRecord, at: float, **owner: str) -> list[Metric]:
    """With a fixed time, MLflow takes the same points twice as once."""
    return [
        Metric(as_key(key), value, milliseconds(at), step, **owner)
        for key, points in entry.metrics.items()
        for step, value in points.items()
    ]


def _dataset(description: dict[str, Any]) -> Dataset:
    name = as_text(description["name"])[:250]
    profile = json.dumps({"num_rows": description["ratings"]})
    return Dataset(name, description["hash"], "local", json.dumps({"uri": name}), profile=profile)


def milliseconds(seconds: float) -> int:
    return int(seconds * 1000)
