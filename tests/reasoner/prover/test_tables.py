"""Tables as facts: keys, empty cells, numbers, equal rows and totals."""

import random
import sqlite3
from dataclasses import replace

import pytest

from reasoner import InputError
from reasoner.logic import Real
from reasoner.logic.facts.reading import read_facts
from reasoner.logic.parser import parse_source
from reasoner.prover import Program, Prover, check_proof
from tests.reasoner.prover.oracle import random_guide
from tests.reasoner.prover.test_language import answers, by_sets


@pytest.fixture
def load(tmp_path):
    def program(text="", options=None, numerals=False, **tables):
        for name, content in tables.items():
            (tmp_path / f"{name}.csv").write_text(content.replace(" | ", "\n"), "utf-8")
        facts = [read_facts(tmp_path / f"{name}.csv", **options or {}) for name in tables]
        return Program.link([parse_source(text, "kb.pl", numerals)], tables=facts)

    return program


def ask(program, query, prover=None):
    result = (prover or Prover(program)).prove(query, all_answers=True)
    assert all(check_proof(proof, program) for proof in result.proofs)
    return {tuple(answer.values()) for answer in result.answers}


RULES = """pair(X, Z) :- r(X, Y), s(Y, Z). second(Y) :- r(_, Y). apart(X, Y) :- X \\= Y.
unknown(X) :- \\+ s(X, _). total(X, S) :- r(X, _), aggregate_all(sum(Y), s(X, Y), S).
use :- r(X, Y), apart(X, Y), unknown(X)."""
SQL = {
    "r(X, Y)": "select * from r",
    "pair(X, Z)": "select r.a, s.b from r join s on r.b = s.a",
    "r(X, X)": "select a from r where a = b",
    "r(X, Y), r(Z, Y)": "select r.a, r.b, t.a from r join r t on r.b = t.b",
    "second(Y), s(Y, _)": "select r.b from r join s on r.b = s.a",
    "r(X, _), s(_, Y), X = Y": "select r.a, s.b from r join s on r.a = s.b",
    "r(X, Y), X \\= Y": "select * from r where a != b",
    "r(X, Y), apart(X, Y)": "select * from r where a != b",
    "r(X, Y), Y > 1": "select * from r where b > 1",
    "r(X, Y), between(X, 2, Y)": "select * from r where b between a and 2",
    "r(X, Y), \\+ atomic(Y)": "select * from r where b is null",
    "r(X, Y), (X @< Y ; s(X, Y))": "select * from r where a < b or (a, b) in s",
    "r(X, Y), \\+ s(Y, _)": "select * from r where not exists (select 1 from s where s.a = r.b)",
    "r(X, _), unknown(X)": "select a from r where not exists (select 1 from s where s.a = r.a)",
    "total(X, S)": "select a, (select cast(total(b) as int) from s where s.a = r.a) from r",
    "aggregate_all(count, r(_, _), N)": "select count(*) from r",
    "aggregate_all(min(Y), r(_, Y), N)": "select min(b) from r",
    "aggregate_all(sum(X * Z), (r(X, Y), s(Y, Z)), N)": (
        "select cast(total(r.a * s.b) as int) from r join s on r.b = s.a"
    ),
}


@pytest.mark.parametrize("seed", range(6))
def test_empty_cells_and_equal_rows_are_as_in_sql(seed):
    rng, database = random.Random(seed), sqlite3.connect(":memory:")
    facts = {name: [rng.choices([None, 0, 1, 2], k=2) for _ in range(9)] for name in "rs"}
    for name, rows in facts.items():
        database.execute(f"create table {name} (a, b)")
        database.executemany(f"insert into {name} values (?, ?)", rows)
    program = Program.parse(RULES, facts=facts)
    provers = Prover(program, guide=random_guide(program)), Prover(program, "standard")
    for query, sql in SQL.items():
        expected = set(database.execute(sql))
        for prover in provers:
            assert ask(program, query, prover) == expected, query
        with by_sets():
            assert ask(program, query) == expected, query
        for result in (provers[0].prove(query), provers[0].prove(query, top_k=1)):
            assert bool(result.answers) == bool(expected), query
            assert all(check_proof(proof, program) for proof in result.proofs)
    database.close()


def test_no_proof_joins_empty_cells_and_why_not_says_so():
    program = Program.parse("p(X) :- r(X, Y), r(_, Y).", facts={"r": [("a", None), ("b", 1)]})
    prover = Prover(program)
    (proof,), (gap,) = prover.prove("p(b)").proofs, prover.prove("r(a, Y)").proofs
    forged = replace(proof, atom=proof.atom._replace(args=("a",)), premises=(gap, gap))
    assert not check_proof(forged, program)
    assert [str(miss.failed) for miss in prover.why_not("p(a)")] == ["atomic(<empty>)"]


