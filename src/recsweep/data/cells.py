"""A column of text in which each distinct value is kept once."""

from dataclasses import dataclass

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

    def spelt(self, rows: slice = slice(None)) -> ExtensionArray:
        return self.words.array.take(self.codes[rows])
