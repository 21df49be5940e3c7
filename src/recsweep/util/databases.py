"""A check that keeps Optuna and MLflow from writing to a database that belongs to another program."""

import sqlalchemy
from sqlalchemy.engine import URL

from recsweep.errors import UserError


def check_database_owner(url: URL, own_table: str, setting: str) -> bool:
    """Raise UserError if the database belongs to another program. Return whether it is already set up.

    `own_table` is a table that only the expected program creates. Without this check, Optuna and MLflow would add their
    tables first, and only then find that `alembic_version` is another program's.
    """
    tables = sqlalchemy.inspect(sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)).get_table_names()
    if "alembic_version" in tables and own_table not in tables:
        raise UserError(
            f"{setting}= names the database {url.database}, which belongs to another program. "
            "Give Optuna and MLflow each a database of its own."
        )
    return "alembic_version" in tables
