import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reasoner import InputError
from reasoner.logic import Atom, Clause, Real, Text, Var, parse_clauses, parse_query
from reasoner.logic.names import OPERATOR_WORDS
from reasoner.logic.parser import parse_clause
from reasoner.prover import Program

CLEAN = "p(a, 'B c').\nq(X) :- p(X, Y), r(Y).\nr('B c').\n"
AWKWARD = [
    *[
        "",
        " ",
        "it's",
        "a\\b",
        "\\u0022",
        "A",
        "_x",
        "007",
        "[]",
        "{}",
        ",",
        "|",
        "%",
        "/*",
        "a.",
        "-",
    ],
    *["line\nbreak\r", "\t\0\x7f\x85\xa0\u2028", "éa", "東京", "😀", "'", "''"],
    *sorted(OPERATOR_WORDS),
]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n").rstrip(),
        "#!/usr/bin/env swipl\n" + CLEAN.replace("\nq", "\n\ufeffq"),
        "% a\r" + CLEAN.replace("\n", "\r"),
        "/* a. \n b. */ p( a , 'B\\x20\\c' ). % it's\nq(X):-\n\t(p(X,Y),true, r(Y))./**/r('B c').",
        ":- module(m, [p/2, q/1]).\n:- table p(_, +), r/1.\n" + CLEAN,
        ":- module('M', []).\n" + CLEAN,
        ":- dynamic p/2, r/1.\n:- discontiguous([p/2]).\n:- table(q/1).\n" + CLEAN,
    ],
)
def test_programs_as_people_write_them(text):
    assert parse_clauses(text) == parse_clauses(CLEAN)


def test_terms():
    numbers = "1, -2, 007, 1.5, 1e3, 0x1F, 0'a, 1_000"
    names = "'1', é, हिन्दी, Éa, _, _, _A"
    (clause,) = parse_clauses(f"p({numbers}, {names}).")
    assert clause.head.args == (
        *(1, -2, 7, Real(1.5), Real(1000.0), 31, 97, 1000, "1", "é", "हिन्दी"),
        *(Var("Éa"), Var("_", 1), Var("_", 2), Var("_A")),
    )
    assert parse_clauses("rain.") == [Clause(Atom("rain"))]
    assert Real(1.0) != 1


def test_queries():
    x = Var("X")
    goals = (Atom("p", (x,)), Atom("\\=", (x, "a")), Atom("=", ("b", x)))
    assert parse_query("?- p(X), X \\= a, b=X.") == parse_query("p(X),X\\=a,b = X") == goals
    assert parse_query("p(007)", numerals_as_names=True) == (Atom("p", ("007",)),)


