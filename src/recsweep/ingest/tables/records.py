"""Tables that come a row at a time."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import pyarrow as pa

from recsweep.ingest.tables.table import LONGEST_SAMPLED, SAMPLE_ROWS, Table

_BATCH_LETTERS = 1 << 23
_LETTERS_A_CELL = 60  # what Python takes for a text, however short


class Record(NamedTuple):
    line: int  # the first, if it has several
    cells: list[str]


class RecordTable(Table):
    unit = "line"
    _top: list[Record] | None = None

    @abstractmethod
    def _records(self) -> Iterator[Record]:
        """The rows under the header, each with a cell for every column."""

    def sample(self, column: int) -> list[str]:
        self._top = self._top or top_of(self._records())
        return [record.cells[column] for record in self._top]

    def _place(self, row: int) -> str:
        return f"{self.unit} {next(islice(self._records(), row, None)).line}"

    def _cells(self, columns: list[int]) -> Iterator[str]:
        """Row after row."""
        return (record.cells[column] for record in self._records() for column in columns)

    def _batches(self, columns: list[int]) -> Iterator[list[Any]]:
        cells: list[str] = []
        letters = 0
        for cell in self._cells(columns):
            cells.append(cell)
            letters += len(cell)
            if letters + len(cells) * _LETTERS_A_CELL >= _BATCH_LETTERS and len(cells) % len(columns) == 0:
                yield _arrays(cells, len(columns))
                cells = []
                letters = 0
        yield _arrays(cells, len(columns))


def top_of(records: Iterable[Record]) -> list[Record]:
    """The first rows that have content, trimmed, and with long values cut."""
    trimmed = (Record(line, [cell.strip()[:LONGEST_SAMPLED] for cell in cells]) for line, cells in records)
    return list(islice((record for record in trimmed if any(record.cells)), SAMPLE_ROWS))


def padded(cells: list[str], width: int) -> list[str]:
    return cells + [""] * (width - len(cells))


def _arrays(cells: list[str], width: int) -> list[Any]:
    return [pa.array(cells[column::width], pa.string()) for column in range(width)]
