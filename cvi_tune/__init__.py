"""Pick any clusterer's parameters without labels."""

from cvi_tune.cluster.kmedoids import KMedoids
from cvi_tune.cluster.leiden import Leiden
from cvi_tune.exceptions import (
    NoValidCandidateError,
    TuningWarning,
    UndefinedIndexError,
)
from cvi_tune.indices.blend import blend_score, blend_terms
from cvi_tune.indices.calinski_harabasz import calinski_harabasz_score
from cvi_tune.indices.davies_bouldin import davies_bouldin_score
from cvi_tune.indices.dbcv import dbcv_score
from cvi_tune.indices.disco import disco_score
from cvi_tune.indices.dsi import dsi_score
from cvi_tune.indices.dunn import dunn_score
from cvi_tune.indices.registry import prepare
from cvi_tune.indices.rmsstd import rmsstd_score
from cvi_tune.indices.s_dbw import s_dbw_score
from cvi_tune.indices.silhouette import silhouette_samples, silhouette_score
from cvi_tune.indices.uncertain_calinski_harabasz import ufsch_score, uosch_score
from cvi_tune.indices.uncertain_dunn import ufsdu_score, uosdu_score
from cvi_tune.indices.viasckde import viasckde_samples, viasckde_score
from cvi_tune.integration.scorer import make_scorer
from cvi_tune.integration.splitter import FullData
from cvi_tune.preprocessing.tabular import TableEncoder
from cvi_tune.search.alternatives import Alternative
from cvi_tune.search.objective import Objective, migrate_study
from cvi_tune.search.tuner import ClusterTuner, tune
from cvi_tune.uncertain import UncertainData

__all__ = [
    "Alternative",
    "ClusterTuner",
    "FullData",
    "KMedoids",
    "Leiden",
    "NoValidCandidateError",
    "Objective",
    "TableEncoder",
    "TuningWarning",
    "UncertainData",
    "UndefinedIndexError",
    "blend_score",
    "blend_terms",
    "calinski_harabasz_score",
    "davies_bouldin_score",
    "dbcv_score",
    "disco_score",
    "dsi_score",
    "dunn_score",
    "make_scorer",
    "migrate_study",
    "prepare",
    "rmsstd_score",
    "s_dbw_score",
    "silhouette_samples",
    "silhouette_score",
    "tune",
    "ufsch_score",
    "ufsdu_score",
    "uosch_score",
    "uosdu_score",
    "viasckde_samples",
    "viasckde_score",
]
