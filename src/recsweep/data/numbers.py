"""Parsing numbers from text, and telling numeric columns from categorical ones."""

import numpy as np
import pandas as pd

from recsweep.data.ids import fold_unicode
from recsweep.util.arrays import Floats, Mask

BINS = 10
FLAGS = {"true": 1.0, "false": 0.0}


def parse_numbers(words: pd.Index) -> Floats:
    """Parse text as numbers, with NaN for anything that is not a finite number.

    A comma is a decimal mark, and a space may separate thousands.
    """
    if words.str.fullmatch("[0-9]{1,18}").all():  # typical of ids and times, and far faster to parse with Arrow
        return words.astype("int64[pyarrow]").to_numpy(np.float64)
    words = fold_unicode(words).str.replace(",", ".").str.replace("−", "-")
    words = words.where(~words.str.fullmatch(r"-?\d{1,3}( \d{3})+(\.\d+)?"), words.str.replace(" ", ""))
    numbers = pd.to_numeric(words, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def are_numbers(cells: list[str]) -> bool:
    """Tell whether most of the non-empty cells are numbers, or true or false."""
    words = pd.Index([cell for cell in cells if cell], dtype=str)
    others = np.isnan(parse_numbers(words)) & ~words.str.lower().isin(list(FLAGS))
    return bool(others.sum() < len(words) / 2)


def ambiguous_separators(words: pd.Index) -> Mask:
    """Mark the numbers, such as 1,234, whose comma or point could be a decimal mark or a thousands separator.

    They are ambiguous if no other number shows what the mark means, and at least one number has no mark. A point is
    ambiguous only if the column also has whole numbers too large for a rating, since 3.125 is a plausible rating.
    """
    for mark in ",.":
        has_mark = np.asarray(words.str.contains(mark, regex=False))
        is_grouped = 0 < has_mark.sum() < len(words) and words[has_mark].str.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}").all()
        if is_grouped and (mark == "," or (parse_numbers(words[~has_mark]) > 10).any()):
            return has_mark
    return np.zeros(len(words), bool)


def is_quantity(words: pd.Index) -> bool:
    """Tell whether a column's distinct values are many numbers, apart from a few placeholders such as `-`."""
    numbers = parse_numbers(words)
    placeholders = words[np.isnan(numbers)]
    if len(placeholders) > BINS // 2 or placeholders.str.contains(r"\d").any() or ambiguous_separators(words).any():
        return False
    return len(np.unique(numbers[~np.isnan(numbers)])) > 2 * BINS
