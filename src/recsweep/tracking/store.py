"""Connecting to MLflow, and finding the experiment to log to."""

import shutil
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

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
from recsweep.util.databases import check_database_owner
from recsweep.util.files import create_once

_NOT_GENAI = {"mlflow.experimentKind": "custom_model_development"}
_CONFLICTS = ("RESOURCE_ALREADY_EXISTS", "BAD_REQUEST")  # MLflow reports a violated constraint as the second
_Value = TypeVar("_Value")


def connect(uri: str | None) -> MlflowClient:
    """Return a client for the tracking URI. A local SQLite database is created if it does not exist."""
    require_same_schema(uri)
    if not (path := local_file(uri)):
        return MlflowClient(uri)
    create_once(path, _create)
    check_database_owner(sqlalchemy.make_url(_address(path)), "experiments", "tracking.uri")
    _reopen(path)
    client = MlflowClient(_address(path))
    if not uri:
        follow_move(path)
    return client


def experiment_id(client: MlflowClient, name: str) -> str:
    """Return the id of the named experiment, and create it if necessary.

    A deleted experiment keeps its name but accepts no runs, so `name-2` is used in its place, then `name-3`, and so on.
    """
    for number in count(1):
        candidate = name if number == 1 else f"{name}-{number}"
        if (experiment := client.get_experiment_by_name(candidate)) is None:
            return str(client.create_experiment(candidate, tags=_NOT_GENAI))
        if experiment.lifecycle_stage == "active":
            break
    return str(experiment.experiment_id)


def retry_on_conflict(find_or_add: Callable[[], _Value]) -> _Value:
    """Call `find_or_add`, and call it again if it conflicts with another process.

    Sweeps share experiments and data sets, so another sweep may add one between the look-up and the insert.
    """
    try:
        return find_or_add()
    except MlflowException as error:
        if error.error_code not in _CONFLICTS:
            raise
    return find_or_add()


def all_pages(search: Callable[..., Any], experiments: list[str], query: str) -> Iterator[Any]:
    """Yield every result of one of the client's paginated searches."""
    page = search(experiments, query)
    yield from page
    while page.token:
        page = search(experiments, query, page_token=page.token)
        yield from page


def _address(path: Path) -> str:
    return sqlalchemy.URL.create("sqlite", database=str(path)).render_as_string()


def _reopen(path: Path) -> None:
    """Close MLflow's cached connections to this file, which would otherwise keep using a file that was deleted."""
    SqlAlchemyStore(_address(path), "./mlruns").engine.dispose()


def _create(draft: Path) -> None:
    """Create an empty database by copying one from the cache. Running all MLflow's migrations takes over a second."""
    try:
        empty = cache_folder() / f"empty-mlflow-{mlflow.__version__}.db"
        create_once(empty, _migrate)
        shutil.copyfile(empty, draft)
    except (OSError, UserError):
        _migrate(draft)


def _migrate(draft: Path) -> None:
    """Create an empty database by running MLflow's migrations.

    The default experiment is deleted, because it names the current folder. MLflow recreates it where the database is
    opened.
    """
    SqlAlchemyStore(_address(draft), "./mlruns").engine.dispose()
    with transaction(draft) as database:
        if has_columns(database, "experiments", "artifact_location"):
            database.execute("DELETE FROM experiments")
