"""An installed copy works away from the checkout. Its dependencies are this environment's."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.launch.commands import ROOT, world

pytestmark = pytest.mark.slow


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert not done.returncode, done.stderr
    return done.stdout


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_copy_learns_reports_and_answers(way, tmp_path):
    clone, site, pip = tmp_path / "clone", tmp_path / "site", (sys.executable, "-m", "pip")
    shutil.copytree(ROOT, clone, ignore=shutil.ignore_patterns(".*", "*.egg-info", "build", "runs"))
    if way == "wheel":
        call(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, clone)
        (source,) = tmp_path.glob("*.whl")
    else:
        author = "-c", "user.name=test", "-c", "user.email=test@localhost"
        for command in (["init"], ["add", "."], [*author, "commit", "-m", "Test"]):
            call("git", *command, cwd=clone)
        source = f"git+{clone.as_uri()}"
    call(*pip, "install", "--no-deps", "--target", site, source)

    packages = "reasoner", "grid_jax", "horn_jax", "launch"
    own = (p for name in packages for p in (clone / name).rglob("*.*") if p.suffix != ".pyc")
    assert not [path for path in own if not (site / path.relative_to(clone)).exists()]
    (tmp_path / "facts.tsv").write_text(world("p"), encoding="utf-8")
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert str(site) in call(sys.executable, "-c", "import launch; print(launch)", **options)
    learning = "--dataset=facts.tsv", "--source=walks", "--effort=quick", "--workdir=run"
    call(site / "bin/gridhorn", "grid", *learning, **options)
    answers = call(site / "bin/gridhorn", "predict", "--workdir=run", "--missing=3", **options)
    assert "citizen('Paris', p_land2)" in answers
