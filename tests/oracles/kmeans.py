"""K-means steps on weighted points, from their definitions."""

import numpy as np


def compute_inertia(points, weights, labels):
    inertia = 0.0
    for label in set(labels):
        rows = labels == label
        center = np.average(points[rows], axis=0, weights=weights[rows])
        inertia += weights[rows] @ ((points[rows] - center) ** 2).sum(axis=1)
    return inertia


def run_lloyd(points, weights, labels, iteration_count):
    for _ in range(iteration_count):
        centers = [
            np.average(
                points[labels == label], axis=0, weights=weights[labels == label]
            )
            for label in range(labels.max() + 1)
        ]
        labels = ((points[:, None] - np.array(centers)) ** 2).sum(axis=2).argmin(axis=1)
    return labels


def run_hartigan_pass(points, weights, labels):
    labels = labels.copy()
    for row in range(len(points)):
        inertias = []
        for label in range(labels.max() + 1):
            moved = labels.copy()
            moved[row] = label
            inertias.append(compute_inertia(points, weights, moved))
        labels[row] = np.argmin(inertias)
    return labels


def find_best_cut(values, weights):
    """Return the size of the lower part and the decrease in inertia."""
    points = values[:, None]
    whole = compute_inertia(points, weights, np.zeros(len(values)))
    gain, size = max(
        (whole - compute_inertia(points, weights, values <= cut), (values <= cut).sum())
        for cut in values
    )
    return size, gain
