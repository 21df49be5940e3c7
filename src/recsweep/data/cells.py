"""A column of text in which each distinct value is kept once."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from recsweep.arrays import Ints, Mask


@dataclass(frozen=True)
class Cells:
    """Row r holds `words[codes[r]]`. The words are in order of first appearance, and each is in some row.

    A pandas Categorical would check them as Python objects, which takes seconds for millions of times.
    """

    words: pd.Index
    codes: Ints

    def __len__(self) -> int:
        return len(self.codes)

    def at(self, row: int) -> str:
        return self.words[self.codes[row]]

    def only(self, rows: Mask) -> "Cells":
        codes, order = pd.factorize(self.codes[rows])
        return Cells(self.words[order], codes.astype(self.codes.dtype))

    def merged(self, keys: pd.Index) -> "Cells":
        """Words with one key become one word: that key if it is among them, and otherwise the first."""
        if keys is self.words:
            return self
        groups, distinct = pd.factorize(keys)
        _, firsts = np.unique(groups, return_index=True)
        words = distinct.where(distinct.isin(self.words), self.words[firsts])
        return Cells(words, groups.astype(self.codes.dtype)[self.codes])

    def spelt(self, rows: slice = slice(None)) -> ExtensionArray:
        return self.words.array.take(self.codes[rows])
