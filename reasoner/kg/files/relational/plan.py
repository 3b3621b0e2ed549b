"""The part that each table and each column plays in the graph."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from reasoner.kg.files.relational import words
from reasoner.kg.files.relational.cells import Cells
from reasoner.tables.database import Reference

DANGLING = "?"  # ends the prefix of a row that is missing, and whose key is not known


@dataclass
class Role:
    """Of a column that is in no key."""

    type: str  # one of `TYPES`
    name: str = ""  # of its relation
    prefix: str = ""  # of a category's ids
    why: str = ""  # it is skipped


@dataclass
class TablePlan:
    """Where `rows` are `facts`, they are no entities, and are about the first of `references`."""

    name: str
    cells: Cells
    given: dict[str, Any]  # its part of the schema
    key: tuple[str, ...] = ()
    references: list[Reference] = field(default_factory=list)
    proposed: set[Reference | None] = field(default_factory=set)  # None stands for the key
    rows: str = "entities"
    both_ways: bool = False  # whether a row links two entities of one table, in no order
    prefix: str = ""
    label: tuple[str, ...] = ()
    names: dict[Reference, str] = field(default_factory=dict)  # of their relations
    roles: dict[str, Role] = field(default_factory=dict)

    @property
    def tails(self) -> list[Reference]:
        """The foreign keys that are relations."""
        return self.references[self.rows == "facts" :]

    @property
    def is_link(self) -> bool:
        """Whether its rows are facts, and one entity may have several."""
        return self.rows == "facts" and set(self.key) != set(self.references[0].columns)

    def meaning(self, column: str) -> str:
        """In a name or two. A column called `name` means little without its table."""
        own = words.without_id(column)
        if not words.is_generic(column):
            return own
        return words.snake(self.name) + f"_{own}" * (not self.is_link)

    @property
    def plain_columns(self) -> list[str]:
        """Those that are in no foreign key, and are not the whole key."""
        used = {column for each in self.references for column in each.columns}
        return [c for c in self.cells.columns if c not in used and (c,) != self.key]


class End(NamedTuple):
    """How a row gives a fact's head or tail. An id is `prefix:`, and then the joined cells."""

    type: str  # `entity`, `category`, `number` or `date`
    columns: tuple[str, ...]  # With none, it is the row's number from 1.
    prefix: str = ""
    table: str | None = None  # that has the entity's row
    to: tuple[str, ...] = ()  # that table's columns, unless they are its key


class Origin(NamedTuple):
    """Of a relation. Each row that has both ends gives one fact."""

    table: str
    head: End
    tail: End
    both_ways: bool = False  # whether it also gives the reverse

    @classmethod
    def of(cls, record: dict[str, Any]) -> "Origin":
        head, tail = End(**record["head"]), End(**record["tail"])
        return cls(record["table"], head, tail, record["both_ways"])

    def record(self) -> dict[str, Any]:
        return self._asdict() | {"head": self.head._asdict(), "tail": self.tail._asdict()}
