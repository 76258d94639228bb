import os

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from tests.samples import draw_blobs

X, TRUTH = draw_blobs(240)


class RecordingKMeans(KMeans):
    """Records each fit."""

    fitted: list = []  # noqa: RUF012

    def fit_predict(self, X, y=None):
        self.fitted.append(self.n_clusters)
        return super().fit_predict(X)


class QuantileClusterer:
    """A clusterer that owes nothing to scikit-learn."""

    def __init__(self, n_bins=2, failure_mode=None):
        self.n_bins, self.failure_mode = n_bins, failure_mode

    def fit_predict(self, X):
        labels = X[:, 0].argsort().argsort() * self.n_bins // len(X)
        if self.failure_mode == "raises":
            raise RuntimeError("out of n_bins")
        if self.failure_mode == "exits":
            os._exit(1)
        if self.failure_mode == "overwrites":
            X[:] = 0
        invalid_outputs = {"short": labels[1:], "none": None, "nan": labels * np.nan}
        return invalid_outputs.get(self.failure_mode, labels)


def recovers_truth(result, truth=TRUTH):
    return adjusted_rand_score(truth, result.labels_) > 0.95
