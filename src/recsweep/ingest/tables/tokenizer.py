"""Splitting text into rows of cells."""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import dropwhile
from typing import Any

from recsweep.errors import UserError
from recsweep.ingest.settings import ReadOptions, separator_name
from recsweep.ingest.tables.content import Text
from recsweep.ingest.tables.records import Record

LONGEST_VALUE = 16_000_000
_STAND_IN = "\x1f"  # replaces a separator of several characters, since the parsers accept only one
_LINES_BEYOND_CHANCE = 4


@dataclass(frozen=True)
class Dialect:
    """A text's separator, and whether quotes enclose values."""

    separator: str
    quotes: bool

    @classmethod
    def of(cls, separator: str, options: ReadOptions) -> "Dialect":
        """Return the dialect for a separator. By default, quotes are recognised unless the separator is `::`."""
        return cls(separator, separator != "::" if options.quotes is None else options.quotes)

    @property
    def name(self) -> str:
        """The separator as it is typed in a setting."""
        return separator_name(self.separator)

    @property
    def plural(self) -> str:
        """The separator's name in the plural, such as "commas"."""
        return f"{self.name}s" if self.name.isalpha() else self.name

    @property
    def character(self) -> str:
        """The one-byte separator that the parsers use."""
        return self.separator if len(self.separator.encode()) == 1 else _STAND_IN

    def prepared(self, text: Text) -> Text:
        """Return the text with `character` as its separator."""
        if self.character == self.separator:
            return text
        return Text(text.name, text.content.replace(self.separator.encode(), _STAND_IN.encode()), text.encoding)

    def rows(self, lines: Iterable[str], strict: bool = False) -> Iterator[list[str]]:
        """Split lines into cells.

        The csv module's limit on the length of a value is global, so it is restored after each row.
        """
        quoting: Any = csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE
        reader = csv.reader(lines, delimiter=self.character, quoting=quoting, skipinitialspace=True, strict=strict)
        while True:
            usual = csv.field_size_limit(LONGEST_VALUE)
            try:
                cells = next(reader, None)
            finally:
                csv.field_size_limit(usual)
            if cells is None:
                return
            yield cells


def split(text: Text, dialect: Dialect, options: ReadOptions) -> Iterator[Record]:
    """Yield the rows of a prepared text, skipping empty lines. A quoted value may span several lines."""
    taken: list[str] = []

    def lines() -> Iterator[str]:
        for each in text.lines():
            taken.append(each)
            yield each

    @cache
    def is_even_without_quotes(separators: int) -> bool:
        counts = _separator_counts(text.lines(), dialect)
        return all(count == separators for count in dropwhile(lambda count: count != separators, counts))

    def has_stray_quote(separators: int) -> bool:
        """Tell whether a quote is badly closed, or encloses lines that look like ordinary rows."""
        counts = list(_separator_counts(taken, dialect))
        if set(counts) == {separators} and (len(counts) >= _LINES_BEYOND_CHANCE or is_even_without_quotes(separators)):
            return True
        return not _is_well_quoted(taken, dialect)

    line = 1
    as_text = f"{options.prefix}quotes=false to read quotes as text"
    try:
        for cells in dialect.rows(lines()):
            if len(taken) > 1 and not options.quotes and has_stray_quote(len(cells) - 1):
                raise UserError(
                    f"{text.name}, line {line}: a quote is not closed on its line, and runs on to line "
                    f"{line + len(taken) - 1}. Add {as_text}, or {options.prefix}quotes=true if that is one value."
                )
            if cells:
                yield Record(line, cells)
            line += len(taken)
            taken.clear()
    except csv.Error as error:
        raise UserError(
            f"{text.name}, line {line}: a value has over {LONGEST_VALUE:,} characters. "
            f"Shorten it, or if a quote is not closed, add {as_text}."
        ) from error


def _separator_counts(lines: Iterable[str], dialect: Dialect) -> Iterator[int]:
    separator = dialect.character
    return (line.count(separator) for line in lines if not line.isspace())


def _is_well_quoted(lines: list[str], dialect: Dialect) -> bool:
    try:
        next(dialect.rows(lines, strict=True))
    except csv.Error:
        return False
    return True
