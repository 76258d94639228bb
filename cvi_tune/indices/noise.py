"""The noise penalties of indices that are means over rows, and of ratios."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from cvi_tune._typing import Data, FloatArray
from cvi_tune.indices.base import Index
from cvi_tune.indices.partition import Partition


class MeanIndex(Index):
    """A mean over rows of values from -1 to 1, in which noise has a fixed value."""

    noise_rules: ClassVar[tuple[str, ...]] = ("zero", "worst", "drop", "cluster")

    @abstractmethod
    def compute_clustered_values(self, partition: Partition) -> FloatArray:
        """Return a new array of each row's value, with 0 for noise."""

    def compute_samples(self, partition: Partition) -> FloatArray:
        """Return each row's value under the noise rule."""
        values = self.compute_clustered_values(partition)
        if self.noise == "worst":
            values[partition.codes < 0] = -1.0
        if self.sample_weight is not None:
            values[self.sample_weight == 0] = 0.0
        return values

    def score(self, partition: Partition) -> float:  # noqa: D102
        values, weights = self.compute_samples(partition), self.sample_weight
        if weights is None:
            mean = values.sum() / len(values)
        else:
            mean = (values * weights).sum() / weights.sum()
        if self.noise == "drop":
            return mean / partition.compute_coverage(self.sample_weight)
        return mean

    @classmethod
    def compute_samples_once(
        cls, X: Data, labels: Data, **params: object
    ) -> FloatArray:
        """Prepare for one use, and return each row's value."""
        index = cls.prepare_for(X, labels, **params)
        return index.compute_samples(index.read_labels(labels))


class RatioIndex(Index):
    """An index that discarding rows could improve without bound.

    Under ``noise="nearest"``, noise joins its nearest cluster, and the value is then
    penalised by the fraction of rows that were clustered.
    """

    noise_rules: ClassVar[tuple[str, ...]] = ("nearest", "drop", "cluster")

    @abstractmethod
    def compute_ratio(self, partition: Partition) -> float:
        """Return the published value of the clustered rows, ignoring any noise."""

    def absorb_noise(self, partition: Partition) -> Partition:
        """Assign each noise row to the cluster of the nearest clustered row."""
        noise = partition.codes < 0
        nearest = self.geometry.find_nearest_foreign(noise.astype(np.intp), noise)
        return partition.assign_noise(partition.codes[nearest.indices[noise]])

    def score(self, partition: Partition) -> float:  # noqa: D102
        if self.noise == "drop" or not partition.n_noise:
            return self.compute_ratio(partition)
        absorbed = self.exclude_zero_weights(self.absorb_noise(partition))
        value = self.compute_ratio(absorbed)
        coverage = partition.compute_coverage(self.sample_weight)
        select_worse = min if self.greater_is_better else max
        return select_worse(value * coverage, value / coverage)


def compute_contrast(separation: FloatArray, spread: FloatArray | float) -> FloatArray:
    """Return ``(b - a) / max(a, b)``, and 0 where both are 0."""
    larger = np.maximum(separation, spread)
    return np.divide(separation - spread, larger, out=larger, where=larger > 0)
