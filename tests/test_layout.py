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
# A part of a package imports only from its own layer and from earlier ones.
LAYERS = {
    "reasoner": ["runtime errors hooks", "tables", "logic", "kg", "prover", "run"],
    "reasoner.kg": "data rules grounding constraints files prediction mining fitting".split(),
    "grid_jax": [
        "model",
        "training",
        "ranker",
        "config",
        "generator",
        "paper full",
        "learning",
        "runs",
    ],
    "launch": [
        "cli",
        "report",
        "jobs",
        "__main__ grid predict rules review prove horn reproduce bench",
    ],
}
EXPORTED_EARLY = {"reasoner.run.run.load_predictor"}  # by `reasoner.kg`, when it is asked for


def imports(path):
    """Each module or name that a file imports, in full."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("package", FORBIDDEN)
def test_imports_go_one_way(package):
    files = list((ROOT / package).rglob("*.py"))
    assert files
    for path in files:
        assert not FORBIDDEN[package] & {name.partition(".")[0] for name in imports(path)}, path


@pytest.mark.parametrize("package", LAYERS)
def test_a_part_imports_only_from_earlier_layers(package):
    folder = ROOT / package.replace(".", "/")
    layer = {part: index for index, parts in enumerate(LAYERS[package]) for part in parts.split()}
    parts = {
        path: path.relative_to(folder).with_suffix("").parts[0] for path in folder.rglob("*.py")
    }
    assert set(parts.values()) == {"__init__", *layer}
    for path, part in parts.items():
        for name in set(imports(path)) - EXPORTED_EARLY if part in layer else ():
            if name.startswith(f"{package}."):
                other = name.removeprefix(f"{package}.").partition(".")[0]
                assert layer.get(other, len(layer)) <= layer[part], f"{path} imports {name}"


def test_there_is_no_other_package():
    assert {path.parent.name for path in ROOT.glob("*/__init__.py")} == {*FORBIDDEN, "launch"}


def test_commands_and_workers_start_without_jax():
    modules = "launch.grid, launch.horn, launch.prove, launch.predict, launch.rules"
    modules += ", launch.review.__main__"
    modules += ", reasoner.kg.fitting.editing, grid_jax.training.rewards, grid_jax.runs"
    code = f"import sys, {modules}; sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0
