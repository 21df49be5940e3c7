"""Reading what a saved model is asked about: pairs to score, and a new user's ratings."""

import os
from pathlib import Path

import pandas as pd

from recsweep.data import values
from recsweep.data.columns import Layout, named
from recsweep.data.reader import open_table
from recsweep.data.settings import Columns
from recsweep.errors import UserError
from recsweep.files import expanded


def read_pairs(path: Path, chosen: Columns) -> tuple["pd.Series[str]", "pd.Series[str]"]:
    layout = Layout(("user", "item"), chosen)
    table = open_table(path, layout)
    columns = layout.resolve(table)
    return values.ids(table, columns["user"], "user"), values.ids(table, columns["item"], "item")


def read_own_ratings(given: str) -> dict[str, float]:
    """One user's ratings, from a file or from `ITEM:RATING,ITEM:RATING`. Of two for one item, the later counts."""
    source: Path | pd.DataFrame
    if ":" not in given or os.path.exists(os.path.expanduser(given)):  # noqa: PTH110, PTH111 - Path's may raise
        source = expanded(given)
    else:
        pairs = [pair.strip().rpartition(":")[::2] for pair in given.strip("[]{}").split(",")]
        source = pd.DataFrame(pairs, columns=["item", "rating"])
    layout = Layout(("item", "rating"), Columns())
    table = open_table(source, layout)
    if table.header is None and len(table.columns) > 2:
        layout = Layout(("user", "item", "rating"), Columns())
    columns = layout.resolve(table)
    user_columns = [columns["user"]] if "user" in columns else named("user", table.header or [])
    if any(table.text(column).nunique() > 1 for column in user_columns):
        raise UserError(f"{table.name} has ratings by several users. Give one user's ratings at a time.")
    items = values.ids(table, columns["item"], "item")
    ratings = values.ratings(table, columns["rating"])
    return dict(zip(items, ratings.tolist(), strict=True))
