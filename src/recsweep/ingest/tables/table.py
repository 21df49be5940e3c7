"""The base class of all tables. A column is read on first use, and each distinct value is stored once."""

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

# Upper bounds on memory, up to the finished data set. The tests measure them.
_BASE_BYTES = 60_000_000
_BYTES_PER_ROW = 45
_BYTES_PER_CELL = 10
_BYTES_PER_LOOKUP = 60  # for each value that is distinct in its batch
_BYTES_PER_VALUE = 120  # for each value that is distinct in its column
_BYTES_PER_LETTER = 6


class Piece(NamedTuple):
    """One batch of one column: its distinct values as Arrow text, and each row's index into them."""

    words: Any
    codes: Ints


class Table(ABC):
    """A table of text columns, which are loaded on demand. Row numbers count only the rows that are kept.

    Attributes:
        name: The table's name, for messages.
        format: A description of how it is read, such as "commas, utf-8".
        header: The column names, or None if there are none.
        width: The number of columns.
        partitions: The columns whose values come from the names of folders.
        exact_below: For each column stored as floats, the size from which a whole number may have been rounded.
    """

    def __init__(self, name: str, table_format: str, header: list[str] | None, width: int) -> None:
        self.name = name
        self.format = table_format
        self.header = header
        self.width = width
        self.partitions = range(0)
        self.exact_below: dict[int, int] = {}
        self._columns: dict[int, Cells] = {}
        self._combined: dict[int, tuple[int, ...]] = {}
        self._rows_kept: Ints | None = None  # each row's index in the file, once rows are dropped or repeated

    @abstractmethod
    def sample(self, column: int) -> list[str]:
        """Return the column's first values, without reading the rest."""

    @abstractmethod
    def _batches(self, columns: list[int]) -> Iterator[Sequence[Any]]:
        """Yield these columns as Arrow arrays, in batches. The rows must not depend on which columns are read."""

    def _location(self, row: int) -> str:
        return f"row {row + 1}"

    def heading(self, column: int) -> str:
        """Return the column's name, or else its position, such as #2."""
        if column in self._combined:
            return "+".join(map(self.heading, self._combined[column]))
        return (self.header and self.header[column]) or f"#{column}"

    def label(self, column: int) -> str:
        """Return the column's label for messages. A numeric name could be misread, so the position replaces it."""
        name = self.heading(column)
        return f"#{column}" if name.isdecimal() else name

    def where(self, row: int) -> str:
        """Return the file and the line of a row, for errors."""
        return f"{self.name}, {self._location(row if self._rows_kept is None else int(self._rows_kept[row]))}"

    def text(self, column: int) -> Cells:
        """Return the column as trimmed text, with nulls as empty text."""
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
        """Define a column that joins several columns with `|`, and return its number, which is `width` or more."""
        if len(columns) == 1:
            return columns[0]
        number = self.width + len(self._combined)
        self._combined[number] = tuple(columns)
        return number

    def parts(self, column: int) -> tuple[int, ...]:
        """Return the stored columns that a column is made of."""
        return self._combined.get(column, (column,))

    def put(self, column: int, cells: Cells) -> None:
        """Replace the values of a column."""
        self._columns[column] = cells

    def keep(self, rows: Ints) -> None:
        """Keep only these rows in every column. A row may be given several times."""
        self._require_memory(len(rows), len(self._columns))
        self._columns = {column: cells.only(rows) for column, cells in self._columns.items()}
        self._rows_kept = rows.astype(np.int32) if self._rows_kept is None else self._rows_kept[rows]

    def drop(self, rows: Mask) -> int:
        """Drop these rows from every column, and return their number."""
        if count := int(np.count_nonzero(rows)):
            self.keep(np.flatnonzero(~rows))
        return count

    def refuse(self, column: int, bad: Mask, complaint: str) -> None:
        """Raise an error for the first row with a bad value. `bad` is a mask over the column's distinct values."""
        if bad.any():
            cells = self.text(column)
            row = int(np.argmax(bad[cells.codes]))
            raise UserError(f"{self.where(row)}: {cells.at(row)[:60]!r} {complaint}")

    def error(self, message: str) -> UserError:
        """Return an error that also lists the columns, with their positions and first values."""
        rows = []
        for column in range(min(self.width, _MAX_SHOWN)):
            values = list(dict.fromkeys(filter(None, self.sample(column))))[:4]
            name = excerpt(self.header[column], 40) if self.header else ""
            rows.append([str(column), name, ", ".join(excerpt(value, 24) for value in values)])
        if self.width > _MAX_SHOWN:
            rows.append(["...", f"and {self.width - _MAX_SHOWN:,} more", ""])
        columns = tabulate(rows, ["position", "name", "first values"], tablefmt="plain", disable_numparse=True)
        return UserError(f"{self.name}: {message}", columns)

    def _load_stored(self, columns: list[int]) -> None:
        read = self._read(columns)
        if not read[0]:
            raise NoRows(self.name)
        joined = [_joined(read.pop(0)) for _ in columns]
        self._require_memory(len(joined[0].codes), len(columns), [piece.words for piece in joined], _BYTES_PER_VALUE)
        for column, (words, codes) in zip(columns, joined, strict=True):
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
                self._require_memory(rows, len(columns))
        words = [piece.words for pieces in read for piece in pieces]
        self._require_memory(rows, len(columns), words, _BYTES_PER_LOOKUP)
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

    def _require_memory(self, rows: int, columns: int, words: Sequence[Any] = (), bytes_per_word: int = 0) -> None:
        """Check that there is enough memory for this many rows, columns and distinct values."""
        needed = _BASE_BYTES + rows * (_BYTES_PER_ROW + columns * _BYTES_PER_CELL)
        needed += sum(len(each) * bytes_per_word + each.nbytes * _BYTES_PER_LETTER for each in words)
        memory.require(needed, f"Reading {self.name}", "Give fewer rows, or use a machine with more memory.")


class NoRows(UserError):
    """The error for a table without any rows."""

    def __init__(self, name: str) -> None:
        super().__init__(
            f"{name} is empty, or has a header and no rows. Give a table with a row for each user and item."
        )


def _joined(pieces: list[Piece]) -> Piece:
    """Merge the batches of a column into one, with a single list of distinct values."""
    merged = pa.chunked_array([piece.words for piece in pieces]).dictionary_encode().combine_chunks()
    ends = np.cumsum([len(piece.words) for piece in pieces])
    renumberings = np.split(merged.indices.to_numpy(), ends[:-1])
    codes = [renumbered[piece.codes] for renumbered, piece in zip(renumberings, pieces, strict=True)]
    return Piece(merged.dictionary, np.concatenate(codes))
