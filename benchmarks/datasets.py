"""Generated blobs, github.com/deric/clustering-benchmark, and real labelled sets."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.io import arff
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import minmax_scale, normalize

UNLABELLED = {"mopsi-joensuu", "birch-rg1"}
MAX_REAL_ROWS = 3000


class Dataset(NamedTuple):
    """Labelled rows, to be clustered with the Euclidean metric."""

    name: str
    #: Such as "cell", "image", "table", "text" or "umap".
    kind: str
    X: np.ndarray
    #: The classes, with -1 for noise.
    y: np.ndarray
    #: A coarser level of classes, if the source has one.
    y_coarse: np.ndarray | None = None

    def compute_ari(self, labels):
        """Return the higher ARI over the levels of classes. Noise is one more class."""
        levels = [y for y in (self.y, self.y_coarse) if y is not None]
        return max(adjusted_rand_score(y, labels) for y in levels)


def find_paths(directory):
    found = Path(directory, "clustering-benchmark").rglob("*.arff")
    return {path.stem: path for path in sorted(found)}


def list_labelled_names(directory):
    return [name for name in find_paths(directory) if name not in UNLABELLED]


def is_real_world(directory, name):
    return find_paths(directory)[name].parent.name == "real-world"


def get_family(name):
    """Name the group of related sets, such as disk-1000n and dense-disk-3000."""
    stem = re.search(r"[a-z]{2,}", name.lower().removeprefix("dense-"))
    return "2d" if name.startswith("2d-") else stem[0] if stem else name


def load(directory, name):
    """Return the rows and their labels, with -1 for noise and None if unlabelled."""
    table, header = arff.loadarff(find_paths(directory)[name])
    label = next((c for c in header.names() if c.lower() == "class"), None)
    columns = [table[c] for c in header.names() if c not in (label, "IDNumber")]
    X = np.column_stack(
        [np.where(c == b"?", b"nan", c) if c.dtype.kind == "S" else c for c in columns]
    ).astype(float)
    complete = ~np.isnan(X).any(axis=1)
    if label is None:
        return X[complete], None
    classes = table[label][complete].astype(str)
    codes = np.unique(classes, return_inverse=True)[1]
    return X[complete], np.where(classes == "noise", -1, codes)


def draw_blobs(n, n_features, k=10, seed=0):
    """Return Gaussian blobs in the unit cube, some touching, and their labels."""
    X, labels = make_blobs(n, n_features, centers=k, cluster_std=0.6, random_state=seed)
    return minmax_scale(X), labels


def load_real(directory, max_rows=MAX_REAL_ROWS):
    """Yield a `Dataset` for each file ``real/<kind>/<name>.npz``.

    The files are shuffled, so the first ``max_rows`` rows are a random sample. Rows
    whose metric is cosine are scaled to unit length.
    """
    for path in sorted(Path(directory, "real").glob("*/*.npz")):
        with np.load(path) as arrays:
            X = arrays["X"][:max_rows].astype(float)
            if str(arrays["metric"]) == "cosine":
                X = normalize(X)
            levels = [arrays[k][:max_rows] for k in ("y", "y_coarse") if k in arrays]
        kind = path.parent.name
        yield Dataset(f"{kind}/{path.stem}", kind, X, *levels)
