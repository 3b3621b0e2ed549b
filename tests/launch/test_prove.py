import json
import re
import shlex

import pytest

from tests.launch.commands import ROOT, run

RULES = "ancestor(X, Y) :- ancestor(X, Z), parent(Z, Y).\nancestor(X, Y) :- parent(X, Y).\n"
FACTS = "\ufeffparent(ann, 'Bo Li').\r\nparent('Bo Li', zoë).\r\nage(ann, 70, 1.5, _)."


@pytest.fixture
def prove(tmp_path):
    (tmp_path / "rules.pl").write_text(RULES)
    (tmp_path / "facts.pl").write_bytes(FACTS.encode())

    def call(*arguments, status=0):
        return run(
            "prove", "--kb=rules.pl", "--kb=facts.pl", *arguments, status=status, cwd=tmp_path
        )

    return call


def test_text(prove):
    output, errors = prove("--query=ancestor(ann, X)", "--all")
    assert errors == ""
    assert output.splitlines()[:6] == [
        "?- ancestor(ann, X).",
        "X = 'Bo Li'.",
        "X = 'zoë'.",
        "% 2 answers. The proof of the first:",
        "  ancestor(ann, 'Bo Li')  % by ancestor(X, Y) :- parent(X, Y).",
        "    parent(ann, 'Bo Li')  % fact",
    ]


def test_json_lines_in_order(prove, tmp_path):
    (tmp_path / "q.txt").write_bytes(
        b"\xef\xbb\xbf/* two\r\nlines */\r\nage(A, B, C, D).\r\n\r\n?- ancestor(X, ann)"
    )
    output, _ = prove("--queries=q.txt", "--format=jsonl", status=1)
    age, ancestor = map(json.loads, output.splitlines())
    assert age["answers"] == [{"A": "ann", "B": 70, "C": 1.5, "D": {"var": 0}}]
    assert (age["query"], age["status"], age["nodes"]) == ("age(A, B, C, D).", "proved", 2)
    assert age["proof"]["steps"][0]["clause"] == "age(ann, 70, 1.5, _)."
    assert (ancestor["status"], ancestor["answers"], ancestor["proof"]) == ("false", [], None)


def test_a_false_query_points_out_a_mistyped_name(prove):
    assert (
        "'anne' is not in the program; did you mean ann?"
        in prove("--query=parent(anne, X)", status=1)[1]
    )


def test_output_is_utf_8_whatever_the_locale(prove, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert "zoë" in prove("--query=parent('Bo Li', X)")[0]


def test_the_manuals_examples(tmp_path):
    blocks = re.findall(
        r"```\w+\n(.*?)```", (ROOT / "docs/proving.md").read_text("utf-8"), re.DOTALL
    )
    program, session, python = blocks
    (tmp_path / "family.pl").write_text(program)
    command, _, expected = session.partition("\n")
    assert run("prove", *shlex.split(command)[4:], cwd=tmp_path)[0].strip() == expected.strip()
    exec(python, {})


def test_a_cut_off_is_a_limit(prove):
    output, _ = prove("--query=ancestor(zoë, X)", "--strategy=standard", status=3)
    assert "limit after" in output
    assert "depth limit" in output


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--query=ancester(ann, X)"], "did you mean ancestor/2"),
        (["--query=parent(ann, f(X))"], "--query:1:13: function symbols"),
        (["--query=parent(X, Y)", "--kb=missing.pl"], "missing.pl: No such file"),
        (["--query=parent(X, Y)", "--strategy=guided"], "needs a guide"),
        (["--query=parent(X, Y)", "--guide=nowhere"], "nowhere"),
        ([], "--query or --queries"),
    ],
)
def test_bad_input_gets_one_line(prove, arguments, cause):
    output, error = prove(*arguments, status=2)
    assert cause in error
    assert (output, error.count("\n")) == ("", 1)
