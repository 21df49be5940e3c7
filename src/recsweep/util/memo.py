"""A thread-safe cache for what several trials share."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar
from weakref import WeakValueDictionary

_Value = TypeVar("_Value")


class Memo:
    """Values that are built once, however many threads ask. A copy sent elsewhere starts empty."""

    def __init__(self) -> None:
        self._locks: dict[Hashable, threading.Lock] = {}
        self._values: dict[Hashable, Any] = {}
        self._in_use: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Memo, ()

    def __call__(self, key: Hashable, build: Callable[[], _Value]) -> _Value:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._values:
                self._values[key] = build()
            return self._values[key]

    def while_in_use(self, key: Hashable, build: Callable[[], _Value]) -> _Value:
        """The same, for as long as any caller holds the value."""
        with self._locks.setdefault(key, threading.Lock()):
            if (value := self._in_use.get(key)) is None:
                value = self._in_use[key] = build()
            return value

    def recent(self, name: Hashable, variant: Hashable, kept: int = 1) -> "Memo":
        """A memo for one variant of `name`. Only the `kept` that were last asked for are remembered."""
        variants: dict[Hashable, Memo] = self(name, dict)
        with self._locks[name]:
            memo = variants[variant] = variants.pop(variant, Memo())
            if len(variants) > kept:
                del variants[next(iter(variants))]
            return memo
