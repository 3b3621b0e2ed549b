import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
JAX = {"jax", "flax", "optax", "chex", "orbax"}
FORBIDDEN = {
    "reasoner": {"launch", "grid_jax", "horn_jax", "absl", *JAX},
    "grid_jax": {"launch", "horn_jax", "absl", "orbax"},
    "horn_jax": {"launch", "grid_jax", "absl", "orbax"},
}


def imported_packages(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.partition(".")[0]


@pytest.mark.parametrize("package", FORBIDDEN)
def test_imports_go_one_way(package):
    files = list((ROOT / package).rglob("*.py"))
    assert files
    for path in files:
        assert not FORBIDDEN[package] & set(imported_packages(path)), path


def test_there_is_no_other_package():
    assert {path.parent.name for path in ROOT.glob("*/__init__.py")} == {*FORBIDDEN, "launch"}


@pytest.mark.parametrize(
    "module",
    [
        "launch.grid",
        "launch.horn",
        "launch.prove",
        "launch.predict",
        "grid_jax.weights.pruning",
        "grid_jax.corpus",
        "grid_jax.rewards",
        "grid_jax.fusion",
    ],
)
def test_host_code_starts_without_jax(module):
    code = f"import sys, {module}; sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0
