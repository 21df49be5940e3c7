"""A study's runs in MLflow: a parent, found again by `uid`, and a child for each trial, found by its number."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from mlflow.entities import Metric, Param, Run, RunTag

from recsweep.config.schema import Tracking
from recsweep.search.trials import Trial
from recsweep.tracking.runs import STUDY, Entry, as_key, as_text, as_texts
from recsweep.tracking.store import connect, experiment_id

_TRIAL = "recsweep.trial"
_PARENT = "mlflow.parentRunId"


class StudyRuns:
    """One connection, with what it has learnt of the runs. `synced` counts the trials that it knows to be there."""

    def __init__(self, settings: Tracking, uid: str, entry: Entry) -> None:
        self.client = connect(settings.uri)
        self.experiment = experiment_id(self.client, settings.experiment)
        self.synced = 0
        self._uid = uid
        self._found = {run.data.tags.get(_TRIAL): run for run in self._search()}
        self.parent = self._found.get(None) or self._create(entry.name, {}, time.time())
        self.client.update_run(self.parent.info.run_id, status="RUNNING")
        new_tags = {key: value for key, value in entry.tags.items() if key not in self.parent.data.tags}
        self.write_parent(replace(entry, tags=new_tags))

    def put(self, trial: Trial, describe: Callable[[Trial], Entry]) -> None:
        """A child is RUNNING until all of it is written, so one that a crash cut short is written again."""
        parent = self.parent.info.run_id
        run = self._found.pop(str(trial.number), None)
        if run is None or run.info.status == "RUNNING":
            entry = describe(trial)
            run = run or self._create(entry.name, {_TRIAL: str(trial.number), _PARENT: parent}, trial.started)
            self._write(run, entry, trial.finished)
            self.client.set_terminated(run.info.run_id, entry.status, int(trial.finished * 1000))
        if run.data.tags[_PARENT] != parent:  # its parent was deleted
            self.client.set_tag(run.info.run_id, _PARENT, parent)
        self.synced += 1

    def write_parent(self, entry: Entry) -> None:
        self._write(self.parent, entry, self.parent.info.start_time / 1000)

    def end_parent(self, status: str) -> None:
        self.client.set_terminated(self.parent.info.run_id, status)

    def _write(self, run: Run, entry: Entry, at: float) -> None:
        """With a fixed time, MLflow takes the same points twice as once. It refuses to change a parameter."""
        metrics = [
            Metric(as_key(key), value, int(at * 1000), step)
            for key, points in entry.metrics.items()
            for step, value in points.items()
        ]
        params = [Param(key, text) for key, text in as_texts(entry.params).items() if key not in run.data.params]
        tags = [RunTag(key, text) for key, text in as_texts(entry.tags).items()]
        self.client.log_batch(run.info.run_id, metrics, params, tags)

    def _create(self, name: str, tags: dict[str, str], started: float) -> Run:
        tags = {STUDY: self._uid} | tags
        return self.client.create_run(self.experiment, int(started * 1000), tags, as_text(name)[:250])

    def _search(self) -> Iterator[Run]:
        token = None
        while True:
            page = self.client.search_runs([self.experiment], f"tags.`{STUDY}` = '{self._uid}'", page_token=token)
            yield from page
            if not (token := page.token):
                return
