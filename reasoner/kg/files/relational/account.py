"""Tells which graph was made of a database, and what did not fit into it."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator

from reasoner.kg.files.relational.cells import READERS
from reasoner.kg.files.relational.mapping import DirectMapping
from reasoner.kg.files.relational.plan import TablePlan
from reasoner.runtime.wording import counted
from reasoner.tables.table import listed

_SHOWN = 3  # examples

_log = logging.getLogger(__name__)


def report(mapping: DirectMapping) -> None:
    source, tables = mapping.database.source, counted(len(mapping.plans), "table")
    _log.info("%s: %s become this graph, which --schema can correct", source, tables)
    for plan in mapping.plans.values():
        if plan.cells.size and _log.isEnabledFor(logging.INFO):
            _log.info("%s", "\n".join(_lines(mapping, plan)))
    if idle := [*mapping.skipped, *(n for n, plan in mapping.plans.items() if not plan.cells.size)]:
        _log.info("  skipped or empty: %s", listed(idle))
    for plan in mapping.plans.values():
        for fault in _faults(mapping, plan):
            _log.warning("warning: %s: %s", source, fault)


def _lines(mapping: DirectMapping, plan: TablePlan) -> Iterator[str]:
    def proposed(part: object) -> str:
        return " (proposed)" * (part in plan.proposed)

    head, rows = mapping.subject(plan), counted(plan.cells.size, "row")
    if plan.rows == "facts":
        about = (
            f"facts about {head.prefix}, by {listed(head.columns)}{proposed(plan.references[0])}"
        )
    else:
        example = next(filter(None, mapping.ends(plan.name, head)), "")
        key = f"key {listed(plan.key)}{proposed(None)}" if plan.key else "no key, so numbered"
        about = f"entities such as {listed([example])}; {key}"
        about += f"; label {listed(plan.label)}" * bool(plan.label)
    yield f"  {listed([plan.name])}: {rows}; {about}"
    references = {plan.names[each]: each for each in plan.tails}
    for name, (table, _, tail, both_ways) in mapping.origins.items():
        if table == plan.name:
            size = counted(len(mapping.facts(name)), "value" if tail.type in READERS else "link")
            kind = (
                f"category {tail.prefix}" if tail.type == "category" else tail.prefix or tail.type
            )
            back = ", each row read both ways" * both_ways
            origin = listed(tail.columns) + proposed(references.get(name, name))
            yield f"    {name}({head.prefix}, {kind}): {size} from {origin}{back}"
    left_out = defaultdict(list)
    for column, role in plan.roles.items():
        if role.type == "skip":
            left_out[role.why or "the schema says so"].append(column)
    for why, columns in left_out.items():
        yield f"    left out, since {why}: {listed(columns)}"


def _faults(mapping: DirectMapping, plan: TablePlan) -> Iterator[str]:
    cells, name = plan.cells, plan.name
    if plan.key and plan.rows == "entities":
        keys, place = cells.counts(plan.key), f"{name}({listed(plan.key)})"
        if lacking := cells.size - keys.total():
            yield f"{place}: left out {counted(lacking, 'row')} whose key is empty"
        if twice := [key for key, count in keys.items() if count > 1]:
            yield f"{place}: rows that share a key are one entity: {_some(twice, 'key')}"
    for columns, table, to in plan.references:
        own, target = cells.counts(columns), mapping.plans[table].cells
        if target.size and (lost := [key for key in own if key not in target.counts(to)]):
            yield (
                f"{name}({listed(columns)}) dangles in {counted(sum(own[k] for k in lost), 'row')},"
                f" whose facts are kept; {table} lacks {_some(lost, 'key')}"
            )
    for title, role in plan.roles.items():
        column = cells[title]
        if role.type in READERS and (strays := column.strays(role.type)):
            size = counted(sum(column.counts[cell] for cell in strays), "cell")
            yield f"{name}.{title}: left out {size} without a {role.type}: {_few(strays)}"
        elif title not in plan.given.get("columns", ()) and column.misspelled:
            yield (
                f"{name}.{title}: {column.misspelled} is read as text; a number is written as"
                " 1234.5, and a date as 2001-12-31"
            )


def _some(keys: list[tuple[str, ...]], noun: str) -> str:
    return f"{counted(len(keys), noun)}, such as {_few('/'.join(key) for key in keys)}"


def _few(texts: Iterable[str]) -> str:
    return listed(sorted(texts)[:_SHOWN])
