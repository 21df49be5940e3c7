"""Reading and checking columns of user or item ids.

Three problems would be read without an error and then harm the model: ids that lost digits as floats, several items in
one cell, and a placeholder for "missing" that becomes one very active user or item.
"""

import re
import shlex
from collections.abc import Mapping

import numpy as np
import pandas as pd

from recsweep.data.ids import canonical_ids, look_up
from recsweep.data.numbers import parse_numbers
from recsweep.errors import UserError
from recsweep.ingest.settings import ReadOptions, separator_name
from recsweep.ingest.tables.cells import Cells
from recsweep.ingest.tables.table import LONGEST_SAMPLED, Table
from recsweep.util.arrays import Mask
from recsweep.util.text import plural

NULL_WORDS = (
    r"(?i:[(<\[]?(n/?a|n\.a\.|nan|nat|null|nil|none|not[ _]?(set|available|provided)|unknown|undefined|missing|blank"
    r"|empty)[)>\]]?|\\N|[-?.]+)"
)
_FORMULA_ERROR = r"#(N/A|NV|(REF|VALUE|DIV/0|NUM|NULL|SPILL|CALC)!|NAME\?)"
_NULL_NUMBERS = r"0[0-]*|-1|-9+|9{5,}|-2147483648|2147483647|4294967295|-9223372036854775808"
_PLACEHOLDER = rf"({NULL_WORDS}|(?i:guest|anonymous)|({_NULL_NUMBERS})(\.0+)?|{_FORMULA_ERROR})"
_MIN_PLACEHOLDER_ROWS = 10
_EXPONENT = r"-?\d([.,]\d+)?[eE]\+\d+|-?\d\.\d+E\d+"  # and not a hexadecimal id such as 12e45678
_ITEM_SEPARATORS = "|,; "
_CELLS_SAMPLED = 5000
_MIN_LISTS = 3


def ids(table: Table, column: int, role: str) -> Cells:
    """Return the ids in a column, and refuse any that is empty, a list or rounded."""
    _refuse_damaged(table, column, role)
    refuse_empty(table, column, role)
    return table.text(column)


def refuse_empty(table: Table, column: int, role: str) -> None:
    """Raise an error for the first row without an id."""
    table.refuse(column, table.text(column).words == "", f"is not a valid {role} id. Fill it in, or remove the row.")


def prepare(table: Table, column: int, role: str, options: ReadOptions) -> None:
    """Give each id one spelling, and under `item_separator`, give each item of a cell its own row."""
    _refuse_damaged(table, column, role)
    if role == "item" and options.item_separator:
        rows, items = table.text(column).split(options.item_separator)
        table.keep(rows)
        table.put(column, items)
    table.put(column, table.text(column).as_ids())


def missing_rows(table: Table, column: int, role: str, options: ReadOptions) -> Mask:
    """Mark the rows whose id is in `missing_ids`. There, `0` applies to both roles and `user:0` only to users."""
    cells = table.text(column)
    if not options.missing_ids:
        return np.zeros(len(cells), bool)
    missing = pd.Index([word.removeprefix(f"{role}:") for word in options.missing_ids], dtype=str)
    return canonical_ids(cells.words).isin(canonical_ids(missing))[cells.codes]


def _refuse_damaged(table: Table, column: int, role: str) -> None:
    for part in table.parts(column):
        words = table.text(part).words
        if words[:100].str.fullmatch(r"\[.*\]|\{[^:]*\}|").all():
            lists = words.str.match(r"\[.*[ ,]|\{[^:]*,[^:]*$")
            table.refuse(part, lists, f"is a list. Give a row for each {role} (DataFrame.explode makes them).")
        table.refuse(
            part,
            _are_rounded(words, table.exact_below.get(part)),
            f"has lost digits as a floating-point number, so different {role}s may share it. Export the ids again "
            "from their source, as text or integers.",
        )


def _are_rounded(words: pd.Index, exact_below: int | None) -> Mask:
    """Mark the ids that lost digits as floats. `exact_below` is given for a column that was stored as floats."""
    if exact_below:
        return np.abs(parse_numbers(words)) >= exact_below
    rounded = np.array(words.str.fullmatch(r"-?\d{16,}\.0+"))
    wholes = [int(word.partition(".")[0]) for word in words[rounded]]
    if not wholes or max(map(abs, wholes)) < 2**53 or any(float(whole) != whole for whole in wholes):
        rounded[:] = False  # they are decimals, or floats with enough precision
    has_exponent = np.asarray(words.str.fullmatch(_EXPONENT))
    if has_exponent.any():
        sizes = np.abs(parse_numbers(words))
        digits = words[has_exponent].str.replace(r"[eE].*|\D", "", regex=True).str.len().max()
        # R writes a round number exactly, as 1e+05, and others in full. A spreadsheet shortens every id from 1e11.
        largest_in_full = np.fmax.reduce(sizes[~has_exponent], initial=0) if digits > 2 else np.inf
        is_short = (sizes >= 10.0 ** min(digits, 15)) & (sizes >= min(largest_in_full + 2, 1e11))
        rounded |= has_exponent & is_short
    return rounded


