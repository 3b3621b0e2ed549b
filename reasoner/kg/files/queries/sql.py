"""A clause as SQL. It first names the facts of each relation, and then joins those."""

import operator
import re
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

import sqlalchemy as sa

from reasoner.kg.data.dataset import Dataset
from reasoner.kg.data.values import as_date, shown
from reasoner.kg.files.queries.body import Planner, Stage, number
from reasoner.kg.files.relational.plan import DANGLING, End, Origin
from reasoner.kg.files.relational.words import snake, unused
from reasoner.logic.goals import negated
from reasoner.logic.terms import DIFFERENT, EQUAL, Atom, Clause, Term, Var, variables
from reasoner.tables.sql import row_order, table

Expression = sa.ColumnElement[Any]

_TESTS = {
    "<": operator.lt,
    "=<": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=:=": operator.eq,
    "=\\=": operator.ne,
    EQUAL: operator.eq,
    DIFFERENT: operator.ne,
}
ROLES = ("head", "relation", "tail")


class Sql:
    """Over the tables that a graph was made of, or else over one table of its facts."""

    comment = "--"

    def __init__(self, dataset: Dataset) -> None:
        self._planner = Planner(dataset)
        self._names, self._schema = dataset.vocabulary, dataset.schema or {}
        self._tables = self._schema.get("tables", {})
        self._source = self._schema["source"] if self._tables else {}
        self.dialect = self._source.get("dialect") or "sqlite"

    @property
    def about(self) -> list[str]:
        if not self._tables:
            return ["They are for SQLite, and read a table facts(head, relation, tail) of text."]
        ids = "An entity is a prefix for its table, a colon, and the cells of its key with"
        ids += f" {self._schema['separator']!r} between them."
        if self._source["dialect"]:
            return [f"They are for {self.dialect}.", ids]
        return ["They are for SQLite, with each table under its name and in its order.", ids]

    def query(self, clause: Clause, only_new: bool = False) -> str:
        """The distinct heads that its body gives; with `only_new`, those that are no facts.

        The columns are `head` and `tail`, or for another arity `argument_1` and so on.
        """
        self._facts: dict[str, sa.CTE] = {}
        self._taken = {name.lower() for name in self._tables or ["facts"]}
        *early, last = self._planner.stages(clause.body, variables([clause.head]))
        bound: dict[Var, Expression] = {}
        for stage in early:
            select, bound = self._joined(stage, bound)
            kept = [bound[v].label(f"v{at}") for at, v in enumerate(stage.kept, 1)]
            step = select.add_columns(*kept).distinct().cte(self._name("step"))
            bound = dict(zip(stage.kept, step.c, strict=True))
        select, bound = self._joined(last, bound)
        cells = [
            bound[t] if isinstance(t, Var) else sa.literal(t) for t in clause.head.args or (1,)
        ]
        titles = ROLES[::2] if len(cells) == 2 else [f"argument_{n + 1}" for n in range(len(cells))]
        select = select.add_columns(*(c.label(t) for c, t in zip(cells, titles, strict=True)))
        if only_new:
            return self.text(select.except_(sa.select(self._relation(clause.head.predicate))))
        return self.text(select.distinct())

    def text(self, query: sa.ClauseElement) -> str:
        # Under another style of parameters, each % in a name would be doubled.
        kind: Any = sa.URL.create(self.dialect).get_dialect()
        dialect = kind(paramstyle="named")
        return f"{query.compile(dialect=dialect, compile_kwargs={'literal_binds': True})};"

    def _joined(
        self, stage: Stage, given: Mapping[Var, Expression], is_inner: bool = False
    ) -> tuple[sa.Select[Any], dict[Var, Expression]]:
        """A query that lacks only its columns, and where it has each variable."""
        bound, conditions = dict(given), []
        sources = [] if is_inner else [c.table for c in given.values()][:1]
        for atom in stage.atoms:
            sources.append(facts := self._relation(atom.predicate).alias(self._name("f")))
            is_value = False, atom.predicate in self._names.values.ids
            for term, cell, holds_value in zip(atom.args, facts.c, is_value, strict=True):
                if isinstance(term, Var) and term not in bound:
                    bound[term] = cell
                else:
                    conditions.append(cell == self._term(term, bound, holds_value))
        for goal in stage.conditions:
            if (inner := negated(goal)) is not None:
                conditions.append(~self._exists(inner, bound))
            else:
                sides = (self._term(term, bound, not goal.is_comparison) for term in goal.args)
                conditions.append(_TESTS[goal.predicate](*sides))
        select = sa.select().select_from(*sources).where(*conditions)
        return select.correlate_except(*sources or [None]) if is_inner else select, bound

    def _exists(self, body: Sequence[Atom], bound: Mapping[Var, Expression]) -> Expression:
        stage = self._planner.single(body, bound)
        return self._joined(stage, bound, True)[0].add_columns(sa.literal(1)).exists()

    def _term(self, term: Term, bound: Mapping[Var, Expression], is_value: bool) -> Expression:
        if isinstance(term, Var):
            return bound[term]
        if not is_value:
            return sa.literal(term)
        if isinstance(term, str):
            return self._moment(sa.literal(shown(as_date(term) or 0.0, True)), False)
        return sa.literal(shown(number(term), False))

    def _relation(self, name: str) -> sa.CTE:
        """Its heads and tails. `DISTINCT` also has SQLite index them for the joins."""
        if name not in self._facts:
            select = self._of_table(name) if self._tables else self._of_facts(name)
            self._facts[name] = select.distinct().cte(self._name(f"{_word(name)}_facts"))
        return self._facts[name]

    def _of_facts(self, name: str) -> sa.Select[Any]:
        head, relation, tail = table("facts", ROLES).c
        value: Expression = tail
        if (kind := self._names.values.ids.get(name)) is not None:
            is_date = self._names.values.attributes[kind].is_date
            value = self._moment(tail, False) if is_date else sa.cast(tail, sa.Double)
        return sa.select(head, value.label("tail")).where(relation == name)

    def _of_table(self, relation: str) -> sa.Select[Any]:
        name, head, tail, both_ways = Origin.of(self._source["relations"][relation])
        rows: sa.FromClause = (own := self._rows(name))
        cells, conditions = [], dict[str, Expression]()
        for role, end in (("head", head), ("tail", tail)):
            conditions |= {c: self._is_filled(own, name, c, end) for c in end.columns}
            if end.type in ("number", "date"):
                cell = self._value(own, name, end)
            elif end.to and end.table:
                rows, cell = self._looked_up(rows, own, name, end, end.table)
            else:
                cell = self._id(own, name, end.prefix, end.columns)
            cells.append(cell.label(role))
        select = sa.select(*cells).select_from(rows).where(*conditions.values())
        if not both_ways:
            return select
        pairs = select.cte(self._name("pairs"))
        both = sa.union_all(sa.select(pairs), sa.select(pairs.c.tail, pairs.c.head))
        return sa.select(both.subquery(self._name("both_ways")))

    def _rows(self, name: str) -> sa.FromClause:
        """Where it has no key, with each row's number as its last column."""
        rows, own = table(name, self._source["columns"][name]), self._tables[name]
        if own["key"] or own["rows"] != "entities":
            return rows
        order = [rows.c[column] for column in self._source["primary_keys"][name]]
        place = sa.func.row_number().over(order_by=order or row_order(self.dialect, rows.c))
        title = unused("row_number", {column.lower() for column in rows.c.keys()})  # noqa: SIM118
        return sa.select(rows, place.label(title)).subquery(self._name("numbered"))

    def _looked_up(
        self, rows: sa.FromClause, own: sa.FromClause, name: str, end: End, target: str
    ) -> tuple[sa.FromClause, Expression]:
        """For a foreign key that refers to other columns than the key."""
        other, key = self._rows(target).alias(self._name("t")), self._tables[target]["key"]
        pairs = zip(end.columns, end.to, strict=True)
        same = [self.spelled(own, name, a) == self.spelled(other, target, b) for a, b in pairs]
        same += [self._is_filled(other, target, column, end) for column in key]
        found = self._id(other, target, end.prefix, key)
        lost = self._id(own, name, end.prefix + DANGLING, end.columns)
        return rows.outerjoin(other, sa.and_(*same)), sa.func.coalesce(found, lost)

    def _id(self, rows: sa.FromClause, name: str, prefix: str, key: Sequence[str]) -> Expression:
        cells = [self.spelled(rows, name, column) for column in key]
        first, *rest = cells or [sa.cast(list(rows.c)[-1], sa.Text)]
        start = sa.literal(f"{prefix}:", sa.Text) + first
        return reduce(lambda text, cell: text + self._schema["separator"] + cell, rest, start)

    def spelled(self, rows: sa.FromClause, name: str, column: str) -> Expression:
        cell, about = rows.c[column], self._source["columns"][name][column]
        if about["declared"] == "other" and self.dialect == "sqlite":
            return sa.func.hex(cell, type_=sa.Text)
        if about["is_truth"] and not self._source["dialect"]:  # SQLite stores a frame's as 1 and 0.
            text = sa.cast(cell, sa.Text)
            return sa.case({"1": "true", "0": "false"}, value=text, else_=text)
        if about["has_points"]:
            whole = sa.cast(sa.cast(cell, sa.Numeric), sa.BigInteger)
            return sa.cast(self._guarded(whole, rows, name, column, End("entity", ())), sa.Text)
        return sa.cast(cell, sa.Text)

    def _value(self, rows: sa.FromClause, name: str, end: End) -> Expression:
        cell, about = rows.c[column := end.columns[0]], self._source["columns"][name][column]
        if end.type == "date":
            value = self._moment(cell, about["has_zones"])
        else:  # By way of its text, a float of four bytes stays 0.1.
            value = sa.cast(cell if self.dialect == "sqlite" else sa.cast(cell, sa.Text), sa.Double)
        return self._guarded(value, rows, name, column, end)

    def _guarded(
        self, cast: Expression, rows: sa.FromClause, name: str, column: str, end: End
    ) -> Expression:
        """A database may cast a cell before it has seen that the row is not wanted."""
        if self.dialect == "sqlite" or self._is_typed(name, column, end):
            return cast
        return sa.case((self._is_filled(rows, name, column, end), cast))

    def _is_filled(self, rows: sa.FromClause, name: str, column: str, end: End) -> Expression:
        if self.dialect != "sqlite" and self._is_typed(name, column, end):
            return rows.c[column].is_not(None)
        text, gaps = sa.cast(rows.c[column], sa.Text), self._gaps(name, column, end)
        return text.not_in(["", *gaps]) if gaps else text != ""

    def _is_typed(self, name: str, column: str, end: End) -> bool:
        declared = self._source["columns"][name][column]["declared"]
        return declared in ("number", "date") and not self._gaps(name, column, end)

    def _gaps(self, name: str, column: str, end: End) -> list[str]:
        about = self._source["columns"][name][column]
        return about["gaps"] + about["strays"] * (end.type in ("number", "date"))

    def _moment(self, cell: Expression, has_zone: bool) -> Expression:
        if self.dialect == "sqlite":
            return sa.func.julianday(cell)
        moment = sa.cast(cell, sa.DateTime(has_zone))
        return sa.extract("epoch", moment) if self.dialect == "postgresql" else moment

    def _name(self, wanted: str) -> str:
        """One that hides no table."""
        self._taken.add(name := unused(wanted, self._taken))
        return name


def _word(relation: str) -> str:
    """Short and plain, since databases cut long names."""
    return re.sub("[^a-z0-9_]", "", snake(re.split("[/#]", relation)[-1]))[:40].lstrip(
        "0123456789_"
    )
