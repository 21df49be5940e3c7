"""Text as numbers, and the fields that are quantities and not categories."""

import numpy as np
import pandas as pd

from recsweep.arrays import Floats, Mask

BINS = 10


def numbers_of(words: pd.Index) -> Floats:
    """NaN for a word that is no finite number. A comma is a decimal mark."""
    if words.str.fullmatch("[0-9]{1,18}").all():  # as ids and times are, which Arrow reads far faster
        return words.astype("int64[pyarrow]").to_numpy(np.float64)
    words = words.str.replace(",", ".").str.replace("−", "-")
    numbers = pd.to_numeric(words, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def doubtful_commas(words: pd.Index) -> Mask:
    """The words such as 1,234, if no other comma shows which it means and some word has none."""
    commas = np.asarray(words.str.contains(","))
    grouped = np.asarray(words.str.fullmatch(r"[1-9]\d{0,2},\d{3}"))
    return commas if (grouped == commas).all() and not commas.all() else np.zeros(len(words), bool)


def is_quantity(words: pd.Index) -> bool:
    """Whether these distinct words are many numbers, but for a few marks such as `-` or `unknown`."""
    numbers = numbers_of(words)
    marks = words[np.isnan(numbers)]
    if len(marks) > BINS // 2 or marks.str.contains(r"\d").any() or doubtful_commas(words).any():
        return False
    return len(np.unique(numbers[~np.isnan(numbers)])) > 2 * BINS
