"""Draw what each index selects on generated data, where each of them fails somewhere.

python -m benchmarks.quality.failures [PICTURE]
"""

import sys

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans
from sklearn.datasets import make_blobs, make_circles
from sklearn.metrics import adjusted_rand_score

from benchmarks.quality import families, pools

INDICES = ["silhouette", "calinski_harabasz", "dbcv", "disco", "viasckde", "blend"]
FAILING_ARI = 0.7


def make_dense_core(rng):
    """A disc inside a sparser one, with no valley between them."""
    radii = np.sqrt(np.r_[rng.uniform(0, 1, 450), rng.uniform(1, 4, 550)])
    angles = rng.uniform(0, 2 * np.pi, len(radii))
    return radii[:, None] * np.c_[np.cos(angles), np.sin(angles)], radii > 1


def make_narrow_gap():
    """Two rings with a clean gap that is only a few rows wide, around a third."""
    angles = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    ring = np.c_[np.cos(angles), np.sin(angles)]
    return np.vstack([ring, 0.9 * ring, 0.4 * ring]), np.arange(3).repeat(200)


def make_cases():
    rng = np.random.default_rng(0)
    square = [(0, 0), (0, 4.2), (4.2, 0), (4.2, 4.2)]
    pairs = [(0, 0), (0, 7), (40, 0), (40, 7), (20, 30), (20, 37)]
    return {
        "Rings": make_circles(800, noise=0.05, factor=0.5, random_state=0),
        "Overlap": make_blobs(1000, centers=square, random_state=0),
        "Groups of groups": make_blobs(900, centers=pairs, random_state=0),
        "Background noise": families.generate_dataset("background noise", 0),
        "A narrow gap": make_narrow_gap(),
        "A step in density": make_dense_core(rng),
    }


def plot_labels(axes, X, labels):
    order = np.argsort(np.argsort(-np.bincount(labels + 1)[1:], kind="stable"))
    colours = colormaps["tab10"](order[labels] % 10)
    colours[labels < 0] = 0.8, 0.8, 0.8, 1
    axes.scatter(*X.T, c=colours, s=2, linewidths=0)
    axes.set(xticks=[], yticks=[])


def main(path="docs/images/failures.png"):
    data = make_cases()
    figure = Figure((11, 1.75 * len(data)), layout="constrained")
    grid = figure.subplots(len(data), len(INDICES) + 1)
    for row, (title, (X, truth)) in zip(grid, data.items(), strict=True):
        plot_labels(row[0], X, truth.astype(int))
        row[0].set_ylabel(title)
        for axes, index in zip(row[1:], INDICES, strict=True):
            labels = pools.find_best_labels(
                [DBSCAN, KMeans, AgglomerativeClustering], X, index
            )
            ari = adjusted_rand_score(truth, labels)
            plot_labels(axes, X, labels)
            colour = "crimson" if ari < FAILING_ARI else "black"
            axes.set_xlabel(f"k = {labels.max() + 1}, ARI {ari:.2f}", color=colour)
            axes.spines[:].set_color(colour)
    for axes, title in zip(grid[0], ["truth", *INDICES], strict=True):
        axes.set_title(title)
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    main(*sys.argv[1:])
