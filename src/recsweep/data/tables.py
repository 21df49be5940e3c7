"""Any table as columns of text: delimited files as people save them, Parquet and DataFrames."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from statistics import mode
from typing import Any, NamedTuple

import charset_normalizer
import clevercsv
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from recsweep.data.ids import as_column, as_text
from recsweep.data.sources import File, read_bytes
from recsweep.errors import UserError, first_line
from recsweep.labels import counted

_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
_COLONS = "\x1f"  # stands in for `::`, as the parsers take one character
_SEPARATORS = {",": "commas", "\t": "tabs", ";": "semicolons", "|": "pipes", " ": "spaces"}
_SAMPLE_ROWS = 100
_LONGEST_TITLE = 20


@dataclass(frozen=True)
class Table:
    """`header` is None where the file has none. `where` names the place of a row, for errors."""

    name: str
    form: str
    header: list[str] | None
    columns: list[Any]
    where: Callable[[int], str]

    def __len__(self) -> int:
        return len(self.columns[0])

    def text(self, column: int) -> "pd.Series[str]":
        """A column as a categorical of trimmed text, in order of first appearance. Nulls are empty."""
        try:
            cells = as_text(self.columns[column])
        except pa.ArrowException as error:
            raise UserError(
                f"{self.name}: column {self.label(column)} holds neither text nor plain numbers "
                f"({first_line(error)}). Convert it, or leave it out."
            ) from error
        return cells.dictionary_encode().to_pandas()

    def label(self, column: int) -> str:
        return self.header[column] if self.header else f"#{column}"


def from_frame(frame: pd.DataFrame, name: str = "the DataFrame") -> Table:
    if frame.empty:
        raise UserError(f"{name} is empty. Give a table with a row for each rating.")
    columns = [as_column(cells) for _, cells in frame.items()]
    header = None if list(frame.columns) == list(range(frame.shape[1])) else [str(key) for key in frame.columns]
    return Table(name, "a table", header, columns, lambda row: f"{name}, row {row + 1}")


def read_table(file: File, is_header: Callable[[list[str]], bool], encoding: str | None = None) -> Table:
    """Read a file whose header, if it has one, is the first row that `is_header` accepts."""
    content = read_bytes(file)
    if content.startswith(b"PAR1"):
        return _parquet(str(file), content)
    text, encoding = _decode(str(file), content, encoding)
    del content
    return _Delimited(str(file), text).table(is_header, encoding)


def _parquet(name: str, content: bytes) -> Table:
    try:
        table = pyarrow.parquet.read_table(pa.BufferReader(content))
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"{name} is damaged Parquet ({first_line(error)}). Save it again.") from error
    if not table.num_rows:
        raise UserError(f"{name} is empty. Give a file with a row for each rating.")
    return Table(name, "Parquet", table.column_names, table.columns, lambda row: f"{name}, row {row + 1}")


def _decode(name: str, content: bytes, encoding: str | None) -> tuple[str, str]:
    candidates = [encoding] if encoding else _ENCODINGS
    match = charset_normalizer.from_bytes(content, cp_isolation=candidates, threshold=10).best()
    if match is None or "\0" in (text := str(match)):
        raise UserError(
            f"{name} is not text in {encoding or 'UTF-8, UTF-16 or Latin-1'}. Save it as CSV or Parquet, "
            "or name its encoding with data.encoding."
        )
    return text, match.encoding.replace("_", "-")


class _Row(NamedTuple):
    line: int  # the first, if it has several
    cells: list[str]


def _header_and_body(top: list[_Row], is_header: Callable[[list[str]], bool]) -> tuple[list[str] | None, list[_Row]]:
    """Both without any title above them. Without a header, only a lone cell can be told from a short row of data."""
    for n, row in enumerate(top[:_LONGEST_TITLE]):
        if is_header(row.cells):
            return row.cells, top[n + 1 :]
    first = next((n for n, row in enumerate(top) if any(row.cells[1:])), 0)
    return None, top[first:]


class _Delimited:
    """Arrow parses the file for speed. The csv module reads its top, and finds the line of an error."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
        lines = [line for line in text[:200_000].split("\n", _SAMPLE_ROWS)[:_SAMPLE_ROWS] if line.strip()]
        if not lines:
            raise UserError(f"{name} is empty. Give a file with a row for each rating.")
        body = lines[len(lines) // 2 :]
        if all(re.match(r"[^,;\t|]*::", line) for line in body):
            self.separator = _COLONS
            text = text.replace("::", _COLONS)
        else:
            self.separator = self._sniff("\n".join(body))
        if self.separator == " " and ("  " in text or " \n" in text or "\n " in text):
            text = re.sub(r'("[^"\n]*")|^ +| +$|( ) +', r"\1\2", text, flags=re.MULTILINE)
        elif f'{self.separator} "' in text:
            text = re.sub(rf'("[^"]*")|({re.escape(self.separator)}) +(?=")', r"\1\2", text)
        self.quoted = self.separator != _COLONS
        self.content = text.encode()

    @staticmethod
    def _sniff(sample: str) -> str:
        try:
            dialect = clevercsv.Detector().detect(sample, delimiters=list(_SEPARATORS), method="consistency")
        except clevercsv.exceptions.NoDetectionResult:
            dialect = None
        return (dialect and dialect.delimiter) or ","

    def rows(self, strict: bool = False) -> Iterator[_Row]:
        """Each row that has content."""
        lines = io.TextIOWrapper(io.BytesIO(self.content), encoding="utf-8", newline="")
        quoting = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        reader = csv.reader(lines, delimiter=self.separator, quoting=quoting, strict=strict)  # type: ignore[arg-type]
        line = 1
        try:
            for row in reader:
                if any(cells := [cell.strip() for cell in row]):
                    yield _Row(line, cells)
                line = reader.line_num + 1
        except csv.Error as error:
            raise UserError(
                f"{self.name}, line {line}: a quote is not closed ({error}). Close it or remove it."
            ) from error

    def table(self, is_header: Callable[[list[str]], bool], encoding: str) -> Table:
        header, body = _header_and_body(list(islice(self.rows(), _SAMPLE_ROWS)), is_header)
        if not body:
            raise UserError(f"{self.name} has a header and no rows. Give a file with a row for each rating.")
        start = body[0].line
        width = mode(len(row.cells) for row in body)
        if header and not any(header[width:]) and not any(any(row.cells[len(header) :]) for row in body):
            header = [*header, *[""] * width][:width]  # separators that trail only some lines
        width = len(header) if header else width

        def where(row: int) -> str:
            lines = (found.line for found in self.rows() if found.line >= start)
            return f"{self.name}, line {next(islice(lines, row, None))}"

        columns = self._parse(start, width)
        while not header and len(columns) > 1 and not pc.max(pc.binary_length(columns[-1])).as_py():
            columns.pop()
        form = f"{_SEPARATORS.get(self.separator, '::')}, {encoding}{'' if header else ', no header'}"
        return Table(self.name, form, header, columns, where)

    def _parse(self, start: int, width: int) -> list[Any]:
        names = [str(column) for column in range(width)]
        offset = sum(map(len, islice(io.BytesIO(self.content), start - 1)))
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(pa.py_buffer(self.content)[offset:]),
                pyarrow.csv.ReadOptions(column_names=names, block_size=1 << 24, use_threads=False),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator,
                    quote_char=self.quoted and '"',
                    newlines_in_values=self.quoted,
                    invalid_row_handler=lambda row: "error" if row.text.strip(f'{self.separator} \t"') else "skip",
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
        except pa.ArrowInvalid as error:
            self._refuse_uneven_row(start, width)
            raise UserError(f"{self.name} cannot be parsed ({first_line(error)}). Save it again as CSV.") from error
        if b'"' in self.content and any(pc.any(pc.match_substring(cells, "\n")).as_py() for cells in table):
            for _ in self.rows(strict=True):  # a stray quote would swallow the rows after it
                pass
        filled = pc.not_equal(pc.utf8_trim_whitespace(table[0]), "")
        if pc.all(filled).as_py():
            return table.columns
        for cells in table.columns[1:]:
            filled = pc.or_(filled, pc.not_equal(pc.utf8_trim_whitespace(cells), ""))
        return table.filter(filled).columns

    def _refuse_uneven_row(self, start: int, width: int) -> None:
        for line, row in self.rows(strict=True):
            if line >= start and len(row) != width:
                remedy = "Complete or remove the row" if len(row) < width else "Quote values that hold the separator"
                found = counted(len(row), "value")
                raise UserError(f"{self.name}, line {line}: {found} where {width} belong. {remedy}.")
