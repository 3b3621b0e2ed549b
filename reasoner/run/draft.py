"""Decisions that no refit has applied yet. Each is on the disk before it counts as made."""

import re
import uuid
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from reasoner.errors import InputError
from reasoner.kg import Dataset
from reasoner.kg.constraints.facts import Fact, as_fact
from reasoner.kg.data.vocabulary import Triple
from reasoner.kg.files.queries.patch import patch, unfit_for_tables
from reasoner.kg.files.relational.cells_of_facts import origins_of
from reasoner.run.decisions import ACCEPTED, REJECTED
from reasoner.run.editing import Edit, read_edit, read_verdicts
from reasoner.run.folder import DRAFT, METRICS
from reasoner.run.run import Run
from reasoner.runtime import storage

SKIPPED = "skipped"


class Entry(NamedTuple):
    """What one action decided. It is undone as a whole."""

    id: str
    facts: tuple[tuple[Triple, str], ...] = ()  # each with ACCEPTED, REJECTED or SKIPPED
    veto: str = ""  # the text of rules or constraints
    add: str = ""

    @property
    def is_skip(self) -> bool:
        return bool(self.facts) and all(verdict == SKIPPED for _, verdict in self.facts)


class Draft:
    """A file that is only appended to: entries, their undoing, and the run that they went into."""

    def __init__(self, run: Run, path: Path | None = None) -> None:
        assert run.folder
        self.run, self.path = run, path or run.folder.path / DRAFT
        self.entries: tuple[Entry, ...] = ()  # that are in force
        self.verdicts: dict[Fact, str] = {}  # the latest last
        self._applied, names = "", run.dataset.vocabulary
        self._applied_verdicts = {as_fact(e.fact, names): e.verdict for e in run.decisions.facts}
        self._mirrored = {n for n, origin in origins_of(run.dataset).items() if origin.both_ways}
        self._replay(
            storage.read_json_lines(self.path, appended=True) if self.path.exists() else ()
        )

    @property
    def pending(self) -> list[Entry]:
        """Those that a refit has yet to apply."""
        return [] if self.successor else [each for each in self.entries if not each.is_skip]

    @property
    def successor(self) -> Path | None:
        """The run that the entries went into, if it is still beside this one."""
        path = self.path.resolve().parent.parent / self._applied
        return path if self._applied and (path / METRICS).exists() else None

    def verdict(self, fact: Triple) -> str | None:
        return self.verdicts.get(as_fact(fact, self.run.dataset.vocabulary))

    def applied_verdict(self, fact: Triple) -> str | None:
        """That an earlier refit has taken."""
        return self._applied_verdicts.get(as_fact(fact, self.run.dataset.vocabulary))

    def decide(self, verdicts: Sequence[tuple[Triple, str]], is_stale: bool = False) -> None:
        """On facts, the first of which it is about. One that is decided must be undone first.

        A decision `is_stale` if it was made in sight of an earlier run. It then may not overrule
        what has been applied since.
        """
        if not verdicts or not {own for _, own in verdicts} <= {ACCEPTED, REJECTED, SKIPPED}:
            raise InputError("choose a fact, and accept, reject or skip it")
        given = {
            kind: [[f for f, own in verdicts if own == kind]]
            for kind in (ACCEPTED, REJECTED, SKIPPED)
        }
        try:
            read, _ = read_verdicts(self.run.dataset, given, (), {})
        except InputError as error:
            raise InputError(re.sub(r"^fact \d+: ", "", str(error))) from None
        found = sorted(read.items(), key=lambda each: (each[0][:2], each[1] == ACCEPTED))
        for fact, verdict in found:
            earlier = self.verdict(fact) or (self.applied_verdict(fact) if is_stale else None)
            if earlier in (ACCEPTED, REJECTED) and (
                earlier != verdict or verdict == verdicts[0][1]
            ):
                shown = self.run.labels.facts([fact])
                raise InputError(f"{shown} is {earlier} already; reload the page")
        self._add(Entry(uuid.uuid4().hex, tuple(found)))

    def checked(self, veto: str = "", add: str = "") -> Entry:
        """Rules or constraints, if they go with those before them. `take` then decides them."""
        if not (veto.strip() or add.strip()):
            raise InputError("write a rule or a constraint")
        entry = Entry(uuid.uuid4().hex, (), veto, add)
        for entries in ([entry], [*self.entries, entry]):  # A mistake of its own is placed in it.
            read_edit(self.run, *_rules(entries), {}, None, (), {})
        return entry

    def take(self, entries: Iterable[Entry]) -> None:
        """Those that are `checked`, or of the run before this one."""
        for each in entries:
            if each not in self.entries:
                self._add(each)

    def undo(self, entry_id: str) -> None:
        if all(each.id != entry_id for each in self.entries):
            raise InputError("that decision is undone or applied already")
        self._append({"undo": entry_id})

    def close(self, successor: Path) -> None:
        """Notes the run that has its entries. That is a folder beside this run's."""
        self._append({"applied": successor.name, "from": self.path.resolve().parent.name})

    def copy_to(self, path: Path) -> None:
        storage.write_json_lines(path, (each._asdict() for each in self.entries))

    def edit(self) -> Edit:
        """Of the run, by all entries."""
        own = [each for entry in self.entries for each in entry.facts]
        facts = {kind: [[f for f, v in own if v == kind]] for kind in (ACCEPTED, REJECTED)}
        return read_edit(self.run, *_rules(self.entries), facts, None, (), {})

    def patch(self, form: str) -> str:
        """As `Run.patch` would be after the refit."""
        return patch(*self._changes(), form)

    def unfit(self) -> dict[Triple, str]:
        """The changes that the source's tables cannot hold, each with the reason."""
        return unfit_for_tables(*self._changes())

    def _changes(self) -> tuple[Dataset, list[Triple], list[Triple]]:
        own = self.edit() if any(each.facts for each in self.pending) else self.run
        return own.dataset, own.decisions.added, own.decisions.removed

    def _add(self, entry: Entry) -> None:
        self._append(entry._asdict())

    def _append(self, record: dict[str, Any]) -> None:
        storage.append_json_line(self.path, record, sync=True)
        self._replay([(str(self.path), record)])

    def _replay(self, records: Iterable[tuple[str, dict[str, Any]]]) -> None:
        entries = {each.id: each for each in self.entries}
        for place, record in records:
            self._applied = ""  # If more follows, that run was gone, and another may take its name.
            match record:
                case {"undo": str(entry_id)}:
                    entries.pop(entry_id, None)
                case {"applied": str(name), "from": str(own)}:  # A copy goes its own way.
                    self._applied = name if own == self.path.resolve().parent.name else ""
                case {"id": str(own), "facts": [*facts], "veto": str(veto), "add": str(add)}:
                    entries[own] = Entry(own, tuple((tuple(f), v) for f, v in facts), veto, add)
                case _:
                    raise InputError(f"{place}: is no decision")
        verdicts = dict[Fact, str]()
        for given, verdict in (each for entry in entries.values() for each in entry.facts):
            for fact in (given, given[::-1])[: 1 + (given[1] in self._mirrored)]:
                verdicts.pop(key := as_fact(fact, self.run.dataset.vocabulary), None)
                verdicts[key] = verdict
        self.entries, self.verdicts = tuple(entries.values()), verdicts


def _rules(entries: Sequence[Entry]) -> tuple[list[str], list[str]]:
    """The vetoes, and the additions."""
    return [e.veto for e in entries if e.veto.strip()], [e.add for e in entries if e.add.strip()]
