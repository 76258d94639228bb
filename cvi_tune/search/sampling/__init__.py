"""Which candidates are tried, and how many."""
