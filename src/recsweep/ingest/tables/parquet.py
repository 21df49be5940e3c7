"""Reading a Parquet file, or the parts of one table. A folder named `key=value` adds a partition column."""

from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import takewhile
from pathlib import PurePath
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from recsweep.errors import UserError, first_line
from recsweep.ingest.sources import File, Source
from recsweep.ingest.tables.content import is_packed, opened, read_bytes
from recsweep.ingest.tables.table import SAMPLE_ROWS, Piece, Table
from recsweep.util import memory

_BATCH_ROWS = 1 << 19
_BYTES_PER_BYTE = 5  # of a row group's columns: as stored, unpacked, decoded and as text
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


class Parquet(Table):
    """A table in one or more Parquet files. `unpacked` is the content of a single file that is already in memory."""

    def __init__(self, source: Source, unpacked: bytes | None = None) -> None:
        self._source = source
        self._unpacked = unpacked
        stored, lengths = zip(*map(self._outline, source.files), strict=True)
        self._stored = dict(zip(map(str, source.files), stored, strict=True))
        self._rows = sum(lengths)
        headers = [[*self._stored[str(file)], *self._partitions(file)] for file in source.files]
        for file, header in zip(source.files, headers, strict=True):
            if sorted(header) != sorted(headers[0]):
                raise UserError(
                    f"{file} has different columns from {source.file}, so they are not parts of one table. "
                    f"Give one of them as {source.setting}, or move it away."
                )
        description = "Parquet" if len(headers) == 1 else f"Parquet in {len(headers):,} parts"
        super().__init__(str(source.path), description, headers[0], len(headers[0]))
        self.partitions = range(len(stored[0]), self.width)

    def sample(self, column: int) -> list[str]:
        """Return the column's values in a small first batch."""
        with closing(self._batches([column], SAMPLE_ROWS)) as batches:
            first = next(batches, None)
        return self._first_values(column, first[0]) if first else []

    def _read(self, columns: list[int]) -> list[list[Piece]]:
        self._require_memory(self._rows, len(columns))
        return super()._read(columns)

    def _batches(self, columns: list[int], size: int = _BATCH_ROWS) -> Generator[list[Any], None, None]:
        assert self.header
        names = [self.header[column] for column in columns]
        for file in self._source.files:
            partitions = self._partitions(file)
            with self._reading(file) as content:
                for batch in self._stored_batches(content, [name for name in names if name not in partitions], size):
                    yield [
                        pa.repeat(partitions[name], len(batch)) if name in partitions else batch[name] for name in names
                    ]

    def _stored_batches(self, content: Any, names: list[str], size: int) -> Iterator[Any]:
        """Yield batches of these stored columns.

        Dictionary-encoded text stays encoded, because decoded it can be thousands of times the size of the file.
        """
        metadata = pq.read_metadata(content)
        for number in range(metadata.num_row_groups):
            group = metadata.row_group(number)
            chunks = [group.column(column) for column in range(group.num_columns)]
            chunks = [chunk for chunk in chunks if chunk.path_in_schema in names]
            stored = sum(chunk.total_uncompressed_size for chunk in chunks)
            memory.require(stored * _BYTES_PER_BYTE, f"Reading {self.name}", "Give fewer rows, or smaller row groups.")
            coded = [chunk.path_in_schema for chunk in chunks if _is_coded(chunk)]
            file = pq.ParquetFile(content, metadata=metadata, read_dictionary=coded, pre_buffer=False)
            yield from file.iter_batches(size, [number], names, use_threads=False)

    def _outline(self, file: File) -> tuple[list[str], int]:
        """Return a file's column names and its number of rows."""
        with self._reading(file) as content:
            stored = pq.ParquetFile(content)
            return list(dict.fromkeys(stored.schema_arrow.names)), stored.metadata.num_rows

    def _partitions(self, file: File) -> dict[str, str]:
        """Return a file's partition values, from the folders among the parts and those directly above them."""
        top = self._source.path.parent
        above = list(takewhile(lambda folder: "=" in folder, reversed(top.parts)))[::-1]
        folders = [*above, *PurePath(str(file)).relative_to(top).parent.parts]
        pairs = (unquote(folder).partition("=") for folder in folders if "=" in folder)
        stored = self._stored[str(file)]
        return {key: "" if value == _NO_PARTITION else value for key, _, value in pairs if key not in stored}

    @contextmanager
    def _reading(self, file: File) -> Iterator[Any]:
        with ExitStack() as stack:
            if self._unpacked:
                content = pa.BufferReader(self._unpacked)
            else:
                stream = stack.enter_context(opened(file, str(file)))
                content = pa.BufferReader(read_bytes(stream, str(file))) if is_packed(file) else stream
            try:
                yield content
            except MemoryError:
                raise
            except (pa.ArrowException, OSError) as error:
                raise UserError(f"{file} is damaged Parquet ({first_line(error)}). Save it again.") from error


def _is_coded(chunk: Any) -> bool:
    """Tell whether a column can stay dictionary-encoded. Arrow cannot do that if it switches to a delta encoding."""
    return chunk.has_dictionary_page and not any("DELTA" in encoding for encoding in chunk.encodings)
