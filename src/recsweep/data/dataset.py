"""A data set: its interactions, its users and its items."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd

from recsweep.data.entities import Entities
from recsweep.data.events import EventTypes
from recsweep.data.interactions import Interactions
from recsweep.util.arrays import Floats, Ints, Mask
from recsweep.util.text import normalise_name

if TYPE_CHECKING:
    from recsweep.data.context import ContextField

DataKind = Literal["ratings", "clicks", "log"]
_NOUNS = {"ratings": "ratings", "clicks": "impressions", "log": "interactions"}
_ML100K = "79bbfd5ef5a2f557"


def feedback_kind(values: Floats) -> DataKind:
    """Return "clicks" if all the values are 0 or 1, and otherwise "ratings"."""
    return "clicks" if np.isin(values, (0, 1)).all() else "ratings"


@dataclass(frozen=True)
class Dataset:
    """A whole data set, before it is split.

    A user-item pair can occur more than once only in clicks, in implicit feedback or with `context`.

    Attributes:
        name: Its name in messages and reports.
        interactions: Its interactions, without those of a separate test file.
        users: The users' ids and attributes.
        items: The items' ids and attributes.
        test: The interactions of a separate test file, if one was given.
        is_validation: Which of `interactions` came from a separate validation file, if one was given.
        kind: The type of feedback. "log" is implicit feedback.
        context: The context features, in the order of the columns of `interactions.context`.
        events: The event types, which give the meaning of `interactions.events`.
        stratified: Whether it is split so that every subset has the same share of clicks.
        columns: For each role, such as user or item, the name of its column in the file.
    """

    name: str
    interactions: Interactions
    users: Entities
    items: Entities
    test: Interactions | None = None
    is_validation: Mask | None = None
    kind: DataKind = "ratings"
    context: tuple["ContextField", ...] = ()
    events: EventTypes = field(default_factory=EventTypes)
    stratified: bool = False
    columns: dict[str, str] = field(default_factory=dict)

    @property
    def noun(self) -> str:
        """The plural noun for its interactions in messages."""
        return _NOUNS[self.kind]

    @property
    def pairs_recur(self) -> bool:
        """Whether a user-item pair may occur more than once."""
        return self.kind != "ratings" or bool(self.context)

    @property
    def description(self) -> dict[str, Any]:
        """The description of the data in `summary.json`."""
        described = {"name": self.name, **self.counts, "hash": self.digest, "kind": self.kind, "columns": self.columns}
        return described | ({"events": self.event_counts} if self.events.target else {})

    @cached_property
    def event_counts(self) -> dict[str, int]:
        """The number of rows of the target, and then of each other event type, including a test file."""
        rows = self.whole
        names = ["+".join(self.events.target), *self.events.others]
        counts = [len(rows)] if rows.events is None else np.bincount(rows.events, minlength=len(names)).tolist()
        return dict(zip(names, counts, strict=True))

    @property
    def whole(self) -> Interactions:
        """All the interactions, including those of a separate test file."""
        return self.interactions + self.test if self.test else self.interactions

    def with_test_rows(self) -> Self:
        """Return the data set with a separate test file merged in.

        The result has times only if `test` has, which a test file's rows do not.
        """
        if not self.test:
            return self
        users, items = (Entities([*entities.ids, *entities.test_only]) for entities in (self.users, self.items))
        return replace(self, interactions=self.whole, users=users, items=items, test=None)

    @cached_property
    def digest(self) -> str:
        """A hash of the content. It does not depend on the file's name or format."""
        digest = hashlib.sha256()
        for interactions in filter(None, (self.interactions, self.test)):
            for array in interactions.arrays:
                digest.update(array.tobytes())
            if interactions.events is not None:
                digest.update(interactions.events.tobytes() + "\0".join(self.events.others).encode())
        if self.interactions.times is not None:
            digest.update(self.interactions.times.tobytes())
        if self.is_validation is not None:
            digest.update(self.is_validation.tobytes())
        if self.kind == "log":
            digest.update(b"log")
        for each in self.context:
            digest.update("\0".join([normalise_name(each.name), *each.values, *map(repr, each.edges)]).encode())
        for entities in (self.users, self.items):
            digest.update("\0".join([*entities.ids, *entities.attributes]).encode())
            for matrix in entities.attributes.values():
                digest.update(matrix.indptr.tobytes() + matrix.indices.tobytes())
        return digest.hexdigest()[:16]

    @cached_property
    def has_counts(self) -> bool:
        """Whether any user-item pair has a total count other than one."""
        return (self.kind == "log" and bool((self.interactions.values != 1).any())) or self.repeats > 0

    @cached_property
    def repeats(self) -> int:
        """The number of interactions that repeat an earlier user-item pair, not counting a test file."""
        return self.interactions.repeats()

    @cached_property
    def duplicate_groups(self) -> Ints | None:
        """Each row's group number, shared by rows of equal user, item and time. None if no rows are duplicates."""
        if self.interactions.times is None:
            return None
        numbers, distinct = pd.factorize(self.interactions.duplicate_keys())
        return numbers.astype(np.int32) if len(distinct) < len(numbers) else None

    @property
    def is_ml100k(self) -> bool:
        """Whether these are ML-100K's ratings in their official order, whichever file they came from."""
        rows = self.interactions
        arrays = (rows.users, rows.items, rows.values)
        return len(rows) == 100_000 and hashlib.sha256(np.hstack(arrays).tobytes()).hexdigest()[:16] == _ML100K

    @cached_property
    def counts(self) -> dict[str, int]:
        """The number of interactions, and of the users and items that have any, including a test file."""
        interactions = self.whole
        return {
            "ratings": len(interactions),
            "users": int(np.count_nonzero(np.bincount(interactions.users))),
            "items": int(np.count_nonzero(np.bincount(interactions.items))),
        }
