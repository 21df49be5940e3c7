"""Tables that describe users or items: titles, and categorical fields with one value or several."""

import re
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from recsweep.data import values
from recsweep.data.columns import named, plain
from recsweep.data.sources import File, read_bytes
from recsweep.data.tables import Table, from_frame, read_table
from recsweep.errors import UserError

MOST_VALUES = 100
_BINS = 10
_GENRES = (
    "unknown Action Adventure Animation Children's Comedy Crime Documentary Drama Fantasy Film-Noir "
    "Horror Musical Mystery Romance Sci-Fi Thriller War Western"
)
_MOVIELENS_HEADERS = {
    "u.user": ["user", "age", "gender", "occupation", "zip"],
    "u.item": ["item", "title", "date", "video", "url", *_GENRES.split()],
    "users.dat": ["user", "gender", "age", "occupation", "zip"],
    "movies.dat": ["item", "title", "genres"],
}


@dataclass(frozen=True)
class Description:
    """Text cells indexed by id. A field's several values are joined by `|`."""

    titles: dict[str, str]
    fields: pd.DataFrame


def read_description(source: File | pd.DataFrame, role: str, encoding: str | None = None) -> Description:
    name = "" if isinstance(source, pd.DataFrame) else source.name
    table = _open(source, role, encoding)
    header = table.header or _MOVIELENS_HEADERS.get(name, [])
    if len(header) != len(table.columns):
        raise UserError(f"{table.name} needs a header that names its id column ({role}) and its fields.")
    key = next(iter(named(role, header)), 0)
    ids = values.ids(table, key, role).astype(str)
    cells = pd.DataFrame({title: table.text(n).astype(str) for n, title in enumerate(header) if n != key and title})
    cells = _tidy(cells.set_axis(ids), name)
    if (twice := ids.duplicated()).any():
        row = int(twice.argmax())
        raise UserError(
            f"{table.where(row)}: {role} {ids[row]!r} is listed twice. Keep one row for it, "
            "with a field's several values joined by |."
        )
    titles = cells.columns[named("title", list(cells.columns))]
    return Description(cells[titles[0]].to_dict() if len(titles) else {}, cells.drop(columns=titles))


def encode(cells: "pd.Series[str]", ids: pd.Index) -> sparse.csr_array:
    """One field as an ids x values matrix whose rows sum to 1. Numbers with many values become deciles."""
    tokens = cells.reindex(ids).reset_index(drop=True).str.split("|").explode().dropna().str.strip()
    tokens = tokens[tokens != ""]
    numbers = pd.to_numeric(tokens, errors="coerce")
    if tokens.index.is_unique and np.isfinite(numbers).all() and numbers.nunique() > 2 * _BINS:
        tokens = pd.qcut(numbers, _BINS, labels=False, duplicates="drop")
    codes, labels = pd.factorize(tokens, sort=True)
    rows = tokens.index.to_numpy()
    counts = np.bincount(rows, minlength=len(ids))
    if counts.max() > MOST_VALUES:
        raise UserError(
            f"Field {cells.name} has {counts.max():,} values for {ids[counts.argmax()]!r}, and the limit is "
            f"{MOST_VALUES}. Shorten the list, or leave the field out of data.fields."
        )
    return sparse.csr_array((1 / counts[rows], (rows, codes)), shape=(len(ids), len(labels)), dtype=np.float32)


def _open(source: File | pd.DataFrame, role: str, encoding: str | None) -> Table:
    if isinstance(source, pd.DataFrame):
        return from_frame(source, f"the {role} DataFrame")
    if source.name in ("u.user", "u.item"):  # a fixed format, whose titles and links would mislead a sniffer
        rows = [line.split("|") for line in read_bytes(source).decode("latin-1").split("\n") if line.strip()]
        return from_frame(pd.DataFrame(rows), str(source))
    return read_table(source, partial(_is_header, role), encoding)


def _is_header(role: str, row: list[str]) -> bool:
    return sum(map(bool, row)) > 1 and (bool(named(role, row)) or plain(row[0]) == "id")


def _tidy(cells: pd.DataFrame, name: str) -> pd.DataFrame:
    """Give MovieLens's tables the same fields from every source, and RecBole's lists our separator."""
    for column in cells.columns:
        if column.endswith(":token_seq") and not named("title", [column]):
            cells[column] = cells[column].str.replace(" ", "|")
    cells = cells.rename(columns=lambda column: re.sub(r":(token|float)(_seq)?$", "", column))
    if name == "u.item":
        flags = cells[_GENRES.split()] == "1"
        cells = cells[["title"]].assign(genres=["|".join(flags.columns[row]) for row in flags.to_numpy()])
    if name == "ml-100k.item" and list(cells.columns) == ["movie_title", "release_year", "class"]:
        titles = cells["movie_title"] + " (" + cells["release_year"] + ")"
        cells = pd.DataFrame({"title": titles, "genres": cells["class"]})
    if name in ("u.item", "ml-100k.item", "movies.dat", "movies.csv") and list(cells.columns) == ["title", "genres"]:
        cells.insert(1, "year", cells["title"].str.extract(r".*\((\d{4})\)")[0].fillna(""))
    if name in ("u.user", "ml-100k.user", "users.dat"):
        cells = cells.drop(columns=["zip", "zip_code"], errors="ignore")  # nearly one value for each user
    return cells
