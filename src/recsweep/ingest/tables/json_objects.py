"""Reading JSON objects, in an array or as JSON Lines."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from recsweep.errors import UserError
from recsweep.ingest.header_names import named
from recsweep.ingest.tables.content import Text
from recsweep.ingest.tables.records import Record, RecordTable
from recsweep.ingest.tables.table import NoRows
from recsweep.ingest.tables.tokenizer import LONGEST_VALUE

_OBJECTS_SAMPLED = 1000
_BLOCK = 1 << 20
_BETWEEN = re.compile(r"[\s,\[\]]*")
_WORDS: dict[Any, str] = {None: "", True: "1", False: "0"}
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False)


def is_json(text: Text) -> bool:
    """Tell whether the text is JSON, or is meant to be.

    A leading comment, arrays as rows and Python's single quotes also count, so that the error is about JSON.
    """
    return re.match(rb"""\s*((//|#|```).*\n)*((\[\s*)?\{\s*["']|\[\s*[\[\]])""", text.content) is not None


def array_of_values(text: Text) -> list[str] | None:
    """Return the values if the text is one JSON array of strings or numbers, and otherwise None."""
    if re.match(rb"\s*\[\s*[^\s{\[]", text.content):
        with suppress(ValueError, RecursionError):
            return list(map(_as_text, _DECODER.decode(text.content.decode())))
    return None


class JsonObjects(RecordTable):
    """A table with a row for each JSON object. The keys of the first objects are the columns."""

    def __init__(self, text: Text) -> None:
        self._text = text
        self._is_array = re.match(rb"\s*\[", text.content) is not None
        first = [row for _, row in islice(self._objects(), _OBJECTS_SAMPLED)]
        self._keys = list(dict.fromkeys(key for row in first for key in row))
        if not self._keys:
            raise NoRows(text.name)
        if len(first) == 1 and not self._is_array and _wraps_a_table(first[0]):
            raise UserError(
                f"{text.name} is a single JSON object. Save its rows as an array of objects, one for each user and "
                'item, as DataFrame.to_json(orient="records") does.'
            )
        description = f"{'a JSON array' if self._is_array else 'JSON Lines'}, {text.encoding}"
        super().__init__(text.name, description, list(map(_as_text, self._keys)), len(self._keys))

    def _records(self) -> Iterator[Record]:
        for line, row in self._objects():
            yield Record(line, [_as_text(row.get(key)) for key in self._keys])

    def _cells(self, columns: list[int]) -> Iterator[str]:
        keys = [self._keys[column] for column in columns]
        return (_as_text(row.get(key)) for _, row in self._objects() for key in keys)

    def _objects(self) -> Iterator[tuple[int, dict[str, Any]]]:
        """Yield each object with the line on which it starts. The text is decoded one block at a time."""
        stream = self._text.lines()
        text, start, line = "", 0, 1
        while True:
            gap = _BETWEEN.match(text, start)
            assert gap
            try:
                row, end = _DECODER.raw_decode(text, gap.end())
            except (ValueError, RecursionError):
                row = None
            if not isinstance(row, dict):
                size = max(_BLOCK, len(text) - start)
                if size <= LONGEST_VALUE and (block := stream.read(size)):
                    text, start = text[start:] + block, 0
                    continue
                if gap.end() == len(text) and ("]" in gap[0] or not self._is_array):
                    return
                raise self._broken(line + gap[0].count("\n"), text[gap.end() :])
            yield line + gap[0].count("\n"), row
            line += text.count("\n", start, end)
            start = end

    def _broken(self, line: int, rest: str) -> UserError:
        if not rest:
            return UserError(f"{self._text.name} is cut short: its JSON array is not closed. Export it again.")
        shown = rest[:60].partition("\n")[0]
        return UserError(
            f"{self._text.name}, line {line}: {shown!r} is not a valid JSON object. recsweep reads an object for each "
            "user and item, in one array or as JSON Lines. Correct it, or remove it."
        )


def _wraps_a_table(row: dict[str, Any]) -> bool:
    """Tell whether an object is a container of rows or columns, rather than a row."""
    plain = [key for key, value in row.items() if not isinstance(value, list | dict)]
    return len(plain) < len(row) and not named("item", plain)


def _as_text(value: Any) -> str:
    """Convert a JSON value to text. Numbers stay exactly as written, and a lone surrogate becomes a question mark."""
    if isinstance(value, list | dict):
        return json.dumps(value)
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()
    return _WORDS[value]
