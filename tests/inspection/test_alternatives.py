import numpy as np
from numpy.testing import assert_array_equal
from sklearn.cluster import AgglomerativeClustering

from cvi_tune import tune


def test_alternatives_are_coarser_and_finer():
    corners = np.array([[0, 0], [8, 0], [0, 8]])
    centres = np.vstack([corners + offset for offset in corners * 5])
    rows = np.random.default_rng(0).normal(np.repeat(centres, 30, axis=0), 0.5)
    result = tune(AgglomerativeClustering(linkage="average"), rows, "silhouette")
    options = result.alternatives(2)
    assert result.best_params_ == {"n_clusters": 9}
    assert options[0].n_clusters == 3 < 9 < options[1].n_clusters
    for option in options:
        fit = AgglomerativeClustering(linkage="average", **option.params).fit(rows)
        assert_array_equal(option.labels, fit.labels_)
