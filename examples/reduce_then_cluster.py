"""Reduce, then cluster. The reduction is fitted once; UMAP fits in the same place."""

from sklearn.cluster import HDBSCAN
from sklearn.datasets import load_digits
from sklearn.manifold import TSNE
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline

import cvi_tune

X, digits = load_digits(n_class=5, return_X_y=True)
found = cvi_tune.tune(make_pipeline(TSNE(max_iter=400), HDBSCAN()), X)
print(found.summary())
print(f"Agreement with the truth: {adjusted_rand_score(digits, found.labels_):.2f}")
