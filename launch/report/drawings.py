"""Rules, constraints and evidence as the nodes and edges that `drawing.js` takes."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from reasoner.kg import Missing, Prediction, Suspect
from reasoner.kg.data.vocabulary import Triple, Vocabulary
from reasoner.logic.goals import negated
from reasoner.logic.names import quote
from reasoner.logic.terms import Atom, Builtin, Clause, Term, Var

_NODES = 7  # more than which are no longer read at a glance

Link = Callable[[str, str], str | None]  # from `entity` or `relation` and an id, to its page


class Drawings:
    """An edge's style is `claim`, `new`, `doubted` or `denied`; a known fact has none."""

    def __init__(self, names: Vocabulary, link: Link = lambda kind, name: None) -> None:
        self._names, self._labels, self.link = names, names.labels, link

    def holds_values(self, relation: str) -> bool:
        return relation in self._names.values.ids

    def atoms(self, clause: Clause) -> Iterator[tuple[str, str]]:
        """The text of each one's relation, and the rest."""
        for atom in map(self._labels.atom, (clause.head, *clause.body)):
            name = quote(atom.predicate) if str(atom).startswith(quote(atom.predicate)) else ""
            yield name, str(atom).removeprefix(name)

    def rule(self, clause: Clause) -> dict[str, Any]:
        return self._graph([(clause.head, "claim"), *((atom, "") for atom in clause.body)])

    def constraint(self, clause: Clause) -> dict[str, Any]:
        """What an exception has, and what it lacks."""
        lacking = [(atom, "denied") for goal in clause.body for atom in negated(goal) or ()]
        known = [(atom, "") for atom in clause.body]
        is_gap = any(isinstance(t, Var) and t.name == "_" for a, _ in lacking for t in a.args)
        return self._graph(known + lacking if is_gap else lacking + known)

    def evidence(self, each: Prediction | Suspect) -> dict[str, Any]:
        facts: list[tuple[Triple, str]] = []
        if isinstance(each, Suspect):
            facts.append((each.fact, "doubted"))
            facts += ((fact, "") for own in each.violates[:2] for fact in own.facts)
            for other in each.instead[:1]:
                facts.append((other.fact, "" if other.known else "new"))
                facts += ((fact, "") for fact in support(other) if len(facts) < 5)
        else:
            facts.append((each.fact, "" if each.known else "new"))
            if isinstance(each, Missing) and each.replaces:
                facts.append((each.replaces, "doubted"))
            facts += ((fact, "") for fact in support(each))
        return self._graph((Atom(name, (head, tail)), style) for (head, name, tail), style in facts)

    def _graph(self, atoms: Iterable[tuple[Atom, str]]) -> dict[str, Any]:
        nodes: dict[tuple[Term, bool], int] = {}
        edges: dict[Atom, dict[str, Any]] = {}
        for atom, style in atoms:
            if isinstance(atom, Builtin) or atom.predicate not in self._labels.relations:
                continue
            ends = (atom.args[0], False), (atom.args[1], self.holds_values(atom.predicate))
            if atom not in edges and len({*nodes, *ends}) <= _NODES:
                name = self._labels.relations.shown(atom.predicate)
                numbers = [nodes.setdefault(end, len(nodes)) for end in ends]
                edges[atom] = {"ends": numbers, "name": name, "style": style}
        return {"nodes": [self._node(*node) for node in nodes], "edges": list(edges.values())}

    def _node(self, term: Term, is_value: bool) -> dict[str, Any]:
        if isinstance(term, Var) or is_value:
            return {"name": term.name if isinstance(term, Var) else str(term)}
        name = str(term)
        return {"name": self._labels.entities.shown(name), "link": self.link("entity", name)}


def support(each: Prediction) -> tuple[Triple, ...]:
    """The facts of its first reason in favour that has any."""
    return next((r.facts for r in each.because if r.facts and r.contribution > 0), ())
