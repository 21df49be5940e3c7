"""Ratings in memory."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from recsweep.arrays import Floats, Ints, Mask

_ML100K = "79bbfd5ef5a2f557"


@dataclass(frozen=True)
class Ratings:
    """Parallel arrays: user index and item index as int32, and the rating as float32."""

    users: Ints
    items: Ints
    values: Floats

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Ints | Mask | slice) -> Self:
        return type(self)(self.users[rows], self.items[rows], self.values[rows])

    def __add__(self, other: Self) -> Self:
        users = np.concatenate([self.users, other.users])
        items = np.concatenate([self.items, other.items])
        return type(self)(users, items, np.concatenate([self.values, other.values]))

    def pairs(self) -> Ints:
        """One integer for each user and item pair."""
        return self.users.astype(np.int64) << 32 | self.items

    def matrix(self, shape: tuple[int, int]) -> sparse.csr_array:
        """The sparse users x items matrix. A rating of 0 is a stored entry."""
        return sparse.csr_array((self.values, (self.users, self.items)), shape=shape)


@dataclass(frozen=True)
class Side:
    """The users, or the items: ids in index order, and what their table says of them.

    Each attribute is an ids x values matrix whose rows sum to 1, or are empty where nothing is known.
    """

    ids: list[str]
    attributes: dict[str, sparse.csr_array] = field(default_factory=dict)
    titles: list[str] | None = None


@dataclass(frozen=True)
class Dataset:
    """Ratings with no pair twice. In a given `test`, an index past the side's ids is an id new to it."""

    name: str
    ratings: Ratings
    users: Side
    items: Side
    times: Floats | None = None
    test: Ratings | None = None

    @property
    def whole(self) -> Ratings:
        """The ratings, and those of a given test file."""
        return self.ratings + self.test if self.test else self.ratings

    @cached_property
    def digest(self) -> str:
        """Changes with the content, and not with the file's name or format."""
        digest = hashlib.sha256()
        for part in filter(None, (self.ratings, self.test)):
            for array in (part.users, part.items, part.values):
                digest.update(array.tobytes())
        if self.times is not None:
            digest.update(self.times.tobytes())
        for side in (self.users, self.items):
            digest.update("\0".join([*side.ids, *side.attributes]).encode())
            for matrix in side.attributes.values():
                digest.update(matrix.indptr.tobytes() + matrix.indices.tobytes())
        return digest.hexdigest()[:16]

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
