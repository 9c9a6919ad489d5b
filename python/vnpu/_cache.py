"""Keeps what was costly to make."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class Cache(Generic[T]):
    """The `size` values that were used last. Threads take turns to make them."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._values: OrderedDict[Hashable, T] = OrderedDict()
        self._reading = threading.Lock()
        self._making = threading.Lock()

    def find(self, key: Hashable) -> T | None:
        with self._reading:
            if key in self._values:
                self._values.move_to_end(key)
            return self._values.get(key)

    def put(self, key: Hashable, value: T) -> T:
        with self._reading:
            self._values[key] = value
            if len(self._values) > self._size:
                self._values.popitem(last=False)
        return value

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        if (value := self.find(key)) is not None:
            return value
        with self._making:
            value = self.find(key)
            return self.put(key, make()) if value is None else value
