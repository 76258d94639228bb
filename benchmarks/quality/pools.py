"""Labelled cases, and the candidate partitions that `tune` tries on them.

Fitting is slow, so candidates and published indices' scores are cached on disk, under
a hash of the package's source and of the case's data.
"""

import argparse
import tempfile
import warnings
from collections.abc import Callable
from functools import cache, cached_property, partial
from pathlib import Path
from typing import NamedTuple

import joblib
import numpy as np
from sklearn import cluster
from sklearn.datasets import load_digits
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import minmax_scale

import cvi_tune
from benchmarks import datasets
from benchmarks.datasets import Dataset
from benchmarks.quality import families

MAX_ROWS = 1500
TRAINING_SEEDS = range(4)
TEST_SEEDS = range(100, 106)
#: The rows of each large case, in turn.
LARGE_ROW_COUNTS = (20_000, 20_000, 50_000)
CLUSTERERS = {
    "DBSCAN": cluster.DBSCAN,
    "HDBSCAN": cluster.HDBSCAN,
    "k-means": cluster.KMeans,
    "Agglomerative": cluster.AgglomerativeClustering,
    "Leiden": cvi_tune.Leiden,
    "Mixture": GaussianMixture,
}
#: The clusterers whose candidates each search ranks.
SEARCHES = {name: [name] for name in CLUSTERERS} | {
    "First four": list(CLUSTERERS)[:4],
    "First five": list(CLUSTERERS)[:5],
}
_MAX_MIXTURE_FEATURES = 64


class Case(NamedTuple):
    name: str
    #: The row of the benchmark's tables.
    group: str
    #: Cases of one family are never split between folds.
    family: str
    #: Returns a `Dataset`.
    load: Callable[[], Dataset]


def _make_case(name, group, family, load_arrays):
    return Case(name, group, family, lambda: Dataset(name, group, *load_arrays()))


def _subsample_rows(X, labels):
    rows = np.random.default_rng(0).permutation(len(X))[:MAX_ROWS]
    return X[rows], labels[rows]


def load_public_set(directory, name):
    """Return all rows and labels. Real-world sets are min-max scaled."""
    X, labels = datasets.load(directory, name)
    return minmax_scale(X) if datasets.is_real_world(directory, name) else X, labels


def list_public_cases(directory):
    def load_arrays(name):
        return _subsample_rows(*load_public_set(directory, name))

    return [
        _make_case(
            name,
            "real-world" if datasets.is_real_world(directory, name) else "artificial",
            datasets.get_family(name),
            partial(load_arrays, name),
        )
        for name in datasets.list_labelled_names(directory)
    ]


def list_real_cases(directory):
    """Return the real sets by kind. A set and its UMAP reduction are one family."""
    return [
        Case(data.name, data.kind, Path(data.name).name, lambda data=data: data)
        for data in datasets.load_real(directory)
    ]


def list_generated_cases(seeds):
    generate = families.generate_dataset
    return [
        _make_case(f"{name} {seed}", name, name, partial(generate, name, seed))
        for name in families.FAMILIES
        for seed in seeds
    ]


def list_large_cases():
    """Return one set of each generated family, with 20,000 rows or more."""
    cases = []
    for i, name in enumerate(families.FAMILIES):
        row_count = LARGE_ROW_COUNTS[i % len(LARGE_ROW_COUNTS)]
        generate = partial(families.generate_dataset, name, TEST_SEEDS[0], row_count)
        cases.append(_make_case(f"{name} {row_count}", "large", name, generate))
    return cases


def list_other_cases(directory):
    """Return the DBCV paper's four sets and scikit-learn's digits."""

    def read_table(path):
        table = np.loadtxt(path)
        return _subsample_rows(table[:, :-1], table[:, -1].astype(int))

    def read_digits():
        return _subsample_rows(*load_digits(return_X_y=True))

    cases = [
        _make_case(path.stem, "other", "dbcv", partial(read_table, path))
        for path in sorted(Path(directory, "dbcv").glob("*.txt"))
    ]
    return [*cases, _make_case("digits", "other", "digits", read_digits)]


@cache
def compute_source_hash():
    """Return a hash of the code that determines a pool's contents."""
    paths = [*sorted(Path(cvi_tune.__file__).parent.rglob("*.py")), Path(__file__)]
    return joblib.hash([path.read_bytes() for path in paths])


class Pool:
    """One case's distinct candidates, and which searches found each."""

    def __init__(self, case, cache_directory):
        self.case, self.data = case, case.load()
        keys = compute_source_hash(), joblib.hash(self.data)
        self._directory = Path(cache_directory, *keys)
        self._directory.mkdir(parents=True, exist_ok=True)
        path = self._directory / "candidates.npz"
        if not path.exists():
            np.savez_compressed(path, **self._collect_candidates())
        with np.load(path) as saved:
            self.labels, self.ari = saved["labels"], saved["ari"]
            found_by = dict(zip(CLUSTERERS, saved["found_by"].T, strict=True))
        #: A mask of shape (candidates, searches).
        self.found_by = np.column_stack(
            [
                np.any([found_by[c] for c in names], axis=0)
                for names in SEARCHES.values()
            ]
        )

    def _collect_candidates(self):
        X = self.data.X
        blend, found = cvi_tune.prepare(X, "blend"), {}

        def record_candidate(column, _, labels):
            first, codes = np.unique(labels, True, True)[1:]
            key = np.where(labels < 0, -1, first[codes]).astype(np.int32).tobytes()
            found.setdefault(key, [False] * len(CLUSTERERS))[column] = True
            return blend(labels)

        for column, estimator in enumerate(CLUSTERERS.values()):
            if estimator is not GaussianMixture or X.shape[1] <= _MAX_MIXTURE_FEATURES:
                find_best_labels(estimator, X, partial(record_candidate, column))
        labels = np.array([np.frombuffer(key, np.int32) for key in found])
        return {
            "labels": labels,
            "found_by": np.array(list(found.values())),
            "ari": np.array([self.data.compute_ari(row) for row in labels]),
        }

    @cached_property
    def terms(self):
        """Blend's terms, with shape (candidates, terms)."""
        blend = cvi_tune.prepare(self.data.X, "blend")
        partitions = map(blend.read_labels, self.labels)
        return np.array([list(blend.compute_terms(p).values()) for p in partitions])

    def compute_scores(self, index):
        """Return each candidate's score, larger being better."""
        path = self._directory / f"{index}.npy"
        if not path.exists():
            prepared = cvi_tune.prepare(self.data.X, index)
            np.save(path, [_compute_score(prepared, labels) for labels in self.labels])
        return np.load(path)

    def get_winner_ari(self, scores):
        """Return the ARI of the top candidate of each search, or 0 if it has none."""
        masked = np.where(self.found_by, scores[:, None], -np.inf)
        has_winner = masked.max(axis=0) > -np.inf
        return np.where(has_winner, self.ari[masked.argmax(axis=0)], 0)


def _compute_score(prepared, labels):
    try:
        value = prepared.score_oriented(labels)
    except cvi_tune.UndefinedIndexError:
        return -np.inf
    return value if np.isfinite(value) else -np.inf


def find_best_labels(estimator, X, index="auto", **options):
    """Return the winner's labels, or all noise if no candidate is valid."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return cvi_tune.tune(estimator, X, index, refit=False, **options).labels_
        except cvi_tune.NoValidCandidateError:
            return np.full(len(X), -1)


def make_argument_parser(description):
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("directory", help="the public data")
    parser.add_argument(
        "--cache", default=Path(tempfile.gettempdir(), "cvi_tune_pools")
    )
    return parser
