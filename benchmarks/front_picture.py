"""Draw the README's picture: one call of tune on generated shapes.

python -m benchmarks.front_picture
"""

from pathlib import Path

import numpy as np
from matplotlib import pyplot
from sklearn.cluster import DBSCAN
from sklearn.datasets import make_circles, make_moons

import cvi_tune


def make_shapes():
    rng = np.random.default_rng(0)
    moons = make_moons(1200, noise=0.06, random_state=0)[0]
    rings = make_circles(1400, noise=0.045, factor=0.45, random_state=0)[0]
    blob = rng.normal([0.5, 1.9], [0.4, 0.13], (400, 2))
    noise = rng.uniform([-1.4, -0.9], [5.2, 2.5], (220, 2))
    return 100 * np.vstack([moons, rings * 1.2 + [3.7, 0.8], blob, noise])


if __name__ == "__main__":
    found = cvi_tune.tune(DBSCAN, make_shapes())
    figure, (left, right) = pyplot.subplots(
        1, 2, figsize=(11, 3.8), width_ratios=[5, 6], layout="constrained"
    )
    found.plot(ax=left)
    found.plot_clusters(ax=right)
    figure.savefig(Path(__file__).parents[1] / "docs/images/tuned.png", dpi=90)
