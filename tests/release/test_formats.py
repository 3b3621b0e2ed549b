"""A tiny run of each format version opens, with its scores, labels, vetoes and checkpoint.

`formats/N.tar.xz` has a run that the code of version N wrote, and what that code answered. In its
one file, 56 of 60 people live where they were born, and the other four have no `lives_in`. Since
version 2 it has labels, and an edited copy with a veto of `born_in(X, Y) :- lives_in(X, Y)`.
"""

import json
import tarfile
from pathlib import Path

import pytest

from reasoner.run import Run
from reasoner.runtime.storage import FORMAT_VERSION
from tests.launch.commands import contents, run
from tests.release.test_folders import assert_same_scores, lines, metrics


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def version(request, tmp_path):
    with tarfile.open(Path(__file__).with_name("formats") / f"{request.param}.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tmp_path)
    assert metrics(tmp_path / "run")["format_version"] == request.param
    return request.param


def test_scores_and_labels_are_kept_and_nothing_is_written(version, tmp_path):
    before = contents(tmp_path)
    found = assert_same_scores(
        tmp_path / "run", tmp_path / "queries.tsv", tmp_path / "answers.jsonl"
    )
    best = found[0]["answers"][0]
    assert (best["entity"], best.get("label")) == ("c0", "London" if version > 1 else None)
    rules = Run.open(tmp_path / "run").rule_set
    counts = {rules.text(each): each.counts for each in rules}["lives_in(X, Y) :- born_in(X, Y)."]
    assert (counts.support, counts.body_size) == (56, 60)
    assert best["probability"] > 0.5
    assert contents(tmp_path) == before


def test_it_is_evaluated_from_its_rules_and_from_its_checkpoint(version, tmp_path):
    flags = "--mode=eval", "--workdir=run", "--format=jsonl", "--workers=1"
    found = json.loads(run("grid", *flags, cwd=tmp_path)[0])
    assert found["standard"] == pytest.approx(metrics(tmp_path / "run")["standard"])
    found = json.loads(run("grid", *flags, "--regenerate", cwd=tmp_path)[0])
    assert found["resumed_from"] == {"stage": "tune-2", "step": 2}


def test_it_is_edited_and_keeps_its_veto(version, tmp_path):
    (tmp_path / "more.tsv").write_text("p0\tlives_in\tc0\nnew\tborn_in\tc2\n")
    old = "--workdir=edited" if version > 1 else "--workdir=run"
    run("rules", old, "--facts=more.tsv", "--output=new", "--workers=1", cwd=tmp_path)
    printed = run("rules", "--workdir=new", "--all", "--format=jsonl", cwd=tmp_path)[0]
    support = {each["rule"]: each["support"] for each in lines(printed)}
    assert support["lives_in(X, Y) :- born_in(X, Y)."] == 57
    assert any(text.startswith("born_in(X, Y) :- lives_in(X, Y)") for text in support) == (
        version == 1
    )
