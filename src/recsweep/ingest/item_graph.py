"""Reading a custom item graph: a table with two items and an optional weight on each row."""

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
    """Read the graph as a sparse items x items matrix.

    A row links its two items in both directions, unless another row gives the opposite direction.
    """
    table = open_table(locate(expand_path(file), "model.graph"), settings.for_auxiliary_table(Columns()))
    ends, weight = _columns(table)
    values.drop_blank(table, ends if weight is None else [*ends, weight])
    first, second = (_item_indices(table, column, pd.Index(items)) for column in ends)
    complaint = "is not a number, so it cannot be a weight. Correct it, or remove the row."
    weights = np.ones(len(first), np.float32) if weight is None else values.numbers(table, weight, complaint)
    is_known = (first >= 0) & (second >= 0)
    rows = np.flatnonzero(is_known & (first != second))
    links = _links_in_both_directions(table, rows, first[rows], second[rows], weights[rows], len(items))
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
    """Find the two item columns and the weight column, if any. Without known names, the weight is the last."""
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
        raise table.error("a graph has a row for each link: two items and an optional weight. Give only those.")
    weight = weights[0] if weights else columns[-1]
    columns.remove(weight)
    return columns, weight


def _item_indices(table: Table, column: int, items: pd.Index) -> Ints:
    """Return the index in `items` of each row's id, or -1 for an unknown id."""
    cells = id_columns.ids(table, column, "item").as_ids()
    overlap.check_ids(table.name, "item", cells.words, items)
    return look_up(items, cells.words)[1][cells.codes]


def _links_in_both_directions(
    table: Table, rows: Ints, first: Ints, second: Ints, weights: Floats, size: int
) -> sparse.csr_array:
    """Build the matrix of links, and add the reverse of each link whose reverse is not listed."""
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
