"""Readable names for a graph's ids: in what a person reads, and in what they type."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from reasoner.errors import InputError
from reasoner.logic.names import quote
from reasoner.logic.parser import parse_clause
from reasoner.logic.terms import Atom, Builtin, Clause, Term, Var, mapped, variables
from reasoner.runtime.suggestions import did_you_mean
from reasoner.tables import from_text

_KINDS = {"entities": "entity", "relations": "relation"}  # as in `--labels=relations:FILE`


class Names:
    """Of entities, or of relations. A label that stands for several ids is shown with its id."""

    def __init__(self, kind: str, ids: Collection[str], labels: Mapping[str, str]) -> None:
        self._kind, self._ids = kind, ids
        own = _key(kind, "")
        labels = {
            **labels,
            **{k.removeprefix(own): v for k, v in labels.items() if k.startswith(own)},
        }
        self._labels = {name: label for name, label in labels.items() if name in ids}
        self._by_label: dict[str, list[str]] = {}
        for name, label in self._labels.items():
            self._by_label.setdefault(label, []).append(name)
        self._shown = {
            name: label if len(names) == 1 and label not in ids else f"{label} ({name})"
            for label, names in self._by_label.items()
            for name in names
            if name != label
        }
        self._by_label |= {shown: [name] for name, shown in self._shown.items()}

    def __contains__(self, name: object) -> bool:
        return name in self._ids

    def label(self, name: str) -> str:
        """Even if other ids have it too."""
        return self._labels.get(name, name)

    def shown(self, name: str) -> str:
        return self._shown.get(name, name)

    def id(self, name: str, place: str) -> str:
        found = self.id_or_new(name, place)
        if found not in self._ids:
            hint = did_you_mean(name, [*self._ids, *self._by_label])
            raise InputError(f"{place}: the graph has no {self._kind} {name!r}{hint}")
        return found

    def ids(self, names: Iterable[str], place: str) -> list[str]:
        """Each once, in their order."""
        return list(dict.fromkeys(self.id(name, place) for name in names))

    def check_not_a_label(self, variable: Var, place: str) -> None:
        """One letter is a variable in any case."""
        if len(name := variable.name) > 1 and name in self._by_label:
            raise InputError(f"{place}: {name} is a variable here; write '{name}' for the entity")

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
            raise InputError(
                f"{place}: {name!r} is the label of {', '.join(found[:5])}; give the id"
            )
        return found[0]

    def _meant(self, name: str) -> list[str]:
        """Rows cut from a table of ours lack the header that says that names are escaped."""
        if name in self._ids:
            return [name]
        return self._by_label.get(name) or [
            bare if (bare := from_text(name)) in self._ids else name
        ]


class Labels:
    """`table` has labels by id. A `_key` gives one to just the entity or the relation of an id."""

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
            self.entities.check_not_a_label(variable, place)
        return mapped(
            atom,
            lambda term: self.entities.id_or_new(term, place) if isinstance(term, str) else term,
            lambda name: self.relations.id_or_new(name, place),
        )

    def with_ids(self, clause: Clause, place: str) -> Clause:
        """Raises InputError for a relation that has neither such an id nor such a label."""
        head, *body = (
            atom
            if isinstance(atom, Builtin)
            else self.known(Atom(self.relations.id(atom.predicate, place), atom.args), place)
            for atom in (clause.head, *clause.body)
        )
        return Clause(head, tuple(body))


def load_labels(
    workdir: Path | None,
    paths: Iterable[str] | None,
    entities: Collection[str],
    relations: Collection[str],
    graph: str | None = None,
) -> Labels:
    """Those of a run, and over them those of each file: ids and names in a table, or RDF.

    Only the file of the `graph` itself can label its blank nodes.
    """
    from reasoner.kg.files.labels import read_labels  # The prover starts without NumPy.
    from reasoner.kg.run import stored_labels

    def is_id(name: str) -> bool:
        return name in entities or name in relations

    table = stored_labels(workdir) if workdir else {}
    for given in paths or ():
        prefix, _, rest = given.partition(":")
        kind = _KINDS.get(prefix) if rest else None
        path = Path(rest if kind else given).expanduser()
        is_main = graph is not None and path.resolve() == Path(graph).expanduser().resolve()
        found, said = read_labels(path, is_id, is_main)
        known = list(filter(is_id, found))
        if not known:
            example = next(iter(entities), "")
            raise InputError(
                f"{path}: has no label for any of the graph's ids, such as {example!r}"
            )
        table |= _scoped(
            {n: found[n] for n in known if found[n]}, kind, said, entities, relations, path
        )
    return Labels(table, entities, relations)


def _scoped(
    labels: dict[str, str],
    given: str | None,
    said: str | None,
    entities: Collection[str],
    relations: Collection[str],
    path: Path,
) -> dict[str, str]:
    """Keeps an entity's label from the relation of the same number, and the other way round.

    `given` is the kind that the flag names, and `said` the one that the file does.
    """
    both = {name for name in labels if name in entities and name in relations}
    # A name that is both stands for one thing, as in RDF. A number does so only by chance.
    apart = both if given else set(filter(str.isdecimal, both))
    if not (given or apart):
        return labels
    kinds = {"entity" if name in entities else "relation" for name in labels.keys() - both}
    if not (kind := given or said or (kinds.pop() if len(kinds) == 1 else None)):
        raise InputError(
            f"{path}: {min(apart)} is the id of an entity and of a relation; give"
            f" --labels=entities:{path} or --labels=relations:{path}"
        )
    own = entities if kind == "entity" else relations
    return {_key(kind, n) if n in apart else n: label for n, label in labels.items() if n in own}


def _key(kind: str, name: str) -> str:
    return f"{kind}\t{name}"
