"""Readable names for a graph's ids: in what a person reads, and in what they type."""

import heapq
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from urllib.parse import unquote

from reasoner.errors import InputError
from reasoner.logic.names import quote
from reasoner.logic.parser import parse_clause
from reasoner.logic.terms import Atom, Builtin, Clause, Term, Var, mapped, variables
from reasoner.runtime.suggestions import did_you_mean
from reasoner.tables import from_text


class Names:
    """Of entities, or of relations. A label of several ids is shown with what tells them apart."""

    def __init__(self, kind: str, ids: Collection[str], labels: Mapping[str, str]) -> None:
        self._kind, self._ids = kind, ids
        own = key_of(kind, "")
        labels = {
            **labels,
            **{k.removeprefix(own): v for k, v in labels.items() if k.startswith(own)},
        }
        self._labels = {name: label for name, label in labels.items() if name in ids}
        self._by_label: dict[str, list[str]] = {}
        for name, label in self._labels.items():
            self._by_label.setdefault(label, []).append(name)
        self._shown: dict[str, str] = {}
        longer: dict[str, list[str]] = {}
        for label, names in self._by_label.items():
            if len(names) == 1 and label not in ids:
                self._shown[names[0]] = label
                continue
            options = {name: [f"{label} ({mark})" for mark in _marks(name)] for name in names}
            uses = Counter(text for texts in options.values() for text in set(texts))
            for name, texts in options.items():
                free = (
                    t for t in texts if uses[t] == 1 and t not in self._by_label and t not in ids
                )
                if name != label:
                    self._shown[name] = next(free, texts[-1])
                    longer[self._shown[name]] = longer[texts[-1]] = [name]
        self._by_label |= longer

    def __contains__(self, name: object) -> bool:
        return name in self._ids

    def __iter__(self) -> Iterator[str]:
        return iter(self._ids)

    def label(self, name: str) -> str:
        """Even if other ids have it too."""
        return self._labels.get(name, name)

    def shown(self, name: str) -> str:
        return self._shown.get(name, name)

    def id(self, name: str, place: str = "") -> str:
        found = self.id_or_new(name, place)
        if found not in self._ids:
            hint = did_you_mean(name, [*self._ids, *self._by_label])
            raise _error(place, f"the graph has no {self._kind} {name!r}{hint}")
        return found

    def search(self, text: str, number: int, prefix: str = "") -> list[str]:
        """The ids whose names hold all its words, in any case; first those that start with it."""
        words = (text := text.strip().casefold()).split()
        found = (
            (not name.startswith(text), len(name), name, own)
            for own, name, both in self._folded
            if own.startswith(prefix) and all(word in both for word in words)
        )
        return [own for *_, own in heapq.nsmallest(number, found)]

    @cached_property
    def _folded(self) -> list[tuple[str, str, str]]:
        names = ((own, self.shown(own).casefold()) for own in self._ids)
        return [(own, name, f"{name} {own.casefold()}") for own, name in names]

    def ids(self, names: str | Iterable[str], place: str = "") -> list[str]:
        """Each once, in their order."""
        names = [names] if isinstance(names, str) else names
        return list(dict.fromkeys(self.id(name, place) for name in names))

    def check_not_a_label(self, variable: Var, place: str) -> None:
        """One letter is a variable in any case."""
        if len(name := variable.name) > 1 and name in self._by_label:
            raise _error(place, f"{name} is a variable here; write '{name}' for the entity")

    def check_not_a_name(self, variable: Var, place: str) -> None:
        """Nor a label."""
        if len(name := variable.name) > 1 and name in self._ids:
            raise _error(place, f"{name} is a variable here; write '{name}' for the entity")
        self.check_not_a_label(variable, place)

    def hint(self, variable: Var) -> str | None:
        """For a variable that is spelled like a name, in any letter case."""
        if len(name := variable.name) < 2 or name.startswith("_"):
            return None
        alike = name, name.lower(), name[0].lower() + name[1:]
        found = next((n for n in alike if n in self._ids or n in self._by_label), None)
        return found and f"{name} is a variable here; for the {self._kind}, write {quote(found)}"

    def id_or_same(self, name: str) -> str:
        """A label of several ids stands for none of them."""
        found = self._meant(name)
        return found[0] if len(found) == 1 else name

    def id_or_new(self, name: str, place: str) -> str:
        found = self._meant(name)
        if len(found) > 1:
            raise _error(place, f"{name!r} is the label of {', '.join(found[:5])}; give the id")
        return found[0]

    def _meant(self, name: str) -> list[str]:
        """Rows cut from a table of ours lack the header that says that names are escaped."""
        if name in self._ids:
            return [name]
        return self._by_label.get(name) or [
            bare if (bare := from_text(name)) in self._ids else name
        ]


