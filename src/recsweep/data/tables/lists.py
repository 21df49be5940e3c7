"""Adjacency lists: on each line, a user and then their items."""

from collections.abc import Iterator

from recsweep.data.names import named
from recsweep.data.settings import Form
from recsweep.data.tables.content import Text
from recsweep.data.tables.records import Record, RecordTable
from recsweep.data.tables.separators import first_lines, only
from recsweep.data.tables.splitting import Dialect, split


class Lists(RecordTable):
    """As a table of two columns. Under `separator=space`, a tab counts as a space."""

    def __init__(self, text: Text, form: Form) -> None:
        self._form = form
        self._dialect = Dialect.of(form.separator, form) if form.separator else _dialect_of(text, form)
        if self._dialect.separator == " ":
            text = Text(text.name, text.content.replace(b"\t", b" "), text.encoding)
        self._text = self._dialect.prepared(text)
        super().__init__(text.name, f"lists with {self._dialect.plural}, {text.encoding}", ["user", "item"], 2)

    def _records(self) -> Iterator[Record]:
        for number, (line, (user, *items)) in enumerate(split(self._text, self._dialect, self._form)):
            is_header = number == 0 and (self._form.header or named("user", [user]))
            if not is_header:
                yield from (Record(line, [user, item]) for item in items if item.strip())


def _dialect_of(text: Text, form: Form) -> Dialect:
    """Rows of any length can show only which separators occur. A space beside another is padding."""
    sample = "".join(line.strip() for line in first_lines(text))
    found = [separator for separator in "\t,;|" if separator in sample]
    for separator in found:
        sample = sample.replace(f"{separator} ", "")
    if " " in sample or not found:
        found.append(" ")
    return only([Dialect.of(separator, form) for separator in found], text, form)
