"""Reading user and item tables: titles, and categorical fields with one value or several."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from recsweep.data.numbers import BINS, is_quantity, parse_numbers
from recsweep.errors import UserError
from recsweep.ingest import movielens
from recsweep.ingest.columns import id_columns, values
from recsweep.ingest.columns.roles import position
from recsweep.ingest.header_names import named
from recsweep.ingest.settings import Columns, DataSettings, ReadOptions
from recsweep.ingest.tables import Input, open_table
from recsweep.ingest.tables.table import Table
from recsweep.util import memory
from recsweep.util.text import matching_names, without_recbole_type

MAX_FIELD_VALUES = 100
_BYTES_PER_LETTER = 16
_BYTES_PER_VALUE = 300


@dataclass(frozen=True)
class AttributeTable:
    """The content of a user or item table.

    Attributes:
        name: The table's name, for messages.
        titles: The titles in the order of `fields`, or an empty list if there are none.
        fields: Text cells, indexed by id. Several values in one cell are joined by `|`.
    """

    name: str
    titles: list[str]
    fields: pd.DataFrame


def read_attributes(
    source: Input, role: str, key_name: str, settings: DataSettings, with_fields: bool
) -> AttributeTable:
    """Read the titles of a user or item table, and the selected fields if `with_fields` is set.

    `key_name` is the name of the id column in the table of interactions.
    """
    file = "" if isinstance(source, pd.DataFrame) else source.file.name
    options = _read_options(source, role, key_name, settings)
    table = open_table(source, options, f"the {role} DataFrame")
    table.header = table.header or movielens.HEADERS.get(file, [])
    if len(table.header) != table.width:
        raise table.error(f"it needs a header that names its fields, and its id column as {role}. Add one.")
    key = table.combine(_key(table.header, role, key_name))
    title = options.columns.title
    title_column = None if title is None else position(table, title, "data.columns.title")

    def is_needed(name: str) -> bool:
        is_field = with_fields and (settings.fields is None or without_recbole_type(name) in settings.fields)
        return is_field or file in movielens.FILES or bool(named("title", [name]))

    columns = [n for n, name in enumerate(table.header) if n != key and name and (n == title_column or is_needed(name))]
    cells = movielens.tidy(_cells(table, role, key, columns), file)
    titles = list(cells.columns[named("title", list(cells.columns))])
    fields = [name for name in cells if name not in titles and (settings.fields is None or name in settings.fields)]
    if title_column is not None:
        return AttributeTable(table.name, list(table.text(title_column).spelt()), cells[fields])
    return AttributeTable(table.name, cells[titles[0]].tolist() if titles else [], cells[fields])


def encode(cells: "pd.Series[str]", ids: pd.Index) -> sparse.csr_array:
    """Encode one field as an ids x values matrix whose rows sum to 1. Numbers with many values become deciles."""
    cells = cells.reindex(ids).reset_index(drop=True)
    lengths = cells.str.count(r"\|") + 1
    if lengths.max() > MAX_FIELD_VALUES:
        raise UserError(
            f"Field {cells.name} has {lengths.max():,.0f} values for {ids[lengths.argmax()]!r}, and the limit is "
            f"{MAX_FIELD_VALUES}. Shorten the list, or leave the field out of data.fields."
        )
    tokens = cells.str.split("|").explode().dropna().astype(str).str.strip()
    tokens = tokens[tokens != ""]
    if tokens.index.is_unique and is_quantity(pd.Index(tokens.unique())):
        numbers = pd.Series(parse_numbers(pd.Index(tokens)), tokens.index).dropna()
        tokens = pd.qcut(numbers, BINS, labels=False, duplicates="drop")
    codes, labels = pd.factorize(tokens, sort=True)
    rows = tokens.index.to_numpy()
    counts = np.bincount(rows, minlength=len(ids))
    return sparse.csr_array((1 / counts[rows], (rows, codes)), shape=(len(ids), len(labels)), dtype=np.float32)


def _read_options(source: Input, role: str, key_name: str, settings: DataSettings) -> ReadOptions:
    """Return the options for reading the table. Its header shows its separator, which may be a different one."""
    known = {} if isinstance(source, pd.DataFrame) else movielens.known_options(source)
    title = settings.columns.title if role == "item" else None
    columns = Columns.model_validate({role: key_name.split("+"), "title": title})
    return settings.for_auxiliary_table(columns).model_copy(update=known)


def _key(header: list[str], role: str, key_name: str) -> list[int]:
    """Find the columns that hold the id.

    The name that the interactions use is tried first, then a usual name for an id. Otherwise the id is the first
    column, not counting an index written by pandas.
    """
    parts = [matching_names(name, header)[:1] for name in key_name.split("+")]
    if all(parts):
        return [column for (column,) in parts]
    first = int(header[0] in ("", "Unnamed: 0") and len(header) > 2)
    return [*matching_names(key_name, header), *named(role, header), *matching_names("id", header), first][:1]


def _cells(table: Table, role: str, key: int, columns: list[int]) -> pd.DataFrame:
    """Read these columns as text, indexed by id, and refuse an id that is listed twice."""
    values.drop_blank(table, [key, *columns])
    ids = pd.Index(id_columns.ids(table, key, role).spelt())
    if (twice := ids.duplicated()).any():
        row = int(twice.argmax())
        raise UserError(
            f"{table.where(row)}: {role} {ids[row]!r} is listed twice. Keep one row for it, "
            "with a field's several values joined by |."
        )
    _require_memory(table, columns)
    cells = pd.DataFrame(index=ids)
    for column in columns:
        name = table.heading(column)
        text = pd.Series(table.text(column).spelt(), ids)
        is_list = name.endswith(":token_seq") and not named("title", [name])  # RecBole's list type
        cells[without_recbole_type(name)] = text.str.replace(" ", "|") if is_list else text
    return cells


def _require_memory(table: Table, columns: list[int]) -> None:
    """Check that there is memory to expand every cell and split it into its values."""
    needed = 0
    for cells in map(table.text, columns):
        sizes = cells.words.str.len() * _BYTES_PER_LETTER + (cells.words.str.count(r"\|") + 1) * _BYTES_PER_VALUE
        needed += int(np.bincount(cells.codes) @ sizes)
    memory.require(needed, f"Reading {table.name}", "Name only the fields that matter in data.fields.")
