"""A dictionary-encoded column of text, in which each distinct value is stored once."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.extensions import ExtensionArray

from recsweep.data.ids import as_column, canonical_ids, without_decimals
from recsweep.util.arrays import Ints, Mask


@dataclass(frozen=True)
class Cells:
    """A column of text, in which row r holds `words[codes[r]]`.

    A pandas Categorical would check the values as Python objects, which takes seconds for millions of timestamps.

    Attributes:
        words: The distinct values, in order of first appearance. Each occurs in at least one row.
        codes: Each row's index into `words`.
    """

    words: pd.Index
    codes: Ints

    def __len__(self) -> int:
        return len(self.codes)

    def at(self, row: int) -> str:
        """Return the value of one row."""
        return self.words[self.codes[row]]

    def only(self, rows: Ints) -> "Cells":
        """Select these rows, and discard the values that no longer occur."""
        codes, order = pd.factorize(self.codes[rows])
        return Cells(self.words[order], codes.astype(self.codes.dtype))

    @classmethod
    def joined(cls, parts: list["Cells"]) -> "Cells":
        """Join several columns into one, as in `Abba|Waterloo`. A `|` in a value is escaped, so ids never collide."""
        codes = parts[0].codes
        for part in parts[1:]:
            codes = pd.factorize(codes.astype(np.int64) << 32 | part.codes)[0].astype(np.int32)
        firsts = np.flatnonzero(~pd.Index(codes).duplicated())
        words, *others = (part.words.str.replace(r"([\\|])", r"\\\1", regex=True)[part.codes[firsts]] for part in parts)
        for other in others:
            words = words + "|" + other
        return cls(words.where(words != "|" * len(others), ""), codes)

    def as_ids(self) -> "Cells":
        """Merge the spellings of each id. The canonical spelling is kept if it occurs, and otherwise the first."""
        keys = canonical_ids(self.words)
        if keys is self.words:
            return self
        groups, distinct = pd.factorize(keys)
        _, firsts = np.unique(groups, return_index=True)
        words = distinct.where(distinct.isin(self.words), self.words[firsts])
        if len(words) < len(self.words):  # a file that always writes 7.0 keeps that spelling
            words = without_decimals(words)
        return Cells(words, groups.astype(self.codes.dtype)[self.codes])

    def with_word(self, word: str, rows: Mask) -> "Cells":
        """Put a word in these rows."""
        words = self.words.append(pd.Index([word], dtype=str)).unique()
        codes = np.where(rows, words.get_loc(word), self.codes).astype(self.codes.dtype)
        return Cells(words, codes).only(np.arange(len(self)))

    def determine(self, other: "Cells") -> bool:
        """Tell whether rows with the same value in this column always have the same value in the other."""
        return bool((self.last_of(other)[self.codes] == other.codes).all())

    def last_of(self, other: "Cells") -> Ints:
        """Return, for each distinct value, the other column's code in the last row that has that value."""
        last = np.empty(len(self.words), np.int32)
        last[self.codes] = other.codes
        return last

    def split(self, separator: str) -> tuple[Ints, "Cells"]:
        """Split each cell, and return the source row of each part and the parts. Empty parts are left out."""
        gap = rf"\s*{re.escape(separator)}\s*"
        trimmed = self.words.str.replace(f"^(?:{gap})+|(?:{gap})+$", "", regex=True)
        lists = pc.split_pattern_regex(as_column(pd.Series(trimmed)), f"(?:{gap})+")
        parts = lists.values.dictionary_encode()
        by_row = pa.LargeListArray.from_arrays(lists.offsets, parts.indices).take(self.codes)
        words = pd.Index(pd.array(parts.dictionary, dtype="str"))
        return pc.list_parent_indices(by_row).to_numpy(), Cells(words, by_row.values.to_numpy())

    def spelt(self, rows: slice = slice(None)) -> ExtensionArray:
        """Return the values of these rows as an array of text."""
        return self.words.array.take(self.codes[rows])
