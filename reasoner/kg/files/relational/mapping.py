"""A database as a graph: its facts, its labels, and the schema that gives them again."""

import json
import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from reasoner.errors import InputError
from reasoner.kg.data.dataset import Dataset
from reasoner.kg.data.vocabulary import Triple
from reasoner.kg.files.relational import naming
from reasoner.kg.files.relational.cells import READERS, Cells
from reasoner.kg.files.relational.plan import DANGLING, End, Origin, TablePlan
from reasoner.kg.files.relational.planning import decide
from reasoner.kg.files.schema import Schema
from reasoner.tables.database import Database, Reference, Stored

_EMPTY = ("NULL", "\\N")  # as databases write it to files

_log = logging.getLogger(__name__)


class DirectMapping:
    """Of one database, with all that its schema leaves open decided."""

    def __init__(self, database: Database, schema: Schema) -> None:
        if schema.relations:
            raise schema.error(f"{database.source} has tables, so `relations` has no meaning")
        self.database, tables = database, dict(database.tables)
        if schema.is_of_a_run and schema.tables:
            tables = _as_in_the_run(database, schema)
        schema.check_names(schema.tables, tables, f"{database.source} has no table")
        self.empty = schema.content.get("empty", [] if database.dialect else list(_EMPTY))
        self.skipped = [n for n in tables if n in skipped_tables(schema) or not tables[n].columns]
        self.plans = {
            name: TablePlan(name, Cells(table, self.empty), schema.tables.get(name, {}))
            for name, table in tables.items()
            if name not in self.skipped
        }
        for name, plan in self.plans.items():
            schema.check_names(_named(plan.given), plan.cells.columns, f"{name} has no column")
            targets = [each["table"] for each in plan.given.get("foreign_keys", ())]
            schema.check_names(targets, tables, f"{database.source} has no table")
        naming.name_prefixes(self.plans, decide(self.plans, schema), schema)
        naming.name_relations(self.plans, schema)
        self.separator = naming.separator(self.plans, schema)
        self._ends: dict[tuple[str, End], Sequence[str]] = {}

    @cached_property
    def origins(self) -> dict[str, Origin]:
        """By relation."""
        found: dict[str, Origin] = {}
        for name, plan in self.plans.items():
            head = self.subject(plan)
            for each in plan.tails:
                found[plan.names[each]] = Origin(name, head, self.end(each), plan.both_ways)
            for column, role in plan.roles.items():
                if role.type != "skip":
                    prefix = role.prefix * (role.type == "category")
                    found[role.name] = Origin(name, head, End(role.type, (column,), prefix))
        return found

    def subject(self, plan: TablePlan) -> End:
        if plan.rows == "facts":
            return self.end(plan.references[0])
        return End("entity", plan.key, plan.prefix, plan.name)

    def end(self, reference: Reference) -> End:
        target = self.plans[reference.table]
        to = () if reference.to == target.key else reference.to
        return End("entity", reference.columns, target.prefix, target.name, to)

    def ends(self, table: str, end: End) -> Sequence[str]:
        """Each row's id or value, or `""`."""
        if (table, end) not in self._ends:
            self._ends[table, end] = self._spelled(self.plans[table].cells, end)
        return self._ends[table, end]

    def facts(self, relation: str) -> set[Triple]:
        table, head, tail, both_ways = self.origins[relation]
        pairs = zip(self.ends(table, head), self.ends(table, tail), strict=True)
        facts = {(h, relation, t) for h, t in pairs if h and t}
        return facts | {(t, r, h) for h, r, t in facts} if both_ways else facts

    def dataset(self, seed: int) -> Dataset:
        links, values = list[Triple](), list[Triple]()
        for relation, origin in self.origins.items():
            (values if origin.tail.type in READERS else links).extend(self.facts(relation))
        if not links:
            raise InputError(
                f"{self.database.source}: has no foreign key and no category with a fact, so there"
                " is no link to learn from; name some with --schema"
            )
        mirrored = {fact for fact in links if self.origins[fact[1]].both_ways}
        dataset = Dataset.from_facts(links, seed, values=values).with_pairs_together(mirrored)
        known = dataset.vocabulary.entity_ids
        labels = {name: label for name, label in self._labels() if label and name in known}
        return replace(dataset, schema=json.loads(json.dumps(self._schema()))).labelled(labels)

    def _spelled(self, cells: Cells, end: End) -> Sequence[str]:
        if end.type in READERS:
            strays = set((column := cells[end.columns[0]]).strays(end.type))
            return [cell if cell not in strays else "" for cell in column.cells]
        if not end.columns:
            return [f"{end.prefix}:{number}" for number in range(1, cells.size + 1)]
        rows, join = list(cells.rows(end.columns)), self.separator.join
        if not (end.to and end.table):
            return [f"{end.prefix}:{join(row)}" if all(row) else "" for row in rows]
        target = self.plans[end.table]
        ids = self.ends(end.table, self.subject(target))
        pairs = {p for p in zip(target.cells.rows(end.to), ids, strict=True) if p[1] and all(p[0])}
        if len(found := dict(pairs)) < len(pairs):
            raise InputError(
                f"{self.database.source}: a foreign key refers to {end.table}({', '.join(end.to)}),"
                " which does not tell its rows apart; correct it with --schema"
            )
        lost = f"{end.prefix}{DANGLING}:"
        return [found.get(row) or lost + join(row) if all(row) else "" for row in rows]

    def _labels(self) -> Iterator[tuple[str, str]]:
        for table, _, tail, _ in self.origins.values():
            if tail.type == "category":
                texts = self.plans[table].cells[tail.columns[0]].distinct
                yield from ((f"{tail.prefix}:{text}", _one_line(text)) for text in sorted(texts))
        for name, plan in self.plans.items():
            if plan.label:
                labels = (_one_line(" ".join(row)) for row in plan.cells.rows(plan.label))
                yield from zip(self.ends(name, self.subject(plan)), labels, strict=True)

    def _schema(self) -> dict[str, Any]:
        tables = {name: self._choices(plan) for name, plan in self.plans.items()}
        source = {
            "dialect": self.database.dialect,
            "relations": {name: origin.record() for name, origin in self.origins.items()},
            "primary_keys": {name: plan.cells.stored.key for name, plan in self.plans.items()},
            "columns": {name: _spellings(plan) for name, plan in self.plans.items()},
        }
        tables |= {name: {"rows": "skip"} for name in self.skipped}
        marks = {"separator": self.separator, "empty": self.empty}
        return marks | {"tables": tables, "source": source}

    def _choices(self, plan: TablePlan) -> dict[str, Any]:
        def filled(**parts: Any) -> dict[str, Any]:
            return {key: value for key, value in parts.items() if value}

        keys = [
            filled(
                columns=each.columns,
                table=each.table,
                to=self.end(each).to,
                name=each in plan.tails and plan.names[each],
            )
            for each in plan.references
        ]
        columns = {
            column: filled(
                type=role.type,
                name=role.type != "skip" and role.name,
                prefix=role.type == "category" and role.prefix,
            )
            for column, role in plan.roles.items()
        }
        own: dict[str, Any] = {"prefix": plan.prefix, "label": plan.label}
        if plan.rows == "facts":
            is_loop = len({each.table for each in plan.references}) < len(plan.references) == 2
            own = {"both_ways": plan.both_ways} if is_loop else {}
        return {"rows": plan.rows, "key": plan.key, **own, "foreign_keys": keys, "columns": columns}


