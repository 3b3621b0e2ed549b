"""Exported queries, run by SQLite, PostgreSQL and Oxigraph, against the grounder and an oracle."""

import random
import sqlite3
from contextlib import closing, contextmanager

import numpy as np
import pyoxigraph
import pytest

from reasoner import InputError
from reasoner.kg import RuleSet, load_dataset
from reasoner.kg.data.values import OPERATORS, as_date, as_number
from reasoner.kg.files.queries.export import writer
from reasoner.kg.grounding.grounder import Budget, Grounder
from reasoner.kg.grounding.plan import plan
from reasoner.kg.rules.clauses import from_clause, to_clause
from reasoner.kg.rules.counts import Counts
from reasoner.kg.rules.rule_set import WeightedRule
from reasoner.logic import Atom, Clause, Real, Var, parse_clauses
from reasoner.logic.terms import NOT, Builtin
from reasoner.run import Run
from tests.databases import facts_of, postgres_database, sqlite_file

ODD = [
    "O'Neil",
    'a"; DROP TABLE x; --',
    "50%s %(x)s",
    "back\\slash",
    ":name ?",
    "a/b",
    "Ñ\n--",
    "007",
]
TOWN = '"town""; %s --"'
DAYS = ["2001-05-01", "2001-05-01 00:00:00", "2001-05-01T10:00:00", "1899-12-31", "2020-02-29"]
ZONED = ["2001-05-01T12:00:00+02:00", "2001-05-01T10:00:00Z", "2001-05-01T01:00:00+09:00"]


def shop(float_type):
    """Keys of each kind, gaps, dangling keys, and names that would break a careless query."""
    rng = random.Random(0)

    def rows(table, cells):
        def text(cell):
            return "NULL" if cell is None else "'" + str(cell).replace("'", "''") + "'"

        listed = ", ".join(f"({', '.join(map(text, row))})" for row in cells)
        return f"INSERT INTO {table} VALUES {listed};"

    def pick(*options):
        return rng.choice(options)

    towns = [(name, land) for name in ODD[:6] for land in ("a/b", "x")]
    people = [
        (
            *(
                n,
                f"m{n}@x",
                pick(*range(1, 10), 77, None),
                *pick(*towns, ("lost", "x"), (None, "x")),
            ),
            *(pick(*ODD[2:], ""), pick(0.1, 2.5, 20, None), pick(*DAYS), pick(*ZONED, None)),
            "n/a" if n == 3 else "?!" if n == 4 else pick(5, 20, 100),
        )
        for n in range(1, 25)
    ]
    visits = [
        (pick("m1@x", "m2@x", "m5@x", "gone", None), pick(*ODD[:3]), n % 7) for n in range(20)
    ]
    return f"""
        CREATE TABLE {TOWN} ("Name" TEXT, "select" TEXT, PRIMARY KEY ("Name", "select"));
        CREATE TABLE step (id INTEGER PRIMARY KEY, mail TEXT UNIQUE, boss {float_type}, t TEXT,
            l TEXT, "job's :x" TEXT, price {float_type}, born TIMESTAMP,
            seen TIMESTAMPTZ, size TEXT);
        CREATE TABLE knows (a INTEGER, b INTEGER, PRIMARY KEY (a, b));
        CREATE TABLE met (step1 INTEGER, step2 INTEGER);
        INSERT INTO met VALUES (1, 2), (3, 2), (4, 4), (5, 6);
        CREATE TABLE visit (who TEXT, row_number TEXT, hours INTEGER);
        {rows(TOWN, towns)} {rows("step", people)} {rows("visit", visits)}
        {rows("knows", sorted({(rng.randint(1, 12), rng.randint(1, 12)) for _ in range(30)}))}
    """


SCHEMA = {
    "tables": {
        "step": {
            "foreign_keys": [
                {"columns": "boss", "table": "step"},
                {"columns": ["t", "l"], "table": 'town"; %s --', "name": "home"},
            ]
        },
        "knows": {"foreign_keys": [{"columns": c, "table": "step"} for c in "ab"]},
        "visit": {"foreign_keys": [{"columns": "who", "table": "step", "to": "mail"}]},
    }
}


def turtle():
    rng, people = random.Random(1), [f"<http://x.org/p/{n}'%22>" for n in range(12)] + ["_:b"]
    numbers = ['"007"^^xsd:integer', '"0.1"^^xsd:float', "2.5", '"20"', '"INF"^^xsd:double', '"x"']
    dates = [f'"{d}"^^xsd:date' + "Time" * ("T" in d) for d in (*DAYS, *ZONED, "2001-05-01+02:00")]
    tails = {"knows": people, "boss": [*people, '"nobody"'], "price": numbers, "born": dates}
    lines = (
        f"{rng.choice(people)} :{relation} {rng.choice(own)} ."
        for relation, own in tails.items()
        for _ in range(25)
    )
    prefixes = "@prefix : <http://x.org/m#> . @prefix xsd: <http://www.w3.org/2001/XMLSchema#> ."
    return "\n".join([prefixes, *lines])