def test_a_sum_over_a_rule_that_merges_equal_rows_is_refused():
    text = """line(I, T) :- sale(I, A), T is 2 * A. hot(I) :- sale(I, _), I \\= bun.
    spent(I, S) :- sale(I, _), aggregate_all(sum(A), sale(I, A), S)."""
    facts = {"sale": [("tea", 3), ("tea", 3), ("bun", 2)]}
    with pytest.raises(InputError, match="sale/2 has equal rows, which a rule merges"):
        answers(text, "aggregate_all(sum(T), line(_, T), S)", facts=facts)
    for goal, total in [("(sale(I, A), hot(I))", 6), ("spent(_, A)", 8)]:
        assert answers(text, f"aggregate_all(sum(A), {goal}, S)", facts=facts) == {(total,)}


@pytest.mark.parametrize("numerals", [False, True])
@pytest.mark.parametrize(
    ("left", "right", "joined"),
    [
        ("12 13", "007 12 13", 2),
        ("7 12", "007 12", 1),
        ("12.0 13.0 NA", "12 13", 2),
        ("12.0 13.5", "12 x", 1),
        ("1e+05 2", "100000 x", 1),
        ("401.10 250.0", "401.10 401.1 250.0 V70", 2),
        ("1.2", "1.2 1.2.3", 1),
        ("_ 1", "_ 1", 1),
    ],
)
def test_keys_join_whatever_their_neighbours_look_like(load, left, right, joined, numerals):
    def table(keys):
        return "key,row\n" + "".join(f"{k.strip('_')},r{n}\n" for n, k in enumerate(keys.split()))

    tables = {"a": table(left), "b": table(right), "numerals": numerals}
    rules = "key(K, R) :- a(K, R). both(R, S) :- key(K, R), b(L, S), K = L."
    assert len(ask(load(rules, **tables), "both(R, S)")) == joined
    prover = Prover(program := load(**tables))
    assert len(ask(program, "a(_, R)", prover)) == len(left.split())
    assert len(ask(program, "a(K, R), b(K, S)", prover)) == joined
    assert len(ask(load(**tables), "a(K, R), \\+ b(K, _)")) == len(left.split()) - joined


def test_a_programs_constants_are_keys_too(load):
    text = "banned(12). old('13'). ok(N) :- user(I, N), \\+ banned(I), \\+ old(I), I \\== 14.0."
    program = load(text, user="id,name | 007,bond | 12,ann | 13,bob | 14,cy | 15,di")
    assert ask(program, "ok(N)") == {("bond",), ("di",)}
    assert ask(program, "user('15', N), user(15, N), J is 14 + 1, user(J, N)") == {("di", 15)}
    assert ask(program, "user(7, N)") == set()


def test_a_column_that_meets_no_other_type_keeps_its_own(load):
    program = load("p(Z, P) :- t(Z, P), P > 1, Z \\= none.", t="zip,price | 02134,1.5 | 10001,2.0")
    assert ask(program, "p(Z, P)") == {("02134", Real(1.5)), ("10001", Real(2.0))}
    assert program.version == 1


def test_frames_have_gaps_and_keys_too():
    pd = pytest.importorskip("pandas")
    staff = pd.DataFrame({"id": [1, 2], "name": ["ann", "bob"], "boss": [None, 1]})
    facts = {"staff": staff, "desk": [("007",), ("2",)]}
    assert answers("", "staff(I, N, B), staff(B, M, C), desk(I)", facts=facts) == {
        (2, "bob", 1, "ann", None)
    }


@pytest.mark.parametrize(
    ("table", "decimal", "total"),
    [
        ("a,b | x,1e-05 | y,2.5E+1 | z,.5", None, Real(25.50001)),
        ("a,b | x,3 | y,NA | z,nan | w,#N/A | v,", None, 3),
        ("a;b | 12,5;52.000 | 1;900", None, 52_900),
        ("a;b | x;1.000,5 | y;-2", None, Real(998.5)),
        ("a;b | x;1.25 | y;1.125", None, Real(2.375)),
        ("a,b | x,52.000 | y,900", None, Real(952.0)),
        ("a;b | x;52.000 | y;900", "comma", 52_900),
        ("a;b | x;52.000 | y;900", "point", Real(952.0)),
        ('a,b | x,"1,234.5" | y,1', "point", Real(1235.5)),
        ("a;b | x;1\u202f234,5 | y;\u22121", None, Real(1233.5)),
    ],
)
def test_numbers_as_programs_write_them(load, table, decimal, total):
    program = load(options={"decimal": decimal}, t=table)
    assert ask(program, "aggregate_all(sum(B), t(_, B), S)") == {(total,)}


