"""Cluster GPS fixes by distance on the globe.

Pass the path of mopsi-joensuu.arff, from github.com/deric/clustering-benchmark, to
cluster those fixes instead of simulated ones.
"""

import sys

import numpy as np
from scipy.io import arff
from sklearn.cluster import DBSCAN
from sklearn.metrics import adjusted_rand_score

import cvi_tune

EARTH_RADIUS_M = 6_371_000

if sys.argv[1:]:
    degrees, town = np.array(arff.loadarff(sys.argv[1])[0].tolist()), None
else:
    towns = np.array([[62.60, 29.76], [62.89, 27.68], [63.32, 30.02], [62.67, 30.93]])
    town = np.arange(1200) % 4
    degrees = np.random.default_rng(0).normal(towns[town], [0.02, 0.04])

found = cvi_tune.tune(DBSCAN(metric="haversine"), np.radians(degrees), max_noise=0.2)
print(found.summary())
print(f"eps is {found.best_params_['eps'] * EARTH_RADIUS_M:.0f} m")
if town is not None:
    print(f"Agreement with the truth: {adjusted_rand_score(town, found.labels_):.2f}")
