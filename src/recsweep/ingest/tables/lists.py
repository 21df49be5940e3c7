"""Reading lines of varying length: a user followed by their items, or a basket of items with no id."""

import re
from collections.abc import Callable, Iterator
from itertools import islice, takewhile

from recsweep.errors import UserError
from recsweep.ingest.header_names import named
from recsweep.ingest.settings import ReadOptions
from recsweep.ingest.tables.content import Text
from recsweep.ingest.tables.heading import LONGEST_TITLE
from recsweep.ingest.tables.layouts import begin_with_items
from recsweep.ingest.tables.records import Record, RecordTable, top_of
from recsweep.ingest.tables.separators import first_lines, single_dialect
from recsweep.ingest.tables.tokenizer import Dialect, split
from recsweep.util.text import plural

Lines = Callable[[], Iterator[Record]]  # each call starts again at the top


class Lists(RecordTable):
    """Lines of a user and then their items, as a table of two columns."""

    def __init__(self, name: str, description: str, lines: Lines, options: ReadOptions) -> None:
        super().__init__(name, f"lists {description}", ["user", "item"], 2)
        self._lines = lines
        self._has_header = options.header
        if options.columns.user is None and begin_with_items([cells for _, cells in top_of(lines())]):
            raise UserError(
                f"{name}: the first values of its lines are among its items, so they may not be users. If each line "
                f"is a basket of items, add {options.prefix}layout=baskets. If they are users, as in a list of "
                f"friends, add {options.prefix}columns.user=0."
            )

    def _records(self) -> Iterator[Record]:
        for number, (line, (user, *items)) in enumerate(self._lines()):
            is_header = number == 0 and (self._has_header or named("user", [user]))
            if not is_header:
                yield from (Record(line, [user, item]) for item in items if item.strip())


class Baskets(RecordTable):
    """Lines of items, as a table of two columns. Each basket becomes a user, numbered from 1."""

    def __init__(self, name: str, description: str, lines: Lines, options: ReadOptions) -> None:
        super().__init__(name, f"baskets {description}", ["user", "item"], 2)
        self._lines = lines
        top = list(islice(self._filled(), 2 * LONGEST_TITLE))
        heading = self._heading(top) if options.header is not False and len(top) > LONGEST_TITLE else []
        if heading and options.header is None:
            raise UserError(
                f"{name}, line {heading[0].line}: no other line has {heading[0].cells[0][:60]!r}, so it may begin a "
                f"title or a header. Add {options.prefix}header=true to skip {plural(len(heading), 'line')}, or "
                f"{options.prefix}header=false if that is a basket."
            )
        self._skipped = {line for line, _ in heading or top[: bool(options.header)]}
        body = [cells for line, cells in top if line not in self._skipped]
        self._has_sizes = len(body) > 2 and all(cells[0] == str(len(cells) - 1) for cells in body)

    def _records(self) -> Iterator[Record]:
        baskets = (record for record in self._filled() if record.line not in self._skipped)
        for number, (line, cells) in enumerate(baskets, start=1):
            yield from (Record(line, [str(number), item]) for item in cells[self._has_sizes :])

    def _filled(self) -> Iterator[Record]:
        for line, cells in self._lines():
            if items := [item for cell in cells if (item := cell.strip())]:
                yield Record(line, items)

    def _heading(self, top: list[Record]) -> list[Record]:
        """Find the title and header: consecutive lines, from the first or second, whose values occur nowhere else."""
        line_of_value = {cell: line for line, cells in top for cell in cells}
        ordinary: set[int] = set()
        for line, cells in self._filled():
            for cell in line_of_value.keys() & cells:
                if line_of_value[cell] != line:
                    ordinary |= {line_of_value[cell], min(line, top[-1].line)}
            if {top[0].line, top[1].line} <= ordinary:
                break
        heading = list(takewhile(lambda record: record.line not in ordinary, top[top[0].line in ordinary :]))
        return heading if len(heading) <= LONGEST_TITLE else []  # a longer run only means that few items recur


def lines_of(text: Text, options: ReadOptions) -> tuple[str, Lines]:
    """Return a description of the text's format, and a function that yields its lines as cells.

    Under `separator=space`, a tab counts as a space.
    """
    dialect = Dialect.of(options.separator, options) if options.separator else _dialect_of(text, options)
    if dialect.separator == " ":
        text = Text(text.name, text.content.replace(b"\t", b" "), text.encoding)
    prepared = dialect.prepared(text)
    return f"with {dialect.plural}, {text.encoding}", lambda: split(prepared, dialect, options)


def _dialect_of(text: Text, options: ReadOptions) -> Dialect:
    """Detect the separator from the characters that occur outside quotes, since line lengths are no evidence.

    A space next to another separator is padding. In a basket, a space may also be part of a name. A user's list may
    have a tab after the user and spaces between the items.
    """
    lines = [re.sub(r'"[^"]*"', "x", line.strip()) for line in first_lines(text)]
    sample = "".join(lines[len(lines) // 5 :])  # below any title
    separators = [separator for separator in "\t,;|" if separator in sample]
    for separator in separators:
        sample = sample.replace(f"{separator} ", "")
    if not separators or (" " in sample and options.layout == "lists"):
        separators.append(" ")
    return single_dialect([Dialect.of(separator, options) for separator in separators], text, options)