@pytest.mark.parametrize(
    ("text", "column", "cause"),
    [
        ("p(f(a)).", 3, "function symbols"),
        ("p(X) :- X = f(a).", 13, "function symbols"),
        ("p(X) :- f(a) = X.", 9, "function symbols"),
        ("p([a]).", 3, "lists"),
        ("p :- q, !.", 9, "the cut"),
        ("p :- not q.", 6, "negation is written"),
        ("p(X) :- q(X), !r(X).", 15, "negation is written"),
        ("p(X-1).", 4, "arithmetic needs `is`"),
        ("p(X) :- q(Y), X = Y + 1.", 21, "arithmetic needs `is`"),
        ("p(X) :- X is f(1).", 14, "f/1 is not a function"),
        ("p(X) :- q(X), X <= 1.", 17, "written =<"),
        ("p(X) :- q(X), var(X).", 15, "built-in var/1"),
        ("total(X, sum(C)) :- q(X, C).", 10, r"aggregate_all\(sum\(C\)"),
        ("total(X, count<C>) :- q(X, C).", 10, r"aggregate_all\(count"),
        ("p(?x) :- q(?x).", 3, "write X, not"),
        ("p(X) :- order-line-items(X, _).", 9, "write 'order-line-items'"),
        ("p(X) :- m:q(X).", 10, "leave it out"),
        ("p(L) :- aggregate_all(bag(X), q(X), L).", 23, "aggregates supported"),
        ("p :- not(q(a), q(b)).", 14, "brackets of their own"),
        ("p :- (q -> r).", 9, "if-then-else"),
        ("p :- write(a).", 6, "built-in write/1"),
        (":- initialization(main).", 4, "only directives"),
        (":- table p(_, lattice(or/3)).", 15, "modes supported"),
        (":- table p(min, max).", 10, "only one min or max"),
        (":- dynamic p(_, min).", 13, "name/arity"),
        ("p(X) :- X \\= a.", 1, "no goal binds"),
        ("p(a) q(b).", 6, "full stop"),
        ("p(a)", 5, "the end of the text"),
        ("p (a).", 3, "no space"),
        ("P(a).", 1, "variable, not a predicate"),
        ("p('a).", 3, "not closed"),
        ("p('\\d').", 3, "unknown escape"),
        ("/* p.", 1, "never closed"),
        ("a = b.", 1, "built in"),
        ("fail.", 1, "built in"),
        ("end_of_file.", 1, "built in"),
        ("p(X) :- q(X), string_lower(X, _).", 15, "built-in string_lower/2"),
        ("p(L) :- findall(X, q(X), L).", 9, "built-in findall"),
        ("p(X) :- q(X), X =@= b.", 17, "found `=@=`"),
        ("p(X) :- q(X), X != b.", 17, "not Prolog"),
        ("p(new-york).", 6, "hyphen"),
        ("p(a).q(b).", 5, "needs a space"),
        ("p(a\u200b).", 4, "U.200B"),
        ("p('a\\\n b').", 3, "continued line"),
    ],
)
def test_the_rest_of_prolog_is_refused_with_place_and_cause(text, column, cause):
    with pytest.raises(InputError, match=f"^kb.pl:3:{column}: .*{cause}"):
        Program.parse(f"ok(a).\r\n% fine\n{text}", "kb.pl")


constants = st.one_of(
    st.text(max_size=5),
    st.sampled_from(AWKWARD),
    st.integers(),
    st.text(max_size=3).map(Text),
    st.floats(allow_nan=False, allow_infinity=False).filter(bool).map(Real),
)


@given(st.sampled_from(AWKWARD), st.lists(constants, max_size=3), constants)
def test_what_is_printed_reads_back(name, args, value):
    clause = Clause(Atom(name, tuple(args)), (Atom("=", (value, Var("X"))), Atom(name)))
    assert parse_clauses(f"{clause}\n{Clause(clause.head)}\n") == [clause, Clause(clause.head)]


@given(st.lists(st.sampled_from([*AWKWARD, "X", "a"]), min_size=4, max_size=4))
def test_a_learned_rule_reads_back_by_itself(names):
    clause = Clause(Atom(names[0], (Var("X"), names[1])), (Atom(names[2], (names[3], Var("X"))),))
    assert parse_clause(str(clause), "rule") == clause


@pytest.mark.skipif(not shutil.which("swipl"), reason="SWI-Prolog is not installed")
def test_what_is_printed_reads_back_in_swi_prolog(tmp_path):
    x = Var("X")
    clauses = [Clause(Atom("named", (x, name)), (Atom("=", (name, x)),)) for name in AWKWARD]
    clauses += [Clause(Atom("value", (n,))) for n in (-3, Real(1e22), Real(-1.5e-7))]
    (tmp_path / "kb.pl").write_text(
        ":- encoding(utf8).\n" + "\n".join(map(str, clauses)) + "\n", "utf-8"
    )
    goal = "forall(named(N, N), (atom_codes(N, C), print(C), nl)), forall(value(V), (print(V), nl))"
    command = ["swipl", "-q", "-g", goal, "-t", "halt", tmp_path / "kb.pl"]
    *names, a, b, c = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
    assert names == [str(list(map(ord, name))).replace(" ", "") for name in AWKWARD]
    assert (int(a), float(b), float(c)) == (-3, 1e22, -1.5e-7)
