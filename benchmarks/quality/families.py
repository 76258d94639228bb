"""Seeded lacomponented data with the traits that the public sets lack.

Each family draws its own settings (sizes, features, gaps) from the seed, so a range
of seeds covers a range of difficulty. Noise has the label -1.
"""

import zlib

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit

from benchmarks.quality.parts import (
    Background,
    draw_path,
    draw_rotation,
    make_arc,
    make_ball,
    make_box,
    make_curve,
    make_gaussian,
    make_gaussians,
    make_patches,
    place_balls,
)


def generate_dataset(family, seed, n_rows=None):
    """Return rows and labels. ``n_rows`` redraws the same shapes at another size."""
    layout = np.random.default_rng([zlib.crc32(family.encode()), seed])
    rows = layout.spawn(1)[0]
    parts, shares, default_row_count = FAMILIES[family](layout)
    counts = np.round((n_rows or default_row_count) * np.divide(shares, np.sum(shares)))
    counts = counts.astype(int)
    X = np.vstack([draw(rows, n) for draw, n in zip(parts, counts, strict=True)])
    names = [-1 if isinstance(part, Background) else i for i, part in enumerate(parts)]
    order = rows.permutation(len(X))
    return X[order], np.repeat(names, counts)[order]


def make_lopsided(rng):
    k, ratio = rng.integers(2, 6), rng.choice([10, 30, 100])
    shares = np.r_[1, ratio, ratio ** rng.uniform(size=k - 2)]
    deviations = shares ** rng.uniform(0, 0.3)
    return make_gaussians(rng, deviations, rng.choice([2, 2, 3, 8]), 4), shares, 2000


def make_many_clusters(rng):
    k = rng.choice([40, 60, 100, 200])
    parts = make_gaussians(
        rng, np.ones(k), rng.choice([2, 2, 3, 10]), rng.uniform(2.8, 5)
    )
    return parts, rng.uniform(0.7, 1.3, k), max(1600, 20 * k)


def make_background_noise(rng):
    if rng.uniform() < 0.4:
        parts, shares, _ = make_shapes(rng)
    else:
        k = rng.integers(3, 10)
        parts = make_gaussians(
            rng, rng.uniform(0.7, 1.3, k), rng.choice([2, 2, 3, 6]), 6
        )
        shares = rng.uniform(1, 2, k)
    noise = np.sum(shares) * rng.uniform(0.05, 0.4)
    return [*parts, Background(rng, parts)], [*shares, noise], 1500


def make_mixed_densities(rng):
    k = rng.integers(3, 9)
    deviations = rng.permutation(np.geomspace(1, rng.uniform(3, 12), k))
    parts = make_gaussians(
        rng, deviations, rng.choice([2, 2, 3, 6]), rng.uniform(2.7, 4)
    )
    return parts, rng.uniform(1, 2, k), 1200


def make_overlapping(rng):
    k, n_features = rng.integers(2, 13), rng.choice([2, 2, 3, 5, 10])
    margin, stretch = rng.uniform(1.5, 2.3), rng.choice([1, 1, 2.5])
    parts = make_gaussians(rng, rng.uniform(0.8, 1.2, k), n_features, margin, stretch)
    return parts, rng.uniform(1, 2, k), rng.choice([600, 1200])


def make_many_features(rng):
    k, n_features = rng.integers(3, 16), rng.choice([16, 32, 64, 128, 384, 768])
    decay = np.arange(1, n_features + 1) ** -rng.uniform(0, 0.7)
    decay /= np.linalg.norm(decay)
    centres = rng.normal(size=(k, n_features)) * decay * rng.uniform(0.8, 1.8)
    parts = [
        make_gaussian(c, np.diag(rng.permutation(decay) * rng.uniform(0.8, 1.2)))
        for c in centres
    ]
    return parts, rng.uniform(1, 3, k), 900


def make_skewed_tables(rng):
    """Heavy tails, correlated columns and columns that carry no signal."""
    k, n_signal, n_irrelevant = (
        rng.integers(2, 7),
        rng.integers(3, 12),
        rng.integers(0, 8),
    )
    components = make_gaussians(
        rng, rng.uniform(0.7, 1.4, k), n_signal, rng.uniform(1.5, 3), 3
    )
    skew = rng.uniform(0.02, 0.25, n_signal + n_irrelevant)

    def make_table(component):
        def draw(rows, n):
            columns = np.hstack([component(rows, n), np.zeros((n, n_irrelevant))])
            columns += 0.4 * rows.standard_t(4, columns.shape)
            return np.expm1(skew * columns) / skew

        return draw

    return (
        [make_table(component) for component in components],
        rng.uniform(1, 4, k),
        rng.choice([200, 600]),
    )


