"""Reading delimited text. The csv module handles every case, and Arrow reads regular files much faster."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.csv

from recsweep.errors import UserError
from recsweep.ingest.settings import ReadOptions
from recsweep.ingest.tables.content import LESS_DATA, Text
from recsweep.ingest.tables.heading import heading_of
from recsweep.ingest.tables.records import Record, RecordTable, padded, top_of
from recsweep.ingest.tables.separators import dialect_of, first_lines, unsupported
from recsweep.ingest.tables.table import NoRows, Piece
from recsweep.ingest.tables.tokenizer import LONGEST_VALUE, split
from recsweep.util import memory
from recsweep.util.text import plural

_BLOCK = 1 << 22
_BYTES_PER_LETTER = 24  # of the longest value: its line, its cell and the buffer between, at up to 4 bytes a letter


class Delimited(RecordTable):
    """A text file with a separator, such as CSV or TSV."""

    def __init__(self, text: Text, options: ReadOptions) -> None:
        if not first_lines(text, 1):
            raise NoRows(text.name)
        memory.require(min(len(text.content), LONGEST_VALUE) * _BYTES_PER_LETTER, f"Reading {text.name}", LESS_DATA)
        self._options = options
        self._dialect = dialect_of(text, options)
        self._text = self._dialect.prepared(text)
        header, width, self._start = heading_of(text.name, top_of(split(self._text, self._dialect, options)), options)
        description = f"{self._dialect.plural}, {text.encoding}{'' if header else ', no header'}"
        super().__init__(text.name, description, header, width)
        self.sample(0)  # report uneven rows before any ambiguity about the columns

    def _records(self) -> Iterator[Record]:
        for record in split(self._text, self._dialect, self._options):
            line, cells = record
            if line < self._start:
                continue
            if len(cells) == self.width:
                yield record
            elif "".join(cells[self.width :] or cells).strip():
                raise self._uneven(record)
            else:  # an empty row, or separators at the end of one
                yield Record(line, padded(cells, self.width))

    def _uneven(self, record: Record) -> UserError:
        message = f"{self.name}, line {record.line}: {plural(len(record.cells), 'value')} instead of {self.width}."
        is_short = len(record.cells) < self.width
        message += " Complete or remove the row." if is_short else " Quote values that hold the separator."
        return UserError(message) if self.header else unsupported(self._text, self._options, message)

    def _read(self, columns: list[int]) -> list[list[Piece]]:
        """Read with Arrow if every line is one complete row, and otherwise with the csv module."""
        content = self._text.content
        offset = sum(map(len, islice(io.BytesIO(content), self._start - 1)))
        if not self._is_padded():
            with suppress(pa.ArrowInvalid):
                read = self._gathered(columns, self._plain_batches(columns, offset))
                rows = sum(len(piece.codes) for piece in read[0])
                if b'"' not in content or rows == _lines_in(content, offset):
                    return read
        return super()._read(columns)

    def _is_padded(self) -> bool:
        """Tell whether the text is padded with spaces in a way that Arrow would misread.

        Arrow does not recognise a quote after a space, and counts each space in a run as a separator.
        """
        separator = self._dialect.character
        paddings = ["  ", "\n "] if separator == " " else [f'{separator} "', '  "', '\n "']
        return self._text.content.startswith(b" ") or any(each.encode() in self._text.content for each in paddings)

    def _plain_batches(self, columns: list[int], offset: int) -> Iterator[list[Any]]:
        names = [str(column) for column in columns]
        width = len(next(self._records()).cells)  # with any separators at the end of every line
        batches = pyarrow.csv.open_csv(
            pa.BufferReader(pa.py_buffer(self._text.content)[offset:]),
            pyarrow.csv.ReadOptions(column_names=list(map(str, range(width))), block_size=_BLOCK, use_threads=False),
            pyarrow.csv.ParseOptions(
                delimiter=self._dialect.character, quote_char=self._dialect.quotes and '"', newlines_in_values=True
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), include_columns=names),
        )
        return (batch.columns for batch in batches)


def _lines_in(content: bytes, offset: int) -> int:
    """Count the lines from `offset` onwards that are not empty."""
    ends = content.count(b"\n", offset) + (not content.endswith(b"\n"))
    return ends - sum(1 for _ in re.compile(b"\n(?=\n)").finditer(content, offset))
