"""Imports point down the layers, and never into a dependency's private names."""

import ast
from pathlib import Path

import pytest

import cvi_tune

PACKAGE = Path(cvi_tune.__file__).parent
# The tuner keeps its path, which pickles store, though it sits above inspection.
LAYERS = [
    "_kernels",
    "geometry",
    "uncertain",
    "indices",
    "cluster",
    "preprocessing",
    "plotting",
    "search",
    "inspection",
    "search.tuner",
    "integration",
]
FORBIDDEN_IMPORTS = {
    "cluster": ("cvi_tune.indices", "optuna"),
    "indices": ("optuna", "sklearn.cluster"),
    "plotting": ("cvi_tune._kernels",),
    "integration": ("cvi_tune._kernels",),
}
MODULES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts): path
    for path in sorted(PACKAGE.rglob("*.py"))
    if path != PACKAGE / "__init__.py"
}


def find_layer(name):
    """Return the index of a name's layer: -1 for utilities, the top for exports."""
    matches = [
        i for i, layer in enumerate(LAYERS) if f"{name}.".startswith(f"{layer}.")
    ]
    is_utility = name.partition(".")[0] in MODULES
    return max(matches, default=-1 if is_utility else len(LAYERS))


def iterate_imports(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            prefix = "." * node.level + (node.module or "")
            yield from (f"{prefix}.{alias.name}" for alias in node.names)


def find_violations(module, source):
    violations = []
    for name in iterate_imports(source):
        package, _, rest = name.partition(".")
        if package == "cvi_tune":
            is_allowed = find_layer(rest) <= find_layer(module)
        else:
            is_allowed = package and "._" not in name
        forbidden = FORBIDDEN_IMPORTS.get(module.partition(".")[0], ())
        if not is_allowed or name.startswith(forbidden):
            violations.append(name)
    return violations


@pytest.mark.parametrize("module", MODULES)
def test_imports_point_down(module):
    assert not find_violations(module, MODULES[module].read_text())


@pytest.mark.parametrize(
    ("module", "source"),
    [
        ("geometry.scan", "from cvi_tune import tune"),
        ("geometry.scan", "import cvi_tune"),
        ("geometry.scan", "from ..search import ranges"),
        ("search.refit", "from cvi_tune.inspection.summary import format_summary"),
        ("inspection.plots", "from cvi_tune.search.tuner import tune"),
        ("_memo", "from cvi_tune.geometry import Geometry"),
        ("search.refit", "from sklearn.utils import _safe_indexing"),
    ],
)
def test_violations_are_detected(module, source):
    assert find_violations(module, source)
