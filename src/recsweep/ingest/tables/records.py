"""The base class of tables that are read one row at a time."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import pyarrow as pa

from recsweep.ingest.tables.table import LONGEST_SAMPLED, SAMPLE_ROWS, Table

_BATCH_LETTERS = 1 << 23
_CELL_OVERHEAD = 60  # Python's overhead for a string, however short


class Record(NamedTuple):
    """One row's cells, and its line number in the file."""

    line: int  # the first line, if the row spans several
    cells: list[str]


class RecordTable(Table):
    """A table whose subclass yields records. `unit` is what errors call a position in the file."""

    unit = "line"
    _top: list[Record] | None = None

    @abstractmethod
    def _records(self) -> Iterator[Record]:
        """Yield the rows under the header, each with a cell for every column."""

    def sample(self, column: int) -> list[str]:
        """Return the column's values in the first records."""
        self._top = self._top or top_of(self._records())
        return [record.cells[column] for record in self._top]

    def _location(self, row: int) -> str:
        return f"{self.unit} {next(islice(self._records(), row, None)).line}"

    def _cells(self, columns: list[int]) -> Iterator[str]:
        """Yield the cells of these columns, row by row."""
        return (record.cells[column] for record in self._records() for column in columns)

    def _batches(self, columns: list[int]) -> Iterator[list[Any]]:
        cells: list[str] = []
        letters = 0
        for cell in self._cells(columns):
            cells.append(cell)
            letters += len(cell)
            if letters + len(cells) * _CELL_OVERHEAD >= _BATCH_LETTERS and len(cells) % len(columns) == 0:
                yield _arrays(cells, len(columns))
                cells = []
                letters = 0
        yield _arrays(cells, len(columns))


def top_of(records: Iterable[Record]) -> list[Record]:
    """Return the first rows that are not empty, with their cells trimmed and long values truncated."""
    trimmed = (Record(line, [cell.strip()[:LONGEST_SAMPLED] for cell in cells]) for line, cells in records)
    return list(islice((record for record in trimmed if any(record.cells)), SAMPLE_ROWS))


def padded(cells: list[str], width: int) -> list[str]:
    """Extend a row to `width` with empty cells."""
    return cells + [""] * (width - len(cells))


def _arrays(cells: list[str], width: int) -> list[Any]:
    return [pa.array(cells[column::width], pa.string()) for column in range(width)]
