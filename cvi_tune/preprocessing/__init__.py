"""Steps between the caller's data and a clusterer."""