class Labels:
    """`table` has labels by id."""

    def __init__(
        self, table: Mapping[str, str], entities: Collection[str], relations: Collection[str]
    ) -> None:
        def is_used(key: str) -> bool:
            kind, _, name = key.partition("\t")
            ids = {"entity": entities, "relation": relations}.get(kind, ())
            return key in entities or key in relations or name in ids

        self.table = {key: label for key, label in table.items() if is_used(key)}
        self.entities = Names("entity", entities, self.table)
        self.relations = Names("relation", relations, self.table)

    def term(self, term: Term) -> Term:
        return self.entities.shown(term) if isinstance(term, str) else term

    def atom(self, atom: Atom) -> Atom:
        return mapped(atom, self.term, self.relations.shown)

    def text(self, term: Atom | Clause) -> str:
        if isinstance(term, Atom):
            return str(self.atom(term))
        return str(Clause(self.atom(term.head), tuple(map(self.atom, term.body))))

    def rule(self, text: str) -> str:
        """From its text with ids."""
        return self.text(parse_clause(text, "<rule>"))

    def of_fact(self, fact: Sequence[str]) -> list[str]:
        """The labels of its head, relation and tail."""
        kinds = self.entities, self.relations, self.entities
        return [kind.label(name) for kind, name in zip(kinds, fact, strict=True)]

    def facts(self, facts: Iterable[tuple[str, str, str]]) -> str:
        return ", ".join(self.text(Atom(relation, (h, t))) for h, relation, t in facts)

    def known(self, atom: Atom, place: str) -> Atom:
        """With ids in place of labels. Other names stay."""
        for variable in variables([atom]):
            self.entities.check_not_a_name(variable, place)
        return mapped(
            atom,
            lambda term: self.entities.id_or_new(term, place) if isinstance(term, str) else term,
            lambda name: self.relations.id_or_new(name, place),
        )

    def with_ids(self, clause: Clause, place: str) -> Clause:
        """Raises InputError for a relation that has neither such an id nor such a label."""
        head, *body = (
            atom
            if isinstance(atom, Builtin) or atom.is_comparison
            else self.known(Atom(self.relations.id(atom.predicate, place), atom.args), place)
            for atom in (clause.head, *clause.body)
        )
        return Clause(head, tuple(body))


def iri_parts(name: str) -> list[str]:
    """What stands between its slashes and the like. Any name has at least one part."""
    marks = "[/#]" if "/" in name else "[:#]"
    return [unquote(part) for part in re.split(marks, name) if part] or [name]


def _marks(name: str) -> list[str]:
    """What may tell an id from others with its label, the shortest first and itself last."""
    if "://" in name or name.startswith("urn:"):
        parts = iri_parts(name)
        return [*parts[-2:], "/".join(parts[-2:]), name]
    return [*re.findall(r"^(\w+)[:/].", name), name]


def _error(place: str, cause: str) -> InputError:
    return InputError(f"{place}: {cause}" if place else cause)


def key_of(kind: str, name: str) -> str:
    """In a table of labels, for just the `entity` or the `relation` that has a name."""
    return f"{kind}\t{name}"
