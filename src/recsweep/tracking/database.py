"""Direct access to MLflow's local SQLite file, for the few things that MLflow's client cannot do."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import sqlalchemy


def local_file(uri: str | None) -> Path | None:
    """Return the SQLite file that a tracking URI names, or None for any other kind of store.

    Without a URI, this is MLflow's default: `mlflow.db` in the working directory.
    """
    if uri and not uri.startswith("sqlite:"):
        return None
    return Path(sqlalchemy.make_url(uri or "sqlite:///mlflow.db").database or "").absolute()


@contextmanager
def transaction(path: Path) -> Iterator[sqlite3.Connection]:
    """Open the database for one transaction, which is committed unless the block raises."""
    with closing(sqlite3.connect(path, timeout=60)) as database, database:
        yield database


def has_columns(database: sqlite3.Connection, table: str, *columns: str) -> bool:
    """Tell whether the database's schema has these columns."""
    return {name for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", [table])} >= {*columns}