@pytest.mark.parametrize(
    ("table", "remedy"),
    [
        ("a;b | x;900 | y;52.000", "52.000 .*--decimal=point or --decimal=comma"),
        ('a,b | x,900 | y,"1,234"', "1,234 .*--decimal=point or --decimal=comma"),
        ('a,b | x,900 | y,"12,5"', "12,5 .*give --decimal=comma"),
        ("a,b | x,1 | y,Inf", "Inf .*write a plain number"),
        ("a,b | x,1 | y,$5", "write a plain number"),
        ("a,b | x,1 | y,5%", "write a plain number"),
    ],
)
def test_what_only_looks_like_numbers_is_names_and_is_refused_in_arithmetic(load, table, remedy):
    prover = Prover(program := load(t=table))
    for _ in range(2):
        with pytest.raises(InputError, match=f"t.csv:3: .*{remedy}"):
            prover.prove("t(x, B), B > 0")
        assert [type(name) for (name,) in ask(program, "t(_, B)", prover)] == [str, str]


@pytest.mark.parametrize("cell", ["1e3", "+44", "007", "2024-01-15"])
def test_a_code_stays_a_name(load, cell):
    assert ask(load(t=f"a,b | x,{cell} | y,12"), "t(_, B)") == {(cell,), ("12",)}


@pytest.mark.parametrize(
    "rows",
    [
        "ann,10 | bob,20 | Total,30",
        "ann,10 | bob,20 | ,30",
        "TOTAL:,30 | ann,10 | bob,20",
        "ann,10 | Ann Total,10 | bob,20 | Bob Total,20 | Grand Total,30",
    ],
)
def test_a_total_is_asked_about(load, rows):
    table, query = f"name,pay | {rows}", "aggregate_all(sum(P), t(_, P), S)"
    with pytest.raises(InputError, match="looks like a total; give --totals"):
        load(t=table)
    assert ask(load(options={"totals": True}, t=table), query) == {(30,)}
    assert ask(load(options={"totals": False}, t=table), query) in ({(60,)}, {(90,)})


@pytest.mark.parametrize(
    "rows", ["ann,10 | bob,20 | cy,30", "Total,9 | bp,4", "bp,4 | Total Oil,9", "a,1 | b,2 | ,4"]
)
def test_other_rows_are_no_totals(load, rows):
    assert len(ask(load(t=f"name,pay | {rows}"), "t(N, P)")) == 1 + rows.count("|")


@pytest.mark.parametrize(
    ("case", "query", "expected"),
    [
        ("key-types", "order(O, P), part(P, N)", {("o1", 12, "nut"), ("o2", 13, "washer")}),
        ("null-key", "staff(_, N, B), staff(B, M, _)", {("bob", 1, "ann"), ("cy", 1, "ann")}),
        ("equal-rows", "aggregate_all(sum(A), sale(_, A), S)", {(8,)}),
        ("european-numbers", "aggregate_all(sum(A), pay(_, A, _), S)", {(93_900,)}),
        ("exponent", "hit(G, _P), _P < 0.01", {("a", Real(0.001)), ("b", Real(1e-5))}),
        ("sep-line", "pay(A, B, C)", {("ann", 10, "york")}),
        ("json-facts", "knows(ann, B)", {("bob",)}),
    ],
)
def test_tables_that_users_brought(shared, case, query, expected):
    tables = map(read_facts, sorted((shared / "cases/tables" / case).iterdir()))
    assert ask(Program.link([], tables=tables), query) == expected


@pytest.mark.parametrize(
    ("rows", "warning"),
    [
        ("subject,predicate,object,negated | a,r,b,True", "negated marks 1 row as false"),
        ("Source,Target,Type | a,b,Undirected", "Type marks 1 row as undirected"),
        (":START_ID(P),:END_ID(F) | 1,1", "ids of P and of F join"),
        ("subject,predicate,object,negated | a,r,b,maybe", ""),
    ],
)
def test_a_program_is_told_what_a_graph_would_make_of_its_table(load, caplog, rows, warning):
    load(t=rows)
    assert warning in caplog.text if warning else not caplog.text
