"""Time each index against its peers, in one call and prepared.

Usage: python -m benchmarks.speed.indices [INDEX ...]

Install benchmarks/requirements.txt first. The data is five Gaussian blobs. Each case
lists the two fastest peers, and scikit-learn where it has the index. A target is for
one call, which includes checking the input; prepared calls reuse label-free work.
"""

import argparse
import warnings
from functools import partial

import numpy as np
from sklearn.datasets import make_blobs

import cvi_tune
from benchmarks.speed.index_peers import PEERS, VARIANTS
from benchmarks.timing import format_duration, measure_min_time, print_header, print_row

SMALL, LARGE = 200, 10_000
#: Speed-ups at LARGE rows, by number of features. Any other target is 2.
TARGETS = {
    ("silhouette", "scikit-learn"): {2: 15, 16: 5, 256: 2},
    ("dbcv", "hdbscan"): {2: 20, 16: 5},
}


def time_call(function):
    """Return a function's value and its minimum time. A slow one runs only once."""
    values = []
    seconds = measure_min_time(
        lambda: values.append(function()), repeats=300, budget=2.0
    )
    return values[-1], seconds


def time_peers(name, X, labels, expected):
    times = {}
    for peer, function in PEERS[name].items():
        try:
            with warnings.catch_warnings(action="ignore"):
                value, times[peer] = time_call(partial(function, X, labels))
        except ValueError:
            if name not in VARIANTS:  # A variant may be undefined where ours is not.
                raise
            continue
        if name not in VARIANTS:
            np.testing.assert_allclose(value, expected, rtol=1e-6, err_msg=peer)
    return times


def compare_index(name, n, n_features):
    X, labels = make_blobs(n, n_features, centers=5, random_state=0)
    one_call = partial(getattr(cvi_tune, f"{name}_score"), X, labels)
    one_call()  # Compile first.
    value, one_call_seconds = time_call(one_call)
    _, prepared_seconds = time_call(partial(cvi_tune.prepare(X, name), labels))
    times = time_peers(name, X, labels, value)
    for rank, peer in enumerate(sorted(times, key=times.get)):
        if rank >= 2 and peer != "scikit-learn":
            continue
        target = 1 if n == SMALL else TARGETS.get((name, peer), {}).get(n_features, 2)
        ratio = times[peer] / one_call_seconds
        print_row(
            name,
            f"{n:,} x {n_features}",
            format_duration(one_call_seconds),
            format_duration(prepared_seconds),
            peer,
            format_duration(times[peer]),
            f"{ratio:,.2f}x" if ratio < 10 else f"{ratio:,.0f}x",
            f"{target}x {'met' if ratio >= target else 'MISSED'}",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("indices", nargs="*", help=f"any of {', '.join(PEERS)}")
    names = parser.parse_args().indices or list(PEERS)
    if unknown := set(names) - set(PEERS):
        parser.error(f"no benchmark for {', '.join(sorted(unknown))}")
    for n in (LARGE, SMALL):
        columns = "Index", "Rows x features", "One call", "Prepared"
        print_header(*columns, "Peer", "Peer's time", "Speed-up", "Target")
        for name in names:
            for n_features in (2, 16, 256) if name == "silhouette" else (2, 16):
                compare_index(name, n, n_features)


if __name__ == "__main__":
    main()
