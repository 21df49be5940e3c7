"""What every kind of table does. A column is read when it is first asked for, and each distinct value is kept once."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from tabulate import tabulate

from recsweep.data.ids import as_text
from recsweep.errors import UserError, first_line
from recsweep.ingest.tables.cells import Cells
from recsweep.util import memory
from recsweep.util.arrays import Ints, Mask
from recsweep.util.text import excerpt

SAMPLE_ROWS = 100
LONGEST_SAMPLED = 1000
_MAX_SHOWN = 40

# Upper bounds on memory, up to the finished data set. tests/test_memory.py measures them.
_BASE_BYTES = 60_000_000
_BYTES_PER_ROW = 45
_BYTES_PER_CELL = 10
_BYTES_PER_LOOKUP = 60  # for each value that is distinct in its batch
_BYTES_PER_VALUE = 120  # for each that is distinct in its column
_BYTES_PER_LETTER = 6


class Piece(NamedTuple):
    """One batch of one column: its distinct values as Arrow text, and which of them each row has."""

    words: Any
    codes: Ints


class Table(ABC):
    """`form` says how it was read, and `header` is None where it has none. Rows that were dropped are not counted.

    `partitions` is the columns that the names of folders give. `exact_below` has, for each column that was stored as
    floats, the size from which a whole number may have been rounded.
    """

    def __init__(self, name: str, form: str, header: list[str] | None, width: int) -> None:
        self.name = name
        self.form = form
        self.header = header
        self.width = width
        self.partitions = range(0)
        self.exact_below: dict[int, int] = {}
        self._columns: dict[int, Cells] = {}
        self._combined: dict[int, tuple[int, ...]] = {}
        self._rows_kept: Ints | None = None  # each row's place in the file, once that may differ from its own

    @abstractmethod
    def sample(self, column: int) -> list[str]:
        """The column's first values, without reading the rest."""

    @abstractmethod
    def _batches(self, columns: list[int]) -> Iterator[Sequence[Any]]:
        """These columns as Arrow arrays, some rows at a time. The rows are the same whichever columns are asked for."""

    def _place(self, row: int) -> str:
        return f"row {row + 1}"

    def heading(self, column: int) -> str:
        """Its name, or else its position, such as #2."""
        if column in self._combined:
            return "+".join(map(self.heading, self._combined[column]))
        return (self.header and self.header[column]) or f"#{column}"

    def label(self, column: int) -> str:
        """For messages, in which a number as a name would be taken for a position."""
        name = self.heading(column)
        return f"#{column}" if name.isdecimal() else name

    def where(self, row: int) -> str:
        """The file and the line of a row, for errors."""
        return f"{self.name}, {self._place(row if self._rows_kept is None else int(self._rows_kept[row]))}"

    def text(self, column: int) -> Cells:
        """Trimmed text. A null is empty."""
        self.load([column])
        return self._columns[column]

    def load(self, columns: Iterable[int]) -> None:
        """Read several columns in one pass."""
        missing = set(columns) - self._columns.keys()
        if stored := {part for column in missing for part in self.parts(column)} - self._columns.keys():
            self._load_stored(sorted(stored))
        for column in missing & self._combined.keys():
            self._columns[column] = Cells.joined([self._columns[part].as_ids() for part in self._combined[column]])

    def combine(self, columns: Sequence[int]) -> int:
        """A column whose values are those of several, joined by `|`. It is numbered on from the table's own."""
        if len(columns) == 1:
            return columns[0]
        number = self.width + len(self._combined)
        self._combined[number] = tuple(columns)
        return number

    def parts(self, column: int) -> tuple[int, ...]:
        """The table's own columns that a column is made of."""
        return self._combined.get(column, (column,))

    def put(self, column: int, cells: Cells) -> None:
        """Replace the values of a column."""
        self._columns[column] = cells

    def keep(self, rows: Ints) -> None:
        """Keep just these rows in every column. A row may be given several times."""
        self._require(len(rows), len(self._columns))
        self._columns = {column: cells.only(rows) for column, cells in self._columns.items()}
        self._rows_kept = rows.astype(np.int32) if self._rows_kept is None else self._rows_kept[rows]

    def drop(self, rows: Mask) -> int:
        """Leave these rows out of every column, and count them."""
        if count := int(np.count_nonzero(rows)):
            self.keep(np.flatnonzero(~rows))
        return count

    def refuse(self, column: int, bad: Mask, complaint: str) -> None:
        """Raise for the first row that holds one of the column's `bad` words."""
        if bad.any():
            cells = self.text(column)
            row = int(np.argmax(bad[cells.codes]))
            raise UserError(f"{self.where(row)}: {cells.at(row)[:60]!r} {complaint}")

    def question(self, doubt: str) -> UserError:
        """An error that shows the columns, with their positions and a few values."""
        rows = []
        for column in range(min(self.width, _MAX_SHOWN)):
            values = list(dict.fromkeys(filter(None, self.sample(column))))[:4]
            name = excerpt(self.header[column], 40) if self.header else ""
            rows.append([str(column), name, ", ".join(excerpt(value, 24) for value in values)])
        if self.width > _MAX_SHOWN:
            rows.append(["...", f"and {self.width - _MAX_SHOWN:,} more", ""])
        columns = tabulate(rows, ["position", "name", "first values"], tablefmt="plain", disable_numparse=True)
        return UserError(f"{self.name}: {doubt}", columns)

    def _load_stored(self, wanted: list[int]) -> None:
        read = self._read(wanted)
        if not read[0]:
            raise NoRows(self.name)
        joined = [_joined(read.pop(0)) for _ in wanted]
        self._require(len(joined[0].codes), len(wanted), [piece.words for piece in joined], _BYTES_PER_VALUE)
        for column, (words, codes) in zip(wanted, joined, strict=True):
            cells = Cells(pd.Index(pd.array(words, dtype="str")), codes)
            self._columns[column] = cells if self._rows_kept is None else cells.only(self._rows_kept)

    def _read(self, columns: list[int]) -> list[list[Piece]]:
        return self._gathered(columns, self._batches(columns))

    def _gathered(self, columns: list[int], batches: Iterable[Sequence[Any]]) -> list[list[Piece]]:
        read: list[list[Piece]] = [[] for _ in columns]
        rows = 0
        for batch in batches:
            if len(batch[0]):
                for column, pieces, cells in zip(columns, read, batch, strict=True):
                    pieces.append(self._piece(column, cells))
                rows += len(batch[0])
                self._require(rows, len(columns))
        self._require(rows, len(columns), [piece.words for pieces in read for piece in pieces], _BYTES_PER_LOOKUP)
        return read

    def _piece(self, column: int, cells: Any) -> Piece:
        try:
            if pa.types.is_nested(cells.type):
                cells = pa.array([None if cell is None else str(cell) for cell in cells.to_pylist()], pa.string())
            if isinstance(cells.type, pa.BaseExtensionType):
                cells = cells.storage
            is_coded = pa.types.is_dictionary(cells.type)
            coded = pc.dictionary_encode(cells.indices if is_coded else cells, null_encoding="encode")
            values = cells.dictionary.take(coded.dictionary) if is_coded else coded.dictionary
            if pa.types.is_floating(values.type):
                self.exact_below[column] = 2 << np.finfo(values.type.to_pandas_dtype()).nmant
            return Piece(as_text(values), coded.indices.to_numpy())
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise self._not_plain(column, error) from error

    def _not_plain(self, column: int, error: Exception) -> UserError:
        return UserError(
            f"{self.name}: column {self.label(column)} holds neither text nor plain numbers "
            f"({first_line(error)}). Convert it, or leave it out."
        )

    def _first_values(self, column: int, cells: Any) -> list[str]:
        words, codes = self._piece(column, cells)
        return [word[:LONGEST_SAMPLED] for word in words.take(codes).to_pylist()]

    def _require(self, rows: int, columns: int, words: Sequence[Any] = (), bytes_a_word: int = 0) -> None:
        needed = _BASE_BYTES + rows * (_BYTES_PER_ROW + columns * _BYTES_PER_CELL)
        needed += sum(len(each) * bytes_a_word + each.nbytes * _BYTES_PER_LETTER for each in words)
        memory.require(needed, f"Reading {self.name}", "Give fewer rows, or use a machine with more.")


class NoRows(UserError):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"{name} is empty, or has a header and no rows. Give a table with a row for each user and item."
        )


def _joined(pieces: list[Piece]) -> Piece:
    merged = pa.chunked_array([piece.words for piece in pieces]).dictionary_encode().combine_chunks()
    ends = np.cumsum([len(piece.words) for piece in pieces])
    renumberings = np.split(merged.indices.to_numpy(), ends[:-1])
    codes = [renumbered[piece.codes] for renumbered, piece in zip(renumberings, pieces, strict=True)]
    return Piece(merged.dictionary, np.concatenate(codes))
