"""Finds the atoms that unify with a goal."""

from typing import Any

from reasoner.prover.rows import Row, bound_positions, common_instance, picker, repeats_variable

Entry = tuple[Any, ...]  # a pattern, followed by whatever its owner keeps with it


class Index:
    """Entries for one predicate, hashed on each set of argument positions that is asked for."""

    __slots__ = ("_by_positions", "_ground", "_open")

    def __init__(self) -> None:
        self._ground: list[Entry] = []
        self._open: list[Entry] = []
        self._by_positions: dict[Row, dict[Row, list[Entry]]] = {}

    def __len__(self) -> int:
        return len(self._ground) + len(self._open)

    def add(self, entry: Entry) -> None:
        if min(entry[0]) < 0:
            self._open.append(entry)
            return
        self._ground.append(entry)
        for positions, hashed in self._by_positions.items():
            hashed.setdefault(picker(positions)(entry[0]), []).append(entry)

    def matching(self, pattern: Row) -> list[Entry]:
        """A new list of the entries that unify with `pattern`, each instantiated by it."""
        found, positions = self._ground, bound_positions(pattern)
        if len(positions) > 1:
            found = self._hashed(positions).get(picker(positions)(pattern), [])
        if repeats_variable(pattern):
            found = [entry for entry in found if common_instance(pattern, entry[0])]
        instances = ((common_instance(pattern, entry[0]), *entry[1:]) for entry in self._open)
        return [*(entry for entry in instances if entry[0]), *found] if self._open else found[:]

    def _hashed(self, positions: Row) -> dict[Row, list[Entry]]:
        if positions not in self._by_positions:
            key, hashed = picker(positions), self._by_positions.setdefault(positions, {})
            for entry in self._ground:
                hashed.setdefault(key(entry[0]), []).append(entry)
        return self._by_positions[positions]
