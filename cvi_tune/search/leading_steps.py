"""The step that ``scale=`` puts in front of every candidate."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import StandardScaler

from cvi_tune._typing import Data, FloatArray
from cvi_tune.geometry import Metric
from cvi_tune.geometry.validation import check_features
from cvi_tune.preprocessing.detection import has_mixed_units, needs_encoding
from cvi_tune.preprocessing.pipeline import Step
from cvi_tune.preprocessing.scaling import make_scaler
from cvi_tune.preprocessing.tabular import TableEncoder
from cvi_tune.search.algorithms.dbscan import MAX_TREE_FEATURES
from cvi_tune.search.config import SearchConfig
from cvi_tune.search.space.template import EstimatorTemplate
from cvi_tune.uncertain import UncertainData

#: Metrics whose input must not be rescaled.
FIXED_UNIT_METRICS = ("precomputed", "haversine")
# Beyond this ratio of offset to spread, dot products lose the distances between rows.
_MAX_RELATIVE_OFFSET = 1e6
_SAMPLED_ROWS = 1000


def select_leading_step(
    config: SearchConfig,
    X: Data,
    templates: list[EstimatorTemplate],
    metrics: set[Metric],
    sample_weight: FloatArray | None,
) -> Step | None:
    """Return the step that goes in front of the caller's estimators, if any."""
    fixed = [metric for metric in metrics if metric.name in FIXED_UNIT_METRICS]
    if config.scale not in (None, "auto"):
        if fixed and not isinstance(X, UncertainData):
            raise ValueError(f"scale= would corrupt data for the metric {fixed[0]}.")
        return "scale", make_scaler(config.scale, X, sample_weight)
    if fixed or isinstance(X, UncertainData) or sparse.issparse(X):
        return None
    if config.scale == "auto":
        if needs_encoding(X):
            return "encode", TableEncoder()
        is_scalable = {metric.name for metric in metrics} <= {"euclidean", "manhattan"}
        if config.is_automatic and is_scalable and has_mixed_units(X):
            return "encode", TableEncoder()
    if metrics == {Metric()} and _needs_centering(X, templates):
        return "center", StandardScaler(with_std=False)
    return None


def _needs_centering(X: Data, templates: list[EstimatorTemplate]) -> bool:
    """Tell whether a clusterer would lose the distances to the data's offset."""
    if any(template.transformers for template in templates):
        return False
    matrix: Any = check_features(X, keep_float32=True)
    uses_dot_products = (
        not templates
        or matrix.shape[1] > MAX_TREE_FEATURES
        or any(template.algorithm.uses_dot_products for template in templates)
    )
    sample = matrix[:: len(matrix) // _SAMPLED_ROWS + 1].astype(np.float64)
    offset = np.abs(np.median(sample, axis=0))
    spread = np.ptp(np.quantile(sample, [0.1, 0.9], axis=0), axis=0).max()
    return uses_dot_products and bool(0 < _MAX_RELATIVE_OFFSET * spread < offset.max())