def make_shapes(rng):
    """Rings around a core, interlocking moons, bars and plates, side by side."""
    parts = []
    for centre in place_balls(rng, np.full(rng.integers(1, 4), 1.9), 2):
        kind, width = rng.integers(4), rng.uniform(0.03, 0.08)
        turn = draw_rotation(rng, 2)
        if kind == 0:
            radii = 1.4, rng.choice([0, 0.6])
            parts += [make_arc(centre, r, 0, 2 * np.pi, width) for r in radii]
        elif kind == 1:
            shift = np.array([0.5, -0.25])
            parts.append(make_arc(centre - shift, 1, 0, np.pi, width))
            parts.append(make_arc(centre + shift, 1, np.pi, 2 * np.pi, width))
        else:
            half = np.diag([1.3, 2 * width] if kind == 2 else [0.8, 0.5])
            offset = (half[1, 1] + rng.uniform(0.15, 0.3)) * turn[1]
            parts += [make_box(centre + side * offset, half @ turn) for side in (-1, 1)]
    return parts, rng.uniform(1, 2, len(parts)), 1200


def add_background(rng, parts, shares, probability):
    """Add a uniform background to this share of the layouts."""
    if rng.uniform() >= probability:
        return parts, shares
    noise = np.sum(shares) * rng.uniform(0.02, 0.25)
    return [*parts, Background(rng, parts)], [*shares, noise]


def make_narrow_gaps(rng):
    """Interlocking patches, two to four rows' spacing apart."""
    n = rng.choice([500, 1000, 1500])
    parts, areas = make_patches(
        rng, rng.integers(3, 11), rng.uniform(1.5, 3) / np.sqrt(n)
    )
    densities = rng.choice([1, 1, 3]) ** rng.uniform(size=len(parts))
    return *add_background(rng, parts, areas * densities, 0.4), n


def make_density_steps(rng):
    """Cores that touch a sparser or a denser shell, beside ordinary clusters."""
    n_features, parts, shares = rng.choice([2, 2, 2, 3]), [], []
    centres = place_balls(rng, np.full(rng.choice([1, 1, 2, 3]), 1.15), n_features)
    for i, centre in enumerate(centres):
        shape = rng.uniform(0.6, 1, (n_features, 1)) * draw_rotation(rng, n_features)
        if i == 0 or rng.uniform() < 0.4:
            core = rng.uniform(0.3, 0.6)
            shell = make_ball(centre, shape, core + rng.uniform(0, 0.08))
            parts += [make_ball(centre, core * shape), shell]
            step = rng.uniform(4, 20) if rng.uniform() < 0.8 else rng.uniform(0.2, 0.3)
            shares += [step / (step + core**-n_features - 1)]
            shares += [1 - shares[-1]]
        else:
            parts += [make_ball(centre, rng.uniform(0.4, 1) * shape)]
            shares += [rng.uniform(0.2, 0.6)]
    return parts, shares, rng.choice([400, 800, 1500])


def make_plates(rng):
    """Uniform boxes and discs that are clearly apart, some far sparser than others."""
    k, n_features = rng.integers(2, 6), rng.choice([2, 2, 2, 3])
    radii = rng.permutation(np.geomspace(1, rng.uniform(1.5, 4), k))
    centres = place_balls(rng, radii + rng.uniform(0.1, 0.5), n_features)
    parts = [
        make_ball(centre, radius * np.eye(n_features))
        if rng.uniform() < 0.5
        else make_box(
            centre, radius * draw_rotation(rng, n_features) / np.sqrt(n_features)
        )
        for centre, radius in zip(centres, radii, strict=True)
    ]
    return parts, rng.uniform(1, 1.5, k), rng.choice([600, 1500])


def make_curves(rng):
    """Spiral arms, concentric rings, parallel waves or loose threads."""
    kind, k, t = rng.integers(4), rng.integers(2, 6), np.linspace(0, 1, 400)
    if kind == 0:
        turns = rng.uniform(1.5, 4) / k
        arms = (0.15 + t) * np.exp(2j * np.pi * (turns * t + np.c_[:k] / k))
        paths, gap = np.stack([arms.real, arms.imag], -1), 1 / (turns * k)
    elif kind == 1:
        steps = rng.uniform(0.4, 1.5, k)
        rings = steps.cumsum()[:, None] * np.exp(2j * np.pi * t)
        paths, gap = np.stack([rings.real, rings.imag], -1), steps[1:].min()
    elif kind == 2:
        gap = rng.uniform(0.08, 0.25)
        wave = rng.uniform(0, gap) * np.sin(rng.uniform(3, 12) * t)
        paths = [np.c_[t, wave + gap * i] for i in range(k)]
    else:
        gap, paths, n_features = 0.12, [], rng.choice([2, 3])
        while len(paths) < k:
            path = draw_path(rng, rng.uniform(0.5, 1.5), 0.8, n_features)
            if all(cdist(path, other).min() > gap for other in paths):
                paths.append(path)
    width, even = gap * rng.uniform(0.01, 0.16), rng.uniform() < 0.4
    parts = [make_curve(path, width, even) for path in paths]
    return *add_background(rng, parts, np.ones(k), 0.3), k * rng.choice([120, 200, 300])


