"""Conversion of ids to text, so that an id is the same in a file, in a DataFrame and in a function call."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.extensions import ExtensionArray

from recsweep.errors import UserError, first_line
from recsweep.util.arrays import Ints, Mask

PATH_PATTERN = re.compile(r"[/\\]|^(?!-?\d*\.\d+$).*\.\w+$")  # a folder, or a suffix on text that is not a number
_WITH_DECIMALS = r"^(-?\d+)\.0+$"
_NOT_ASCII = "[^ -~]"
_LOOK_ALIKES = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)} | {0xA0: 32, 0x202F: 32, 0x3000: 32, 0: None}


def as_column(cells: "pd.Series[Any]") -> Any:
    """Convert a Series to an Arrow array. Mixed types become text, which preserves ids such as 43 and "0043"."""
    column = pa.array(cells.astype("string") if cells.dtype == object else cells)
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def as_text(column: Any) -> Any:
    """Convert an Arrow array to trimmed text. 196.0 becomes "196", 16 bytes a UUID, and a null or NaN empty text."""
    if column.type in (pa.binary(16), pa.binary(), pa.large_binary()):
        column = pa.array([_uuid_or_text(value) for value in column.to_pylist()], pa.binary())
    if pa.types.is_boolean(column.type):
        column = column.cast(pa.int8())
    text = column.cast(pa.large_string())
    if pa.types.is_decimal(column.type):  # Arrow writes 0 as 0E-9
        text = pc.replace_substring_regex(text, r"^(?:(-?\d+)\.0+|(0)E-\d+)$", r"\1\2")
    if pa.types.is_floating(column.type):
        is_whole = pc.and_(pc.equal(column, pc.floor(column)), pc.less(pc.abs(column), 2.0**63))
        text = pc.if_else(is_whole, column.cast(pa.int64(), safe=False).cast(pa.large_string()), text)
        text = pc.if_else(pc.is_nan(column), None, text)
    return pc.utf8_trim_whitespace(text.fill_null(""))


def fold_unicode(words: pd.Index) -> pd.Index:
    """Unify characters that look alike: composed and decomposed accents, types of space, and full-width ASCII."""
    if not words.str.contains(_NOT_ASCII).any():
        return words
    return words.str.normalize("NFC").str.translate(_LOOK_ALIKES)


def canonical_ids(words: pd.Index) -> pd.Index:
    """Normalise the spelling of ids: unify look-alike characters, and drop the decimals of whole numbers."""
    return without_decimals(fold_unicode(words))


def without_decimals(words: pd.Index) -> pd.Index:
    """Turn 7.0 into 7. pandas writes integers with decimals if their column has had a missing value."""
    if not words.str.contains(".0", regex=False).any():
        return words
    return words.str.replace(_WITH_DECIMALS, r"\1", regex=True)


def look_up(known: pd.Index, ids: Any) -> tuple[ExtensionArray, Ints]:
    """Return one id or many as text, and their indices among the known ids. An unknown id gets -1."""
    series = _as_series(ids)
    if (are_rounded := may_have_lost_digits(series)).any():
        raise UserError(lost_digits_message(series[are_rounded].iloc[0]))
    texts = _texts(series)
    indices = known.get_indexer(texts).astype(np.int32)
    if len(unknown := np.flatnonzero(indices < 0)):
        for respelt in _other_spellings(series.iloc[unknown], pd.Index(texts[unknown]), known):
            indices[unknown] = np.where(indices[unknown] < 0, known.get_indexer(respelt), indices[unknown])
        matched = unknown[indices[unknown] >= 0]
        texts[matched] = known[indices[matched]]
    return texts, indices


def may_have_lost_digits(ids: "pd.Series[Any]") -> Mask:
    """Mark the floats that are too large to hold every digit of an id. Such a float may equal a different id."""
    if ids.dtype.kind == "f":
        values = ids.to_numpy(getattr(ids.dtype, "numpy_dtype", ids.dtype), na_value=np.nan)
        return np.spacing(np.abs(values)) > 1
    if ids.dtype != object or pd.api.types.infer_dtype(ids) in ("string", "integer"):
        return np.zeros(len(ids), bool)
    return np.fromiter((isinstance(each, float | np.floating) and np.spacing(np.abs(each)) > 1 for each in ids), bool)


def lost_digits_message(number: float) -> str:
    """Return the error message for an id that `may_have_lost_digits`."""
    return f"The id {number} is a floating-point number that may have lost digits. Give ids as text."


def ids_in_text(text: str, known: pd.Index) -> list[str]:
    """Parse `ITEM,ITEM`, with or without brackets and quotes. Text that is itself a known id is not split."""
    if text in known:
        return [text]
    parts = (part.strip() for part in text.strip().strip("[]{}").split(","))
    return [re.sub(r"^(['\"])(.*)\1$", r"\2", part) for part in parts if part]


def indices_in(known: list[str], ids: Any) -> Ints:
    """Return the indices of distinct ids among the known ones. New ids get the indices that follow."""
    _, indices = look_up(pd.Index(known), ids)
    new = indices < 0
    indices[new] = len(known) + np.arange(new.sum())
    return indices


def to_texts(values: Any) -> ExtensionArray:
    """Convert one value or many to text."""
    return _texts(_as_series(values))


def is_scalar(ids: Any) -> bool:
    """Tell whether this is a single value rather than a collection."""
    return isinstance(ids, str | bytes) or not isinstance(ids, Iterable)


def _other_spellings(series: "pd.Series[Any]", texts: pd.Index, known: pd.Index) -> Iterator[Any]:
    """Yield other spellings to try for unknown ids.

    These include "True" for True, and "196" for "196.0" or the reverse, with as many zeros as the known ids have.
    Another drops the apostrophe that recsweep's CSV puts before an id that a spreadsheet would run as a formula.
    """
    yield series.astype(str)
    plain = canonical_ids(texts)
    yield plain
    for zeros in {".0", *re.findall(r"\.0+$", "".join(map(str, known[:1])))}:
        yield plain + zeros
    yield texts.str.replace(r"^'([=+\-@])", r"\1", regex=True)
    if texts.str.contains(_NOT_ASCII).any():
        yield texts.str.normalize("NFD")


def _uuid_or_text(value: bytes | None) -> bytes | None:
    if value is None or len(value) != 16:
        return value
    text = value.decode(errors="surrogateescape")
    return value if text.isprintable() else str(UUID(bytes=value)).encode()


def _as_series(ids: Any) -> "pd.Series[Any]":
    if is_scalar(ids):
        return pd.Series([ids], dtype=object)
    if isinstance(ids, Mapping) or getattr(ids, "ndim", 1) != 1:
        raise UserError(f"Ids must be one value, a list or a column, not this {type(ids).__name__}.")
    if hasattr(ids, "dtype"):
        return pd.Series(ids)
    return pd.Series(list(ids), dtype=object)


def _texts(series: "pd.Series[Any]") -> ExtensionArray:
    """Convert a Series to text. In a mixed Series, each value is written as it would be in a column of its type."""
    if series.dtype != object:
        return _column_texts(series)
    kinds, types = pd.factorize(np.fromiter(map(type, series), object))
    if nested := [each for each in types if issubclass(each, Iterable) and not issubclass(each, str | bytes)]:
        raise UserError(f"Ids must be text or plain numbers, and one is a {nested[0].__name__}.")
    texts = pd.array(pa.nulls(len(series), pa.string()), dtype="str")
    for kind in np.unique(kinds):
        texts[kinds == kind] = _column_texts(pd.Series(series.to_numpy()[kinds == kind]).infer_objects())
    return texts


def _column_texts(cells: "pd.Series[Any]") -> ExtensionArray:
    try:
        return pd.array(as_text(as_column(cells)), dtype="str")
    except (pa.ArrowException, ValueError) as error:
        raise UserError(f"Ids must be text or plain numbers: {first_line(error)}.") from error
