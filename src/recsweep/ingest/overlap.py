"""Checks that a second table matches the training data in its users, its items and its rating scale."""

import numpy as np
import pandas as pd

from recsweep.data.ids import look_up
from recsweep.errors import UserError
from recsweep.util.arrays import Floats

_ALMOST_NONE = 0.1
_MIN_JUDGED = 5  # a few new ids are no sign of a wrong file
_CHANCE = 1e-6


def check_ids(name: str, role: str, ids: pd.Index, known: pd.Index, remedy: str = "") -> None:
    """Refuse a table that shares almost no ids with the training data.

    Neither index has duplicates. Either may be a small subset of the other.
    """
    shared = _known_count(ids, known)
    if shared < _ALMOST_NONE * min(len(ids), len(known)):
        unknown = ids[look_up(known, ids)[1] < 0][0]
        raise UserError(
            f"{name} shares almost no {role} ids with the training data: {shared:,} of its {len(ids):,}. It has ids "
            f"such as {unknown[:60]!r}, against {known[0][:60]!r}. Check its columns, and write the ids the same way "
            f"in both.{remedy}"
        )


def check_any_known(name: str, items: pd.Index, known: pd.Index, has_other_columns: bool) -> None:
    """Refuse a list of items in which no item is known.

    A valid list may consist mostly of new items. With no known item, the column or the ids are probably wrong.
    """
    if (has_other_columns or len(items) >= _MIN_JUDGED) and not _known_count(items, known):
        check_ids(name, "item", items, known, " If they really are new, add new_ids=true.")


def check_pairs(name: str, ids: dict[str, pd.Index], known: dict[str, pd.Index], setting: str) -> None:
    """Refuse a table whose users and items are swapped, or are almost all unknown.

    `setting` names the override that declares that the ids really are new.
    """
    remedy = f" If they really are new, add {setting}=true."
    total = len(ids["user"]) + len(ids["item"])
    known_as_read = sum(_known_count(ids[role], known[role]) for role in ids)
    if total < _MIN_JUDGED or known_as_read == total:
        return
    known_if_swapped = _known_count(ids["user"], known["item"]) + _known_count(ids["item"], known["user"])
    if known_as_read < 0.9 * total and known_if_swapped >= 0.98 * total:
        raise UserError(
            f"{name} seems to have its users and items swapped: {known_as_read:,} of its {total:,} ids are known, and "
            f"{known_if_swapped:,} the other way round. Swap the two columns, or their names.{remedy}"
        )
    for role in ids:
        if len(ids[role]) >= _MIN_JUDGED or not known_as_read:
            check_ids(name, role, ids[role], known[role], remedy)


def is_on_another_scale(test: Floats, training: Floats) -> bool:
    """Tell whether the test ratings are on a different scale from the training ratings.

    A test set may hold only positive ratings, so missing high ratings count as evidence and missing low ones do not.
    """
    outside = np.mean((test < training.min()) | (test > training.max()))
    above = np.mean(training > test.max())
    stretch = max(test.max() - training.max(), training.min() - test.min()) / np.ptp(training)
    return outside > _ALMOST_NONE or stretch > 0.5 or (above > _ALMOST_NONE and (1 - above) ** len(test) < _CHANCE)


def check_same_scale(name: str, test: Floats, training: Floats) -> None:
    """Refuse test ratings that are on a different scale from the training ratings."""
    if is_on_another_scale(test, training):
        raise UserError(
            f"{name} is on another scale: its ratings run from {test.min():g} to {test.max():g}, and the training "
            f"data's from {training.min():g} to {training.max():g}. Put both on one scale, or if they share one, set "
            f"it with data.scale=[{min(test.min(), training.min()):g},{max(test.max(), training.max()):g}]."
        )


def _known_count(ids: pd.Index, known: pd.Index) -> int:
    return int(np.count_nonzero(look_up(known, ids)[1] >= 0))
