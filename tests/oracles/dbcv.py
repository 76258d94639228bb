"""DBCV by the steps of its authors' code, from a full matrix of distances."""

import numpy as np
from scipy.special import logsumexp


def compute_core_distances(D, n_features):
    cores = np.empty(len(D))
    for i, row in enumerate(D):
        log_mean = logsumexp(-n_features * np.log(row[row > 0])) - np.log(len(D) - 1)
        cores[i] = np.exp(-log_mean / n_features)
    return cores


def build_prim_tree(reachability):
    """Start at row 0; change a parent only to improve; the lowest row wins a tie."""
    outside = np.ones(len(reachability), bool)
    keys, parents = np.full(len(reachability), np.inf), np.zeros(len(reachability), int)
    node, edges = 0, []
    for _ in range(len(reachability) - 1):
        outside[node] = False
        improved = outside & (reachability[node] < keys)
        keys[improved], parents[improved] = reachability[node, improved], node
        node = np.where(outside, keys, np.inf).argmin()
        edges.append((parents[node], node))
    return np.array(edges)


def compute_dbcv(D, labels, n_features, squared=True, sort=True):
    D = D**2 if squared else D
    clusters = [np.flatnonzero(labels == c) for c in np.unique(labels[labels >= 0])]
    clusters = [rows for rows in clusters if len(rows) > 1]
    cores = np.zeros(len(D))
    for rows in clusters:
        if D[np.ix_(rows, rows)].any():
            cores[rows] = compute_core_distances(D[np.ix_(rows, rows)], n_features)
    reachability = np.maximum(D, np.maximum.outer(cores, cores))

    internal, sparseness = [], []
    for rows in clusters:
        rows = rows[np.argsort(cores[rows])] if sort else rows
        edges = rows[build_prim_tree(reachability[np.ix_(rows, rows)])]
        nodes = np.flatnonzero(np.bincount(edges.ravel()) > 1)
        inner = edges[np.isin(edges, nodes).all(axis=1)]
        internal.append(nodes if len(nodes) else rows)
        sparseness.append(reachability[*(inner if len(inner) else edges).T].max())

    total = 0.0
    for c, (rows, a) in enumerate(zip(clusters, sparseness, strict=True)):
        others = np.concatenate(internal[:c] + internal[c + 1 :])
        b = reachability[np.ix_(internal[c], others)].min()
        total += len(rows) * (b - a) / max(a, b)
    return total / len(labels)
