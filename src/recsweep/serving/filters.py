"""The `exclude` and `only` filters of a request. An id that looks garbled is an error."""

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
    """A resolver of filters against a model's item ids.

    A filter is one id, a collection of ids, a text of the form `ITEM,ITEM`, or the path of a file.
    """

    def __init__(self, items: pd.Index) -> None:
        self._items = items

    def allowed(self, exclude: Any, only: Any) -> Mask:
        """Mark the items that pass both filters. None means no filter, and an `only` with no known item is an error."""
        allowed = np.ones(len(self._items), bool)
        if only is not None:
            allowed = self._chosen("only", only)
            if not allowed.any():
                raise UserError(
                    "The model knows none of the items in `only`, so nothing can be listed. "
                    f"Its ids are text such as {self._items[0]!r}."
                )
        return allowed if exclude is None else allowed & ~self._chosen("exclude", exclude)

    def _chosen(self, setting: str, chosen: Any) -> Mask:
        """Mark the items that one filter names, and print a note about any unknown ids."""
        if isinstance(chosen, os.PathLike) or (isinstance(chosen, str) and chosen not in self._items):
            from recsweep.ingest.requests import read_items
            from recsweep.ingest.settings import ReadOptions

            chosen = read_items(chosen, ReadOptions(), setting, self._items)
        names, rows = look_up(self._items, chosen)
        if len(unknown := names[rows < 0]):
            if setting == "exclude":
                self._refuse_near_misses(pd.Index(unknown))
            note(f"The model does not know {len(unknown):,} of the items in `{setting}`, such as {unknown[0]!r}.")
        mask = np.zeros(len(self._items), bool)
        mask[rows[rows >= 0]] = True
        return mask

    def _refuse_near_misses(self, unknown: pd.Index) -> None:
        """Raise UserError if an unknown id in `exclude` looks like a garbled id, a file or several ids.

        An unknown id excludes nothing, which is right for a new item but wrong for a known item whose id was garbled.
        """
        loose = _loosely(unknown)
        if (is_near := self._loose.get_indexer(loose) >= 0).any():
            meant = self._items[_loosely(self._items) == loose[is_near][0]][0]
            raise UserError(
                f"exclude has {unknown[is_near][0]!r}, but the model's id is {meant!r}. Give that exact id, as text."
            )
        if (path := next(filter(PATH_PATTERN.search, unknown), None)) and not self._are_like_paths:
            raise UserError(f"exclude has {path[:60]!r} as an id, but it looks like a file. Give the ids in the file.")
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
        """Whether known ids can have several words, in which case one known word in an unknown id is weak evidence."""
        return bool(self._items.str.contains(_BETWEEN_IDS.pattern).any())

    @cached_property
    def _loose(self) -> pd.Index:
        return _loosely(self._items).unique()


def _loosely(ids: pd.Index) -> pd.Index:
    """Remove what a spreadsheet or a conversion to numbers loses from ids: the case, and leading zeros."""
    return ids.str.lower().str.lstrip("0")
