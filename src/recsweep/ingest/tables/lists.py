"""Lines of any length: a user and then their items, or a basket of items with no id."""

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
from recsweep.ingest.tables.separators import first_lines, only
from recsweep.ingest.tables.tokenizer import Dialect, split
from recsweep.util.text import plural

Lines = Callable[[], Iterator[Record]]  # each call starts again at the top


class Lists(RecordTable):
    """Lines of a user and then their items, as a table of two columns."""

    def __init__(self, name: str, how: str, lines: Lines, form: ReadOptions) -> None:
        super().__init__(name, f"lists {how}", ["user", "item"], 2)
        self._lines = lines
        self._has_header = form.header
        if form.columns.user is None and begin_with_items([cells for _, cells in top_of(lines())]):
            raise UserError(
                f"{name}: the first values of its lines are among its items, so they seem to be no users. If each line "
                f"is a basket of items, add {form.prefix}layout=baskets. If they are users, as in a list of friends, "
                f"add {form.prefix}columns.user=0."
            )

    def _records(self) -> Iterator[Record]:
        for number, (line, (user, *items)) in enumerate(self._lines()):
            is_header = number == 0 and (self._has_header or named("user", [user]))
            if not is_header:
                yield from (Record(line, [user, item]) for item in items if item.strip())


class Baskets(RecordTable):
    """Lines of items, as a table of two columns. Each basket is a user, and they are numbered from 1."""

    def __init__(self, name: str, how: str, lines: Lines, form: ReadOptions) -> None:
        super().__init__(name, f"baskets {how}", ["user", "item"], 2)
        self._lines = lines
        top = list(islice(self._filled(), 2 * LONGEST_TITLE))
        heading = self._heading(top) if form.header is not False and len(top) > LONGEST_TITLE else []
        if heading and form.header is None:
            raise UserError(
                f"{name}, line {heading[0].line}: no other line has {heading[0].cells[0][:60]!r}, so it may begin a "
                f"title or a header. Add {form.prefix}header=true to skip {plural(len(heading), 'line')}, or "
                f"{form.prefix}header=false if that is a basket."
            )
        self._skipped = {line for line, _ in heading or top[: bool(form.header)]}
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
        """Any title and header: a run of lines from the first or the second, whose values no other line has."""
        homes = {cell: line for line, cells in top for cell in cells}
        ordinary: set[int] = set()
        for line, cells in self._filled():
            for cell in homes.keys() & cells:
                if homes[cell] != line:
                    ordinary |= {homes[cell], min(line, top[-1].line)}
            if {top[0].line, top[1].line} <= ordinary:
                break
        heading = list(takewhile(lambda record: record.line not in ordinary, top[top[0].line in ordinary :]))
        return heading if len(heading) <= LONGEST_TITLE else []  # or else hardly any item recurs


def lines_of(text: Text, form: ReadOptions) -> tuple[str, Lines]:
    """How the text is split, in words, and its lines. Under `separator=space`, a tab counts as a space."""
    dialect = Dialect.of(form.separator, form) if form.separator else _dialect_of(text, form)
    if dialect.separator == " ":
        text = Text(text.name, text.content.replace(b"\t", b" "), text.encoding)
    prepared = dialect.prepared(text)
    return f"with {dialect.plural}, {text.encoding}", lambda: split(prepared, dialect, form)


def _dialect_of(text: Text, form: ReadOptions) -> Dialect:
    """Lines of any length can show only which separators occur outside quotes.

    A space beside another separator is padding. In a basket it may be part of a name too, while a user's list may
    have a tab after the user and then spaces.
    """
    lines = [re.sub(r'"[^"]*"', "x", line.strip()) for line in first_lines(text)]
    sample = "".join(lines[len(lines) // 5 :])  # below any title
    found = [separator for separator in "\t,;|" if separator in sample]
    for separator in found:
        sample = sample.replace(f"{separator} ", "")
    if not found or (" " in sample and form.layout == "lists"):
        found.append(" ")
    return only([Dialect.of(separator, form) for separator in found], text, form)
