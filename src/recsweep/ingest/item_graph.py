"""A user's own item graph: a table with two items and a weight on each row."""

import re

import numpy as np
import pandas as pd
from scipy import sparse

from recsweep.data import pair_keys
from recsweep.data.ids import look_up
from recsweep.errors import UserError
from recsweep.ingest import overlap
from recsweep.ingest.columns import id_columns, values
from recsweep.ingest.header_names import hints_at
from recsweep.ingest.settings import Columns, DataSettings
from recsweep.ingest.sources import locate
from recsweep.ingest.tables import open_table
from recsweep.ingest.tables.table import Table
from recsweep.util.arrays import Floats, Ints
from recsweep.util.files import expand_path
from recsweep.util.progress import note
from recsweep.util.text import normalise_name

_END = re.compile("(item|movie|product|book)(id)?[12abij]?(id)?|source|target|from|to|neighbou?r|row|col(umn)?")
_WEIGHT = re.compile("weight|w|sim(ilarity)?|score|value|cosine|jaccard|strength")


def read_item_graph(file: str, items: list[str], settings: DataSettings) -> sparse.csr_array:
    """An items x items matrix. A row links both ways, unless the other way has a row of its own."""
    table = open_table(locate(expand_path(file), "model.graph"), settings.for_side_table(Columns()))
    ends, weight_column = _columns(table)
    used = ends if weight_column is None else [*ends, weight_column]
    table.load(used)
    values.drop_blank(table, used)
    first, second = (_places(table, column, pd.Index(items)) for column in ends)
    weights = _weights(table, weight_column, len(first))
    is_known = (first >= 0) & (second >= 0)
    rows = np.flatnonzero(is_known & (first != second))
    links = _both_ways(table, rows, first[rows], second[rows], weights[rows], len(items))
    if not links.nnz:
        raise UserError(f"{table.name} links no two items of the data with a weight above 0. Check its columns.")
    linked = np.count_nonzero(np.diff(links.indptr))
    note(
        f"Read {table.name}: {links.nnz:,} links from {linked:,} of {len(items):,} items. Rows left out: "
        f"{np.count_nonzero(~is_known):,} with an unknown item, and {np.count_nonzero(weights[rows] <= 0):,} with no "
        "weight above 0."
    )
    return links


def _columns(table: Table) -> tuple[list[int], int | None]:
    """The two of items, and any of weights: by their names, or else the last is the weight."""
    columns = list(range(table.width))
    header = table.header or []
    ends = [column for column, name in enumerate(header) if _END.fullmatch(normalise_name(name))]
    weights = [column for column, name in enumerate(header) if _WEIGHT.fullmatch(normalise_name(name))]
    if len(ends) == 2 and len(weights) == 1:
        return ends, weights[0]
    if header and table.width > 2 and hints_at("index", header[0]) and 0 not in ends:
        del columns[0]
    if len(columns) == 2 and not weights:
        return columns, None
    if len(columns) != 3:
        raise table.question("a graph has a row for each link: an item, another item and any weight. Give just those.")
    weight = weights[0] if weights else columns[-1]
    columns.remove(weight)
    return columns, weight


def _places(table: Table, column: int, items: pd.Index) -> Ints:
    cells = id_columns.ids(table, column, "item").as_ids()
    overlap.check_ids(table.name, "item", cells.words, items)
    return look_up(items, cells.words)[1][cells.codes]


def _weights(table: Table, column: int | None, rows: int) -> Floats:
    if column is None:
        return np.ones(rows, np.float32)
    return values.numbers(table, column, "is not a number, so it is no weight. Correct it, or remove the row.")


def _both_ways(table: Table, rows: Ints, first: Ints, second: Ints, weights: Floats, size: int) -> sparse.csr_array:
    _, earliest, pair_of_row = np.unique(pair_keys(first, second), return_index=True, return_inverse=True)
    if len(clashes := np.flatnonzero(weights != weights[earliest][pair_of_row])):
        where = table.where(int(rows[clashes[0]]))
        raise UserError(f"{where}: an earlier row gives these two items another weight. Keep one of the rows.")
    starts = np.concatenate([first, second])
    ends = np.concatenate([second, first])
    _, kept = np.unique(pair_keys(starts, ends), return_index=True)
    links = sparse.csr_array((np.tile(weights.clip(0), 2)[kept], (starts[kept], ends[kept])), shape=(size, size))
    links.eliminate_zeros()
    return links
