"""A clause as SPARQL, over a graph whose names are IRIs."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from textwrap import indent

from pyoxigraph import Literal, NamedNode

from reasoner.errors import InputError
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.data.values import as_date, shown
from reasoner.kg.data.vocabulary import Triple
from reasoner.kg.files.queries.body import Planner, Stage, number
from reasoner.kg.files.rdf import XSD
from reasoner.logic.goals import negated
from reasoner.logic.terms import DIFFERENT, EQUAL, Clause, Real, Term, Var, variables

_TESTS = {"=<": "<=", "=:=": "=", "=\\=": "!=", EQUAL: "=", DIFFERENT: "!="}
# A literal counts by its text, whatever its type. One that is no value leaves {value} unbound.
_NUMBER = """\
BIND(xsd:double(STR({literal})) AS {value})
FILTER(ABS({value}) < xsd:double("INF"))"""
_DATE = """\
BIND(REPLACE(STR({literal}), " ", "T") AS {literal}_day)
BIND(IF(CONTAINS({literal}_day, "T"), {literal}_day,
  CONCAT(SUBSTR({literal}_day, 1, 10), "T00:00:00", SUBSTR({literal}_day, 11))) AS {literal}_time)
BIND(xsd:dateTime(CONCAT({literal}_time,
  IF(REGEX({literal}_time, "(Z|[-+]..:..)$"), "", "Z"))) AS {value})
FILTER(BOUND({value}))"""


class Sparql:
    comment = "#"

    def __init__(self, dataset: Dataset) -> None:
        self._planner = Planner(dataset)
        self._names = dataset.vocabulary
        self._mixed = (dataset.schema or {}).get("source", {}).get("with_literals", ())
        try:
            for name in (*self._names.relations, *self._names.values.ids):
                _iri(name)
        except InputError as error:
            raise InputError(f"SPARQL is for a graph of IRIs, and {error}; export sql") from None

    @property
    def about(self) -> list[str]:
        return ["They read the default graph, which should be the union of any named ones."]

    def query(self, clause: Clause, only_new: bool = False) -> str:
        """As `Sql.query`."""
        self._numbers, head = count(1), clause.head
        titles = [f"?argument_{place}" for place, _ in enumerate(head.args, 1)]
        titles = ["?head", "?tail"] if len(titles) == 2 else titles
        own = {v: f"?v{next(self._numbers)}" for v in variables(clause.body)}
        own |= {v: titles[head.args.index(v)] for v in variables([head])}
        *early, last = self._planner.stages(clause.body, variables([head]))
        lines, bound = list[str](), list[Var]()
        for stage in early:
            lines += self._patterns(stage, own, bound)
            lines = ["{", indent(_select([own[v] for v in stage.kept], lines), "  "), "}"]
            bound = stage.kept
        lines += self._patterns(last, own, bound)
        ends = [self._term(term, own, False) for term in head.args]
        if only_new:
            lines.append(f"FILTER NOT EXISTS {{ {ends[0]} {_iri(head.predicate)} {ends[1]} }}")
        cells = [t if t == end else f"({end} AS {t})" for end, t in zip(ends, titles, strict=True)]
        text = _select(cells or ["(1 AS ?argument_1)"], lines)
        has_values = "xsd:d" in text
        return f"PREFIX xsd: {_iri(XSD)}\n" * has_values + text

    def addition(self, fact: Triple) -> str:
        head, relation, tail = _iri(fact[0]), _iri(fact[1]), fact[2]
        if (kind := self._names.values.ids.get(fact[1])) is None:
            return f"INSERT DATA {{ {head} {relation} {_iri(tail)} }} ;"
        if self._names.values.attributes[kind].is_date:
            tail = str(shown(as_date(tail) or 0.0, True))
            datatype = "dateTime" if "T" in tail else "date"
        else:
            datatype = "double" if "e" in tail.lower() else "decimal" if "." in tail else "integer"
        literal = Literal(tail, datatype=NamedNode(XSD + datatype))
        return f"INSERT DATA {{ {head} {relation} {literal} }} ;"

    def removal(self, fact: Triple) -> str:
        """From the default graph and from each named one. A value goes in any spelling."""
        subject, kind = f"{_iri(fact[0])} {_iri(fact[1])}", self._names.values.ids.get(fact[1])
        if kind is None:
            triple, test = f"{subject} {_iri(fact[2])}", ""
        else:
            is_date = self._names.values.attributes[kind].is_date
            value = self._term(fact[2] if is_date else Real(float(fact[2])), {}, True)
            reading = (_DATE if is_date else _NUMBER).format(literal="?cell", value="?value")
            triple, test = f"{subject} ?cell", f"\n{reading}\nFILTER(?value = {value})"
        patterns = triple, f"GRAPH ?graph {{ {triple} }}"
        return "\n".join(f"DELETE {{ {p} }} WHERE {{ {p} .{test} }} ;" for p in patterns)

    def _patterns(
        self, stage: Stage, own: Mapping[Var, str], given: Sequence[Var]
    ) -> Iterator[str]:
        bound = list(given)
        for atom in stage.atoms:
            head, relation = self._term(atom.args[0], own, False), _iri(atom.predicate)
            if (kind := self._names.values.ids.get(atom.predicate)) is None:
                yield f"{head} {relation} {(tail := self._term(atom.args[1], own, False))} ."
                yield from [f"FILTER(!isLiteral({tail}))"] * (atom.predicate in self._mixed)
            else:
                tail, literal = self._term(term := atom.args[1], own, True), self._fresh()
                value = tail if isinstance(term, Var) and term not in bound else self._fresh()
                reading = _DATE if self._names.values.attributes[kind].is_date else _NUMBER
                yield f"{head} {relation} {literal} ."
                yield reading.format(literal=literal, value=value)
                yield from [f"FILTER({value} = {tail})"] * (value != tail)
            bound += variables([atom])
        for goal in stage.conditions:
            if (inner := negated(goal)) is not None:
                denied = self._planner.single(inner, bound)
                lines = "\n".join(self._patterns(denied, own, bound))
                yield f"FILTER NOT EXISTS {{\n{indent(lines, '  ')}\n}}"
            else:
                left, right = (self._term(term, own, not goal.is_comparison) for term in goal.args)
                yield f"FILTER({left} {_TESTS.get(goal.predicate, goal.predicate)} {right})"

    def _term(self, term: Term, own: Mapping[Var, str], is_value: bool) -> str:
        if isinstance(term, Var):
            return own[term]
        if not is_value:
            return _iri(str(term))
        if not isinstance(term, str):
            return f"xsd:double({Literal(str(shown(number(term), False)))})"
        moment = str(shown(as_date(term) or 0.0, True))
        return f"xsd:dateTime({Literal(moment + 'T00:00:00' * ('T' not in moment) + 'Z')})"

    def _fresh(self) -> str:
        return f"?v{next(self._numbers)}"


def _select(cells: Sequence[str], lines: Sequence[str]) -> str:
    body = indent("\n".join(lines), "  ")
    return f"SELECT DISTINCT {' '.join(cells)} WHERE {{\n{body}\n}}"


def _iri(name: str) -> str:
    try:
        return str(NamedNode(name))
    except ValueError:
        raise InputError(f"{name!r} is no IRI") from None
