"""Find faulty sensors whose readings are right on average.

Every sensor measures the same temperature and pressure. Some are steady, some are
noisy in temperature and some in pressure, so only the spread tells them apart.
"""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from cvi_tune import KMedoids, UncertainData, tune

rng = np.random.default_rng(0)
noise_levels = np.array([[0.1, 0.1], [0.5, 0.1], [0.1, 0.5]])
kinds = np.repeat([0, 1, 2], 40)
readings = [
    rng.normal([20.0, 101.3], noise_levels[kind], size=(rng.integers(60, 100), 2))
    for kind in kinds
]
sensors = UncertainData.from_samples(readings)

by_mean = KMeans(3, random_state=0).fit_predict(sensors.means)
found = tune(KMedoids, sensors, index="ufsdu", random_state=0)

print(found.summary())
print(f"K-means on the means agrees only {adjusted_rand_score(kinds, by_mean):.2f}")
print(f"Agreement with the truth: {adjusted_rand_score(kinds, found.labels_):.2f}")
