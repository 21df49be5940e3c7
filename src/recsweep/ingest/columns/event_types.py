"""Reading a column of event types, such as view, cart and purchase."""

from collections import Counter

import numpy as np

from recsweep.data import EventTypes
from recsweep.errors import UserError, suggest
from recsweep.ingest.settings import MAX_EVENT_TYPES, DataSettings
from recsweep.ingest.tables.table import Table
from recsweep.util.arrays import Ints
from recsweep.util.text import event_name, excerpt


class EventColumn:
    """A table's column of event types. Spellings that differ only in case or separators are one type.

    Attributes:
        counts: The number of rows of each type. Empty cells are counted under "".
    """

    def __init__(self, table: Table, column: int, settings: DataSettings) -> None:
        self._table = table
        self._column = column
        self._settings = settings
        self._cells = table.text(column)
        self._names = [event_name(word) for word in self._cells.words]
        self.counts: Counter[str] = Counter()
        for name, count in zip(self._names, np.bincount(self._cells.codes).tolist(), strict=True):
            self.counts[name] += count

    def types(self, others: tuple[str, ...] | None) -> EventTypes:
        """Return the types to keep, which are none if the column says nothing. Ask for the target if it is ambiguous.

        `others` are the types of an earlier table. Without them, every type that the settings name must occur here.
        """
        settings = self._settings
        if not (settings.target or settings.events) and len(self.counts) == 1:
            return EventTypes()
        if others is None:
            self._require_named_types()
        kept = settings.events or [name for name in self.counts if name]
        if not settings.target and (not settings.events or len({*kept}) > 1):
            raise self._error(
                "has several event types. Name those to predict with data.target=[TYPE], and the others become "
                "history. data.events=[TYPE,TYPE] keeps only some, and data.columns.event=false counts all rows alike."
            )
        types = EventTypes.of(settings.target or kept, kept if others is None else others)
        if len(types.names) > MAX_EVENT_TYPES:
            raise self._error(
                f"has {len(types.names):,} event types to keep, and the limit is {MAX_EVENT_TYPES}. Choose some with "
                "data.events=[TYPE,TYPE], or if these are not event types, correct data.columns.event."
            )
        if not self.counts.keys() & {*types.target}:
            raise self._error(f"has no {' or '.join(types.target)} event to predict. Check the file, or data.target.")
        return types

    def codes(self, types: EventTypes) -> Ints:
        """Return each row's code, with -1 for a type that is not among `types`."""
        return types.codes(self._names)[self._cells.codes]

    def left_out(self, types: EventTypes) -> str:
        """Describe the rows whose type is not among `types`, for the line on how the data was read."""
        names = [excerpt(name, 40) or "(empty)" for name, _ in self.counts.most_common() if name not in types.names]
        more = f" and {len(names) - MAX_EVENT_TYPES:,} more" if names[MAX_EVENT_TYPES:] else ""
        return f"of event types that are not in use ({', '.join(names[:MAX_EVENT_TYPES])}{more})"

    def _require_named_types(self) -> None:
        for setting in ("target", "events"):
            for name in getattr(self._settings, setting) or ():
                if not name or name not in self.counts:
                    usual = [each for each, _ in self.counts.most_common(MAX_EVENT_TYPES) if each]
                    raise self._error(f"has no event {name!r} for data.{setting}. {suggest(name, usual)}")

    def _error(self, message: str) -> UserError:
        """Return an error that also lists the types with their counts."""
        shown = self.counts.most_common(MAX_EVENT_TYPES)
        lines = [f"{count:>12,}  {excerpt(name, 40) or '(empty)'}" for name, count in shown]
        if rest := len(self.counts) - len(shown):
            lines.append(f"{'':>12}  and {rest:,} more")
        column = excerpt(self._table.label(self._column), 40)
        return UserError(f"{self._table.name}: column {column} {message}", "\n".join([f"{'rows':>12}  event", *lines]))