@contextmanager
def opened(kind, folder, request):
    """A graph, the language of its source, and a function that runs a query there."""
    if kind == "oxigraph":
        (folder / "a.ttl").write_text(turtle())
        dataset, store = load_dataset(folder / "a.ttl"), pyoxigraph.Store()
        store.load(path=folder / "a.ttl")

        def name(node):
            return "_:b0" if isinstance(node, pyoxigraph.BlankNode) else node.value

        yield dataset, "sparql", lambda query: [tuple(map(name, r)) for r in store.query(query)]
        return
    if kind == "postgresql":
        source = postgres_database(request.getfixturevalue("postgres"), "shop", shop("REAL"))
        connection = pytest.importorskip("psycopg").connect(source, autocommit=True)
    else:
        connection = sqlite3.connect(source := sqlite_file(folder / "a.db", shop("REAL")))
    dataset = load_dataset(source, schema=SCHEMA)
    if kind == "triples":
        names = dataset.vocabulary
        rows = [*facts_of(dataset), *names.value_facts()]
        dataset = load_dataset(rows)
        connection.execute("CREATE TABLE facts (head TEXT, relation TEXT, tail TEXT)")
        connection.executemany("INSERT INTO facts VALUES (?, ?, ?)", rows)
    with closing(connection):
        yield dataset, "sql", lambda query: connection.execute(query).fetchall()


@pytest.fixture(scope="module", params=["sqlite", "postgresql", "triples", "oxigraph"])
def source(request, tmp_path_factory):
    with opened(request.param, tmp_path_factory.mktemp("source"), request) as found:
        yield found


def solutions(dataset, goals, binding):
    """By trying every fact."""
    if not goals:
        yield binding
        return
    goal, *rest = goals

    def value(term):
        if isinstance(term, Var):
            return binding[term]
        return term.value if isinstance(term, Real) else as_date(str(term)) or term

    if goal.predicate == NOT:
        holds = next(solutions(dataset, goal.parts[0].parts, binding), None) is None
    elif goal.is_comparison:
        holds = (value(goal.args[0]) == value(goal.args[1])) == (goal.predicate == "=")
    elif isinstance(goal, Builtin):
        holds = OPERATORS[goal.predicate](*map(value, goal.args))
    else:
        holds = False
        values = [
            (e, a, as_date(t) or as_number(t)) for e, a, t in dataset.vocabulary.value_facts()
        ]
        for head, relation, tail in [*facts_of(dataset), *values]:
            own, pairs = dict(binding), zip(goal.args, (head, tail), strict=True)
            if relation == goal.predicate and all(
                (own.setdefault(t, end) if isinstance(t, Var) else t) == end for t, end in pairs
            ):
                yield from solutions(dataset, rest, own)
    if holds:
        yield from solutions(dataset, rest, binding)


def heads(dataset, clause):
    found = solutions(dataset, clause.body, {})
    return {tuple(binding.get(term, term) for term in clause.head.args) for binding in found}


def random_rules(dataset, number):
    """Bodies that hold somewhere: they follow facts, with constants and tests of values."""
    rng, names, facts = random.Random(2), dataset.vocabulary, sorted(facts_of(dataset))
    facts = [fact for fact in facts if "_:b0" not in fact]
    rules = {}
    while len(rules) < number:
        body = [rng.choice(facts)]
        for _ in range(rng.randint(0, 3)):
            ends = {end for fact in body for end in fact[::2]}
            body.append(rng.choice([fact for fact in facts if ends & set(fact[::2])]))
        ends = sorted({end for fact in body for end in fact[::2]})
        terms = {end: end if rng.random() < 0.15 else Var(f"V{n}") for n, end in enumerate(ends)}
        goals = [Atom(relation, (terms[h], terms[t])) for h, relation, t in body]
        if (own := [f for f in names.value_facts() if f[0] in ends]) and rng.random() < 0.6:
            entity, attribute, text = rng.choice(own)
            other = rng.choice([fact for fact in own if fact[1] == attribute])[0]
            goals.append(Atom(attribute, (terms[entity], Var("A"))))
            bound = text if as_number(text) is None else Real(float(text))
            if other != entity:
                goals.append(Atom(attribute, (terms[other], bound := Var("B"))))
            goals.append(Builtin.of(rng.choice(list(OPERATORS)), Var("A"), bound))
        head = Atom(rng.choice(names.relations), tuple(terms[rng.choice(ends)] for _ in "XY"))
        try:
            rule = from_clause(Clause(head, tuple(goals)), names)
        except InputError:
            continue
        if rule.shape != "type":
            rules[rule] = None
    return list(rules)


def grounded(dataset, rule):
    graph, names = dataset.shown.graph, dataset.vocabulary.entities
    pairs = set()
    for rows, block, _ in Grounder(graph).sweep(plan(rule), np.arange(len(names)), Budget()):
        found = block.as_sparse().matrix().nonzero()
        pairs |= {(names[rows.start + h], names[t]) for h, t in zip(*found, strict=True)}
    return pairs


