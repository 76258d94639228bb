"""The limit on any one allocation that grows faster than the number of rows."""

import os
from contextlib import suppress

_VARIABLE = "CVI_TUNE_MEMORY_GB"
_DEFAULT_GB = 4.0


def get_memory_limit() -> float:
    """Return the limit in bytes."""
    text = os.environ.get(_VARIABLE, _DEFAULT_GB)
    with suppress(ValueError):
        if float(text) > 0:
            return float(text) * 1e9
    raise ValueError(f"{_VARIABLE} must be a number above 0, not {text!r}.")


class MemoryLimitError(MemoryError, ValueError):
    """Work was refused before it started because it would exceed the limit."""


def require_memory(n_bytes: float, task: str, advice: str) -> None:
    """Refuse a task that would exceed the limit, and say what to do instead."""
    if n_bytes > get_memory_limit():
        raise MemoryLimitError(
            f"{task} needs about {n_bytes / 1e9:.3g} GB of memory, over the limit of "
            f"{get_memory_limit() / 1e9:g} GB. {advice}, or raise the limit with the "
            f"environment variable {_VARIABLE}."
        )
