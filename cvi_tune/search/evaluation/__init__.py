"""From a candidate to its labels, and from labels to a score."""
