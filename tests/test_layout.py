"""The package keeps to its layers."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = [
    {"arguments", "costs", "display", "fixed", "kernels", "memory", "progress", "result"},
    {"linalg", "tables"},
    {"operators"},
    {"circuits"},
    {"dynamics"},
    {"engines"},
    {"entropy", "krylov", "reservoir"},
    {"capacity"},
    {"studies"},
    {"reports"},
    {"plots"},
    {"cli"},
]
FILES = [
    path
    for path in (ROOT / "sparsekrylov").rglob("*.py")
    if path.parent.parent != ROOT or path.stem[0] != "_"
]


def imported(path):
    """The parts of the package that a file imports, also within functions."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                package, part, *_ = f"{prefix}{alias.name}.cli".split(".")
                if package == "sparsekrylov" and part != "__version__":
                    yield part


@pytest.mark.parametrize("layer", range(len(LAYERS)))
def test_imports_point_down(layer):
    below = set().union(*LAYERS[:layer])
    for path in FILES:
        own = path.relative_to(ROOT / "sparsekrylov").parts[0].removesuffix(".py")
        assert any(own in each for each in LAYERS), path
        if own in LAYERS[layer]:
            assert set(imported(path)) <= below | (LAYERS[0] if layer == 0 else {own}), path
