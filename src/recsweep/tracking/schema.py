"""Rejecting an MLflow database that has another schema version.

MLflow would migrate the database in place, and the release that created it could then no longer open it.
"""

from contextlib import suppress
from functools import cache
from importlib import resources
from importlib.metadata import version

import sqlalchemy
from sqlalchemy.engine import URL
from sqlalchemy.exc import SQLAlchemyError

from recsweep.config.schema import Tracking
from recsweep.errors import UserError
from recsweep.redaction import public_address
from recsweep.tracking.database import local_file

RELEASE = "3.19.0"  # of MLflow
SCHEMA = "a8f7c2d654e9"  # of that release
_SERVERS = ("postgresql", "mysql", "mssql")
_CONNECT_SECONDS = 5


def require_usable(settings: Tracking) -> None:
    """Check the schema before any work starts. If the database cannot be read now, the tracker reports that later."""
    with suppress(SQLAlchemyError, ImportError, OSError, ValueError):
        require_same_schema(settings.uri)


def require_same_schema(uri: str | None) -> None:
    """Raise UserError if the address names a database that the installed MLflow would change on opening it."""
    if not (url := _database(uri)):
        return
    timeout = {"connect_timeout": _CONNECT_SECONDS} if url.get_backend_name() in ("postgresql", "mysql") else {}
    with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool, connect_args=timeout).connect() as database:
        if not {"experiments", "alembic_version"} <= set(sqlalchemy.inspect(database).get_table_names()):
            return
        schema = database.scalar(sqlalchemy.text("SELECT version_num FROM alembic_version"))
    if schema != _installed_schema():
        address = public_address(uri or "sqlite:///mlflow.db")
        raise UserError(
            f"{address} was made by another release of MLflow than the installed {version('mlflow')}. recsweep "
            "never migrates it, because that release could then no longer open it. Log elsewhere, for example with "
            f"tracking.uri=sqlite:///recsweep.db, or if it is older, back it up and run `mlflow db upgrade {address}`."
        )


def _database(uri: str | None) -> URL | None:
    """Return the database's URL, or None for a tracking server or a file that does not exist yet."""
    if path := local_file(uri):
        return URL.create("sqlite", database=str(path)) if path.is_file() else None
    return sqlalchemy.make_url(uri) if uri and uri.startswith(_SERVERS) else None


@cache
def _installed_schema() -> str | None:
    """Return the schema version of the installed MLflow. For the known release, this avoids importing MLflow."""
    if version("mlflow") == RELEASE:
        return SCHEMA
    from alembic.script import ScriptDirectory

    return ScriptDirectory(str(resources.files("mlflow") / "store" / "db_migrations")).get_current_head()
