"""Run the fits on a Dask cluster. Give Client your scheduler's address to use yours."""

import joblib
from distributed import Client
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

import cvi_tune

if __name__ == "__main__":
    X, truth = make_blobs(2000, n_features=8, centers=5, random_state=0)
    client = Client(n_workers=2, threads_per_worker=1, dashboard_address=None)
    with client, joblib.parallel_config(backend="dask"):
        found = cvi_tune.tune(GaussianMixture, X, n_clusters_range=(2, 12))
    print(found.summary())
    print(f"Agreement with the truth: {adjusted_rand_score(truth, found.labels_):.2f}")
