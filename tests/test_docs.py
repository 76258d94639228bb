"""Every example and every Python block of the manual runs."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import matplotlib
import pytest
from matplotlib import pyplot

from benchmarks import datasets

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCKS = {
    page.name: blocks
    for page in PAGES
    if (blocks := re.findall(r"(?ms)^```python\n(.*?)^```", page.read_text("utf-8")))
}
EXAMPLES = {path.stem: str(path) for path in sorted(ROOT.glob("examples/*.py"))}

matplotlib.use("agg")
pytestmark = pytest.mark.filterwarnings("ignore::cvi_tune.TuningWarning")


def run_example(name, monkeypatch, capsys, *arguments):
    if name == "dask_cluster":  # Its workers import the main module.
        return subprocess.check_output([sys.executable, EXAMPLES[name]], text=True)
    monkeypatch.setattr(sys, "argv", [name, *arguments])
    runpy.run_path(EXAMPLES[name], run_name="__main__")
    return capsys.readouterr().out


@pytest.mark.parametrize("page", BLOCKS)
def test_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for block in BLOCKS[page]:
        exec(compile(block, page, "exec"), namespace)
    pyplot.close("all")


@pytest.mark.parametrize("name", EXAMPLES)
def test_example_finds_its_clusters(name, monkeypatch, capsys):
    if name == "umap_hdbscan":
        pytest.importorskip("umap")
    printed = run_example(name, monkeypatch, capsys)
    assert float(re.search(r"Agreement with the truth: (\S+)", printed)[1]) >= 0.85


def test_real_gps_fixes(data_directory, monkeypatch, capsys):
    path = datasets.find_paths(data_directory)["mopsi-joensuu"]
    printed = run_example("gps", monkeypatch, capsys, str(path))
    assert 50 < float(re.search(r"eps is (\d+) m", printed)[1]) < 20_000
