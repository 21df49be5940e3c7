"""Context features of an interaction, such as the hour and the device of an impression, and their integer codes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from recsweep.data.ids import fold_unicode, is_scalar, to_texts
from recsweep.data.numbers import BINS, is_quantity, parse_numbers
from recsweep.errors import UserError, suggest
from recsweep.util.arrays import Ints
from recsweep.util.text import matching_names

Context: TypeAlias = Mapping[str, Any] | pd.Series | pd.DataFrame
_MAX_SHOWN = 10


@dataclass(frozen=True)
class ContextField:
    """One context feature, which is either categorical or a binned number.

    Attributes:
        name: The name of its column.
        values: Its categories, including the empty one. For a binned number, these are the non-numeric values.
        edges: The boundaries between its bins, or an empty list if it is categorical.
    """

    name: str
    values: list[str]
    edges: list[float] = field(default_factory=list)

    @classmethod
    def of(cls, name: str, words: pd.Index, codes: Ints) -> Self:
        """Make a field from a column's distinct `words` and each row's code. Whole numbers stay categories."""
        words = _canonical(words)
        numbers = parse_numbers(words)
        if not is_quantity(words.unique()) or not np.nansum(numbers % 1):
            return cls(name, words.unique().tolist())
        edges = np.nanquantile(numbers[codes], np.arange(1, BINS) / BINS)
        return cls(name, words[np.isnan(numbers)].unique().tolist(), np.unique(edges).tolist())

    @property
    def size(self) -> int:
        """The number of codes: one for each category and one for each bin."""
        return len(self.values) + (len(self.edges) + 1 if self.edges else 0)

    @property
    def examples(self) -> list[str]:
        """A value for each code. A bin is represented by its upper edge, and the last bin by a number just above."""
        numbers = [*self.edges, self.edges[-1] + 1e-9 * (1 + abs(self.edges[-1]))] if self.edges else []
        return [*self.values, *map(repr, numbers)]

    def codes(self, cells: Any) -> Ints:
        """Encode one value or many. An unknown value gets -1."""
        rows, words = pd.factorize(to_texts(cells))
        words = _canonical(pd.Index(words))
        codes = pd.Index(self.values, dtype=str).get_indexer(words)
        if self.edges:
            numbers = parse_numbers(words)
            codes = np.where(np.isnan(numbers), codes, len(self.values) + np.searchsorted(self.edges, numbers))
        return codes[rows]


def encode(fields: Sequence[ContextField], context: Context | None, rows: int) -> Ints:
    """Encode a context as a rows x fields array of codes.

    Each field needs a single value, or one value for each row. Names that match no field are ignored.
    """
    by_name = _by_name(context)
    codes = np.empty((rows, len(fields)), np.int32)
    for index, each in enumerate(fields):
        matches = matching_names(each.name, list(by_name))
        if not matches:
            names = ", ".join(other.name for other in fields)
            raise UserError(f"The model was trained with context, and {each.name} is missing. Give each of: {names}.")
        cells = list(by_name.values())[matches[0]]
        column = each.codes(cells)
        if len(column) != rows and not is_scalar(cells):
            raise UserError(f"Context {each.name} has {len(column):,} values for {rows:,} rows. Give one for each.")
        codes[:, index] = column
    return codes


def recode(codes: Ints, fields: Sequence[ContextField], others: Sequence[ContextField]) -> Ints:
    """Translate codes of `fields` to codes of `others`. A field of `others` that `fields` lacks gets -1."""
    names = [each.name for each in fields]
    result = np.full((len(codes), len(others)), -1, np.int32)
    for index, other in enumerate(others):
        for source in matching_names(other.name, names)[:1]:
            result[:, index] = np.append(other.codes(fields[source].examples), -1)[codes[:, source]]
    return result


def encode_one(fields: Sequence[ContextField], context: Context | None) -> Ints:
    """Encode a single context, with -1 for an omitted field. Raise UserError for an unknown name or value."""
    names = [each.name for each in fields]
    codes = np.full(len(fields), -1, np.int32)
    for name, value in _by_name(context).items():
        if not fields:
            raise UserError(f"The model was trained without context, so {name} would change nothing. Leave it out.")
        if not (matches := matching_names(name, names)):
            raise UserError(f"The model has no context {name!r}. {suggest(name, names)}")
        each = fields[matches[0]]
        codes[matches[0]] = each.codes(value)[0] if is_scalar(value) else -1
        if codes[matches[0]] < 0:
            hint = "a number" if each.edges else f"one value such as {', '.join(sorted(each.values)[:_MAX_SHOWN])}"
            raise UserError(f"The model has not seen {name}={value!r}. Give {hint}, or leave it out for the average.")
    return codes


def _canonical(words: pd.Index) -> pd.Index:
    """Normalise the spelling of categories: `Phone` equals `phone.`, `13.0` equals `13`, and `True` equals `1`.

    Unlike ids, categories are typed in many ways.
    """
    words = fold_unicode(words).str.lower().str.rstrip(".")
    numbers = parse_numbers(words)
    is_whole = (numbers % 1 == 0) & (np.abs(numbers) < 1e15)
    words = words.where(~is_whole, pd.Index(np.where(is_whole, numbers, 0).astype(np.int64)).astype(str))
    return words.where(words != "true", "1").where(words != "false", "0")


def _by_name(context: Context | None) -> dict[str, Any]:
    if not isinstance(context, Mapping | pd.Series | pd.DataFrame | None):
        raise UserError(f"context must map each field to its value, but is a {type(context).__name__}.")
    return {} if context is None else {str(name): value for name, value in context.items()}
