"""Labels in one canonical form."""

import re
from numbers import Real
from typing import NamedTuple

import numpy as np

from cvi_tune._kernels.encoding import encode_labels
from cvi_tune._typing import BoolArray, Data, FloatArray, IntArray
from cvi_tune.exceptions import UndefinedIndexError
from cvi_tune.geometry.scan import group_rows


class Partition(NamedTuple):
    """Rows assigned to the clusters ``0..k-1``, none empty, or to noise."""

    #: Each row's cluster, or -1 for noise.
    codes: IntArray
    #: The number of rows in each cluster.
    sizes: IntArray

    @classmethod
    def from_labels(cls, labels: Data, n: int) -> Partition:
        """Encode any labels of ``n`` rows. Every negative number is noise."""
        codes = np.empty(n, np.intp)
        return cls(codes, encode_labels(_convert_to_integers(labels, n), codes))

    @property
    def k(self) -> int:
        """The number of clusters."""
        return len(self.sizes)

    @property
    def n_noise(self) -> int:
        """The number of noise rows."""
        return len(self.codes) - int(self.sizes.sum())

    def get_sorted_rows(self) -> IntArray:
        """Return the indices of the clustered rows, sorted by cluster."""
        return group_rows(self.codes)

    def split_rows(self) -> list[IntArray]:
        """Return each cluster's rows."""
        return np.split(self.get_sorted_rows(), np.cumsum(self.sizes)[:-1])

    def sum_by_cluster(self, values: FloatArray | None) -> FloatArray:
        """Sum one value per row over each cluster. ``None`` counts the rows."""
        if values is None:
            return self.sizes.astype(np.float64)
        return np.bincount(self.codes + 1, values, self.k + 1)[1:]

    def compute_coverage(self, sample_weight: FloatArray | None) -> float:
        """Return the fraction of the total weight that is not noise."""
        total = len(self.codes) if sample_weight is None else sample_weight.sum()
        return self.sum_by_cluster(sample_weight).sum() / total

    def assign_noise(self, clusters: IntArray) -> Partition:
        """Assign the noise rows, in row order, to ``clusters``."""
        codes = self.codes.copy()
        codes[codes < 0] = clusters
        return Partition(codes, self.sizes + np.bincount(clusters, minlength=self.k))

    def convert_noise_to_cluster(self) -> Partition:
        """Make one more cluster of the noise."""
        codes = np.where(self.codes < 0, self.k, self.codes)
        return Partition.from_labels(codes, len(codes))

    def mark_noise(self, rows: BoolArray) -> Partition:
        """Turn some rows into noise."""
        return Partition.from_labels(np.where(rows, -1, self.codes), len(self.codes))

    def require_defined(self, sample_weight: FloatArray | None = None) -> Partition:
        """Raise if there are fewer than two clusters, or only singletons."""
        if self.k < 2:
            raise UndefinedIndexError(
                f"An index needs at least two clusters; the labels have {self.k}, "
                "noise aside."
            )
        if self.sizes.max() < 2 and self.sum_by_cluster(sample_weight).max() <= 1:
            raise UndefinedIndexError(
                f"labels has {self.k} clusters of a single row; at least one must "
                "have 2 rows."
            )
        return self


def _convert_to_integers(labels: Data, n: int) -> IntArray:
    """Return labels as integers of at most ``n``, negative for noise."""
    values = np.asarray(labels)
    if values.dtype.kind in "UST":
        values = values.astype(object)
    if values.shape == (n, 1):
        values = values[:, 0]
    if values.shape != (n,):
        raise ValueError(
            f"labels must hold one value for each of the {n} rows of X; "
            f"their shape is {values.shape}."
        )
    kind = values.dtype.kind
    if kind in "biu" and values.max() <= n:
        return np.require(values, np.intp, ["C", "W"])  # One layout to compile for.
    has_missing = kind == "f" and not np.isfinite(values).all()
    if kind == "O":
        names = dict.fromkeys(values)
        has_missing = any(name is None or str(name == name) != "True" for name in names)
    if has_missing:
        raise ValueError("labels contain NaN or missing values. Label noise as -1.")
    if kind == "O":
        code_of_name = {
            name: -1 if _is_noise(name) else i for i, name in enumerate(names)
        }
        return np.fromiter(map(code_of_name.get, values), np.intp, n)
    codes = np.unique(values, return_inverse=True)[1]
    return np.where(values < 0, -1, codes) if kind in "if" else codes


def _is_noise(name: object) -> bool:
    """Return whether a label is a negative number, or the text of one."""
    if isinstance(name, str):
        return re.fullmatch(r"-[1-9]\d*(\.0)?", name) is not None
    return isinstance(name, Real) and name < 0
