from itertools import product

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN, KMeans
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import normalize, scale

from cvi_tune import (
    KMedoids,
    TuningWarning,
    UncertainData,
    blend_score,
    blend_terms,
    prepare,
    tune,
)
from cvi_tune.geometry import Geometry
from cvi_tune.indices.blend.index import WEIGHTS
from tests.indices.helpers import approx, make_blob_grid
from tests.oracles import blend as oracle
from tests.samples import add_noise, draw_blobs


def fit_kmeans(X, k):
    return KMeans(k, random_state=0).fit_predict(X)


def draw_ring(n, inner, outer, rng):
    radii = np.sqrt(rng.uniform(inner**2, outer**2, n))
    angles = rng.uniform(0, 2 * np.pi, n)
    return radii[:, None] * np.c_[np.cos(angles), np.sin(angles)]


def make_rounded_data():
    X = draw_blobs(500, spread=3)[0].round()
    return X, np.digitize(X[:, 0], np.quantile(X[:, 0], [0.3, 0.6]))


@pytest.mark.parametrize(
    ("n", "n_features", "spread", "metric", "max_copies"),
    [
        (12, 2, 1, "euclidean", 1),
        (70, 1, 1, "euclidean", 1),
        (160, 2, 0.3, "euclidean", 1),
        (160, 2, 2, "cityblock", 1),
        (160, 60, 9, "euclidean", 1),
        (130, 4, 2, "cosine", 1),
        (130, 3, 2, "euclidean", 30),
    ],
)
def test_terms_agree_with_the_definition(n, n_features, spread, metric, max_copies):
    X, labels = draw_blobs(n, n_features, spread=spread)
    order = Geometry(X, metric).canonical_order
    X, labels = X[order], labels[order]
    rng = np.random.default_rng(0)
    copies = rng.integers(1, max_copies + 1, n)
    D = cdist(X, X, metric) ** (0.5 if metric == "cosine" else 1)
    np.fill_diagonal(D, 0)
    fragments = rng.integers(-1, n // 3, n)
    slices = np.digitize(X[:, 0], np.quantile(X[:, 0], [0.2, 0.5, 0.9]))
    for candidate in (labels, add_noise(labels), labels % 2, fragments, slices):
        terms = blend_terms(
            X.repeat(copies, axis=0), candidate.repeat(copies), metric=metric
        )
        assert terms == approx(oracle.compute_terms(D, candidate, copies))


def test_score_is_the_weighted_mean_of_the_terms():
    X, labels = draw_blobs(spread=2)
    terms = blend_terms(X, labels)
    mean = np.average([terms[name] for name in WEIGHTS], weights=[*WEIGHTS.values()])
    assert blend_score(X, labels) == approx(mean)


def test_terms_distinguish_too_many_clusters_from_too_few():
    X, labels = make_blob_grid([100] * 4)
    correct, merged = blend_terms(X, labels), blend_terms(X, labels // 2)
    split = blend_terms(X, 2 * labels + (X[:, 0] % 9 < 4.5))
    assert merged["cohesion"] < correct["cohesion"] - 0.3
    assert merged["isolation"] > correct["isolation"] - 0.1
    assert split["isolation"] < correct["isolation"] - 0.3
    assert split["cohesion"] >= correct["cohesion"]


@pytest.mark.parametrize(("seed", "n"), [(2, 1000), (3, 4000), (5, 400)])
def test_random_binary_columns_do_not_create_clusters(seed, n):
    X, labels = make_blobs(n, 4, centers=4, random_state=seed)
    X = np.c_[scale(X), np.random.default_rng(seed).integers(2, size=(n, 3))]
    found = tune(KMeans, X, refit=False).labels_
    assert adjusted_rand_score(labels, found) > 0.95


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_one_hot_columns_do_not_create_clusters(container):
    X, labels = make_blob_grid([500] * 4)
    categories = np.random.default_rng(0).integers(4, size=len(X))
    score = prepare(container(np.c_[scale(X), np.eye(4)[categories]]))
    assert score(labels) > score(4 * labels + categories)
    assert score(labels) > score(categories)


def test_dependent_binary_columns_are_clusters_beside_continuous_noise():
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=900)
    bits = (labels[:, None] == np.arange(12) % 3) ^ (rng.random((900, 12)) < 0.05)
    X = np.c_[bits, rng.random((900, 2))]
    assert adjusted_rand_score(labels, tune(KMeans, X, refit=False).labels_) > 0.95


@pytest.mark.parametrize(
    ("n", "n_features", "seed"),
    [
        (300, 12, 0),
        (300, 12, 1),
        pytest.param(
            300,
            12,
            2,
            marks=pytest.mark.xfail(
                reason="labelling the inexact copies as noise scores higher",
                strict=True,
            ),
        ),
        *product([3000], [12], range(3)),
        *product([600], [40], range(3)),
    ],
)
def test_noisy_copies_of_bit_patterns_join_their_pattern(n, n_features, seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(3, size=n)
    patterns = np.eye(3, dtype=bool)[:, np.arange(n_features) % 3]
    X = patterns[truth] ^ (rng.random((n, n_features)) < 0.03)
    score, exact = prepare(X), (patterns[truth] == X).all(axis=1)
    assert score(truth) > score(np.where(exact, truth, -1))
    assert score(truth) > score(np.where(exact, truth, truth + 3))
    assert score(truth) > score(np.unique(X, axis=0, return_inverse=True)[1])


@pytest.mark.parametrize(("seed", "n"), [(0, 600), (1, 200), (2, 5000)])
def test_random_ratings_give_few_clusters_and_a_warning(seed, n):
    X = np.random.default_rng(seed).integers(1, 6, (n, 3))
    with pytest.warns(TuningWarning, match="no more structure"):
        assert tune(KMeans, X, refit=False).labels_.max() < 10


@pytest.mark.parametrize("size", [2, 3, 10, 30])
@pytest.mark.parametrize(("n", "n_features"), [(300, 2), (10_000, 2), (1000, 20)])
def test_a_distant_group_is_neither_merged_nor_discarded(size, n, n_features):
    centres = np.zeros((5, n_features))
    centres[:, :2] = [(0, 0), (15, 0), (0, 15), (40, 40), (-30, -30)]
    labels = np.arange(5).repeat([n] * 3 + [size] * 2)
    score = prepare(np.random.default_rng(size).normal(centres[labels]))
    for replacement in (-1, 0, 3):
        assert score(labels) > score(np.where(labels == 4, replacement, labels))


@pytest.mark.parametrize(
    "sizes", [[2000, 20], [20] * 200, [30] * 1000, [4, 4]], ids=len
)
def test_truth_beats_merging_splitting_and_discarding(sizes):
    X, labels = make_blob_grid(sizes, gap=12)
    score, is_first = prepare(X), labels == 0
    is_half = is_first & (X[:, 0] > np.median(X[is_first, 0]))
    halved = np.where(is_half, len(sizes), labels)
    is_last = labels == labels.max()
    assert score(labels) > score(halved)
    assert score(labels) > score(np.where(is_last, -1, halved))
    if len(sizes) > 2:
        assert score(labels) > score(np.where(is_last, labels.max() - 1, labels))
        assert score(labels) > score(np.where(is_last, -1, labels))


def test_identities_of_two_or_three_rows_are_found():
    rng = np.random.default_rng(0)
    labels = np.arange(150).repeat(np.maximum(150 // np.arange(1, 151), 2))
    X = normalize(rng.normal(rng.normal(size=(150, 512))[labels]))
    found = tune(DBSCAN(metric="cosine"), X, refit=False).labels_
    assert adjusted_rand_score(labels, found) == 1


@pytest.mark.parametrize("n", [900, 3000])
def test_parallel_bands_beat_their_fragments(n):
    rng, labels = np.random.default_rng(n), np.arange(n) % 3
    X = np.c_[rng.normal(0, 30, n), rng.normal(8 * labels)]
    score = prepare(X @ [[0.8, 0.6], [-0.6, 0.8]])
    for k in (2, 4, 11):
        assert score(labels) > score(fit_kmeans(X, 3 * k))
    for k in (4, 11):
        assert score(labels) > score(3 * fit_kmeans(X[:, :1], k) + labels)


@pytest.mark.parametrize(
    ("n", "n_features"), [(500, 2), (20_000, 2), (1000, 10), (1000, 50)]
)
@pytest.mark.parametrize("distribution", ["uniform", "normal"])
def test_pieces_of_an_even_region_lose_to_the_whole(n, n_features, distribution):
    rng = np.random.default_rng(0)
    region = getattr(rng, distribution)(size=(n, n_features))
    score = prepare(np.r_[region, rng.normal(30, 0.3, (10, n_features))])
    whole = score(np.arange(n + 10) >= n)
    for k in (2, 3, 8, 30):
        assert whole > score(np.r_[fit_kmeans(region, k), [k] * 10])


@pytest.mark.parametrize("shell_start", [1.0, 1.1], ids=["step", "gap"])
def test_a_disc_inside_a_ring_beats_arbitrary_pieces(shell_start):
    rng = np.random.default_rng(0)
    sizes = (900, 600) if shell_start == 1 else (1000, 3000)
    X = np.r_[
        draw_ring(sizes[0], 0, 1, rng), draw_ring(sizes[1], shell_start, 2.2, rng)
    ]
    score, labels = prepare(X), np.arange(2).repeat(sizes)
    for k in (2, 3, 8, 30):
        assert score(labels) > score(fit_kmeans(X, k))


@pytest.mark.parametrize("seed", range(3))
def test_mislabelled_rows_do_not_turn_a_gap_into_a_step(seed):
    truth = np.arange(3).repeat(600)
    corners, sides = np.array([[0, 0], [0, 1.3], [1.2, 0]]), np.array([[1], [1], [2.5]])
    X = corners[truth] + sides[truth] * np.random.default_rng(seed).random((1800, 2))
    score = prepare(X)
    for source, target in [(0, 2), (2, 0)]:
        rows = np.flatnonzero(truth == source)
        rows = rows[np.argsort(np.linalg.norm(X[rows] - [1.1, 0.5], axis=1))]
        for count in (3, 10, 30, 100):
            labels = truth.copy()
            labels[rows[:count]] = target
            assert score(labels) < score(truth)
            assert score(np.where(labels == 2, -1, labels)) < score(truth)


@pytest.mark.parametrize(("make", "n"), [(make_moons, 10_000), (make_circles, 1000)])
def test_curved_shapes_are_found_at_any_size(make, n):
    X, truth = make(n, noise=0.02, random_state=0)
    assert adjusted_rand_score(truth, tune(DBSCAN, X, refit=False).labels_) > 0.99


def test_overlapping_gaussians_are_counted():
    X = make_blob_grid([200] * 4, gap=4)[0]
    assert tune(KMeans, X).best_params_ == {"n_clusters": 4}


def test_a_few_repeated_rows_are_each_a_cluster():
    X = np.array([[0.0, 0], [1, 0], [5, 5]]).repeat(50, axis=0)
    labels = np.arange(3).repeat(50)
    assert blend_score(X, labels) > blend_score(X, labels // 2)


def test_uncertain_objects_are_counted():
    U = UncertainData.simulate(make_blob_grid([40] * 5)[0] / 20, random_state=0)
    assert tune(KMedoids, U).best_params_ == {"n_clusters": 5}


def test_only_distances_matter_for_continuous_features():
    X, labels = draw_blobs(300, 3, spread=3)
    D, expected = cdist(X, X), approx(blend_score(X, labels))
    assert blend_score(X[:, ::-1], labels) == expected
    assert blend_score(sparse.csr_array(X), labels) == expected
    for distances in (D, D**2, kneighbors_graph(X, 30, mode="distance")):
        assert blend_score(distances, labels, metric="precomputed") == expected


def test_parallel_rows_are_copies_under_the_cosine_metric():
    X, labels = draw_blobs(100, 5, spread=3)
    X, labels = X.repeat(30, axis=0), labels.repeat(30)
    lengths = np.random.default_rng(0).uniform(1, 9, (len(X), 1))
    expected = approx(blend_score(X, labels, metric="cosine"), 0.01)
    assert blend_score(X * lengths, labels, metric="cosine") == expected


def test_a_sparse_graph_may_have_short_rows_and_copies():
    X, labels = make_blob_grid([150] * 4)
    X[1:4] = X[0]
    graph = kneighbors_graph(X, 14, mode="distance")
    graph.data[graph.indptr[200] : graph.indptr[203] + 9] = np.nan
    entries = graph.tocoo()
    kept = ~np.isnan(entries.data)
    graph = sparse.csr_array(
        (entries.data[kept], (entries.row[kept], entries.col[kept])), graph.shape
    )
    score = prepare(graph, metric="precomputed")
    assert score(labels) == pytest.approx(blend_score(X, labels), abs=0.02)
    assert score(labels) > max(score(labels // 2), score(fit_kmeans(X, 8)))


@pytest.mark.parametrize("sample_size", [100, None])
@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_row_order_is_ignored_with_ties(sample_size, metric):
    X, labels = make_rounded_data()

    def compute_score(rows):
        data = cdist(X[rows], X[rows]) if metric == "precomputed" else X[rows]
        return blend_score(data, labels[rows], sample_size=sample_size, metric=metric)

    permutation = np.random.default_rng(0).permutation(len(X))
    assert compute_score(permutation) == approx(compute_score(slice(None)))


def test_row_order_is_ignored_where_copies_disagree():
    X, labels = draw_blobs(400, spread=3)
    X, rows = X.round(), np.random.default_rng(0).permutation(400)
    assert blend_score(X[rows], labels[rows]) == approx(blend_score(X, labels))


@pytest.mark.parametrize("factor", [0.1, 3.7])
def test_units_are_ignored_with_ties(factor):
    X, labels = make_rounded_data()
    assert blend_score(X * factor + 1, labels) == approx(blend_score(X, labels))


def test_sample_size_limits_the_rows_that_are_read():
    X, labels = make_blob_grid([1000] * 3)
    score = prepare(X, sample_size=300)
    assert score(labels) > score(labels // 2)
    changes = [score(np.where(np.arange(3000) == i, 2, labels)) for i in range(100)]
    assert 0 < np.count_nonzero(np.array(changes) != score(labels)) < 25


@pytest.mark.parametrize("size", [1, 2.5, "all"])
def test_an_invalid_sample_size_raises(size):
    with pytest.raises(ValueError, match="sample_size"):
        blend_score(*draw_blobs(), sample_size=size)
