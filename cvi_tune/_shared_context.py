"""A process-wide setting that several threads may want at once."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager


def make_shared_context(
    factory: Callable[[], AbstractContextManager[object]],
) -> Callable[[], AbstractContextManager[None]]:
    """Count a context's users: the first enters it and the last leaves it.

    Contexts that save and restore a global leave it changed for good when threads
    overlap in them.
    """
    lock, stack, users = threading.Lock(), ExitStack(), 0

    @contextmanager
    def shared() -> Iterator[None]:
        nonlocal users
        with lock:
            if not users:
                stack.enter_context(factory())
            users += 1
        try:
            yield
        finally:
            with lock:
                users -= 1
                if not users:
                    stack.close()

    return shared
