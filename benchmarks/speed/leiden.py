"""One Leiden fit against igraph, a whole search against EVoC, and a million rows.

python -m benchmarks.speed.leiden DATA_DIRECTORY [--embeddings FILE.npy]
"""

import random
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import igraph
import numpy as np
from evoc import EVoC
from scipy import sparse
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph

import cvi_tune
from benchmarks import datasets
from benchmarks.speed.neighbors import (
    ROW_COUNT,
    load_cells,
    load_embeddings,
    load_real_rows,
    parse_arguments,
)
from benchmarks.timing import (
    format_duration,
    measure_min_time,
    print_comparison,
    print_comparison_header,
    print_header,
    print_row,
)
from cvi_tune.cluster.leiden import compute_leiden_labels
from cvi_tune.geometry import Geometry


def print_fits(title, X, metric):
    """Compare fits on one graph, with igraph's default of two iterations."""
    graph = Geometry(X, metric).get_knn_graph(15)
    graph = graph._replace(row_nodes=np.arange(len(graph.degrees)))
    edges = sparse.triu(graph.adjacency).tocoo()
    peer = igraph.Graph(len(graph.degrees), np.column_stack(edges.coords))
    weights = edges.data.tolist()
    for resolution in (0.1, 1, 10):
        fit_ours = partial(compute_leiden_labels, graph, resolution, 0)
        fit_peer = partial(peer.community_leiden, "modularity", weights, resolution)
        random.seed(0)  # igraph draws from this generator.
        modularity = peer.modularity(fit_ours().tolist(), weights, resolution)
        expected = peer.modularity(fit_peer().membership, weights, resolution)
        our_seconds, peer_seconds = (
            measure_min_time(fit_ours, 3),
            measure_min_time(fit_peer, 3),
        )
        print_row(
            title,
            resolution,
            format_duration(our_seconds),
            format_duration(peer_seconds),
            f"{peer_seconds / our_seconds:.1f}x",
            f"{modularity / expected - 1:+.2%}",
        )


def tune_leiden(X, metric):
    return cvi_tune.tune(cvi_tune.Leiden(metric=metric), X, random_state=0)


def measure_cell_search(directory, row_count):
    """Return the time of a search, and the peak resident memory of its process."""
    X = load_cells(directory, row_count)
    tune_leiden(X[:20_000], "euclidean")
    start = time.perf_counter()
    tune_leiden(X, "euclidean")
    seconds = time.perf_counter() - start
    return seconds, 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def compare_with_exact_neighbors(directory):
    """Cluster all the real texts together; each class of each set is one label."""
    sets = [d for d in datasets.load_real(directory) if d.kind == "text"]
    X = np.vstack([d.X for d in sets]).astype(np.float32)
    y = np.concatenate([1000 * index + d.y for index, d in enumerate(sets)])
    assert Geometry(X, "cosine").uses_approximate_neighbors
    exact_graph = kneighbors_graph(X, 23, mode="distance", metric="cosine")
    print_header(f"Neighbours of {len(X):,} real texts", "Clusters", "ARI")
    inputs = {"Approximate": (X, "cosine"), "Exact": (exact_graph, "precomputed")}
    for title, arguments in inputs.items():
        labels = tune_leiden(*arguments).labels_
        print_row(title, labels.max() + 1, f"{adjusted_rand_score(y, labels):.3f}")


def main():
    arguments = parse_arguments(__doc__)
    directory = arguments.directory
    print_header("Cells x 50", "Search", "Peak memory")
    for row_count in (ROW_COUNT, 10 * ROW_COUNT):
        with ProcessPoolExecutor(1) as pool:
            task = pool.submit(measure_cell_search, directory, row_count)
        seconds, peak_bytes = task.result()
        print_row(
            f"{row_count:,}", format_duration(seconds), f"{peak_bytes / 1e9:.2f} GB"
        )

    X = load_embeddings(arguments)
    print_header("Graph", "Resolution", "cvi_tune", "igraph", "Speed-up", "Modularity")
    print_fits(f"{len(X):,} embeddings", X, "cosine")
    print_fits(f"{ROW_COUNT:,} cells", load_cells(directory, ROW_COUNT), "euclidean")
    print_fits("3,000 images", load_real_rows(directory, "image/mnist.npz"), "l2")

    print_comparison_header()
    searches = {
        "Leiden": partial(tune_leiden, metric="cosine"),
        '"auto"': partial(cvi_tune.tune, "auto", metric="cosine"),
    }
    EVoC().fit(X[:10_000])
    evoc_seconds = measure_min_time(partial(EVoC().fit, X), 2)
    for name, search in searches.items():
        search(X[:10_000])
        title = "`tune({}, X)`, {:,} x {}".format(name, *X.shape)
        seconds = measure_min_time(partial(search, X), 2)
        print_comparison(title, seconds, "One EVoC fit", evoc_seconds)
    compare_with_exact_neighbors(directory)


if __name__ == "__main__":
    main()
