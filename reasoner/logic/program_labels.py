"""Labels in programs and their queries: each stands for its id."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from reasoner.errors import InputError
from reasoner.logic.arithmetic import number_of
from reasoner.logic.facts.table import Column, Facts
from reasoner.logic.goals import Signature
from reasoner.logic.labels import Labels
from reasoner.logic.parser import Source
from reasoner.logic.terms import Atom, Builtin, Clause, Constant, Term, terms_of, variables


class ProgramLabels:
    """A name is an id if the graph has it, or if it has a label. Any other may be a label."""

    def __init__(
        self,
        graph: Labels | None,
        sources: Sequence[Source],
        tables: Sequence[Facts] = (),
        read_more: Callable[[Collection[str], Collection[str]], Mapping[str, str]] | None = None,
    ) -> None:
        """`read_more` gives more labels for some entities and relations."""
        self._labels, self._relations = Labels({}, (), ()), set[Signature]()
        if not (graph or read_more):
            return
        graph = graph or self._labels
        entities, relations = dict.fromkeys(graph.entities), list(graph.relations)
        atoms = [atom for s in sources for head, body in s.clauses for atom in (head, *body)]
        cells = (cell for table in tables for column in table.columns for cell in column.cells)
        constants = dict.fromkeys(t for t in (*terms_of(atoms), *cells) if type(t) is str)
        own = {(name, len(args)) for source in sources for (name, args), _ in source.clauses}
        own |= {table.signature for table in tables}
        every_id = entities | constants, {*relations, *dict(own)}
        every = Labels(graph.table | dict(read_more(*every_id) if read_more else {}), *every_id)
        ids = entities | {n: None for n in constants if every.entities.shown(n) != n}
        self._relations = {(name, 2) for name in relations}
        self._relations |= {(n, arity) for n, arity in own if every.relations.shown(n) != n}
        self._labels = Labels(every.table, ids, dict(self._relations))
        self._arities = {arity for _, arity in self._relations}

    def shown(self, names: Sequence[object]) -> Labels:
        """For output, from the names of a program's symbols."""
        if not self._labels.table:
            return self._labels
        predicates = {name[0] for name in names if type(name) is tuple}
        return Labels(self._labels.table, {name for name in names if type(name) is str}, predicates)

    def goals(self, goals: Iterable[Atom], place: str) -> tuple[Atom, ...]:
        """Of a query."""
        for variable in variables(goals := tuple(goals)):
            self._labels.entities.check_not_a_label(variable, place)
        return tuple(self._atom(goal, place) for goal in goals) if self._labels.table else goals

    def resolve(self, source: Source) -> None:
        """A variable that is used twice is meant as one, even if it is spelled like a label."""
        if not self._labels.table:
            return
        for start, variable in source.singletons:
            self._labels.entities.check_not_a_label(variable, source.tokens.place(start))
        source.clauses = [
            Clause(self._atom(head, place), tuple(self._atom(goal, place) for goal in body))
            for (head, body), place in zip(source.clauses, source.places(), strict=True)
        ]
        source.rename(self._signature)

    def table(self, table: Facts) -> Facts:
        """A label of several ids is an error, unless its row has one of them."""
        if not self._labels.table:
            return table
        columns = [self._column(table, column) for column in table.columns]
        name, _ = self._signature(table.signature, table.source)
        changed = [
            at for at, column in enumerate(columns, 1) if column is not table.columns[at - 1]
        ]
        notes = (*table.notes, *(f"labels in column {at} stand for their ids" for at in changed))
        return table._replace(predicate=name, columns=columns, notes=notes)

    def _column(self, table: Facts, column: Column) -> Column:
        names = self._labels.entities

        def id_of(row: int, cell: Constant) -> Constant:
            if not isinstance(cell, str) or number_of(cell) is not None:
                return cell
            try:
                return names.id_or_new(cell, "")
            except InputError:
                beside = (other.cells[row] for other in table.columns)
                own = (
                    n
                    for n in beside
                    if isinstance(n, str) and n in names and names.label(n) == cell
                )
                return next(own, None) or names.id_or_new(
                    cell, f"{table.source}:{table.lines[row]}"
                )

        if str not in column.kinds:
            return column
        cells = list(map(id_of, range(len(column.cells)), column.cells))
        return column if cells == column.cells else column._replace(cells=cells)

    def _signature(self, signature: Signature, place: str) -> Signature:
        """A program's own `capital/1` is not the relation whose label is `capital`."""
        name, arity = signature
        if arity not in self._arities:
            return signature
        found = self._labels.relations.id_or_new(name, place), arity
        return found if found in self._relations else signature

    def _atom(self, atom: Atom, place: str) -> Atom:
        signature = atom.predicate, len(atom.args)
        if not isinstance(atom, Builtin):
            signature = self._signature(signature, place)

        def resolved(part: Term | Atom) -> Term | Atom:
            """Outside a relation, 300 is a number and no film."""
            if isinstance(part, Atom):
                return self._atom(part, place)
            if isinstance(part, str) and (signature in self._relations or number_of(part) is None):
                return self._labels.entities.id_or_new(part, place)
            return part

        return type(atom)._make((signature[0], tuple(map(resolved, atom.args))))
