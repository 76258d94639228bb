import numpy as np
import pandas as pd
import pytest

from cvi_tune.plotting import draw_profiles


def test_cells_are_standardised_differences(ax):
    labels = np.repeat([3, 5], 50)
    frame = pd.DataFrame(
        {
            r"$\price$": 10.0 * labels,
            "plan": np.where(labels == 3, "b", "a"),
            "id": range(100),
        }
    )
    draw_profiles(ax, frame, labels)
    ax.figure.canvas.draw()  # As mathematics, the first name would raise.
    assert [t.get_text() for t in ax.get_yticklabels()] == [r"\$\price\$", "plan = b"]
    assert [t.get_text() for t in ax.get_xticklabels()] == ["3", "5"]
    assert ax.images[0].get_array().data == pytest.approx(np.array([[-1, 1], [1, -1]]))


def test_many_clusters_and_columns_are_limited(ax):
    X = np.random.default_rng(0).normal(size=(600, 40))
    draw_profiles(ax, X, np.arange(600) % 200)
    assert ax.images[0].get_array().shape == (20, 30)
    assert "30 largest of 200" in ax.get_xlabel()
