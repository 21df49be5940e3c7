"""Ratings in memory."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd
from scipy import sparse

from recsweep.arrays import Floats, Ints, Mask
from recsweep.data.names import plain

if TYPE_CHECKING:
    from recsweep.data.context import Field

Kind = Literal["ratings", "clicks", "log"]
LARGEST = 1e15  # of a rating or a count
_NOUNS = {"ratings": "ratings", "clicks": "impressions", "log": "rows"}
_ML100K = "79bbfd5ef5a2f557"


def pair_keys(users: Ints, items: Ints) -> Ints:
    """One integer for each user and item pair, in the order of the users. With item -1 it is -1."""
    return users.astype(np.int64) << 32 | items


def within(users: Ints, items: Ints, shape: tuple[int, int]) -> Mask:
    """The pairs that a users x items matrix has a place for."""
    return (users >= 0) & (users < shape[0]) & (items >= 0) & (items < shape[1])


@dataclass(frozen=True)
class Ratings:
    """Parallel arrays: user index and item index as int32, and the rating, click or count as float32.

    `context` has a column of int32 codes for each field, with -1 for a value that is unknown.
    `times` is in seconds since 1970. Only the folds have them, and only if the data has dates.
    """

    users: Ints
    items: Ints
    values: Floats
    context: Ints | None = None
    times: Floats | None = None

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Ints | Mask | slice) -> Self:
        context = None if self.context is None else self.context[rows]
        times = None if self.times is None else self.times[rows]
        return type(self)(self.users[rows], self.items[rows], self.values[rows], context, times)

    def __add__(self, other: Self) -> Self:
        return type(self)(*(np.concatenate(both) for both in zip(self.arrays, other.arrays, strict=True)))

    @property
    def arrays(self) -> list[Any]:
        return [array for array in (self.users, self.items, self.values, self.context) if array is not None]

    def pairs(self) -> Ints:
        return pair_keys(self.users, self.items)

    def repeats(self) -> int:
        """How many rows have the pair of an earlier one."""
        pairs = self.pairs()
        pairs.sort()
        return int(np.count_nonzero(pairs[1:] == pairs[:-1]))

    def last_of_each_pair(self, keys: Floats | Mask) -> Ints:
        """Each pair's row with the highest key, and of equal ones the later, in the order of the pairs."""
        pairs = self.pairs()
        order = np.lexsort((keys, pairs))
        pairs = pairs[order]
        return order[np.append(pairs[1:] != pairs[:-1], True)]

    def matrix(self, shape: tuple[int, int]) -> sparse.csr_array:
        """The sparse users x items matrix. A rating of 0 is a stored entry, and a repeated pair has its mean."""
        matrix = self.totals(shape)
        if matrix.nnz < len(self):
            matrix.data /= replace(self, values=np.ones_like(self.values)).totals(shape).data
        return matrix

    def totals(self, shape: tuple[int, int]) -> sparse.csr_array:
        """The same with the sum of a repeated pair."""
        return sparse.csr_array((self.values, (self.users, self.items)), shape=shape)


def event_keys(rows: Ratings, times: Floats) -> Ints:
    """One integer for each user, item and time, which holds within these rows."""
    return pair_keys(pd.factorize(rows.pairs())[0], pd.factorize(times)[0])


@dataclass(frozen=True)
class Side:
    """The users, or the items: ids in index order, and what their table says of them.

    Each attribute is an ids x values matrix whose rows sum to 1, or are empty where nothing is known. `test_only` has
    the ids that only a test file has, which are numbered on from the others. `links` has the items x items matrix
    of each file that a model takes as its graph.
    """

    ids: list[str]
    attributes: dict[str, sparse.csr_array] = field(default_factory=dict)
    titles: list[str] | None = None
    test_only: list[str] = field(default_factory=list)
    links: dict[str, sparse.csr_array] = field(default_factory=dict)


@dataclass(frozen=True)
class Dataset:
    """A pair recurs only in clicks, in a log or with `context`.

    A `stratified` data set is split so that each part has the same share of clicks. `columns` has the name of each
    role's column in its file.
    """

    name: str
    ratings: Ratings
    users: Side
    items: Side
    times: Floats | None = None
    test: Ratings | None = None
    kind: Kind = "ratings"
    context: tuple["Field", ...] = ()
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
    def whole(self) -> Ratings:
        """The ratings, and those of a given test file."""
        return self.ratings + self.test if self.test else self.ratings

    def with_test_rows(self) -> Self:
        """The `whole` as a data set. A test file's times are not read, so with one it has none."""
        if not self.test:
            return self
        users, items = (Side([*side.ids, *side.test_only]) for side in (self.users, self.items))
        return replace(self, ratings=self.whole, users=users, items=items, times=None, test=None)

    @cached_property
    def digest(self) -> str:
        """Changes with the content, and not with the file's name or format."""
        digest = hashlib.sha256()
        for part in filter(None, (self.ratings, self.test)):
            for array in part.arrays:
                digest.update(array.tobytes())
        if self.times is not None:
            digest.update(self.times.tobytes())
        if self.kind == "log":
            digest.update(b"log")
        for each in self.context:
            digest.update("\0".join([plain(each.name), *each.values, *map(repr, each.edges)]).encode())
        for side in (self.users, self.items):
            digest.update("\0".join([*side.ids, *side.attributes]).encode())
            for matrix in side.attributes.values():
                digest.update(matrix.indptr.tobytes() + matrix.indices.tobytes())
        return digest.hexdigest()[:16]

    @cached_property
    def has_counts(self) -> bool:
        """Whether any pair stands for more or less than one event."""
        if self.kind == "log" and (self.ratings.values != 1).any():
            return True
        return self.repeats > 0

    @cached_property
    def repeats(self) -> int:
        """How many rows have the pair of an earlier one, outside any test file."""
        return self.ratings.repeats()

    @cached_property
    def events(self) -> Ints | None:
        """A number for each distinct user, item and time, by row. None unless some rows are exact duplicates."""
        if self.times is None:
            return None
        numbers, distinct = pd.factorize(event_keys(self.ratings, self.times))
        return numbers.astype(np.int32) if len(distinct) < len(numbers) else None

    @property
    def is_ml100k(self) -> bool:
        """Whether these are ML-100K's ratings in their official order, from whatever file."""
        arrays = (self.ratings.users, self.ratings.items, self.ratings.values)
        return len(self.ratings) == 100_000 and hashlib.sha256(np.hstack(arrays).tobytes()).hexdigest()[:16] == _ML100K

    @cached_property
    def counts(self) -> dict[str, int]:
        ratings = self.whole
        return {
            "ratings": len(ratings),
            "users": int(np.count_nonzero(np.bincount(ratings.users))),
            "items": int(np.count_nonzero(np.bincount(ratings.items))),
        }
