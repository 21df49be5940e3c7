"""Refusing a second table that is not about the users, items or scale of the first."""

import numpy as np
import pandas as pd

from recsweep.data.ids import look_up
from recsweep.errors import UserError
from recsweep.util.arrays import Floats

_ALMOST_NONE = 0.1
_MIN_JUDGED = 5  # a few new ids are no sign of a wrong file
_CHANCE = 1e-6


def check_ids(name: str, role: str, ids: pd.Index, known: pd.Index, remedy: str = "") -> None:
    """Both sets of ids are distinct. Either may be a small part of the other."""
    shared = _known_count(ids, known)
    if shared < _ALMOST_NONE * min(len(ids), len(known)):
        stranger = ids[look_up(known, ids)[1] < 0][0]
        raise UserError(
            f"{name} shares almost no {role} ids with the training data: {shared:,} of its {len(ids):,}. It has ids "
            f"such as {stranger[:60]!r}, against {known[0][:60]!r}. Check its columns, and write the ids the same way "
            f"in both.{remedy}"
        )


def check_any_known(name: str, items: pd.Index, known: pd.Index, has_other_columns: bool) -> None:
    """A list of items may be mostly new ones. One without any known item has the wrong column, or other ids."""
    if (has_other_columns or len(items) >= _MIN_JUDGED) and not _known_count(items, known):
        check_ids(name, "item", items, known, " If they really are new, add new_ids=true.")


def check_pairs(name: str, ids: dict[str, pd.Index], known: dict[str, pd.Index], setting: str) -> None:
    """`setting` is the override that says that its ids really are new."""
    remedy = f" If they really are new, add {setting}=true."
    total = len(ids["user"]) + len(ids["item"])
    straight = sum(_known_count(ids[role], known[role]) for role in ids)
    if total < _MIN_JUDGED or straight == total:
        return
    crossed = _known_count(ids["user"], known["item"]) + _known_count(ids["item"], known["user"])
    if straight < 0.9 * total and crossed >= 0.98 * total:
        raise UserError(
            f"{name} seems to have its users and items swapped: {straight:,} of its {total:,} ids are known, and "
            f"{crossed:,} the other way round. Swap the two columns, or their names.{remedy}"
        )
    for role in ids:
        if len(ids[role]) >= _MIN_JUDGED or not straight:
            check_ids(name, role, ids[role], known[role], remedy)


def is_on_another_scale(test: Floats, training: Floats) -> bool:
    """A test of likes alone lacks the low ratings, so only its top counts against it."""
    outside = np.mean((test < training.min()) | (test > training.max()))
    above = np.mean(training > test.max())
    stretch = max(test.max() - training.max(), training.min() - test.min()) / np.ptp(training)
    return outside > _ALMOST_NONE or stretch > 0.5 or (above > _ALMOST_NONE and (1 - above) ** len(test) < _CHANCE)


def check_same_scale(name: str, test: Floats, training: Floats) -> None:
    if is_on_another_scale(test, training):
        raise UserError(
            f"{name} is on another scale: its ratings run from {test.min():g} to {test.max():g}, and the training "
            f"data's from {training.min():g} to {training.max():g}. Put both on one scale, or if they are, name it "
            f"with data.scale=[{min(test.min(), training.min()):g},{max(test.max(), training.max()):g}]."
        )


def _known_count(ids: pd.Index, known: pd.Index) -> int:
    return int(np.count_nonzero(look_up(known, ids)[1] >= 0))
