"""Connecting to MLflow, and finding the experiment to log to."""

import shutil
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import TypeVar

import mlflow
import sqlalchemy
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

from recsweep.errors import UserError
from recsweep.ingest.download import cache_folder
from recsweep.tracking.database import has_columns, local_file, transaction
from recsweep.tracking.moves import follow_move
from recsweep.tracking.schema import require_same_schema
from recsweep.util.databases import refuse_foreign
from recsweep.util.files import create_once

_NOT_GENAI = {"mlflow.experimentKind": "custom_model_development"}
_OVERTAKEN = ("RESOURCE_ALREADY_EXISTS", "BAD_REQUEST")  # the second is its code for any broken constraint
_Value = TypeVar("_Value")


def connect(uri: str | None) -> MlflowClient:
    require_same_schema(uri)
    if not (path := local_file(uri)):
        return MlflowClient(uri)
    create_once(path, _create)
    refuse_foreign(sqlalchemy.make_url(_address(path)), "experiments", "tracking.uri")
    _reopen(path)
    client = MlflowClient(_address(path))
    if not uri:
        follow_move(path)
    return client


def experiment_id(client: MlflowClient, name: str) -> str:
    """A deleted experiment keeps its name and takes no runs, so `name-2` follows it, and so on."""
    for number in count(1):
        candidate = name if number == 1 else f"{name}-{number}"
        if (found := client.get_experiment_by_name(candidate)) is None:
            return str(client.create_experiment(candidate, tags=_NOT_GENAI))
        if found.lifecycle_stage == "active":
            break
    return str(found.experiment_id)


def retry_on_conflict(find_or_add: Callable[[], _Value]) -> _Value:
    """Sweeps share experiments and data sets. Another may add one between the look for it and the adding."""
    try:
        return find_or_add()
    except MlflowException as error:
        if error.error_code not in _OVERTAKEN:
            raise
    return find_or_add()


def _address(path: Path) -> str:
    return sqlalchemy.URL.create("sqlite", database=str(path)).render_as_string()


def _reopen(path: Path) -> None:
    """MLflow keeps its connections to an address for good, and they would go on using a file that was deleted."""
    SqlAlchemyStore(_address(path), "./mlruns").engine.dispose()


def _create(draft: Path) -> None:
    """MLflow makes a database by running every migration, for over a second. So an empty one is kept in the cache."""
    try:
        empty = cache_folder() / f"empty-mlflow-{mlflow.__version__}.db"
        create_once(empty, _migrate)
        shutil.copyfile(empty, draft)
    except (OSError, UserError):
        _migrate(draft)


def _migrate(draft: Path) -> None:
    """The default experiment names this folder. MLflow makes it again where the database is opened."""
    SqlAlchemyStore(_address(draft), "./mlruns").engine.dispose()
    with transaction(draft) as database:
        if has_columns(database, "experiments", "artifact_location"):
            database.execute("DELETE FROM experiments")
