"""Every command and program in the manual runs, and prints what is shown."""

import os
import re
import shutil
import socket
import subprocess
import sys
import tomllib
from functools import partial
from pathlib import Path

import pytest

from reasoner.kg import load_dataset, read_rules
from reasoner.kg.files import demo
from reasoner.logic import parse_clauses
from tests.conftest import once
from tests.launch.commands import ROOT, SMALL, SMALL_HORN, printed, run
from tests.manual.pages import PAGES, blocks

ON_MONDIAL = "README", "first-database"
NETWORK = "--network_queries=500 --network_steps=20 --network_width=8 --network_batch_size=16"
SLOW = {*ON_MONDIAL, "first-cluster", "first-program", "papers"}


def having(*languages):
    pages = [page for page in PAGES if any(block[1] in languages for block in blocks(page))]
    return [pytest.param(page, marks=[pytest.mark.slow] * (page in SLOW)) for page in pages]


def shell(script, folder, small):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT),
        "HOME": str(folder),
        "PORT": str(port),
        "SMALL": " ".join(small),
        "SMALL_HORN": " ".join(SMALL_HORN),
        "SMALL_NETWORK": f"{NETWORK} --network_rules=0",
    }
    # What a block exports holds for the next.
    script = f"source {Path(__file__).with_name('stand_ins.sh')}\nsource exports\n{script}"
    command = ["bash", "-ec", f"{script}\nexport -p | grep GRIDHORN_DATA > exports || true"]
    (folder / "exports").touch()
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=900
    )
    assert not done.returncode, f"{script}\n{done.stderr}"
    return done.stdout


def as_pattern(shown, is_learned):
    """A small run has other figures, and other reasons for its answers. `...` is any lines."""
    pattern = re.escape(shown).replace(re.escape("...\n"), r"(?s:.*)")
    if not is_learned:
        return pattern
    pattern = re.sub(r"(\\\+\d.*:\\-).*", r"\1.*", pattern)  # the body of a reason's rule
    pattern = re.sub(r"(support\\ \d+).*", r"\1.*", pattern)  # and its evidence
    return re.sub(r"\d(?:\d|\\\.\d|,\d|e\\-\d)*", r"[\\d.,e-]+", pattern)


@pytest.mark.parametrize("page", having("sh", "console"))
def test_the_commands(page, tmp_path, request):
    small = [*SMALL, "--candidates=1000"]
    if page in ON_MONDIAL:
        if not shutil.which("sqlite3"):
            pytest.skip("there is no sqlite3")
        source = request.getfixturevalue("shared") / "datasets/mondial/mondial.sqlite"
        shutil.copyfile(source, tmp_path / source.name)
        small = ["--effort=quick", "--source=walks"]
        learn = partial(run, "grid", f"--dataset={source}", "--workdir=run", *small)
        learned, _ = once("mondial", lambda home: learn(cwd=home))  # Each page then resumes it.
        shutil.copytree(learned / "run", tmp_path / "run")
    elif page == "curating":
        shutil.copytree(request.getfixturevalue("home") / "run", tmp_path / "run")
    (benchmark := tmp_path / "data/yago3-10").mkdir(parents=True)
    for split in ("train", "valid", "test"):
        facts = (dataset := demo.generate()).vocabulary.decode(getattr(dataset, split))
        (benchmark / f"{split}.txt").write_text("".join("\t".join(f) + "\n" for f in facts))

    is_learned = False
    for name, language, text in blocks(page):
        if name:
            (tmp_path / name).write_text(text)
        elif language == "sh":
            shell(text, tmp_path, small)
        is_learned |= "gridhorn grid" in text
        for line, shown in re.findall(r"^\$ (.*)\n((?:[^$\n].*\n|\n)*)", text, re.M):
            output = shell(line, tmp_path, small).replace("\n\n", "\n")
            assert not shown or re.fullmatch(as_pattern(shown, is_learned), output), output


@pytest.mark.parametrize("page", having("python"))
def test_the_programs(page, tmp_path):
    found = blocks(page)
    for (_, language, code), (_, _, shown) in zip(found, [*found[1:], found[0]], strict=True):
        if language == "python":
            assert printed(code, tmp_path) == shown


def test_no_block_is_left_unchecked():
    for name, language, text in (block for page in PAGES for block in blocks(page)):
        if language == "prolog":
            assert parse_clauses(text)
        else:
            assert name or language in ("sh", "console", "python", "text", "toml")


def test_the_schema_and_the_rules_are_taken(shared, tmp_path):
    ((_, _, schema),) = blocks("data")
    chinook = load_dataset(shared / "datasets/chinook/chinook.sqlite", schema=tomllib.loads(schema))
    assert "support_rep" in chinook.vocabulary.relations

    facts = "parent", "mother", "citizen_of", "born_in", "city_in", "premium", "bought", "gender"
    rows = [("female", name, "uk") for name in facts] + [("uk", "price", "20")]
    (tmp_path / "rules.pl").write_text(blocks("predicting")[-1][2])
    assert len(read_rules(tmp_path / "rules.pl", load_dataset(rows).vocabulary)) == 3
