"""What `launch.prove` prints: answers, proofs and misses as text, JSON lines or a table."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from reasoner.logic.facts.table import Facts
from reasoner.logic.goals import Signature, inner_goals
from reasoner.logic.labels import Labels
from reasoner.logic.names import quote
from reasoner.logic.terms import (
    AGGREGATE,
    IS,
    Atom,
    Builtin,
    Clause,
    Real,
    Term,
    Text,
    Var,
    format_term,
    terms_of,
)
from reasoner.prover import Program, Proof
from reasoner.prover.backward.resolution import ByPattern
from reasoner.prover.proof import as_json, product, steps
from reasoner.prover.proving import Solution
from reasoner.prover.ranking import BestAnswer
from reasoner.runtime.wording import confidence, counted
from reasoner.tables import as_text, format_row

if TYPE_CHECKING:
    from reasoner.prover import Miss

_ENCODER = json.JSONEncoder(ensure_ascii=False)
_RANKING = "the product of a proof's rules' confidences: a ranking, not a probability"
_MISSES_SHOWN = 5
_KINDS = {str: "name", int: "integer", Real: "float", Text: "string"}
_CHUNK = 2**16  # answers that are written at once


class Output:
    """`learned` has the confidence of each uncertain clause."""

    def __init__(
        self, style: str, program: Program, learned: dict[Clause, float], labels: Labels
    ) -> None:
        self._style, self._program, self._learned, self._labels = style, program, learned, labels
        self._tables, self._affected = 0, set[Signature]()
        self._settled = 0  # answers of the present query that are printed

    def show(
        self, text: str, goals: Sequence[Atom], solution: Solution, misses: list["Miss"] | None
    ) -> None:
        if self._style == "jsonl":
            self._json(text, solution, misses)
        elif self._style == "tsv":
            self._table(solution)
        else:
            self._text(goals, solution, misses or [])
        self._settled = 0
        sys.stdout.flush()

    def settled(self, goals: Sequence[Atom], names: list[str], answer: BestAnswer) -> None:
        """Prints one of the best answers at once, unless it belongs in a line of JSON."""
        terms = self._program.terms(answer.values)
        if self._style == "tsv" and names:
            if not self._settled:
                self._start_table([*names, "confidence"])
            print(*map(_cell, terms), f"{answer.confidence:.6g}", sep="\t", flush=True)
        elif self._style == "text":
            if not self._settled:
                self._echo(goals)
            pairs = zip(names, map(self._labels.term, terms), strict=True)
            values = ", ".join(f"{name} = {format_term(term)}" for name, term in pairs) or "true"
            print(f"{values}.  % confidence {confidence(answer.confidence)}")
            print(*self._trees(answer.proofs), sep="\n", flush=True)
        self._settled += 1

    def error(self, text: str, message: str) -> None:
        self._settled = 0
        print("error:", message, file=sys.stderr)
        if self._style == "jsonl":
            print(_dumps({"query": text, "status": "error", "answers": [], "error": message}))

    def _json(self, query: str, solution: Solution, misses: list["Miss"] | None) -> None:
        proofs, names = solution.proofs(), solution.names
        print(_dumps({"query": query, "status": solution.status})[:-1], end=', "answers": [')
        starts = [f"{', ' if at else '{'}{_dumps(name)}: " for at, name in enumerate(names)]
        self._answers(solution, starts, _json_term, "}" if names else "{}", ", ")
        rest: dict[str, Any] = {
            "nodes": solution.nodes,
            "uncertain": self._is_uncertain(proofs) or self._ranges_over_learned(proofs),
        }
        rest["proof"] = as_json(proofs, self._learned) if solution.number else None
        rest["cut_off"] = solution.cut_off
        if solution.ranked is not None:
            rest["confidences"] = [each.confidence for each in solution.ranked]
            rest["proofs"] = [as_json(each.proofs, self._learned) for each in solution.ranked]
        elif self._learned and solution.number:
            rest["confidence"] = product(proofs, self._learned)
            rest["most_confident"] = solution.is_best
        if misses is not None:
            rest["why_not"] = list(map(self._miss_record, misses))
        print("],", _dumps(rest)[1:])

    def _table(self, solution: Solution) -> None:
        """A query without variables has its status in place of a table."""
        names = solution.names
        if not names:
            self._start_table([{"proved": "true"}.get(solution.status, solution.status)])
            return
        if not self._settled:
            self._start_table(names + ["confidence"] * (solution.ranked is not None))
            starts = ["\t" * bool(at) for at in range(len(names))]
            self._answers(solution, starts, _cell if names[1:] else _only_cell, "\n")
        if solution.cut_off:
            print(f"warning: answers may be missing: {solution.cut_off}", file=sys.stderr)

    def _start_table(self, titles: list[str]) -> None:
        print("\n" * bool(self._tables) + "\t".join(titles))
        self._tables += 1

    def _echo(self, goals: Sequence[Atom]) -> None:
        print(f"?- {', '.join(map(self._labels.text, goals)) or 'true'}.")

    def _trees(self, proofs: Sequence[Proof]) -> list[str]:
        trees = (proof.tree(self._learned, self._labels.text) for proof in proofs)
        note = ["% A negation or an aggregate here takes all that learned rules derive as true."]
        lines = [f"  {line}" for tree in trees for line in tree.split("\n")]
        return lines + note * self._ranges_over_learned(proofs)

    def _text(self, goals: Sequence[Atom], solution: Solution, misses: list["Miss"]) -> None:
        reason = f": {solution.cut_off}" if solution.cut_off else ""
        last = f"% {solution.status} after {solution.nodes:,} nodes{reason}\n"
        if self._settled:
            print(f"% A confidence is {_RANKING}.\n" * bool(self._learned) + last)
            return
        labels, proofs, lines = self._labels, solution.proofs(), []
        self._echo(goals)
        starts = [f"{', ' * bool(at)}{name} = " for at, name in enumerate(solution.names)]
        end = ".\n" if starts else "true.\n"
        self._answers(solution, starts, lambda term: format_term(labels.term(term)), end)
        if solution.status == "false":
            lines.append("false.")
        for miss in misses[:_MISSES_SHOWN]:
            lines += (
                f"% {'  ' * depth}{self._sentence(m)}" for depth, m in enumerate(_chain(miss))
            )
        if others := len(misses[_MISSES_SHOWN:]):
            lines.append(f"% --format=jsonl lists {counted(others, 'more clause')}.")
        if solution.number > 1:
            lines.append(f"% {solution.number:,} answers. The proof of the first:")
        lines += self._trees(proofs)
        if self._is_uncertain(proofs):
            rank = "is the most confident" if solution.is_best else "may not be the most confident"
            figure = confidence(product(proofs, self._learned))
            lines.append(f"% This proof rests on uncertain rules. At {figure}, it {rank}.")
        elif self._learned and solution.number > 1:
            lines.append("% Other answers may rest on uncertain rules.")
        print(*lines, last, sep="\n")

    def _answers(
        self,
        solution: Solution,
        starts: list[str],
        spell: Callable[[Term], str],
        end: str,
        between: str = "",
    ) -> None:
        """Each symbol is spelled once, and no Python code runs for each answer."""
        spelled: Any = ByPattern(lambda symbol: spell(self._program.terms([symbol])[0]))
        width = 2 * len(starts) + 1
        for first in range(0, solution.number, _CHUNK):
            size = min(_CHUNK, solution.number - first)
            parts = [*(part for start in starts for part in (start, "")), end + between] * size
            for at, column in enumerate(solution.columns):
                parts[2 * at + 1 :: width] = map(spelled.__getitem__, column[first : first + size])
            if first + size == solution.number:
                parts[-1] = end
            sys.stdout.write("".join(parts))

    def _is_uncertain(self, proofs: Sequence[Proof]) -> bool:
        return bool(self._learned) and any(step.clause in self._learned for step in steps(proofs))

    def _ranges_over_learned(self, proofs: Sequence[Proof]) -> bool:
        """A negation or an aggregate has no premises that would show it."""
        goals = [
            step.atom for step in steps(proofs if self._learned else ()) if inner_goals(step.atom)
        ]
        if not goals:
            return False
        from reasoner.prover.learned import affected, calls_any  # Only a graph needs NumPy.

        self._affected = self._affected or affected(self._program, self._learned)
        return calls_any(self._program, goals, self._affected)

    def _miss_record(self, miss: "Miss") -> dict[str, Any]:
        return {
            "goal": miss.goal and str(miss.goal),
            "clause": miss.clause and str(miss.clause),
            "held": list(map(str, miss.held)),
            "failed": str(miss.failed),
            "also_failed": miss.also_failed,
            "text": self._sentence(miss),
            "cause": miss.cause and self._miss_record(miss.cause),
        }

    def _sentence(self, miss: "Miss") -> str:
        def quoted(*atoms: Atom) -> str:
            return f"`{', '.join(map(self._labels.text, atoms))}`"

        failed = miss.failed
        if miss.counter:
            are_facts = all(proof.clause and not proof.clause.body for proof in miss.counter)
            verb = "is a fact" if are_facts and len(miss.counter) == 1 else "holds"
            reason = f"but {quoted(*(proof.atom for proof in miss.counter))} {verb}"
        elif None in terms_of([failed]) and not inner_goals(failed):
            reason = "but an empty cell is no value"
        elif miss.value is not None:
            reason = f"but the result is {format_term(miss.value)}"
        elif isinstance(failed, Builtin) and failed.predicate in (IS, AGGREGATE):
            reason = "which has no value"
        elif isinstance(failed, Builtin) or failed.is_comparison:
            reason = "which is false"
        else:
            has_rules = (
                self._program.symbols[failed.predicate, len(failed.args)] in self._program.rules
            )
            reason = "which has no proof" if has_rules else "but there is no such fact"
        more = f" ({counted(miss.also_failed, 'more goal')} would fail)" * bool(miss.also_failed)
        subject = quoted(miss.goal) if miss.goal else "The query"
        given = f"; it has {quoted(*miss.held)}" if miss.held else ""
        return f"{subject} needs {quoted(failed)}, {reason}{more}{given}."


def table_account(table: Facts, program: Program) -> str:
    """How a file was read, with the types that its columns have in the program."""
    kinds = (
        " or ".join(word for kind, word in _KINDS.items() if kind in column.kinds) or "empty"
        for column in table.columns
    )
    notes = [*table.notes, f"read as {quote(table.predicate)}({', '.join(kinds)})"]
    if repeats := program.repeats.merged.get(program.symbols.get(table.signature, -1)):
        notes.append(f"merged {counted(repeats, 'repeated row')}, which count and sum still take")
    return f"{table.source}: {'; '.join(notes)}"


def _chain(miss: "Miss | None") -> Iterator["Miss"]:
    while miss:
        yield miss
        miss = miss.cause


def _dumps(value: object) -> str:
    return _ENCODER.encode(value)


def _json_term(term: Term) -> str:
    if isinstance(term, Var):
        return _dumps({"var": int(term.name[1:])})
    return _dumps(term.value if isinstance(term, Real | Text) else term)


def _cell(term: Term) -> str:
    if isinstance(term, str | Text):
        return format_row([as_text(term if isinstance(term, str) else term.value)])[:-1]
    return "" if term is None else format_term(term)


def _only_cell(term: Term) -> str:
    """An empty one is quoted, as `format_row` does, since a blank line ends a table."""
    return _cell(term) or '""'
