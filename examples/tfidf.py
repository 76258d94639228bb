"""Cluster texts. Their TF-IDF matrix stays sparse throughout."""

import numpy as np
from sklearn.cluster import DBSCAN
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_rand_score

import cvi_tune

rng = np.random.default_rng(0)
topic = rng.integers(5, size=600)
texts = [
    " ".join(
        [f"topic{t}word{w}" for w in rng.integers(60, size=25)]
        + [f"common{w}" for w in rng.integers(3000, size=20)]
    )
    for t in topic
]
found = cvi_tune.tune(DBSCAN(metric="cosine"), TfidfVectorizer().fit_transform(texts))
print(found.summary())
print(f"Agreement with the truth: {adjusted_rand_score(topic, found.labels_):.2f}")
