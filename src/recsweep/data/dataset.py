"""A data set: its interactions, its users and its items."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd

from recsweep.data.entities import Entities
from recsweep.data.interactions import Interactions
from recsweep.util.arrays import Floats, Ints
from recsweep.util.text import normalise_name

if TYPE_CHECKING:
    from recsweep.data.context import ContextField

DataKind = Literal["ratings", "clicks", "log"]
_NOUNS = {"ratings": "ratings", "clicks": "impressions", "log": "rows"}
_ML100K = "79bbfd5ef5a2f557"


def feedback_kind(values: Floats) -> DataKind:
    """Tell clicks, whose values are all 0 or 1, from other ratings."""
    return "clicks" if np.isin(values, (0, 1)).all() else "ratings"


@dataclass(frozen=True)
class Dataset:
    """A pair recurs only in clicks, in a log or with `context`.

    A `stratified` data set is split so that each part has the same share of clicks. `columns` has the name of each
    role's column in its file.
    """

    name: str
    interactions: Interactions
    users: Entities
    items: Entities
    test: Interactions | None = None
    kind: DataKind = "ratings"
    context: tuple["ContextField", ...] = ()
    stratified: bool = False
    columns: dict[str, str] = field(default_factory=dict)

    @property
    def noun(self) -> str:
        """What its rows are called."""
        return _NOUNS[self.kind]

    @property
    def pairs_recur(self) -> bool:
        return self.kind != "ratings" or bool(self.context)

    @property
    def description(self) -> dict[str, Any]:
        """As `summary.json` has it."""
        return {"name": self.name, **self.counts, "hash": self.digest, "kind": self.kind, "columns": self.columns}

    @property
    def whole(self) -> Interactions:
        """The ratings, and those of a given test file."""
        return self.interactions + self.test if self.test else self.interactions

    def with_test_rows(self) -> Self:
        """The `whole` as a data set. A test file's times are not read, so with one it has none."""
        if not self.test:
            return self
        users, items = (Entities([*side.ids, *side.test_only]) for side in (self.users, self.items))
        return replace(self, interactions=self.whole, users=users, items=items, test=None)

    @cached_property
    def digest(self) -> str:
        """Changes with the content, and not with the file's name or format."""
        digest = hashlib.sha256()
        for part in filter(None, (self.interactions, self.test)):
            for array in part.arrays:
                digest.update(array.tobytes())
        if self.interactions.times is not None:
            digest.update(self.interactions.times.tobytes())
        if self.kind == "log":
            digest.update(b"log")
        for each in self.context:
            digest.update("\0".join([normalise_name(each.name), *each.values, *map(repr, each.edges)]).encode())
        for side in (self.users, self.items):
            digest.update("\0".join([*side.ids, *side.attributes]).encode())
            for matrix in side.attributes.values():
                digest.update(matrix.indptr.tobytes() + matrix.indices.tobytes())
        return digest.hexdigest()[:16]

    @cached_property
    def has_counts(self) -> bool:
        """Whether any pair stands for more or less than one event."""
        if self.kind == "log" and (self.interactions.values != 1).any():
            return True
        return self.repeats > 0

    @cached_property
    def repeats(self) -> int:
        """How many rows have the pair of an earlier one, outside any test file."""
        return self.interactions.repeats()

    @cached_property
    def duplicate_groups(self) -> Ints | None:
        """A number for each distinct user, item and time, by row. None unless some rows are exact duplicates."""
        if self.interactions.times is None:
            return None
        numbers, distinct = pd.factorize(self.interactions.duplicate_keys())
        return numbers.astype(np.int32) if len(distinct) < len(numbers) else None

    @property
    def is_ml100k(self) -> bool:
        """Whether these are ML-100K's ratings in their official order, from whatever file."""
        arrays = (self.interactions.users, self.interactions.items, self.interactions.values)
        return (
            len(self.interactions) == 100_000
            and hashlib.sha256(np.hstack(arrays).tobytes()).hexdigest()[:16] == _ML100K
        )

    @cached_property
    def counts(self) -> dict[str, int]:
        ratings = self.whole
        return {
            "ratings": len(ratings),
            "users": int(np.count_nonzero(np.bincount(ratings.users))),
            "items": int(np.count_nonzero(np.bincount(ratings.items))),
        }
