"""Cluster 384-feature vectors by direction, whatever their lengths."""

import numpy as np
from sklearn.cluster import DBSCAN, AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score

import cvi_tune

rng = np.random.default_rng(0)
topic = rng.integers(12, size=1000)
vectors = rng.normal(rng.normal(size=(12, 384))[topic]) * rng.lognormal(size=(1000, 1))

clusterers = [DBSCAN(metric="cosine"), AgglomerativeClustering(metric="cosine")]
found = cvi_tune.tune(clusterers, vectors.astype(np.float32))
print(found.summary())
print(f"Agreement with the truth: {adjusted_rand_score(topic, found.labels_):.2f}")
