"""One module per clusterer: its automatic space, sweep and memory estimate."""
