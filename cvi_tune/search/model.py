"""The winning estimator, which is fitted when it is first used."""

import numpy as np

from cvi_tune._typing import IntArray
from cvi_tune.cluster.estimators import Estimator, fit_labels
from cvi_tune.preprocessing.pipeline import count_rows, split_steps, take_rows
from cvi_tune.search.fit_input import FitInput

_CHECKED_ROWS = 2000
_MIN_AGREEMENT = 0.995


class WinnerModel:
    """An estimator with fitted transformers, whose clusterer may not be fitted yet."""

    def __init__(self, estimator: Estimator, pending_input: FitInput | None) -> None:
        self.estimator = estimator
        #: The rows on which the clusterer is still to be fitted, if it is.
        self.pending_input = pending_input
        #: The clusterer is fitted, and its ``predict`` reproduces its labels.
        self.has_valid_predict = False

    @property
    def clusterer(self) -> Estimator:
        """The last step, as it is."""
        return split_steps(self.estimator)[1][1]

    def get_estimator(self) -> Estimator:
        """Return the estimator, after any pending fit."""
        if self.pending_input is not None:
            self.fit_clusterer(self.pending_input)
        return self.estimator

    def fit_clusterer(self, fit_input: FitInput) -> IntArray:
        """Fit the clusterer now, and return its labels."""
        clusterer, data = self.clusterer, fit_input.get_refit_data()
        labels = fit_labels(clusterer, data, fit_input.sample_weight)
        self.pending_input = None
        if hasattr(clusterer, "predict"):
            rows = np.arange(0, len(labels), count_rows(data) // _CHECKED_ROWS + 1)
            try:
                agrees = clusterer.predict(take_rows(data, rows)) == labels[rows]
            except Exception:  # Such a predict is replaced by the nearest rows.
                return labels
            self.has_valid_predict = bool(np.mean(agrees) >= _MIN_AGREEMENT)
        return labels
