"""The findings that a person has yet to decide, and what deciding one means."""

from collections.abc import Sequence
from typing import NamedTuple

from reasoner.errors import InputError
from reasoner.kg import Dataset, Missing, Suspect
from reasoner.kg.constraints.facts import as_fact
from reasoner.kg.data.vocabulary import Triple
from reasoner.kg.files.relational.cells_of_facts import origins_of
from reasoner.kg.prediction.audit import Violation
from reasoner.run.decisions import ACCEPTED, REJECTED
from reasoner.run.draft import SKIPPED, Draft
from reasoner.run.findings import Finding


class Scope(NamedTuple):
    """Some of the findings. An empty field takes all."""

    relation: str = ""
    table: str = ""
    entity: str = ""
    clause: str = ""  # of a constraint that they break


def within(found: Sequence[Finding], scope: Scope, dataset: Dataset) -> list[Finding]:
    tables = tables_of(dataset)

    def fits(each: Finding) -> bool:
        clauses = [own.clause for own in each.violates] if isinstance(each, Suspect) else []
        head, relation, tail = each.fact
        own = [relation], [tables.get(relation, "")], [head, tail], clauses
        return all(not wanted or wanted in has for wanted, has in zip(scope, own, strict=True))

    return list(filter(fits, found))


def tables_of(dataset: Dataset) -> dict[str, str]:
    """By relation, if the source is tables."""
    return {name: origin.table for name, origin in origins_of(dataset).items()}


def undecided(found: Sequence[Finding], draft: Draft) -> list[Finding]:
    """Those that were skipped come last. A suspect goes once other decisions mend its breaches."""
    names, verdicts = draft.run.dataset.vocabulary, draft.verdicts
    skipped = {fact: n for n, (fact, own) in enumerate(verdicts.items(), 1) if own == SKIPPED}

    def is_open(each: Finding) -> bool:
        if draft.verdict(each.fact) not in (None, SKIPPED):
            return False
        broken = each.violates if isinstance(each, Suspect) else ()
        return not (broken and all(map(is_mended, broken)))

    def is_mended(own: Violation) -> bool:
        is_filled = own.lacking is not None and draft.verdict(own.lacking) == ACCEPTED
        return is_filled or REJECTED in map(draft.verdict, own.facts)

    return sorted(filter(is_open, found), key=lambda e: skipped.get(as_fact(e.fact, names), 0))


def accepting(each: Finding) -> list[tuple[Triple, str]]:
    """A fact that replaces another does away with that."""
    replaced = [each.replaces] if isinstance(each, Missing) and each.replaces else []
    return [(each.fact, ACCEPTED), *((fact, REJECTED) for fact in replaced)]


def replacing(fact: Triple, other: Triple) -> list[tuple[Triple, str]]:
    return [(fact, REJECTED), (other, ACCEPTED)]


def with_tail(fact: Triple, typed: str, is_new: bool, dataset: Dataset) -> Triple:
    """With a tail as a person types it. Unless it `is_new`, it must be a value or a known name."""
    names, (head, relation, _) = dataset.vocabulary, fact
    if not (tail := typed.strip()):
        raise InputError("type what is right; if nothing is, reject the fact")
    if relation not in names.values.ids:
        origin = origins_of(dataset).get(relation)
        prefix = tail_prefix(relation, dataset)
        is_open = is_new and not (origin and origin.tail.table)  # A key needs its row.
        own = prefix + tail.removeprefix(prefix)
        tail = own if is_open or own in names.entity_ids else names.labels.entities.id(tail)
        if not tail.startswith(prefix):
            raise InputError(f"{typed!r} is no {prefix[:-1]}")
    if as_fact((head, relation, tail), names) == as_fact(fact, names):
        raise InputError("that is what the fact has already")
    return head, relation, tail


def tail_prefix(relation: str, dataset: Dataset) -> str:
    """With which the ids of its tails start, if the source is tables."""
    origin = origins_of(dataset).get(relation)
    return f"{origin.tail.prefix}:" if origin else ""
