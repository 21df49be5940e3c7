"""Reading a DataFrame as a table."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
import pyarrow as pa

from recsweep.data.ids import as_column
from recsweep.ingest.tables.table import SAMPLE_ROWS, NoRows, Table

_BATCH_ROWS = 1 << 20


class Frame(Table):
    """A table that is backed by a DataFrame."""

    def __init__(self, name: str, frame: pd.DataFrame) -> None:
        if frame.empty:
            raise NoRows(name)
        is_numbered = list(frame.columns) == list(range(frame.shape[1]))
        super().__init__(name, "a table", None if is_numbered else list(map(str, frame.columns)), frame.shape[1])
        self._frame = frame

    def sample(self, column: int) -> list[str]:
        """Return the column's values in the first rows."""
        return self._first_values(column, self._cells(slice(SAMPLE_ROWS), column))

    def _batches(self, columns: list[int]) -> Iterator[list[Any]]:
        for start in range(0, len(self._frame), _BATCH_ROWS):
            yield [self._cells(slice(start, start + _BATCH_ROWS), column) for column in columns]

    def _cells(self, rows: slice, column: int) -> Any:
        try:
            return as_column(self._frame.iloc[rows, column])
        except (ValueError, pa.ArrowTypeError, pa.ArrowNotImplementedError) as error:
            raise self._not_plain(column, error) from error
