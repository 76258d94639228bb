"""The plain arrays that hold uncertain objects of any sizes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cvi_tune._typing import FloatArray, IntArray

_BATCH_SIZE = 2**17


class Objects(NamedTuple):
    """Object i is ``means[i] + deviations[starts[i] : starts[i + 1]]``.

    Deviations are stored separately from means so that a small uncertainty around a
    large value loses no precision.
    """

    means: FloatArray
    deviations: FloatArray
    starts: IntArray

    @classmethod
    def from_rows(cls, rows: FloatArray, sizes: IntArray) -> Objects:
        """Split consecutive rows into objects of the given sizes."""
        starts = np.concatenate([[0], np.cumsum(sizes)])
        # Measured from a sample, a constant feature deviates by exactly zero.
        first = rows[starts[:-1]]
        shifted = rows - np.repeat(first, sizes, axis=0)
        shifts = np.add.reduceat(shifted, starts[:-1]) / sizes[:, None]
        return cls(first + shifts, shifted - np.repeat(shifts, sizes, axis=0), starts)

    @property
    def sizes(self) -> IntArray:
        """The number of samples in each object."""
        return np.diff(self.starts)

    def get_samples(self, origin: FloatArray | float = 0.0) -> FloatArray:
        """Return the samples of all objects, measured from ``origin``."""
        return np.repeat(self.means - origin, self.sizes, axis=0) + self.deviations

    def take(self, indices: IntArray) -> Objects:
        """Return the objects at ``indices``."""
        sizes = self.sizes[indices]
        starts = np.concatenate([[0], np.cumsum(sizes)])
        shifts = np.repeat(self.starts[indices] - starts[:-1], sizes)
        rows = np.arange(starts[-1]) + shifts
        return Objects(self.means[indices], self.deviations[rows], starts)

    def concatenate(self, other: Objects) -> Objects:
        """Return these objects followed by ``other``."""
        return Objects(
            np.concatenate([self.means, other.means]),
            np.concatenate([self.deviations, other.deviations]),
            np.concatenate([self.starts, self.starts[-1] + other.starts[1:]]),
        )

    def iterate_batches(self) -> Iterator[tuple[IntArray, IntArray]]:
        """Yield batches of equal-sized objects: their indices and their sample rows."""
        sizes = self.sizes
        for size in np.unique(sizes):
            members = np.flatnonzero(sizes == size)
            step = max(1, _BATCH_SIZE // size**2)
            for start in range(0, len(members), step):
                batch = members[start : start + step]
                yield batch, self.starts[batch, None] + np.arange(size)
