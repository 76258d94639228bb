"""Iteration helpers that itertools lacks."""

from collections.abc import Iterable, Iterator
from itertools import islice


def interleave_iterators[T](iterators: Iterable[Iterator[T]]) -> Iterator[T]:
    """Yield one item from each iterator in turn, starting each only when it is due."""
    while True:
        unfinished = []
        for iterator in iterators:
            for item in islice(iterator, 1):
                yield item
                unfinished.append(iterator)
        if not unfinished:
            return
        iterators = unfinished