def skipped_tables(schema: Schema) -> set[str]:
    return {name for name, table in schema.tables.items() if table.get("rows") == "skip"}


def _spellings(plan: TablePlan) -> dict[str, dict[str, Any]]:
    """What a query must know of each column, to read its cells as we did."""
    found = {}
    for name, column in plan.cells.columns.items():
        kind = plan.roles[name].type if name in plan.roles else ""
        found[name] = {
            "declared": column.declared,
            "required": name in plan.cells.stored.required,
            "is_truth": bool(column.counts) and column.counts.keys() <= {"true", "false"},
            "gaps": sorted(column.gaps),
            "strays": column.strays(kind) if kind in READERS else [],
            "has_points": column.has_points,
            "has_zones": kind == "date" and any(set(c[16:]) & set("Z+-") for c in column.counts),
        }
    return found


def _named(table: dict[str, Any]) -> list[str]:
    """The columns that a table's part of a schema names."""
    foreign = [column for each in table.get("foreign_keys", ()) for column in each["columns"]]
    return [*table.get("key", ()), *table.get("label", ()), *foreign, *table.get("columns", ())]


def _as_in_the_run(database: Database, schema: Schema) -> dict[str, Stored]:
    """Just the run's tables and columns. Those that the new data lacks are empty."""
    given, tables = dict(database.tables), {}
    if len(given) == 1 == len(schema.tables):
        given = dict(zip(schema.tables, given.values(), strict=True))
    for name, table in schema.tables.items():
        own = given.get(name, Stored({}))
        keys = (each for t in schema.tables.values() for each in t.get("foreign_keys", ()))
        named = _named(table) + [c for k in keys if k["table"] == name for c in k.get("to", ())]
        lacking = [column for column in named if column not in own.columns]
        if lacking and own.columns:
            _log.warning("warning: %s: %s has no column %s", database.source, name, lacking[0])
        columns = {c: cells for c, cells in own.columns.items() if c in named}
        tables[name] = replace(own, columns=columns | {c: [""] * len(own) for c in lacking})
    if new := sorted(given.keys() - tables.keys()):
        _log.warning("warning: %s: the run has no table %s", database.source, ", ".join(new))
    return tables


def _one_line(text: str) -> str:
    return " ".join(text.split())
