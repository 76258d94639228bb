"""Fuzzy neighbour graphs and modularity on dense matrices, from their definitions."""

import numpy as np
from scipy.optimize import brentq


def compute_fuzzy_graph(D, n_neighbors):
    directed = np.zeros_like(D)
    for row, distances in enumerate(D):
        nearest = np.argsort(distances)[1:n_neighbors]
        gaps = distances[nearest] - distances[nearest[0]]
        rate = brentq(
            lambda rate, gaps=gaps: np.exp(-rate * gaps).sum() - np.log2(n_neighbors),
            0,
            1e9,
        )
        directed[row, nearest] = np.exp(-rate * gaps)
    return directed + directed.T - directed * directed.T


def compute_modularity(adjacency, labels, resolution):
    degrees = adjacency.sum(axis=1)
    expected = resolution * np.outer(degrees, degrees) / degrees.sum()
    return (adjacency - expected)[labels[:, None] == labels].sum() / degrees.sum()


def iterate_partitions(n):
    """Yield the labels of every partition of n nodes."""
    if n == 1:
        yield np.zeros(1, int)
        return
    for labels in iterate_partitions(n - 1):
        for label in range(labels.max() + 2):
            yield np.append(labels, label)
