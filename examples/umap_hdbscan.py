"""UMAP then HDBSCAN, with UMAP tuned too. It needs the umap-learn package."""

from sklearn.cluster import HDBSCAN
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from umap import UMAP

import cvi_tune

X, digits = load_digits(n_class=5, return_X_y=True)
pipeline = make_pipeline(UMAP(n_components=5, min_dist=0.0, n_jobs=1), HDBSCAN())
space = {
    "umap__n_neighbors": [15, 40],
    "hdbscan__min_samples": "auto",
    "hdbscan__min_cluster_size": "auto",
}
result = cvi_tune.tune(pipeline, X, space=space)
print(result.summary())
print(f"Agreement with the truth: {adjusted_rand_score(digits, result.labels_):.2f}")
