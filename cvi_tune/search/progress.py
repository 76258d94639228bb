"""The progress bar of a search."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

_AUTOMATIC_DELAY_SECONDS = 0.8
_REFRESH_SECONDS = 0.2


@contextmanager
def show_progress(progress: bool | str) -> Iterator[tqdm]:
    """Yield a bar that also advances its clock while no trial finishes."""
    is_automatic = progress == "auto"
    is_interactive = "ipykernel" in sys.modules or getattr(sys.stderr, "isatty", bool)()
    is_finished = threading.Event()
    with tqdm(
        desc="Tuning",
        unit="trial",
        leave=False,
        miniters=0,
        delay=_AUTOMATIC_DELAY_SECONDS if is_automatic else 0,
        disable=not (is_interactive if is_automatic else progress),
    ) as bar:

        def refresh_bar() -> None:
            while not is_finished.wait(_REFRESH_SECONDS):
                bar.update(0)

        if not bar.disable:
            threading.Thread(target=refresh_bar, daemon=True).start()
        try:
            yield bar
        finally:
            is_finished.set()
