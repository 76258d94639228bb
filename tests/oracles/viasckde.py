import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal

KERNELS = {
    "gaussian": lambda u: np.exp(-(u**2) / 2),
    "tophat": lambda u: 1.0 * (u < 1),
    "epanechnikov": lambda u: (1 - u**2) * (u < 1),
    "exponential": lambda u: np.exp(-u),
    "linear": lambda u: (1 - u) * (u < 1),
    "cosine": lambda u: np.cos(np.pi * u / 2) * (u < 1),
}


def compute_default_bandwidth(X):
    ranges = []
    for column in X.T:
        low, high = np.percentile(column, [1, 99])
        margin = 3 * (high - low)
        ranges.append(
            np.ptp(column[(column >= low - margin) & (column <= high + margin)])
        )
    return 0.05 * max(ranges)


def compute_viasckde(
    X,
    labels,
    bandwidth=None,
    kernel="gaussian",
    weights="density",
    noise="zero",
    D=None,
):
    bandwidth = bandwidth or compute_default_bandwidth(X)
    D = cdist(X, X) if D is None else D
    if noise == "drop":
        kept = labels >= 0
        X, labels, D = X[kept], labels[kept], D[kept][:, kept]
    if noise == "cluster":
        labels = np.where(labels < 0, labels.max() + 1, labels)
    density = KERNELS[kernel](D / bandwidth).sum(axis=1)
    total = 0.0
    for cluster in set(labels[labels >= 0]):
        inside, outside = labels == cluster, (labels != cluster) & (labels >= 0)
        intra_distances = D[inside][:, inside]
        if not intra_distances.any():
            continue
        a = np.where(intra_distances > 0, intra_distances, np.inf).min(axis=1)
        b = D[inside][:, outside].min(axis=1)
        w = np.log(density[inside]) if weights == "log_density" else density[inside]
        if weights == "gaussian":
            members = X[inside]
            normal = multivariate_normal(members.mean(0), np.cov(members.T, bias=True))
            w = normal.pdf(members)
        w = (w - w.min()) / np.ptp(w) if np.ptp(w) > 1e-12 * w.max() else 1.0
        total += np.sum(w * (b - a) / np.maximum(a, b))
    return total / len(labels)
