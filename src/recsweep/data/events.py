"""The event types of implicit feedback, such as views, carts and purchases."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from recsweep.util.arrays import Ints


class EventTypes(NamedTuple):
    """The types of a data set's events. Data without a column of event types has none, and every row is a target.

    Attributes:
        target: The types that are predicted. They share the code 0.
        others: The types that are only history, in the order of their codes from 1.
    """

    target: tuple[str, ...] = ()
    others: tuple[str, ...] = ()

    @classmethod
    def of(cls, target: Iterable[str], names: Iterable[str]) -> "EventTypes":
        """Divide the `names` into the target and the others. Their order does not matter."""
        return cls(tuple(sorted({*target})), tuple(sorted({*names} - {*target})))

    @property
    def names(self) -> tuple[str, ...]:
        """All the types, the target first."""
        return self.target + self.others

    def codes(self, names: Iterable[str]) -> Ints:
        """Return the code of each name, or -1 for an unknown type."""
        known = dict.fromkeys(self.target, 0) | {name: code for code, name in enumerate(self.others, start=1)}
        return np.array([known.get(name, -1) for name in names], np.int8)
