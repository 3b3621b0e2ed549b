import json
import re
import subprocess
import sys

import pytest

from reasoner.logic import Atom
from reasoner.logic.arithmetic import constant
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


def test_a_column_is_numeric_only_if_every_cell_is(prove, tmp_path):
    (tmp_path / "line.csv").write_text('code,n\n007,-3\n7,2.50\n"=a, ""b""",9\n')
    (tmp_path / "city.facts").write_text("New York\nRome\n")
    tables = "--facts=line.csv", "--facts=city.facts", "--all", "--format=tsv"
    output, _ = prove(*tables, "--query=line(C, N), N < 10", "--query=city(X)")
    assert output == 'C\tN\n007\t-3\n7\t2.5\n"\'=a, ""b"""\t9\n\nX\nNew York\nRome\n'
    assert prove(*tables, "--header", "--query=city(X)")[0] == "X\nRome\n"


def test_standard_input_is_answered_as_it_comes_and_a_bad_query_does_not_end_it(prove, tmp_path):
    command = [sys.executable, "-m", "launch.prove", "--queries=-", "--format=jsonl"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(
        [*command, f"--kb={tmp_path}/facts.pl"], cwd=ROOT, text=True, **pipes
    ) as job:
        statuses = []
        for query in ("parent(ann, X)", "parent(", "X is 1 / 0", "% nothing\nparent(X, ann)"):
            print(query, file=job.stdin, flush=True)
            statuses.append(json.loads(job.stdout.readline())["status"])
        _, errors = job.communicate()
    assert (statuses, job.returncode) == (["proved", "error", "error", "false"], 2)
    assert "stdin:3: division by zero" in errors


def test_over_a_graph_a_numeral_is_a_number_only_in_arithmetic(home, tmp_path):
    (tmp_path / "own.pl").write_text(
        "size(C, N) :- is(C, _), aggregate_all(count, 'born in'(_, C), N).\n"
        "agent(P, N) :- 'born in'(P, _), P == 007, N is P + 1, N = 8, \\+ citizen(P, p_land9)."
    )
    queries = "--query=agent(P, N)", "--query=size(p_city0, N), size(p_city1, 5), N > 4"
    output, _ = run(
        "prove", "--grid_run=run", f"--kb={tmp_path}/own.pl", *queries, "--format=jsonl", cwd=home
    )
    found = [json.loads(line)["answers"] for line in output.splitlines()]
    assert found == [[{"P": "007", "N": 8}], [{"N": 5}]]


def test_it_says_how_it_read_each_table(prove, tmp_path):
    (tmp_path / "ban.csv").write_text("id,why\n2,fraud\n,unknown\n2,fraud\nTotal,\n")
    (tmp_path / "pay.csv").write_text("who;pay\nann;1.200,5\nbob;NA\nTotal;1.200,5\n")
    (tmp_path / "who.csv").write_text("name\nSmith; John\nDoe; Jane\n")
    tables = "--facts=ban.csv", "--facts=pay.csv", "--facts=who.csv", "--totals"
    output, errors = prove(*tables, "--query=who(X), ban(2, _), pay(bob, P)", "--format=jsonl")
    assert errors.splitlines() == [
        "ban.csv: commas; header: id, why; 4 rows; read as ban(name or integer, name); merged 1"
        " repeated row, which count and sum still take",
        "pay.csv: semicolons; header: who, pay; 2 rows; left out 1 row of totals; numbers have a"
        " decimal comma; in column 2, NA is no value; read as pay(name, float)",
        "who.csv: commas; header: name; 2 rows; read as who(name)",
    ]
    assert json.loads(output)["answers"] == [{"X": "Smith; John", "P": None}]


def test_a_table_of_answers_reads_back_and_stays_text(prove, tmp_path):
    names = ["@p106", "=1+1", "'=x", "-5", "a\rb", "a\tb", " a ", '"a"', "a\nb", "007", "# c", "'a"]
    rows = [{"name": name, "n": n} for n, name in enumerate(names, -3)]
    rows[1]["n"], rows[2]["n"] = 1e-7, None
    facts = (Atom("row", (row["name"], constant(row["n"]))) for row in rows if row["n"] is not None)
    (tmp_path / "row.pl").write_text("".join(f"{fact}.\n" for fact in facts))
    (tmp_path / "row.jsonl").write_text(json.dumps(rows[2]))
    command = [sys.executable, "-m", "launch.prove", "--all", "--format=tsv", "--query=row(X, N)"]
    sources = f"--kb={tmp_path}/row.pl", f"--facts={tmp_path}/row.jsonl"
    table = subprocess.run([*command, *sources], cwd=ROOT, capture_output=True).stdout
    assert not re.search(rb"^\"?[=@+-]", table, re.MULTILINE)
    (tmp_path / "back.tsv").write_bytes(table)
    output, _ = prove(
        "--facts=back.tsv", "--header", "--query=back(X, N)", "--all", "--format=jsonl"
    )
    found = {answer["X"]: answer["N"] for answer in json.loads(output)["answers"]}
    assert found == {row["name"]: row["n"] for row in rows}


def test_an_arithmetic_error_ends_only_its_own_query(prove):
    output, _ = prove("--query=X is 1 / 0", "--query=X is 1", "--format=jsonl", status=2)
    assert [json.loads(line)["status"] for line in output.splitlines()] == ["error", "proved"]


def test_the_best_answers_over_a_run_come_with_their_confidences(home):
    flags = "--grid_run=run", "--min_confidence=0.5", "--query=citizen(X, p_land1)"
    record = json.loads(run("prove", *flags, "--top_k=99", "--format=jsonl", cwd=home)[0])
    assert len(record["answers"]) == len(record["proofs"]) == len(record["confidences"]) > 5
    assert record["confidences"] == sorted(record["confidences"], reverse=True)
    assert (
        record["confidences"][0] == 1 > record["confidences"][record["answers"].index({"X": "007"})]
    )
    text = run("prove", *flags, "--top_k=2", "--rulebook", cwd=home)[0]
    assert text.count("% confidence 1.00") == 2
    assert "a ranking, not a probability" in text
    table = run("prove", *flags, "--top_k=2", "--format=tsv", cwd=home)[0].splitlines()
    assert [row.split("\t")[1] for row in table] == ["confidence", "1", "1"]


def test_a_count_of_what_learned_rules_derive_is_uncertain(home, tmp_path):
    (tmp_path / "n.pl").write_text(
        "has(X) :- citizen(X, _). n(N) :- aggregate_all(count, has(_), N)."
    )
    flags = "--grid_run=run", "--min_confidence=0.5", f"--kb={tmp_path / 'n.pl'}", "--query=n(N)"
    assert json.loads(run("prove", *flags, "--format=jsonl", cwd=home)[0])["uncertain"]
