"""Text as numbers, and the fields that are quantities and not categories."""

import numpy as np
import pandas as pd

from recsweep.data.ids import fold_unicode
from recsweep.util.arrays import Floats, Mask

BINS = 10
FLAGS = {"true": 1.0, "false": 0.0}


def parse_numbers(words: pd.Index) -> Floats:
    """NaN for a word that is no finite number. A comma is a decimal mark, and a space may group the thousands."""
    if words.str.fullmatch("[0-9]{1,18}").all():  # as ids and times are, which Arrow reads far faster
        return words.astype("int64[pyarrow]").to_numpy(np.float64)
    words = fold_unicode(words).str.replace(",", ".").str.replace("−", "-")
    words = words.where(~words.str.fullmatch(r"-?\d{1,3}( \d{3})+(\.\d+)?"), words.str.replace(" ", ""))
    numbers = pd.to_numeric(words, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def are_numbers(cells: list[str]) -> bool:
    """Whether most of those that are filled are numbers, or true or false."""
    words = pd.Index([cell for cell in cells if cell], dtype=str)
    others = np.isnan(parse_numbers(words)) & ~words.str.lower().isin(list(FLAGS))
    return bool(others.sum() < len(words) / 2)


def doubtful_marks(words: pd.Index) -> Mask:
    """The words such as 1,234, if no other mark shows which it means and some word has none.

    A point is in doubt only beside whole numbers too large for a rating, as 3.125 is a usual one.
    """
    for mark in ",.":
        has_mark = np.asarray(words.str.contains(mark, regex=False))
        is_grouped = 0 < has_mark.sum() < len(words) and words[has_mark].str.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}").all()
        if is_grouped and (mark == "," or (parse_numbers(words[~has_mark]) > 10).any()):
            return has_mark
    return np.zeros(len(words), bool)


def is_quantity(words: pd.Index) -> bool:
    """Whether these distinct words are many numbers, but for a few marks such as `-` or `unknown`."""
    numbers = parse_numbers(words)
    marks = words[np.isnan(numbers)]
    if len(marks) > BINS // 2 or marks.str.contains(r"\d").any() or doubtful_marks(words).any():
        return False
    return len(np.unique(numbers[~np.isnan(numbers)])) > 2 * BINS
