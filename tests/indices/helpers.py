"""Helpers that the tests of several indices share."""

import numpy as np
import pytest

import cvi_tune


def compute_score(name, X, labels, **params):
    return getattr(cvi_tune, f"{name}_score")(X, labels, **params)


def approx(expected, tolerance=1e-9):
    return pytest.approx(expected, rel=tolerance, abs=1e-12)


def make_blob_grid(sizes, gap=9.0):
    """Return unit Gaussians of these sizes on a square grid, and their labels."""
    labels = np.repeat(np.arange(len(sizes)), sizes)
    centres = np.column_stack(np.divmod(labels, np.ceil(np.sqrt(len(sizes)))))
    return np.random.default_rng(0).normal(gap * centres), labels
