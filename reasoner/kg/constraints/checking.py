"""Where constraints break, and what a change of facts would mend or break."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from reasoner.kg.constraints.constraint import ALWAYS, AT_MOST_ONE, DEPENDENCY, Constraint
from reasoner.kg.constraints.facts import End, Fact, Facts
from reasoner.kg.constraints.matching import Binding, Body, Ends, Pattern
from reasoner.logic.terms import Var, variables


class Breach(NamedTuple):
    """Some facts that together break a constraint."""

    constraint: int
    facts: frozenset[Fact]
    lacking: Fact | None  # the one fact that would mend it, if there is such
    wanting: tuple[End, ...] = ()  # the entities that lack any fact of some kind


class Effect(NamedTuple):
    """Of a change, by constraint: the exceptions that it mends, and those that it makes."""

    mended: Counter[int]
    made: Counter[int]


class Checker:
    """A dependency is broken by each entity that differs from the most of those with its key."""

    def __init__(self, facts: Facts, constraints: Sequence[Constraint]) -> None:
        self.facts, self.constraints = facts, constraints
        self._bodies = [Body(each.clause.body, facts.vocabulary) for each in constraints]
        self._concerning: dict[str, list[int]] = defaultdict(list)
        for index, body in enumerate(self._bodies):
            for name in dict.fromkeys(pattern.name for pattern in body.patterns()):
                self._concerning[name].append(index)

    def exceptions(self, index: int) -> Iterator[tuple[tuple[End, ...], list[Fact]]]:
        """Each answer of a constraint's clause, with the facts of one way in which it holds."""
        each, body, seen = self.constraints[index], self._bodies[index], set[tuple[End, ...]]()
        if each.form == DEPENDENCY:
            (asked,) = variables([each.clause.head])
            bindings = (body.bindings(self.facts, {asked: key}) for key in self._split_keys(each))
            found = (next(own) for own in bindings)
        else:
            found = (binding for binding in self._bindings(index))
        for binding in found:
            if (answer := self._answer(index, binding)) not in seen:
                seen.add(answer)
                yield answer, _facts(body.atoms, binding)

    def breaches(self, index: int) -> Iterator[Breach]:
        """Some may repeat."""
        if (each := self.constraints[index]).form == DEPENDENCY:
            return (b for key in self._split_keys(each) for b in self._dissenters(index, key))
        return (self._breach(index, binding) for binding in self._bindings(index))

    def effect(self, removed: Collection[Fact], added: Collection[Fact]) -> Effect:
        """All of `removed` are known, and none of `added`."""
        changed = [*removed, *added]
        steady = self._steady(changed)
        before, dissent = self._around(changed, steady), self._dissent(changed, [])
        with self.facts.changed(removed, added):
            after, later = self._around(changed, steady), self._dissent(changed, list(dissent))
        dissent |= self._dissent([], [group for group in later if group not in dissent])
        mended, made = (Counter(i for i, _ in each) for each in (before - after, after - before))
        for (index, _), change in ((group, later[group] - dissent[group]) for group in later):
            (made if change > 0 else mended)[index] += abs(change)
        return Effect(+mended, +made)

    def weight(self, exceptions: Counter[int]) -> float:
        return sum(self.constraints[index].weight * n for index, n in exceptions.items())

    def conflicts(self, fact: Fact) -> list[Fact]:
        """The known facts that cannot stand beside a new one, since there is at most one."""
        found: list[Fact] = []
        with self.facts.changed([], [fact]):
            for index in self._concerning[fact[1]]:
                if self.constraints[index].form == AT_MOST_ONE:
                    body = self._bodies[index]
                    found += (
                        f for b in body.around(self.facts, fact) for f in _facts(body.atoms, b)
                    )
        return [other for other in dict.fromkeys(found) if other != fact]

    def forbids(self, fact: Fact, replaced: Collection[Fact]) -> bool:
        """Whether a new fact makes an exception that no further new fact could mend."""
        made = self.effect(replaced, [fact]).made
        if any(self.constraints[index].form != ALWAYS for index in made):
            return True
        with self.facts.changed(replaced, [fact]):
            bindings = ((i, b) for i in made for b in self._bodies[i].around(self.facts, fact))
            breaches = [self._breach(index, binding) for index, binding in bindings]
            return any(self.conflicts(b.lacking) for b in breaches if b.lacking and fact in b.facts)

    def needs_any(self, index: int) -> bool:
        """Whether it asks for some fact of a kind, and not for one in particular."""
        body = self._bodies[index]
        return any(inner.variables - body.variables for inner in body.negations)

    def gap(self, index: int) -> str | None:
        """Its relation, if it only says that an entity has some fact of that."""
        is_gap = self.needs_any(index) and len(self.constraints[index].clause.head.args) == 1
        return self._bodies[index].patterns()[-1].name if is_gap else None

    def _bindings(self, index: int) -> Iterator[Binding]:
        each, body = self.constraints[index], self._bodies[index]
        if each.offenders is None or self.facts.changes:
            return body.bindings(self.facts)
        first = variables([each.clause.head])[0]
        return (b for name in each.offenders for b in body.bindings(self.facts, {first: name}))

    def _steady(self, changed: list[Fact]) -> set[Ends]:
        """The ends of some facts that have others of that relation, with and without them."""
        facts, most = self.facts, len(changed)
        heads = {(h, name, None) for h, name, _ in changed if len(facts.tails(h, name)) > most}
        tails = {(None, name, t) for _, name, t in changed if len(facts.heads(name, t)) > most}
        return {*heads, *tails}

    def _answer(self, index: int, binding: Binding) -> tuple[End, ...]:
        return tuple(
            binding[v] for v in self.constraints[index].clause.head.args if isinstance(v, Var)
        )

    def _breach(self, index: int, binding: Binding) -> Breach:
        body = self._bodies[index]
        needed = [atom for inner in body.negations for atom in inner.atoms]
        lacking = needed[0].fact(binding) if len(needed) == 1 else None
        lacking = None if lacking is None or lacking in self.facts else lacking
        wanting: list[End] = []
        for atom in needed:
            head, tail = atom.at(binding)
            if tail is None and head is not None and not self.facts.tails(head, atom.name):
                wanting.append(head)
            if head is None and tail is not None and not self.facts.heads(atom.name, tail):
                wanting.append(tail)
        return Breach(index, frozenset(_facts(body.atoms, binding)), lacking, tuple(wanting))

    def _around(self, facts: list[Fact], steady: set[Ends]) -> set[tuple[int, tuple[End, ...]]]:
        """The exceptions, each after its constraint."""
        return {
            (index, self._answer(index, binding))
            for fact in facts
            for index in self._concerning[fact[1]]
            if self.constraints[index].form != DEPENDENCY
            for binding in self._bodies[index].around(self.facts, fact, steady)
        }

    def _dissent(
        self, facts: list[Fact], groups: list[tuple[int, End]]
    ) -> dict[tuple[int, End], int]:
        """By dependency and key, of these `groups` and of those that some facts' heads are in."""
        for head, name, _ in facts:
            for index in self._concerning[name]:
                if (each := self.constraints[index]).form == DEPENDENCY:
                    groups += ((index, key) for key in self.facts.tails(head, each.names[0]))
        votes = {group: self._votes(self.constraints[group[0]], group[1]) for group in set(groups)}
        return {group: own.total() - max(own.values(), default=0) for group, own in votes.items()}

    def _votes(self, each: Constraint, key: End) -> Counter[End]:
        members = self.facts.heads(each.names[0], key)
        return Counter(end for head in members for end in self.facts.tails(head, each.names[1]))

    def _split_keys(self, each: Constraint) -> list[End]:
        if each.offenders is not None and not self.facts.changes:
            return list(each.offenders)
        keys = dict.fromkeys(key for _, key in self.facts.pairs(each.names[0]))
        return [key for key in keys if len(self._votes(each, key)) > 1]

    def _dissenters(self, index: int, key: End) -> Iterator[Breach]:
        """In a tie, each side dissents from the other."""
        (keyed, name), votes = (
            self.constraints[index].names,
            self._votes(self.constraints[index], key),
        )
        for head in map(str, self.facts.heads(keyed, key)):
            for end in self.facts.tails(head, name):
                best = next(other for other, _ in votes.most_common(2) if other != end)
                if votes[end] <= votes[best]:
                    lacking = head, name, best
                    own = frozenset([(head, keyed, key), (head, name, end)])
                    yield Breach(index, own, None if lacking in self.facts else lacking)


def _facts(atoms: list[Pattern], binding: Binding) -> list[Fact]:
    return [fact for atom in atoms if (fact := atom.fact(binding))]
