"""Side-by-side timing, and the Markdown tables that report it."""

import time


def measure_min_time(function, repeats=5, budget=10.0):
    """Return the minimum time of several calls; one over the budget is not repeated."""
    times = []
    while len(times) < repeats and sum(times) < budget:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def format_duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*titles):
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))


def print_comparison_header():
    print_header("Case", "cvi_tune", "Peer", "Peer's time", "Speed-up")


def print_comparison(case, our_seconds, peer, peer_seconds):
    ratio = peer_seconds / our_seconds
    speedup = f"{ratio:,.0f}x" if ratio >= 10 else f"{ratio:.2g}x"
    print_row(
        case, format_duration(our_seconds), peer, format_duration(peer_seconds), speedup
    )
