import numpy as np
import pytest

from cvi_tune.plotting import draw_levels

FINE = np.repeat([0, 1, 2, 3, -1], [40, 30, 15, 10, 5])
COARSE = np.where(FINE < 0, 0, FINE % 2)


def test_bands_carry_the_shared_rows(ax):
    draw_levels(ax, [FINE, COARSE], 0, [0.9, 0.5])
    ticks = [text.get_text() for text in ax.get_xticklabels()]
    assert ticks == ["2\n0.5", "4\n0.9\nwinner"]
    assert sorted(text.get_text() for text in ax.texts) == ["0", "1", "2", "3"]
    bars = {(round(bar.get_x()), bar.get_y(), bar.get_height()) for bar in ax.patches}
    heights = []
    for path in ax.collections[0].get_paths():
        x, y = path.vertices.T
        for position, end in enumerate([y[x == x.min()], y[x == x.max()]]):
            assert any(
                level == position
                and top - 1e-9 < end.min() < end.max() < top + size + 1e-9
                for level, top, size in bars
            )
        heights.append(np.ptp(end))
    assert heights == pytest.approx([0.4, 0.3, 0.15, 0.1, 0.05])


def test_a_single_level_is_drawn(ax):
    draw_levels(ax, [FINE], 0, [0.9])
    heights = [bar.get_height() for bar in ax.patches]
    assert heights == pytest.approx([0.4, 0.3, 0.15, 0.1, 0.05])
