"""Find DBSCAN's eps for two moons, with no labels and no ranges."""

from sklearn.cluster import DBSCAN
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score

import cvi_tune

X, truth = make_moons(1000, noise=0.06, random_state=0)
found = cvi_tune.tune(DBSCAN, X, index="viasckde")
print(found.summary())
print(f"Agreement with the truth: {adjusted_rand_score(truth, found.labels_):.2f}")
