"""Connecting to MLflow, and finding the experiment to log to."""

from itertools import count
from pathlib import Path

import sqlalchemy
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

from recsweep.databases import refuse_foreign
from recsweep.files import create_once
from recsweep.tracking.database import local_file
from recsweep.tracking.moves import follow_move

_NOT_GENAI = {"mlflow.experimentKind": "custom_model_development"}


def connect(uri: str | None) -> MlflowClient:
    if not (path := local_file(uri)):
        return MlflowClient(uri)
    create_once(path, _create)
    refuse_foreign(sqlalchemy.make_url(_address(path)), "experiments", "tracking.uri")
    client = MlflowClient(_address(path))
    if not uri:
        follow_move(path)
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
