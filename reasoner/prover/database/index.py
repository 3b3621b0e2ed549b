"""Finds the atoms that unify with a goal."""

from typing import Any

from reasoner.prover.database.rows import (
    Row,
    bound_positions,
    common_instance,
    picker,
    repeats_variable,
)

Entry = tuple[Any, ...]  # a pattern, followed by whatever its owner keeps with it

_LARGE = 100_000  # entries. A first look-up may be the last, and hashing takes ten scans' time.


class Index:
    """Entries for one predicate, grouped by the positions in which they have constants."""

    __slots__ = ("_ground", "_open")

    def __init__(self) -> None:
        self._ground = _Group()
        self._open: dict[Row, _Group] = {}

    def __len__(self) -> int:
        return sum(len(group.entries) for group in (self._ground, *self._open.values()))

    @property
    def ground(self) -> list[Entry] | None:
        """All entries, if none has a variable."""
        return None if self._open else self._ground.entries

    @property
    def without_variables(self) -> list[Entry]:
        return self._ground.entries

    def add(self, entry: Entry) -> None:
        group = self._ground
        if min(entry[0]) < 0:
            group = self._open.setdefault(bound_positions(entry[0]), _Group())
        group.entries.append(entry)
        if group.hashed:
            for positions, hashed in group.hashed.items():
                hashed.setdefault(picker(positions)(entry[0]), []).append(entry)

    def add_ground(self, entries: list[Entry]) -> None:
        """Adds many entries without variables, before any has been asked for."""
        assert not self._ground.hashed
        self._ground.entries += entries

    def matching(self, pattern: Row) -> list[Entry]:
        """A new list of the entries that unify with `pattern`, each instantiated by it."""
        bound = bound_positions(pattern)
        found = []
        instances: dict[Row, Row | None] = {}  # Many rules have the same head.
        for positions, group in self._open.items():
            for entry in group.agreeing(pattern, tuple([p for p in positions if p in bound])):
                if entry[0] not in instances:
                    instances[entry[0]] = common_instance(pattern, entry[0])
                if instance := instances[entry[0]]:
                    found.append((instance, *entry[1:]))
        ground = self._ground.agreeing(pattern, bound)
        if ground and repeats_variable(pattern):
            ground = [entry for entry in ground if common_instance(pattern, entry[0])]
        return found + ground


class _Group:
    """Hashed on each set of positions that has been asked for."""

    __slots__ = ("entries", "hashed", "is_scanned")

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.hashed: dict[Row, dict[Row, list[Entry]]] = {}
        self.is_scanned = False

    def agreeing(self, pattern: Row, positions: Row) -> list[Entry]:
        if len(positions) == 1 or not self.entries:  # Position 0 is the predicate.
            return self.entries
        key = picker(positions)
        if positions not in self.hashed:
            if len(self.entries) > _LARGE and not self.is_scanned:
                self.is_scanned, wanted = True, key(pattern)
                return [entry for entry in self.entries if key(entry[0]) == wanted]
            hashed = self.hashed[positions] = {}
            for entry in self.entries:
                hashed.setdefault(key(entry[0]), []).append(entry)
        return self.hashed[positions].get(key(pattern), [])
