"""A table whose columns are in different units: heed the warning, and scale."""

from sklearn.cluster import KMeans
from sklearn.datasets import load_wine
from sklearn.metrics import adjusted_rand_score

import cvi_tune

wine, cultivars = load_wine(return_X_y=True, as_frame=True)
raw = cvi_tune.tune(KMeans, wine)  # Warns that 'proline' dominates.
found = cvi_tune.tune(KMeans, wine, scale="standard")
print(found.summary())
print(f"Unscaled, agreement is only {adjusted_rand_score(cultivars, raw.labels_):.2f}")
print(f"Agreement with the truth: {adjusted_rand_score(cultivars, found.labels_):.2f}")
