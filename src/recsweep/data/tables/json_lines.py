"""JSON Lines: an object on each line. The keys of the first objects are the columns."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from recsweep.data.tables.content import Text
from recsweep.data.tables.records import Record, RecordTable
from recsweep.data.tables.table import NoRows
from recsweep.errors import UserError

_OBJECTS_SAMPLED = 1000
_WORDS: dict[Any, str] = {None: "", True: "1", False: "0"}
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)


def is_json(text: Text) -> bool:
    """Or meant to be: a comment first, an array or Python's own quotes get a message about JSON."""
    return re.match(rb"""\s*((//|#|```).*\n)*(\[\s*)?\{\s*["']""", text.content) is not None


class JsonLines(RecordTable):
    def __init__(self, text: Text) -> None:
        if re.match(rb"\s*\[", text.content):
            raise UserError(f"{text.name} is one JSON array. Save it as JSON Lines, with an object on each line.")
        self._text = text
        self._keys = list(dict.fromkeys(key for _, row in islice(self._objects(), _OBJECTS_SAMPLED) for key in row))
        if not self._keys:
            raise NoRows(text.name)
        super().__init__(text.name, f"JSON Lines, {text.encoding}", list(map(_as_text, self._keys)), len(self._keys))

    def _records(self) -> Iterator[Record]:
        for line, row in self._objects():
            yield Record(line, [_as_text(row.get(key)) for key in self._keys])

    def _cells(self, columns: list[int]) -> Iterator[str]:
        keys = [self._keys[column] for column in columns]
        return (_as_text(row.get(key)) for _, row in self._objects() for key in keys)

    def _objects(self) -> Iterator[tuple[int, dict[str, Any]]]:
        for line, text in enumerate(self._text.lines(), start=1):
            if text.isspace():
                continue
            try:
                row = _DECODER.decode(text)
            except (ValueError, RecursionError):
                row = None
            if not isinstance(row, dict):
                raise UserError(
                    f"{self._text.name}, line {line}: {text.strip()[:60]!r} is no whole JSON object, which each line "
                    "of JSON Lines must be. Correct it, or remove the line."
                )
            yield line, row


def _as_text(value: Any) -> str:
    """Numbers are text already, exactly as they were written. Half of an emoji becomes a question mark."""
    if isinstance(value, list | dict):
        return json.dumps(value)
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()
    return _WORDS[value]
