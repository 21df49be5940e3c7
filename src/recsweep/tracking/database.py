"""MLflow's SQLite file, read and written directly where its client would cost more than the trials.

The client takes two seconds to import, and four transactions for each run. Only the schema that the tests compare
with it is touched here. Any other database, and any server, gets everything through the client.
"""

import sqlite3
import uuid
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import sqlalchemy

from recsweep.config.schema import Tracking
from recsweep.tracking.records import PARENT, STUDY, TRIAL, RunRecord, as_key, as_texts, milliseconds
from recsweep.tracking.views import view_tag

RELEASE = "3.19.0"  # of MLflow
SCHEMA = "a8f7c2d654e9"  # of that release
_READY = 2  # a logged model's status

_NEW_RUN = """
    INSERT INTO runs (
        run_uuid, name, user_id, status, start_time, end_time, artifact_uri,
        source_type, source_name, entry_point_name, source_version, lifecycle_stage, experiment_id
    )
    SELECT :run, :name, :user, :status, :start, :end, replace(artifact_uri, :parent, :run),
        source_type, source_name, entry_point_name, source_version, lifecycle_stage, experiment_id
    FROM runs WHERE run_uuid = :parent
"""
_NEW_INPUT = """
    INSERT INTO inputs (input_uuid, source_type, source_id, destination_type, destination_id)
    SELECT :input, 'DATASET', dataset_uuid, 'RUN', :run
    FROM datasets JOIN runs USING (experiment_id) WHERE run_uuid = :run AND datasets.name = :data AND digest = :digest
"""
_NEW_POINT = "INSERT INTO {} (run_uuid, timestamp, key, step, value, is_nan) VALUES (?, ?, ?, ?, ?, 0)"
_FINISHED_PARENT = """
    SELECT run_uuid, experiment_id, artifact_uri
    FROM runs JOIN tags USING (run_uuid) JOIN experiments USING (experiment_id)
    WHERE key = :study_key AND value = :uid AND status = 'FINISHED' AND experiments.name = :experiment
        AND runs.lifecycle_stage = 'active'
        AND run_uuid NOT IN (SELECT run_uuid FROM tags WHERE key = :trial_key)
        AND experiment_id IN (SELECT experiment_id FROM experiment_tags WHERE key = :view_key)
"""
_ENDED_CHILDREN = """
    SELECT count(*) FROM runs JOIN tags USING (run_uuid)
    WHERE key = ? AND value = ? AND status != 'RUNNING' AND lifecycle_stage = 'active'
"""
_MODELS = "SELECT model_id FROM logged_models WHERE source_run_id = ? AND status = ? AND lifecycle_stage = 'active'"


class Child(NamedTuple):
    """A trial's run. Its entry has all its tags, and its times are in seconds."""

    entry: RunRecord
    started: float
    finished: float


class Data(NamedTuple):
    """A data set that the experiment has."""

    name: str
    digest: str


class FinishedRun(NamedTuple):
    """A parent run as it was left: `trials` counts its children, and `models` has the addresses of its models."""

    experiment: str
    tags: dict[str, str]
    artifacts: Path
    trials: int
    models: list[str]


def local_file(uri: str | None) -> Path | None:
    """Without an address, this is MLflow's own default: `mlflow.db` in the working directory."""
    if uri and not uri.startswith("sqlite:"):
        return None
    return Path(sqlalchemy.make_url(uri or "sqlite:///mlflow.db").database or "").absolute()


def known_file(uri: str | None) -> Path | None:
    """The database, if this module can use it. What is wrong with one is left for the client to tell."""
    with suppress(sqlite3.Error, OSError, ValueError, sqlalchemy.exc.ArgumentError):
        if (path := local_file(uri)) and path.is_file():
            with transaction(path) as database:
                if database.execute("SELECT version_num FROM alembic_version").fetchall() == [(SCHEMA,)]:
                    return path
    return None


@contextmanager
def transaction(path: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(path, timeout=60)) as database, database:
        yield database


def add_children(path: Path, children: Sequence[Child], data: Data) -> list[str]:
    """All or none of them. It returns their ids."""
    with transaction(path) as database:
        return [_add_child(database, child, data) for child in children]


def find_finished(settings: Tracking, uid: str) -> FinishedRun | None:
    if not (path := known_file(settings.uri)):
        return None
    names = {"study_key": STUDY, "trial_key": TRIAL, "view_key": view_tag(uid)}
    with suppress(sqlite3.Error), transaction(path) as database:
        found = database.execute(_FINISHED_PARENT, names | {"uid": uid, "experiment": settings.experiment})
        for run, experiment, artifacts in found.fetchall():
            return FinishedRun(
                experiment=str(experiment),
                tags=dict(database.execute("SELECT key, value FROM tags WHERE run_uuid = ?", [run])),
                artifacts=Path(artifacts),
                trials=database.execute(_ENDED_CHILDREN, [PARENT, run]).fetchone()[0],
                models=[f"models:/{model}" for (model,) in database.execute(_MODELS, [run, _READY])],
            )
    return None


def _add_child(database: sqlite3.Connection, child: Child, data: Data) -> str:
    entry = child.entry
    run = uuid.uuid4().hex
    end = milliseconds(child.finished)
    tags = as_texts(entry.tags) | {"mlflow.runName": entry.run_name}
    row = {"run": run, "name": entry.run_name, "status": entry.status, "start": milliseconds(child.started), "end": end}
    database.execute(_NEW_RUN, row | {"parent": tags[PARENT], "user": tags["mlflow.user"]})
    for table, texts in (("tags", tags), ("params", as_texts(entry.params))):
        rows = [(run, key, text) for key, text in texts.items()]
        database.executemany(f"INSERT INTO {table} (run_uuid, key, value) VALUES (?, ?, ?)", rows)

    curves = {as_key(name): sorted(points.items()) for name, points in entry.metrics.items() if points}
    points = [(run, end, key, *point) for key, curve in curves.items() for point in curve]
    last_points = [(run, end, key, *curve[-1]) for key, curve in curves.items()]
    database.executemany(_NEW_POINT.format("metrics"), points)
    database.executemany(_NEW_POINT.format("latest_metrics"), last_points)

    link = uuid.uuid4().hex
    database.execute(_NEW_INPUT, {"input": link, "run": run, "data": data.name, "digest": data.digest})
    database.execute("INSERT INTO input_tags VALUES (?, 'mlflow.data.context', 'train')", [link])
    return run
