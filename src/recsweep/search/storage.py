"""Opening Optuna's database, with a lock that lets only one process run a study at a time."""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import sqlalchemy
from optuna.exceptions import StorageInternalError
from optuna.storages import RDBStorage
from sqlalchemy.engine import URL
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from recsweep.errors import UserError, first_line
from recsweep.redaction import public_address
from recsweep.util.databases import check_database_owner
from recsweep.util.files import create_once, expand_path, lock_file, locked
from recsweep.util.hashing import fingerprint
from recsweep.util.process import silence_loggers


@contextmanager
def open_storage(address: str | None, study: str | None = None) -> Iterator[RDBStorage]:
    """Open the storage, and lock the study if one is named. The lock is released however the process ends."""
    url = _url(address)
    busy = f"Study {study} is running already, in another process. Wait for it to end, or stop it."
    connect = _sqlite if url.get_backend_name() == "sqlite" else _postgresql
    try:
        with silence_loggers(logging.getLogger("optuna")), connect(url, study, busy) as storage:
            try:
                yield storage
            finally:
                storage.remove_session()
                storage.engine.dispose()
    except (SQLAlchemyError, StorageInternalError) as error:
        cause = error.__cause__ or error
        reason = first_line(getattr(cause, "orig", cause))
        raise UserError(
            f"Cannot use the study's storage, {public_address(address or str(url))}: {reason}. The trials stored so "
            "far are kept. Check the disk space or the server, and run the command again to resume."
        ) from None  # the database driver's message may contain part of the password


def is_absent(address: str | None) -> bool:
    """Check whether the storage is an SQLite file that does not exist yet, so that opening it would create it."""
    url = _url(address)
    return url.get_backend_name() == "sqlite" and not Path(url.database or "").exists()


def _url(address: str | None) -> URL:
    """Parse a storage address, which must be SQLite or PostgreSQL. The default is `optuna.db`."""
    try:
        url = sqlalchemy.make_url(address or "sqlite:///optuna.db")
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.get_backend_name() == "sqlite" and url.database and url.database != ":memory:":
        return url.set(database=str(expand_path(url.database)))
    if url.get_backend_name() == "postgresql":
        return url.set(drivername="postgresql+psycopg") if url.drivername == "postgresql" else url
    raise UserError(
        "storage= is not an address that recsweep can use. Write sqlite:///FILE or postgresql://USER@HOST/NAME."
    )


def _open(address: str, options: dict[str, Any], is_set_up: bool) -> RDBStorage:
    """Connect Optuna to a database, and create its tables unless it `is_set_up`.

    Otherwise Optuna would add its newer tables to an older release's database before refusing that database.
    """
    try:
        return RDBStorage(address, engine_kwargs=options, skip_table_creation=is_set_up)
    except RuntimeError as error:
        raise UserError(f"Cannot use the study's storage: {first_line(error)} Or give another storage=.") from None


@contextmanager
def _sqlite(url: URL, study: str | None, busy: str) -> Iterator[RDBStorage]:
    """Open or create an SQLite storage. A lock file beside it locks the study."""

    def connect(path: Path, is_set_up: bool = False) -> RDBStorage:
        address = url.set(database=str(path)).render_as_string()
        return _open(address, {"connect_args": {"timeout": 60}}, is_set_up)

    path = Path(url.database or "")
    lock = lock_file(path.parent, f"study-{fingerprint([path.name, study])}")
    with locked(lock, busy) if study else nullcontext():
        create_once(path, lambda draft: connect(draft).engine.dispose())
        yield connect(path, check_database_owner(url, "studies", "storage"))


@contextmanager
def _postgresql(url: URL, study: str | None, busy: str) -> Iterator[RDBStorage]:
    """Open a PostgreSQL storage. Advisory locks guard the study and the creation of the tables."""

    def call(function: str, name: str) -> object:
        key = int.from_bytes(hashlib.sha256(f"recsweep {name}".encode()).digest()[:8], signed=True)
        return connection.scalar(sqlalchemy.select(getattr(sqlalchemy.func, function)(key)))

    options = {"connect_args": {"connect_timeout": 15}}
    try:
        engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool, isolation_level="AUTOCOMMIT", **options)
    except ModuleNotFoundError as error:
        raise UserError("PostgreSQL storage needs a driver. Install recsweep with its `cluster` extra.") from error
    with engine.connect() as connection:
        if study and not call("pg_try_advisory_lock", f"study {study}"):
            raise UserError(busy)
        call("pg_advisory_lock", "schema")
        is_set_up = check_database_owner(url, "studies", "storage")
        storage = _open(url.render_as_string(hide_password=False), options | {"pool_pre_ping": True}, is_set_up)
        call("pg_advisory_unlock", "schema")
        yield storage
