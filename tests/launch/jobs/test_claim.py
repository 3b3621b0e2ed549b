"""A run folder that has lost part of itself, or that cannot be written."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from reasoner.runtime import storage
from reasoner.runtime.manifest import find_fault
from tests.launch.commands import OWN_GRAPH, ROOT, SMALL_HORN, contents, run

QUERY = ["--workdir=run", "--query=citizen('007', X)"]


@pytest.fixture
def folder(home, tmp_path):
    for name in ("facts.tsv", "mine.pl"):
        shutil.copy(home / name, tmp_path)
    return shutil.copytree(home / "run", tmp_path / "run")


def repeat(folder):
    return run("grid", *OWN_GRAPH, cwd=folder.parent)[1]


def keep_lines(path, lines):
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[lines]))


@pytest.mark.parametrize(
    ("name", "status"), [("rules.priors.jsonl", 2), ("graph.npz", 2), ("calibration.json", 0)]
)
def test_a_missing_file_is_named_and_made_again(folder, name, status):
    before = (folder / name).read_bytes()
    (folder / name).unlink()
    assert f"{name}: is missing" in run("predict", *QUERY, cwd=folder.parent, status=status)[1]
    assert f"{name}: is missing" in repeat(folder)
    assert (folder / name).read_bytes() == before
    assert run("predict", *QUERY, cwd=folder.parent)[1] == ""


@pytest.mark.parametrize("name", ["rulebook.jsonl", "rulebook.priors.jsonl"])
def test_a_lost_rulebook_is_named_and_selected_again(folder, name):
    before = (folder / name).read_bytes()
    (folder / name).unlink()
    error = run("predict", *QUERY, "--rulebook", cwd=folder.parent, status=2)[1]
    assert f"{name}: is missing" in error
    assert "weigh" not in repeat(folder)
    assert (folder / name).read_bytes() == before


def test_the_report_and_the_manifest_are_made_again_and_nothing_else(folder):
    before = {name: (folder / name).read_bytes() for name in ("metrics.json", "rules.jsonl")}
    for name in ("report.html", "manifest.json"):
        (folder / name).unlink()
    assert "manifest.json: is missing" in run("predict", *QUERY, cwd=folder.parent)[1]
    repeat(folder)
    assert before == {name: (folder / name).read_bytes() for name in before}
    assert len(storage.read_json(folder / "manifest.json")["files"]) == 13


def test_cut_rules_are_named_and_learned_again_and_what_was_left_is_kept(folder):
    whole = (path := folder / "rules.jsonl").read_bytes()
    keep_lines(path, slice(6))
    path.write_bytes(cut := path.read_bytes()[:-9])
    lines = whole.count(b"\n")
    warning = f"rules.jsonl: is cut short or damaged: it has 5 of {lines} lines"
    assert warning in run("predict", *QUERY, cwd=folder.parent, status=2)[1]
    repeat(folder)
    assert (path.read_bytes(), (folder / "replaced/1/rules.jsonl").read_bytes()) == (whole, cut)


def test_edited_rules_load_with_a_warning_and_are_left_alone(folder):
    keep_lines(folder / "rules.jsonl", slice(1, None))
    before = contents(folder)
    output, errors = run("predict", *QUERY, cwd=folder.parent)
    assert "p_land1" in output
    assert "rules.jsonl: has changed" in errors
    assert "rules.jsonl: has changed" in repeat(folder)
    assert contents(folder) == before


def test_eval_does_not_take_lost_rules_for_an_unfinished_run(folder):
    (folder / "rules.jsonl").unlink()
    _, error = run("grid", "--mode=eval", f"--workdir={folder}", status=2)
    assert "rules.jsonl: is missing" in error


def test_a_run_keeps_its_budgets_if_the_defaults_have_changed(folder):
    config = storage.read_json(folder / "config.json")
    storage.write_json(
        folder / "config.json", config | {"settings": config["settings"] | {"walks": 7}}
    )
    assert "keeps the settings that it began with: walks=7" in repeat(folder)
    fewer = [flag for flag in OWN_GRAPH if "candidates" not in flag]
    assert "candidates is 60 there" in run("grid", *fewer, cwd=folder.parent, status=2)[1]


def test_a_run_that_fails_on_bad_input_leaves_no_folder(tmp_path):
    (tmp_path / "kb.pl").write_text("p(X) :- q(X). q(a). q(b). q(c).")
    flags = ["--kb=kb.pl", "--margin=1e308", *SMALL_HORN]
    assert "diverged" in run("horn", *flags, cwd=tmp_path, status=2)[1]
    assert list(tmp_path.iterdir()) == [tmp_path / "kb.pl"]


def test_eval_works_on_a_read_only_folder(folder, tmp_path):
    # Root may write anywhere, unless it gives that up.
    prefix = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    if prefix and (not shutil.which("setpriv") or subprocess.run([*prefix, "true"]).returncode):
        pytest.skip("needs setpriv, or a user other than root")
    before = contents(folder)
    folder.chmod(0o555)
    flags = ["--mode=eval", f"--workdir={folder}", "--format=jsonl", "--workers=1"]
    done = subprocess.run(
        [*prefix, sys.executable, "-m", "launch.grid", *flags],
        cwd=ROOT,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    folder.chmod(0o755)
    (results,) = tmp_path.glob("gridhorn-eval-*/metrics.json")
    assert f"is read-only, so results go to {results.parent}" in done.stderr
    assert json.loads(done.stdout)["tail"] == storage.read_json(folder / "metrics.json")["tail"]
    assert contents(folder) == before


def test_a_cut_guide_is_named_and_made_again(finished_horn, tmp_path):
    workdir = shutil.copytree(finished_horn[0], tmp_path / "copy")
    (path := workdir / "guide.npz").write_bytes(path.read_bytes()[:9000])
    flags = ["--kb=program.pl", "--guide=.", "--queries=test_queries.txt"]
    assert "guide.npz: is cut short" in run("prove", *flags, cwd=workdir, status=2)[1]
    run("horn", *SMALL_HORN, f"--workdir={workdir}")
    np.testing.assert_equal(
        *(storage.read_arrays(p / path.name) for p in (workdir, finished_horn[0]))
    )


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_under_standard_output_is_named(home):
    command = [sys.executable, "-m", "launch.predict", f"--workdir={home}/run", "--export=prolog"]
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(command, cwd=ROOT, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 3
    assert done.stderr.endswith("error: standard output: No space left on device\n")


def test_a_lost_manifest_does_not_make_edited_rules_sound(folder):
    (folder / "manifest.json").unlink()
    keep_lines(folder / "rules.jsonl", slice(1, None))
    assert "the manifest lacked" in repeat(folder)
    assert "rules.jsonl: " in run("predict", *QUERY, cwd=folder.parent)[1]


@pytest.mark.parametrize(
    ("change", "lost"),
    [
        (lambda data: data[:-1], False),
        (lambda data: data.replace(b"\n", b"\r\n"), False),
        (lambda data: data.replace(b', "format', b',"format'), False),
        (lambda data: data[:-9], True),
        (lambda data: data[:99] + bytes(99) + data[198:], True),
        (lambda data: b"", True),
    ],
)
def test_an_edit_is_told_from_damage(folder, change, lost):
    (path := folder / "rules.jsonl").write_bytes(change(path.read_bytes()))
    assert find_fault(path).lost == lost


def test_rules_of_one_file_that_were_changed_by_hand_do_not_get_the_old_figures(folder):
    flags = ["--mode=eval", f"--workdir={folder}", "--format=jsonl"]
    keep_lines(folder / "rules.jsonl", slice(1, None))
    assert "the same change in rules.measured.jsonl" in run("grid", *flags, status=2)[1]
    keep_lines(folder / "rules.measured.jsonl", slice(-1, None))
    before = storage.read_json(folder / "metrics.json")["tail"]["mrr"]
    assert json.loads(run("grid", *flags)[0])["tail"]["mrr"] < before
