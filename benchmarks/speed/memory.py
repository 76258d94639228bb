"""Measure how each index's peak memory grows from 10,000 to 100,000 rows.

Usage: python -m benchmarks.speed.memory [--features D] [INDEX ...]

The data is five Gaussian blobs with a tenth of the rows as noise. The peak is that of
the arrays allocated during one call, by NumPy or inside kernels, as tracemalloc sees
them. Linear growth is 10x, and less where fixed buffers count; quadratic is 100x.
"""

import argparse
import tracemalloc

from sklearn.datasets import make_blobs

import cvi_tune
from benchmarks.timing import print_header, print_row
from cvi_tune.indices.registry import INDICES

SIZES = 10_000, 30_000, 100_000


def measure_peak_bytes(name, n, n_features):
    """Return the peak of one call, or None if the index refuses that many rows."""
    X, labels = make_blobs(n, n_features, centers=5, random_state=0)
    labels[::10] = -1
    tracemalloc.start()
    try:
        getattr(cvi_tune, f"{name}_score")(X, labels)
        return tracemalloc.get_traced_memory()[1]
    except MemoryError:
        return None
    finally:
        tracemalloc.stop()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("indices", nargs="*", default=list(INDICES))
    parser.add_argument("--features", type=int, default=2)
    arguments = parser.parse_args()
    print_header("Index", *(f"{n:,} rows" for n in SIZES), "Growth")
    for name in arguments.indices:
        measure_peak_bytes(name, SIZES[0], arguments.features)  # Compile first.
        peaks = [measure_peak_bytes(name, n, arguments.features) for n in SIZES]
        cells = [f"{peak / 1e6:.1f} MB" if peak else "refused" for peak in peaks]
        print_row(name, *cells, f"{peaks[-1] / peaks[0]:.1f}x" if all(peaks) else "")


if __name__ == "__main__":
    main()
