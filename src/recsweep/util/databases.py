"""Keeping Optuna and MLflow out of each other's databases, and out of any other program's."""

import sqlalchemy
from sqlalchemy.engine import URL

from recsweep.errors import UserError


def refuse_foreign(url: URL, own_table: str, setting: str) -> bool:
    """Refuse another program's database, and return whether this one is set up already.

    Both libraries would add their tables first, and only then find that `alembic_version` is not theirs.
    """
    tables = sqlalchemy.inspect(sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)).get_table_names()
    if "alembic_version" in tables and own_table not in tables:
        raise UserError(
            f"{setting}= names the database {url.database}, which belongs to another program. "
            "Give Optuna and MLflow each a database of its own."
        )
    return "alembic_version" in tables
