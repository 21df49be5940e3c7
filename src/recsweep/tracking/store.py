"""Connecting to MLflow, and finding the experiment to log to."""

import sqlite3
from contextlib import closing
from itertools import count
from pathlib import Path

import sqlalchemy
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

from recsweep.files import create_once
from recsweep.progress import step

_NOT_GENAI = {"mlflow.experimentKind": "custom_model_development"}


def connect(uri: str | None) -> MlflowClient:
    """Without an address, this is MLflow's own default: `mlflow.db` and `mlruns/` in the working directory."""
    if uri and not uri.startswith("sqlite:"):
        return MlflowClient(uri)
    path = Path(sqlalchemy.make_url(uri or "sqlite:///mlflow.db").database or "").absolute()
    with step("Creating MLflow's database"):
        create_once(path, _create)
    client = MlflowClient(_address(path))
    if not uri:
        _follow_move(client, path)
    return client


def experiment_id(client: MlflowClient, name: str) -> str:
    """A deleted experiment keeps its name and takes no runs, so `name-2` follows it, and so on."""
    for number in count(1):
        candidate = name if number == 1 else f"{name}-{number}"
        if (found := client.get_experiment_by_name(candidate)) is None:
            try:
                return str(client.create_experiment(candidate, tags=_NOT_GENAI))
            except MlflowException:
                if (found := client.get_experiment_by_name(candidate)) is None:  # else another sweep was first
                    raise
        if found.lifecycle_stage == "active":
            break
    return str(found.experiment_id)


def _address(path: Path) -> str:
    return sqlalchemy.URL.create("sqlite", database=str(path)).render_as_string()


def _create(draft: Path) -> None:
    SqlAlchemyStore(_address(draft), "./mlruns").engine.dispose()


def _follow_move(client: MlflowClient, path: Path) -> None:
    """MLflow stores artifact folders as absolute paths, which break when the project's folder is moved."""
    old, new = client.get_experiment("0").artifact_location.removesuffix("0"), f"{path.parent / 'mlruns'}/"
    if old != new and old.endswith("/mlruns/") and Path(old).is_absolute() and Path(new).exists():
        with closing(sqlite3.connect(path, timeout=60)) as database, database:
            for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
                database.execute(f"UPDATE {table} SET {column} = replace({column}, ?, ?)", (old, new))
