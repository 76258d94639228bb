"""Cluster validity indices, one to a module, and their registry."""
