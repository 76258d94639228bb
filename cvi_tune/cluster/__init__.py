"""Clusterers, and faster ways to the labels of other libraries' clusterers."""