def check_single_items(table: Table, column: int, options: ReadOptions) -> None:
    """Refuse cells that seem to hold several items, unless `item_separator` is set."""
    if options.item_separator is not None or len(table.parts(column)) > 1:
        return
    cells = table.text(column)
    for separator in _ITEM_SEPARATORS:
        are_joined = np.asarray(cells.words.str.contains(separator, regex=False))
        if are_joined.sum() >= _MIN_LISTS and _are_lists(cells, are_joined, separator):
            setting = f"{options.prefix}item_separator"
            table.refuse(
                column,
                are_joined,
                f"seems to be several items. Add {setting}={separator_name(separator)} to give each its own row, or "
                f"{setting}=false if such a value is one item.",
            )


def _are_lists(cells: Cells, are_joined: Mask, separator: str) -> bool:
    """Tell whether the cells that contain the separator are lists of items, rather than titles or composite keys.

    An item can appear anywhere in a list, or alone. A title or a key recurs as a whole, while most lists are unique.
    """
    joined = cells.words[are_joined][:_CELLS_SAMPLED].str[:LONGEST_SAMPLED]
    if joined.str.fullmatch(r"\d{1,3}([, ]\d{3})+").all() and joined.str.contains("[, ]0").any():
        return False  # numbers such as 12,045
    cell_of_part, parts = Cells(joined, np.arange(len(joined))).split(separator)
    lengths = np.bincount(cell_of_part)
    positions = pd.Series(np.arange(len(cell_of_part)) - np.searchsorted(cell_of_part, cell_of_part))
    stand_alone = parts.words.isin(cells.words[~are_joined])
    is_free = stand_alone | (positions.groupby(parts.codes).nunique() > 1).to_numpy()
    are_interchangeable = is_free[parts.codes].mean() > 0.6 and lengths.max() > 1
    rows = np.bincount(cells.codes)[are_joined]
    are_unique = np.median(rows) <= 2
    if parts.words.str.fullmatch(r"\S*\d\S*")[parts.codes].mean() >= 0.9:  # codes, not titles
        is_a_key = lengths.max() == 2 and not stand_alone.any()  # such as shop|product
        return bool((are_interchangeable and not is_a_key) or (are_unique and len(set(lengths)) > 2))
    have_few_words = len(parts.words) < len(joined) / 4
    if separator == " ":  # most titles have spaces, so this takes more evidence
        are_not_titles = are_unique and have_few_words
    else:
        are_not_titles = are_unique or (have_few_words and stand_alone.all())
    return bool(are_interchangeable and are_not_titles and rows.sum() >= len(cells) / 10)


def check_placeholders(
    table: Table, columns: Mapping[str, int], options: ReadOptions, known: Mapping[str, list[str]]
) -> None:
    """Refuse placeholder ids that have far more rows than a real id would, unless `missing_ids` is set.

    `known` has the ids of the training data, if any. Those ids are taken to be real.
    """
    if options.missing_ids is not None:
        return
    findings = []
    missing_ids = []
    for role, other in (("user", "item"), ("item", "user")):
        for word, rows in _placeholders(table.text(columns[role]), role).items():
            if role not in known or look_up(pd.Index(known[role]), word)[1][0] < 0:
                findings.append(f"the {role} {word!r} has {plural(rows, 'row')}")
                is_a_number_of_both = word[-1].isdigit() and (table.text(columns[other]).words == word).any()
                missing_ids.append(f"{role}:{word}" if is_a_number_of_both else word)
    if findings:
        setting = f"{options.prefix}missing_ids"
        override = f"{setting}=[{','.join(dict.fromkeys(missing_ids))}]"
        if not re.fullmatch(r"[]\w=.,:[/-]*", override):
            override = shlex.quote(override)
        raise UserError(
            f'{table.name}: {", and ".join(findings)}. Such an id usually means "missing". Add '
            f"{override} to drop those rows, or {setting}=[] if every id is real."
        )


def _placeholders(cells: Cells, role: str) -> dict[str, int]:
    """Count the rows of each formula error, and of each placeholder that is too frequent to be a real id."""
    words = cells.words
    are_placeholders = np.asarray(words.str.fullmatch(rf"{_PLACEHOLDER}(\|{_PLACEHOLDER})*"))
    if not are_placeholders.any():
        return {}
    rows = np.bincount(cells.codes)
    real = np.sort(np.append(rows[~are_placeholders], 0) if are_placeholders.all() else rows[~are_placeholders])[::-1]
    counts = {}
    for word, count in zip(words[are_placeholders], rows[are_placeholders].tolist(), strict=True):
        if _is_in_the_numbering(word, words):  # ids are often numbered by popularity, from 0
            limit = 5 * real[0]
        elif role == "user":
            limit = 2 * real[0]
        else:  # an item can reach the top-N lists without being the most popular
            limit = max(3 * np.median(real), real[min(max(10, len(real) // 100), len(real) - 1)])
        if (count > limit and count >= _MIN_PLACEHOLDER_ROWS) or re.fullmatch(_FORMULA_ERROR, word):
            counts[word] = count
    return counts


def _is_in_the_numbering(word: str, words: pd.Index) -> bool:
    """Tell whether this id is a whole number with another id close to it."""
    if not re.fullmatch(r"\d+(\.0+)?", word):
        return False
    return bool(np.count_nonzero(np.abs(parse_numbers(words) - float(word)) <= 10) > 1)