def make_touching(rng):
    """Uniform discs and balls of unequal size that just touch, or nearly."""
    k, n_features = rng.integers(2, 10), rng.choice([2, 2, 2, 3])
    radii = rng.uniform(1, rng.uniform(1, 2.5), k)
    centres = place_balls(rng, radii * rng.uniform(0.8, 1), n_features)
    parts = [
        make_ball(c, r * np.eye(n_features))
        for c, r in zip(centres, radii, strict=True)
    ]
    return parts, radii ** rng.uniform(0, 2), k * rng.choice([50, 100, 160])


def make_elongated(rng):
    """Long, thin Gaussians of unequal size and tilt."""
    k, n_features = rng.integers(2, 9), rng.choice([2, 2, 2, 3, 4])
    centres = place_balls(rng, np.full(k, rng.uniform(0.7, 1.4)), n_features)
    shared, parts = draw_rotation(rng, n_features), []
    parallel = rng.uniform() < 0.3
    for centre in centres:
        axes = np.c_[[1, *rng.uniform(0.08, 0.35, n_features - 1)]]
        tilt = shared if parallel else draw_rotation(rng, n_features)
        parts.append(make_gaussian(centre, rng.uniform(0.6, 1.3) * axes * tilt))
    shares = 5 ** rng.uniform(size=k)
    return *add_background(rng, parts, shares, 0.15), k * rng.choice([60, 150])


def make_few_rows(rng):
    """Another family's layout, with 20 to 50 rows to a cluster."""
    layout = rng.choice(
        [make_mixed_densities, make_overlapping, make_elongated, make_skewed_tables]
    )
    parts, shares, _ = layout(rng)
    return parts, shares, max(100, len(parts) * rng.integers(20, 50))


def make_crowded(rng):
    """Dozens of Gaussians whose tails overlap, in loose groups."""
    k = rng.integers(12, 40)
    deviations, margin = rng.uniform(0.8, 1.2, k), rng.uniform(1.6, 2.6)
    parts = make_gaussians(
        rng, deviations, rng.choice([2, 2, 3]), margin, rng.choice([1, 2])
    )
    return parts, rng.uniform(1, 1.5, k), 1500


def make_mixed_tables(rng):
    """Classes that shape yes-or-no, graded and continuous columns, all in [0, 1]."""
    k, n_features = rng.integers(2, 8), rng.integers(6, 30)
    levels = rng.choice([1, 1, 3, 1000], n_features)
    base = rng.normal(0, 0.7, n_features)
    effects = rng.uniform(1.2, 2.5) * (rng.uniform(size=n_features) < 0.7)

    def make_table(centre):
        def draw(rows, n):
            latent = centre + rows.normal(size=(n, n_features))
            return np.rint(expit(latent) * levels) / levels

        return draw

    parts = [make_table(base + effects * rng.normal(size=n_features)) for _ in range(k)]
    return parts, rng.uniform(1, 4, k), rng.choice([200, 600])


def make_embeddings(rng):
    """Curved sheets of a few dimensions among many, some classes close relatives."""
    k, n_features = rng.integers(3, 13), rng.choice([12, 24, 48])
    parents = rng.normal(size=(k // 2 + 1, n_features)) * rng.uniform(0, 1)
    apart, blur = rng.uniform(0.5, 1), rng.uniform(0.1, 0.5)

    def make_sheet():
        centre = rng.choice(parents) + apart * rng.normal(size=n_features)
        waves = rng.normal(0, 0.6, (rng.integers(2, 7), n_features))
        phases, size = rng.uniform(0, 7, n_features), rng.uniform(0.7, 1.4)

        def draw(rows, n):
            curved = np.sin(rows.normal(size=(n, len(waves))) @ waves + phases)
            return centre + size * curved + rows.normal(0, blur, curved.shape)

        return draw

    return (
        [make_sheet() for _ in range(k)],
        rng.uniform(1, 2.5, k),
        rng.choice([400, 1000]),
    )


FAMILIES = {
    "lopsided": make_lopsided,
    "many clusters": make_many_clusters,
    "background noise": make_background_noise,
    "mixed densities": make_mixed_densities,
    "overlapping": make_overlapping,
    "many features": make_many_features,
    "skewed tables": make_skewed_tables,
    "shapes": make_shapes,
    "narrow gaps": make_narrow_gaps,
    "density steps": make_density_steps,
    "curves": make_curves,
    "touching": make_touching,
    "elongated": make_elongated,
    "few rows": make_few_rows,
    "crowded": make_crowded,
    "mixed tables": make_mixed_tables,
    "embeddings": make_embeddings,
    "plates": make_plates,
}
