"""Refusing an MLflow database of another schema. MLflow would migrate it in place, and lock its owner's release out."""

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
    """The check before any work. A database that cannot be read now is left for the tracker to report."""
    with suppress(SQLAlchemyError, ImportError, OSError, ValueError):
        require_same_schema(settings.uri)


def require_same_schema(uri: str | None) -> None:
    """Raise UserError if the address names a database that the installed MLflow would change on opening it."""
    if not (url := _database(uri)):
        return
    patience = {"connect_timeout": _CONNECT_SECONDS} if url.get_backend_name() in ("postgresql", "mysql") else {}
    with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool, connect_args=patience).connect() as database:
        if not {"experiments", "alembic_version"} <= set(sqlalchemy.inspect(database).get_table_names()):
            return
        found = database.scalar(sqlalchemy.text("SELECT version_num FROM alembic_version"))
    if found != _installed_schema():
        address = public_address(uri or "sqlite:///mlflow.db")
        raise UserError(
            f"{address} was made by another release of MLflow than the installed {version('mlflow')}, and recsweep "
            "never migrates it, as that release could then not open it. Log elsewhere, as with "
            f"tracking.uri=sqlite:///recsweep.db, or if it is older, back it up and run `mlflow db upgrade {address}`."
        )


def _database(uri: str | None) -> URL | None:
    """None for a tracking server, and for a file that is yet to be made."""
    if path := local_file(uri):
        return URL.create("sqlite", database=str(path)) if path.is_file() else None
    return sqlalchemy.make_url(uri) if uri and uri.startswith(_SERVERS) else None


@cache
def _installed_schema() -> str | None:
    """Asking MLflow's migrations takes its import, which a release that we know is spared."""
    if version("mlflow") == RELEASE:
        return SCHEMA
    from alembic.script import ScriptDirectory

    return ScriptDirectory(str(resources.files("mlflow") / "store" / "db_migrations")).get_current_head()
