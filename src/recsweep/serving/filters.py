"""The items that `exclude` and `only` name. Where an id might not mean what it seems to, the request fails."""

import os
import re
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from recsweep.data.ids import PATH_PATTERN, look_up
from recsweep.errors import UserError
from recsweep.util.arrays import Mask
from recsweep.util.progress import note

_BETWEEN_IDS = re.compile(r"""[\s,;|\[\]'"]+""")
_ROUNDED = re.compile(r"\d(\.\d+)?[eE]\+\d+")


class Filters:
    """Each filter is one id, many, a text of `ITEM,ITEM`, or the path of a file."""

    def __init__(self, items: pd.Index) -> None:
        self._items = items

    def allowed(self, exclude: Any, only: Any) -> Mask:
        """The items that pass both filters. None is no filter, and an empty `only` is an error."""
        allowed = np.ones(len(self._items), bool)
        if only is not None:
            allowed = self._chosen("only", only)
            if not allowed.any():
                raise UserError(
                    "The model knows none of the items of only, so nothing can be listed. "
                    f"Its ids are text such as {self._items[0]!r}."
                )
        return allowed if exclude is None else allowed & ~self._chosen("exclude", exclude)

    def _chosen(self, setting: str, chosen: Any) -> Mask:
        if isinstance(chosen, os.PathLike) or (isinstance(chosen, str) and chosen not in self._items):
            from recsweep.ingest.requests import read_items
            from recsweep.ingest.settings import ReadOptions

            chosen = read_items(chosen, ReadOptions(), setting, self._items)
        names, rows = look_up(self._items, chosen)
        if len(unknown := names[rows < 0]):
            if setting == "exclude":
                self._refuse_near_misses(pd.Index(unknown))
            note(f"The model does not know {len(unknown):,} of the items of {setting}, such as {unknown[0]!r}.")
        mask = np.zeros(len(self._items), bool)
        mask[rows[rows >= 0]] = True
        return mask

    def _refuse_near_misses(self, unknown: pd.Index) -> None:
        """An unknown id excludes nothing. That is right for a new item, and wrong for a known one that was garbled."""
        loose = _loosely(unknown)
        if (is_near := self._loose.get_indexer(loose) >= 0).any():
            meant = self._items[_loosely(self._items) == loose[is_near][0]][0]
            raise UserError(
                f"exclude has {unknown[is_near][0]!r}, and the model's id is {meant!r}. Write it so, as text."
            )
        if (path := next(filter(PATH_PATTERN.search, unknown), None)) and not self._are_like_paths:
            raise UserError(
                f"exclude has {path[:60]!r} as an id, and it looks like a file. Give the ids that it holds."
            )
        if number := next(filter(_ROUNDED.fullmatch, unknown), None):
            raise UserError(f"exclude has {number!r}, a number that has lost digits. Give ids as text.")
        for name in filter(_BETWEEN_IDS.search, unknown):
            pieces = [piece in self._items for piece in _BETWEEN_IDS.split(name) if piece]
            if sum(pieces) > (len(pieces) / 2 if self._are_phrases else 0):
                raise UserError(f"exclude has {name[:60]!r} as one id. Give each id by itself.")

    @cached_property
    def _are_like_paths(self) -> bool:
        return any(map(PATH_PATTERN.search, self._items))

    @cached_property
    def _are_phrases(self) -> bool:
        """Whether known ids have several words, so that one known word in an unknown id means little."""
        return bool(self._items.str.contains(_BETWEEN_IDS.pattern).any())

    @cached_property
    def _loose(self) -> pd.Index:
        return _loosely(self._items).unique()


def _loosely(ids: pd.Index) -> pd.Index:
    """Without what a spreadsheet or a number loses: the case, and zeros in front."""
    return ids.str.lower().str.lstrip("0")
