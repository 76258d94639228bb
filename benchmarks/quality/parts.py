"""Building blocks of generated data. A part is a function ``(rng, n) -> rows``."""

import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree


def place_balls(rng, radii, n_features):
    """Place balls of these radii at random, close together but not overlapping."""
    centres = np.zeros((len(radii), n_features))
    side = min(radii) / np.sqrt(n_features)
    placed = 1
    while placed < len(radii):
        centres[placed] = rng.uniform(-side, side, n_features)
        gaps = np.linalg.norm(centres[:placed] - centres[placed], axis=1)
        if np.all(gaps >= radii[:placed] + radii[placed]):
            placed += 1
        else:
            side *= 1.003
    return centres


def draw_rotation(rng, n_features):
    return np.linalg.qr(rng.normal(size=(n_features, n_features)))[0]


def make_gaussian(centre, shape):
    return lambda rows, n: centre + rows.normal(size=(n, len(centre))) @ shape


def make_gaussians(rng, deviations, n_features, margin, stretch=1.0):
    """Return Gaussians that each keep ``margin`` deviations of room to themselves."""
    parts, centres = [], place_balls(rng, margin * deviations, n_features)
    for centre, deviation in zip(centres, deviations, strict=True):
        axes = deviation * stretch ** -rng.uniform(size=(n_features, 1))
        parts.append(make_gaussian(centre, axes * draw_rotation(rng, n_features)))
    return parts


def make_arc(centre, radius, start, stop, width):
    def draw(rows, n):
        angles = rows.uniform(start, stop, n)
        curve = radius * np.column_stack([np.cos(angles), np.sin(angles)])
        return centre + curve + rows.normal(0, width, (n, 2))

    return draw


def make_box(centre, shape):
    return lambda rows, n: centre + rows.uniform(-1, 1, (n, len(centre))) @ shape


class Background:
    """Uniform noise over the box that the clusters span."""

    def __init__(self, rng, parts):
        sample = np.vstack([draw(rng, 200) for draw in parts])
        self.low, self.high = sample.min(axis=0), sample.max(axis=0)

    def __call__(self, rows, n):
        return rows.uniform(self.low, self.high, (n, len(self.low)))


def make_ball(centre, shape, hollow=0.0):
    """Return a uniform ellipsoid, empty within ``hollow`` of its radius."""
    n_features = len(centre)

    def draw(rows, n):
        directions = rows.normal(size=(n, n_features))
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        radii = rows.uniform(hollow**n_features, 1, (n, 1)) ** (1 / n_features)
        return centre + radii * directions @ shape

    return draw


def make_curve(path, width, even=False):
    """Return rows along a finely sampled path, evenly spaced or at random."""
    travelled = np.r_[0, np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum()]

    def draw(rows, n):
        at = np.arange(n) / n if even else rows.uniform(size=n)
        curve = [np.interp(at * travelled[-1], travelled, axis) for axis in path.T]
        return np.transpose(curve) + rows.normal(0, width, (n, path.shape[1]))

    return draw


def draw_path(rng, length, bend, n_features=2):
    """Return a smooth random path that starts in the unit cube."""
    turns = rng.normal(0, bend, (6, n_features)).cumsum(axis=0)
    turns += draw_rotation(rng, n_features)[0]
    at = np.linspace(0, 5, 200)
    heading = np.transpose([np.interp(at, range(6), axis) for axis in turns.T])
    heading /= np.linalg.norm(heading, axis=1, keepdims=True)
    return rng.uniform(size=n_features) + heading.cumsum(axis=0) * length / len(at)


def make_patches(rng, k, gap):
    """Return up to ``k`` uniform bands and lumps packed ``gap`` apart, with areas."""
    cell = 1 / 200
    free = np.mgrid[0:1:cell, 0:1:cell].reshape(2, -1).T
    taken = []
    for _ in range(40 * k):
        path = draw_path(rng, rng.uniform(0.02, 1.5) ** 2, rng.uniform(0.2, 1.2))
        blocked = cKDTree(free).query(path)[0] > cell
        path = path[: np.r_[blocked, True].argmax()]
        if len(path) < 20:
            continue
        distances = cKDTree(path).query(free)[0]
        cells = free[distances < rng.uniform(0.05, 0.2)]
        if len(cells) < 400 or not _is_one_piece(cells, cell):
            continue
        taken.append(cells)
        free = free[cKDTree(cells).query(free, distance_upper_bound=gap)[0] > gap]
        if len(taken) == k or len(free) < 400:
            break

    def make_patch(cells):
        return lambda rows, n: rows.choice(cells, n) + rows.uniform(0, cell, (n, 2))

    return [make_patch(cells) for cells in taken], np.array([*map(len, taken)], float)


def _is_one_piece(cells, cell):
    """Tell whether grid cells stay joined when their outer two layers are peeled."""
    mask = np.zeros((round(1 / cell),) * 2, bool)
    mask[*np.rint(cells / cell).astype(int).T] = True
    return ndimage.label(ndimage.binary_erosion(mask, iterations=2))[1] == 1
