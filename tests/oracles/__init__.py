"""Slow, obvious definitions that import nothing from the package."""
