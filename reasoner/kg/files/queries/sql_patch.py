"""Changes of facts as SQL statements on the user's own tables."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from reasoner.kg.data.dataset import Dataset
from reasoner.kg.data.values import as_number, shown
from reasoner.kg.data.vocabulary import Triple
from reasoner.kg.files.queries.sql import ROLES, Sql
from reasoner.kg.files.relational.cells_of_facts import cells_of, origins_of
from reasoner.kg.files.relational.plan import End
from reasoner.tables.sql import row_order, table

Cells = dict[str, Any]

_BYTES = re.compile("(?:[0-9A-F]{2})+")  # as an id spells them


class Unfit(Exception):
    """The schema cannot hold a change."""


class SqlPatch:
    """`dataset` is the graph after the changes. What cannot be applied is in `unfit`, with why."""

    def __init__(
        self, dataset: Dataset, added: Sequence[Triple], removed: Sequence[Triple]
    ) -> None:
        self._sql, self._origins = Sql(dataset), origins_of(dataset)
        self._schema, self._names = dataset.schema or {}, dataset.vocabulary
        self._added, self._removed = dict.fromkeys(added), dict.fromkeys(removed)
        self._tails = defaultdict[tuple[str, str], list[str]](list)  # in the source
        heads, names = {fact[0] for fact in (*added, *removed)}, self._names
        for fact in (*names.decode(dataset.usable), *names.value_facts(), *removed):
            if fact[0] in heads and fact not in self._added:
                self._tails[fact[:2]].append(fact[2])
        self.unfit: dict[Triple, str] = {}

    def statements(self) -> list[str]:
        groups = defaultdict[object, list[Triple]](list)  # of the changes to one row
        for fact in (*self._removed, *self._added):
            own = self._origins.get(fact[1])
            if own and not own.both_ways and not self._is_link(own.table):
                groups[own.table, fact[0]].append(fact)
            else:
                groups[fact].append(fact)
        found = []
        for key, facts in groups.items():
            try:
                steps = self._of_link(facts[0]) if key == facts[0] else self._of_row(facts)
                found += [self._sql.text(each) for each in steps]
            except Unfit as cause:
                self.unfit |= dict.fromkeys(facts, str(cause))
        return found

    def _is_link(self, name: str) -> bool:
        about = self._schema["tables"][name]
        subject = about["foreign_keys"][0]["columns"] if about["rows"] == "facts" else about["key"]
        return set(about["key"]) != set(subject)

    def _of_link(self, fact: Triple) -> list[Any]:
        if not self._origins:
            rows, cells = table("facts", ROLES), dict(zip(ROLES, fact, strict=True))
            same = (rows.c[column] == cell for column, cell in cells.items())
            new = sa.insert(rows).values({c: sa.literal(cell) for c, cell in cells.items()})
            return [new if fact in self._added else rows.delete().where(*same)]
        name, head, tail, both_ways = self._origins[fact[1]]
        cells, rows = self._cells(head, fact[0]), self._table(name)
        _merge(cells, self._cells(tail, fact[2]))
        if fact in self._added:
            self._check_required(name, cells)
            if both_ways and set(self._schema["source"]["primary_keys"][name]) == {*head.columns}:
                return self._of_pair(fact, cells)
            is_mirror = both_ways and fact[::-1] < fact
            return [] if is_mirror else [sa.insert(rows).values(self._literals(name, cells))]
        if len(self._relations_of(name)) > 1:
            raise Unfit(f"its row in {name} holds other facts too")
        return [rows.delete().where(*self._matches(rows, name, cells))]

    def _of_pair(self, fact: Triple, cells: Cells) -> list[Any]:
        """A new link that goes both ways, and whose first end is a key: an end with no other."""
        name, head, tail, _ = self._origins[relation := fact[1]]
        for end, other in sorted([fact[::2], fact[::-2]]):
            stays = any((end, relation, each) in self.unfit for each in self._tails[end, relation])
            if self._changed(end, relation) == [other] and not stays:
                key = self._cells(head, end)
                return self._upsert(name, key, cells) if end == fact[0] else []
        raise Unfit(f"{name}.{tail.columns[0]} holds one value in a row")

    def _of_row(self, facts: list[Triple]) -> list[Any]:
        """The row gets the cells that its facts need. A change that does not fit stops no other."""
        entity, (name, head, _, _) = facts[0][0], self._origins[facts[0][1]]
        key = self._cells(head, entity)
        relations = [each for each in self._relations_of(name) if not self._origins[each].both_ways]
        tails = {relation: self._tails[entity, relation] for relation in relations}
        has_row = any(tails.values()) or entity in self._names.display_names
        is_entity = self._schema["tables"][name]["rows"] == "entities"
        if is_entity and not has_row:
            raise Unfit(f"{name} has no such row")
        before = self._row(name, key, tails)
        changed = list(dict.fromkeys(fact[1] for fact in facts))
        for together in [changed, *([relation] for relation in changed if len(changed) > 1)]:
            own = [fact for fact in facts if fact[1] in together]
            wanted = tails | {r: self._changed(entity, r) for r in together}
            try:
                self._row(name, key, wanted, checked=together)
            except Unfit as cause:
                self.unfit |= dict.fromkeys(own, str(cause))
            else:
                tails = wanted
                self.unfit = {fact: why for fact, why in self.unfit.items() if fact not in own}
                if together is changed:
                    break
        after = self._row(name, key, tails)
        cells = {c: after.get(c) for c in before | after if before.get(c) != after.get(c)}
        if not cells:
            return []
        if is_entity or before != key:
            return [self._update(name, key, cells)]
        self._check_required(name, after)
        return self._upsert(name, key, after)

    def _update(self, name: str, key: Cells, cells: Cells) -> Any:
        matches = self._matches(rows := self._table(name), name, key)
        return rows.update().where(*matches).values(self._literals(name, cells))

    def _upsert(self, name: str, key: Cells, cells: Cells) -> list[Any]:
        """For a row that gives no fact, and so may be there or not."""
        matches = self._matches(rows := self._table(name), name, key)
        is_absent = (
            ~sa.select(sa.literal(1)).select_from(rows).where(*matches).correlate(None).exists()
        )
        row = sa.select(*self._literals(name, cells).values()).where(is_absent)
        update = self._update(name, key, {c: cell for c, cell in cells.items() if c not in key})
        return [update, sa.insert(rows).from_select(list(cells), row)]

    def _changed(self, entity: str, relation: str) -> list[str]:
        kept = [
            t for t in self._tails[entity, relation] if (entity, relation, t) not in self._removed
        ]
        return kept + [fact[2] for fact in self._added if fact[:2] == (entity, relation)]

    def _row(
        self, name: str, key: Cells, tails: dict[str, list[str]], checked: Sequence[str] = ()
    ) -> Cells:
        """The cells that give just these tails. The `checked` relations' tails must fit them."""
        cells = dict(key)
        for relation, own in tails.items():
            end = self._origins[relation].tail
            if len(own) > 1 and relation in checked:
                raise Unfit(f"{name}.{end.columns[0]} holds one value in a row")
            if own and (relation in checked or cells_of(end, own[0], self._schema["separator"])):
                _merge(cells, self._cells(end, own[0]))
        for relation, own in tails.items() if checked else ():
            columns = self._origins[relation].tail.columns
            if not own and cells.keys() >= set(columns):
                raise Unfit(f"{name}.{columns[0]} is also part of its key, or of another fact")
            if not own and relation in checked:
                self._check_required(name, cells, columns)
        return cells

    def _cells(self, end: End, name: str) -> Cells:
        number = as_number(name) if end.type == "number" else None
        value = name if number is None else shown(number, False)
        if (cells := cells_of(end, value, self._schema["separator"])) is None:
            raise Unfit(f"{name} is no key that {', '.join(end.columns) or 'a row'} can hold")
        return cells

    def _check_required(self, name: str, cells: Cells, among: Sequence[str] | None = None) -> None:
        for column, about in self._schema["source"]["columns"][name].items():
            if about["required"] and column not in cells and (among is None or column in among):
                raise Unfit(f"{name}.{column} cannot be empty")

    def _matches(self, rows: sa.TableClause, name: str, key: Cells) -> list[Any]:
        if "" not in key:
            return [
                self._sql.spelled(rows, name, column) == cell
                if isinstance(cell, str)
                else sa.cast(rows.c[column], sa.Double) == cell
                for column, cell in key.items()
            ]
        if self._sql.dialect != "sqlite" or self._schema["source"]["primary_keys"][name]:
            raise Unfit(f"{name} has no key by which its row can be found")
        (place,) = row_order("sqlite", ())
        others = sa.select(place).select_from(rows).order_by(place).correlate(None)
        return [place == others.limit(1).offset(int(key[""]) - 1).scalar_subquery()]

    def _literals(self, name: str, cells: Cells) -> dict[str, Any]:
        found: Cells = {
            c: sa.null() if cell is None else sa.literal(cell) for c, cell in cells.items()
        }
        columns = self._schema["source"]["columns"][name]
        for column, cell in cells.items() if self._sql.dialect == "sqlite" else ():
            if columns[column]["declared"] == "other" and _BYTES.fullmatch(str(cell)):
                found[column] = sa.literal_column(f"X'{cell}'")
        return found

    def _relations_of(self, name: str) -> list[str]:
        return [relation for relation, origin in self._origins.items() if origin.table == name]

    def _table(self, name: str) -> sa.TableClause:
        return table(name, self._schema["source"]["columns"][name])


def _merge(cells: Cells, more: Cells) -> None:
    for column, cell in more.items():
        own = cells.setdefault(column, cell)
        # A number is text in an id.
        if own != cell and not (type(own) is str and as_number(own) == cell):
            raise Unfit(f"{column} is also part of its key, or of another fact")