def run_of(dataset, rules):
    weighted = [WeightedRule(rule, Counts(1, 2, 2, 2, 1), "walk", (1, 1)) for rule in rules]
    return Run.of(dataset, RuleSet(dataset.vocabulary, weighted))


def test_each_relation_has_the_graphs_facts(source):
    dataset, language, ask = source
    ends = Var("X"), Var("Y")
    for name in dataset.vocabulary.relations:
        query = writer(dataset, language).query(Clause(Atom("q", ends), (Atom(name, ends),)))
        assert sorted(ask(query)) == sorted((h, t) for h, r, t in facts_of(dataset) if r == name)


def test_an_export_gives_the_new_facts_that_the_grounder_does(source):
    dataset, language, ask = source
    run = run_of(dataset, random_rules(dataset, 80))
    _, *queries = run.export(language).split("\n\n")
    telling = 0
    queries, checks = queries[: len(run.rule_set)], queries[len(run.rule_set) :]
    assert len(checks) == len(run.constraints())
    for each, query in zip(run.rule_set, queries, strict=True):
        clause = to_clause(rule := each.rule, dataset.vocabulary)
        known = {(h, t) for h, r, t in facts_of(dataset) if r == clause.head.predicate}
        derived = heads(dataset, clause) if rule.is_unary else grounded(dataset, rule)
        assert sorted(ask(query)) == sorted(derived - known), clause
        telling += bool(derived - known) and any(isinstance(g, Builtin) for g in clause.body)
    assert telling > 10


@pytest.mark.parametrize(
    "text",
    [
        "q(X) :- knows(X, Y), \\+ knows(Y, X).",
        "q(X, Y, Z) :- knows(X, Y), knows(X, Z), Y \\= Z.",
        "q(X, Y) :- knows(X, A), knows(A, B), boss(B, Y), \\+ (knows(X, C), boss(C, _), C \\= A).",
        "q(X, X) :- knows(X, _), \\+ price(X, _).",
        "q(X, Y) :- price(X, P), price(Y, P), knows(X, Y).",
        "q(X) :- price(X, P), \\+ (knows(X, Y), price(Y, Q), Q > P).",
        "q(X) :- price(X, P), P =:= 0.1.",
        "q(X) :- born(X, A), A =:= '2001-05-01'.",
        "q(X) :- born(X, A), A >= '2001-05-01T10:00:00'.",
    ],
)
def test_any_conjunctive_clause_is_a_query(source, text):
    dataset, language, ask = source
    for name in ("knows", "boss", "price", "born") * (language == "sparql"):
        text = text.replace(name, f"'http://x.org/m#{name}'")
    (clause,) = parse_clauses(text)
    assert (expected := heads(dataset, clause))
    assert sorted(ask(writer(dataset, language).query(clause))) == sorted(expected)


def test_a_query_does_not_pair_all_entities_of_one_kind():
    rows = [(f"t{n}", r, f"{r}{n % k}") for n in range(2000) for r, k in [("a", 2), ("b", 3)]]
    (clause,) = parse_clauses("q(X, Y) :- a(X, A), a(B, A), b(B, Y).")
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("CREATE TABLE facts (head, relation, tail)")
        connection.executemany("INSERT INTO facts VALUES (?, ?, ?)", rows)
        connection.set_progress_handler(lambda: True, 2_000_000)  # It then interrupts the query.
        query = writer(load_dataset(rows), "sql").query(clause)
        assert len(connection.execute(query).fetchall()) == 6000


def test_an_export_says_what_it_leaves_out(tmp_path):
    (tmp_path / "a.ttl").write_text("<urn:a> <urn:r> _:x, <urn:b> . <urn:b> <urn:s> <urn:a> .")
    dataset = load_dataset(tmp_path / "a.ttl").labelled({"urn:s": "s\\u000A}"})
    clauses = parse_clauses(
        "'urn:r'(X, Y) :- 'urn:s'(X, _). 'urn:r'(X, '_:b0') :- 'urn:s'(X, _)."
        " 'urn:r'(X, Y) :- 'urn:s'(X, Y)."
    )
    run = run_of(dataset, [from_clause(clause, dataset.vocabulary) for clause in clauses])
    about, query = run.export("sparql").split("\n\n")
    assert "1 rule of 3 with a variable free; 1 rule of 3 with a name that is no IRI" in about
    assert query.startswith("# Rule 3, confidence 0.50: ")
    assert "\\u" not in query


def test_what_no_query_stands_for_is_refused():
    dataset = load_dataset([("a", "r", "b")])
    with pytest.raises(InputError, match="'r' is no IRI; export sql"):
        writer(dataset, "sparql")
    for text, cause in [("q(X) :- r(Y, _).", "no fact binds X"), ("q(X) :- s(X, _).", "s/2")]:
        with pytest.raises(InputError, match=cause):
            writer(dataset, "sql").query(*parse_clauses(text))
