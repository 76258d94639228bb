"""A cache that computes each value once, whichever thread asks first."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any


class Memo:
    """Thread-safe lazy values by key. It pickles empty.

    Parameters
    ----------
    capacity : int, optional
        Forget the least recently used values beyond this many.
    """

    def __init__(self, capacity: int | None = None) -> None:
        self._capacity = capacity
        self._lock = threading.Lock()
        self._cells: OrderedDict[Hashable, tuple[threading.Lock, list]] = OrderedDict()

    def get[T](self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return the value for ``key``, waiting if another thread is computing it.

        A failure is remembered too, and raised again.
        """
        with self._lock:
            lock, cell = self._cells.setdefault(key, (threading.Lock(), []))
            self._cells.move_to_end(key)
            if self._capacity is not None and len(self._cells) > self._capacity:
                self._cells.popitem(last=False)
        with lock:
            if not cell:
                try:
                    cell.append(compute())
                except Exception as error:
                    cell.append(error)
        if isinstance(cell[0], Exception):
            raise cell[0]
        return cell[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return Memo, (self._capacity,)
