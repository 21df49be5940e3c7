"""Checks that a table's values fit the roles given to its columns. Each error names the overrides that resolve it."""

import numpy as np

from recsweep.errors import UserError
from recsweep.ingest.columns.column_errors import RESHAPE
from recsweep.ingest.columns.dates import look_like_times
from recsweep.ingest.columns.roles import ColumnRoles
from recsweep.util.arrays import Floats

_ENOUGH_ROWS = 20
_WIDEST_DEFAULT_SCALE = 100
_MAX_GRADES = 11
_FEW = 0.05


def check_guessed_ids(roles: ColumnRoles) -> None:
    """Refuse guessed id columns that seem to hold times or row numbers, or to be swapped."""
    table = roles.table
    user = roles.columns["user"]
    item = roles.columns["item"]
    rows = len(table.text(user))
    users = table.text(user).words
    items = table.text(item).words
    if rows < _ENOUGH_ROWS or not roles.guessed & {"user", "item"}:
        return
    for column, words in ((user, users), (item, items)):
        could_be_ids = words.str.isdecimal().all() and len(words) < rows / 2
        if not could_be_ids and look_like_times(table.sample(column)):
            raise roles.errors.wrong_order(f"column {column} seems to hold times, and not ids")
    rating = [roles.columns["rating"]] if "rating" in roles.columns else []
    confirm = f"If they are right as read, add {roles.errors.override(user, item, *rating)}."
    if len(users) == rows and item + 1 < table.width and users.str.isdecimal().all():
        shifted = roles.errors.override(*range(item, min(item + 3, table.width)))
        raise table.error(
            f"no user in column {user} occurs twice. If it numbers the rows, add {shifted}. {confirm} "
            f"{roles.errors.suggest_layouts()}."
        )
    if len(items) > max(rows / 2, 2 * len(users)):
        raise table.error(
            f"as read, {len(users):,} users have {len(items):,} items, of which most occur once. "
            f"If the two are the other way round, add {roles.errors.override(item, user, *rating)}. {confirm}"
        )


def check_not_wide(roles: ColumnRoles) -> None:
    """Refuse a wide users x items matrix in which an item called `book` or `game` was taken for the item column."""
    users, items = roles.cells("user"), roles.cells("item")
    if len(users.words) < len(users) or len(items.words) > min(_MAX_GRADES, len(users) / 2):
        return
    if roles.options.columns.item is None and roles.errors.could_be_a_matrix():
        column = roles.columns["item"]
        raise roles.table.error(
            f"each user has one row, and the other columns hold numbers. {RESHAPE}. If column {column} does hold the "
            f"items, add {roles.errors.setting}.item={column}."
        )


def check_first_row(roles: ColumnRoles) -> None:
    """Refuse a first row that may be a header.

    When the ids are words, a header in an unknown language looks like an ordinary row.
    """
    columns = [roles.cells("user"), roles.cells("item")]
    if len(columns[0]) < _ENOUGH_ROWS or any(letter.isdigit() for cells in columns for letter in cells.at(0)):
        return
    if all(np.count_nonzero(cells.codes == 0) == 1 for cells in columns):
        raise UserError(
            f"{roles.table.where(0)}: {columns[0].at(0)!r} and {columns[1].at(0)!r} occur nowhere else. Add "
            "data.header=true if they are the names of columns, or data.header=false if they are data."
        )


def check_guessed_ratings(roles: ColumnRoles, ratings: Floats) -> None:
    """Refuse a rating column that seems to hold times, counts or quantities.

    Counts and quantities are recognised by having mostly their lowest value.
    """
    column = roles.columns["rating"]
    words = roles.table.text(column).words
    low = ratings.min()
    is_guessed = "rating" in roles.guessed
    is_wide = roles.options.columns.rating is None and np.abs(ratings).max() > _WIDEST_DEFAULT_SCALE
    if is_wide and (is_guessed or look_like_times(words[:100].tolist())):
        largest = roles.table.text(column).at(int(np.abs(ratings).argmax()))
        raise roles.errors.value_kind(column, f"column {column} has values such as {largest}, too large for a rating")
    if is_guessed and len(ratings) >= _ENOUGH_ROWS and len(words) > 2 and np.mean(ratings == low) > 0.5:
        raise roles.errors.value_kind(column, f"most values of column {column} are its lowest, {low:g}, unlike ratings")


def check_zeros(roles: ColumnRoles, ratings: Floats) -> None:
    """Refuse ratings in which 0 seems to mean "not rated", as it does on many sites.

    The sign is that most ratings are 0, or that many are 0 and few have the next value.
    """
    zeros = np.count_nonzero(ratings == 0)
    if len(ratings) < _ENOUGH_ROWS or zeros <= len(ratings) / 4:
        return
    grades, counts = np.unique(ratings, return_counts=True)
    if len(grades) > 2 and grades[0] == 0 and (zeros > len(ratings) / 2 or zeros > 3 * counts[1]):
        column = roles.columns["rating"]
        raise UserError(
            f"{roles.table.name}: {zeros:,} of its {len(ratings):,} ratings are 0. Add data.missing=0 if that means "
            f'"not rated"; data.scale=[0,{grades[-1]:g}] if it is the lowest rating; or data.columns.count={column} if '
            "these are counts, such as plays."
        )


def check_scale(roles: ColumnRoles, ratings: Floats, given: tuple[float, ...] | None) -> None:
    """Refuse ratings outside the given scale, or an outlier rating if no scale is given.

    An outlier stretches the scale, which compresses the other ratings and moves the threshold for a positive rating.
    """
    table = roles.table
    column = roles.columns["rating"]
    if given:
        outside = np.flatnonzero((ratings < np.float32(given[0])) | (ratings > np.float32(given[1])))
        if len(outside):
            word = table.text(column).at(outside[0])
            raise UserError(
                f"{table.where(int(outside[0]))}: {word} is outside data.scale=[{given[0]:g},{given[1]:g}]. "
                f'Correct it, widen the scale, or if it means "not rated", add data.missing={word}.'
            )
    elif (row := _outlier_row(ratings)) is not None:
        low, high = (np.format_float_positional(end, trim="-") for end in (ratings.min(), ratings.max()))
        far = np.format_float_positional(ratings[row], trim="-")
        usual_low, usual_high = np.quantile(ratings[ratings != ratings[row]], [_FEW, 1 - _FEW], method="nearest")
        raise UserError(
            f"{table.where(row)}: the rating {far} stretches the scale to {low} to {high}, where most others are "
            f'{usual_low:g} to {usual_high:g}. Correct it if it is a mistake; add data.missing={far} if it means "not '
            f'rated"; add data.columns.count={column} if these are counts, such as plays; or confirm it with '
            f"data.scale=[{low},{high}]."
        )


def _outlier_row(ratings: Floats) -> int | None:
    """Return the row of an outlier rating, or None. Rare low ratings are normal, and so are rare clicks."""
    distinct = np.unique(ratings)
    if len(distinct) <= 2:
        return None
    middle = (distinct[0] + distinct[-1]) / 2
    if np.mean(ratings > middle) < _FEW:
        return int(ratings.argmax())
    if np.mean(ratings < middle) < _FEW and distinct[0] < 0:
        return int(ratings.argmin())
    if len(distinct) >= 5 and np.diff(distinct).max() > 0.75 * np.ptp(distinct):  # a code such as 99, however common
        return int(ratings.argmax() if np.mean(distinct > middle) < 0.5 else ratings.argmin())
    return None
