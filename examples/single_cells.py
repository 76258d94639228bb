"""A Leiden resolution for single cells, from the arrays that an AnnData holds.

After scanpy's pp.pca and pp.neighbors, those are adata.obsm["X_pca"] and
adata.obsp["distances"]. Here they are computed from simulated counts.
"""

import numpy as np
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph

import cvi_tune

rng = np.random.default_rng(0)
cell_types = rng.choice(6, 2000, p=[0.35, 0.25, 0.2, 0.12, 0.05, 0.03])
expression = rng.lognormal(-1, 1, 500) * rng.lognormal(0, 0.5, (6, 500))
counts = rng.poisson(expression[cell_types] * rng.lognormal(0, 0.2, (2000, 1)))
normalized = np.log1p(500 * counts / counts.sum(axis=1, keepdims=True))
X_pca = PCA(30, random_state=0).fit_transform(normalized)
distances = kneighbors_graph(X_pca, 14, mode="distance")

from_components = cvi_tune.tune(cvi_tune.Leiden, X_pca)
result = cvi_tune.tune(cvi_tune.Leiden(metric="precomputed"), distances)
print(result.summary())
print("From the components instead:", from_components.best_params_)
print("Stability:", from_components.estimate_stability().round(2))
print(
    f"Agreement with the truth: {adjusted_rand_score(cell_types, result.labels_):.2f}"
)
