"""A cross-validator that does not split."""

from collections.abc import Iterator

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from cvi_tune._typing import Data, IntArray


class FullData(BaseCrossValidator):
    """One split whose training and test rows are all the rows.

    A clustering is judged on the rows that it was fitted to, and parameters such as
    ``eps`` depend on how many there are.
    """

    def split(
        self, X: Data, y: Data = None, groups: Data = None
    ) -> Iterator[tuple[IntArray, IntArray]]:
        """Yield the one pair of row numbers. ``y`` and ``groups`` are ignored."""
        rows = np.arange(X.shape[0] if hasattr(X, "shape") else len(X))
        yield rows, rows

    def get_n_splits(self, X: Data = None, y: Data = None, groups: Data = None) -> int:
        """Return 1."""
        return 1
