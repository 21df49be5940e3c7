"""A thread-safe cache for values that several trials share."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar
from weakref import WeakValueDictionary

_Value = TypeVar("_Value")


class Memo:
    """A cache that builds each value once, however many threads ask for it. A pickled copy starts empty."""

    def __init__(self) -> None:
        self._locks: dict[Hashable, threading.Lock] = {}
        self._values: dict[Hashable, Any] = {}
        self._in_use: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Memo, ()

    def __call__(self, key: Hashable, build: Callable[[], _Value]) -> _Value:
        """Return the value for `key`, calling `build` if it is not cached."""
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._values:
                self._values[key] = build()
            return self._values[key]

    def while_in_use(self, key: Hashable, build: Callable[[], _Value]) -> _Value:
        """Return the value for `key`, and cache it only for as long as a caller holds a reference to it."""
        with self._locks.setdefault(key, threading.Lock()):
            if (value := self._in_use.get(key)) is None:
                value = self._in_use[key] = build()
            return value

    def recent(self, name: Hashable, variant: Hashable, kept: int = 1) -> "Memo":
        """Return a separate cache for one variant of `name`. Only the `kept` most recently used variants remain."""
        variants: dict[Hashable, Memo] = self(name, dict)
        with self._locks[name]:
            memo = variants[variant] = variants.pop(variant, Memo())
            if len(variants) > kept:
                del variants[next(iter(variants))]
            return memo
