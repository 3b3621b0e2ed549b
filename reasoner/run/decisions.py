"""What a person has decided about facts and constraints. It outlasts the run."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self
from weakref import WeakKeyDictionary

from reasoner.errors import InputError
from reasoner.kg import Dataset
from reasoner.kg.constraints.constraint import say_the_same
from reasoner.kg.constraints.facts import Fact, as_fact
from reasoner.kg.data.vocabulary import Triple
from reasoner.kg.files.relational.cells_of_facts import origins_of
from reasoner.logic.parser import parse_clause
from reasoner.logic.terms import Clause

ACCEPTED, REJECTED, ADDED, VETOED = "accepted", "rejected", "added", "vetoed"

_KNOWN = WeakKeyDictionary[Dataset, Mapping[Fact, Triple]]()  # An edit asks again and again.


class Decision(NamedTuple):
    fact: Triple  # A value is spelled as the source has it, or else as it was given.
    verdict: str  # ACCEPTED or REJECTED; or ADDED, which is no judgement of a proposal
    in_source: bool


@dataclass(frozen=True)
class Decisions:
    facts: tuple[Decision, ...] = ()
    constraints: Mapping[Clause, str] = field(default_factory=dict)  # ADDED or VETOED

    def __bool__(self) -> bool:
        return bool(self.facts or self.constraints)

    def having(self, verdict: str) -> list[Triple]:
        return [each.fact for each in self.facts if each.verdict == verdict]

    def clauses(self, verdict: str) -> list[Clause]:
        return [clause for clause, own in self.constraints.items() if own == verdict]

    @property
    def added(self) -> list[Triple]:
        """To the source."""
        return [each.fact for each in self.facts if each.verdict != REJECTED and not each.in_source]

    @property
    def removed(self) -> list[Triple]:
        return [each.fact for each in self.facts if each.verdict == REJECTED and each.in_source]

    @property
    def lessons(self) -> dict[Triple, bool]:
        """The truth of proposed facts. Known ones are picked for doubt, and would mislead."""
        own = (each for each in self.facts if each.verdict != ADDED and not each.in_source)
        return {each.fact: each.verdict == ACCEPTED for each in own}

    def on_facts(self, verdicts: Iterable[tuple[Triple, str]], dataset: Dataset) -> Self:
        """With these later ones. `dataset` has the earlier ones applied."""
        if not (verdicts := list(verdicts)):
            return self
        names, known = dataset.vocabulary, known_facts(dataset)
        decided = {as_fact(each.fact, names): each for each in self.facts}
        mirrored = {name for name, origin in origins_of(dataset).items() if origin.both_ways}
        for given, verdict in verdicts:
            for fact in (given, given[::-1])[: 1 + (given[1] in mirrored)]:
                key = as_fact(fact, names)
                if key in known and verdict == ADDED:
                    continue
                before = decided.get(key) or Decision(known.get(key, fact), verdict, key in known)
                decided[key] = before._replace(verdict=verdict)
        return replace(self, facts=tuple(sorted(decided.values())))

    def on_constraints(self, verdicts: Mapping[Clause, str]) -> Self:
        earlier = self.constraints.items()
        kept = {c: v for c, v in earlier if not any(say_the_same(c, new) for new in verdicts)}
        return replace(self, constraints=kept | dict(verdicts))

    def applied_to(self, dataset: Dataset) -> Dataset:
        """With every fact that is accepted or added, and none that is rejected."""
        if not self.facts:
            return dataset
        names, known = dataset.vocabulary, known_facts(dataset)
        keys = {as_fact(each.fact, names): each for each in self.facts}
        gone = {key for key, each in keys.items() if each.verdict == REJECTED}
        new = {each.fact for key, each in keys.items() if key not in gone and key not in known}
        held_out = {fact for fact in dataset.splits() if fact in gone}
        return dataset.changed(new, (gone & known.keys()) | held_out)

    def records(self) -> Iterator[dict[str, Any]]:
        yield from (each._asdict() for each in self.facts)
        yield from ({"constraint": str(c), "verdict": v} for c, v in self.constraints.items())

    @classmethod
    def of_records(cls, records: Iterable[tuple[str, dict[str, Any]]]) -> Self:
        """Each comes after its place."""
        facts, constraints = [], {}
        for place, record in records:
            match record:
                case {"constraint": str(text), "verdict": "added" | "vetoed" as verdict}:
                    constraints[parse_clause(text, place)] = verdict
                case {
                    "fact": [str(head), str(relation), str(tail)],
                    "verdict": "accepted" | "rejected" | "added" as verdict,
                    "in_source": bool(in_source),
                }:
                    facts.append(Decision((head, relation, tail), verdict, in_source))
                case _:
                    raise InputError(f"{place}: is no decision")
        return cls(tuple(facts), constraints)


def known_facts(dataset: Dataset) -> Mapping[Fact, Triple]:
    """With the spelling of each."""
    if dataset not in _KNOWN:
        names = dataset.vocabulary
        facts = *names.decode(dataset.usable), *names.value_facts()
        _KNOWN[dataset] = {as_fact(fact, names): fact for fact in facts}
    return _KNOWN[dataset]
