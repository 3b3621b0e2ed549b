"""Proofs: showing them, and checking them without the prover's help."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from reasoner.logic.terms import EQUAL, Atom, Clause, Var
from reasoner.logic.unification import Substitution, substitute, subsumes, unify

_MAX_INDENT = 24


@dataclass(frozen=True, eq=False, repr=False)
class Proof:
    """Why an atom holds, for every value of its variables. Proofs may share premises."""

    atom: Atom
    clause: Clause | None  # None for a comparison
    premises: tuple["Proof", ...] = ()  # one for each atom of the clause's body

    def __str__(self) -> str:
        return self.tree({})

    def tree(
        self, confidences: Mapping[Clause, float], show: Callable[[Atom | Clause], str] = str
    ) -> str:
        """Indented text, with the confidence of each uncertain clause. No part is shown twice."""
        lines, shown, stack = [], set(), [(self, 0)]
        while stack:
            proof, depth = stack.pop()
            indent = "  " * min(depth, _MAX_INDENT) + (f"[{depth}] " if depth > _MAX_INDENT else "")
            if proof in shown:
                reason = "as above"
            elif proof.premises and proof.clause:
                reason = f"by {show(proof.clause)}"
                if proof.clause in confidences:
                    reason += f" (learned, confidence {confidences[proof.clause]:.2f})"
                shown.add(proof)
                stack += ((premise, depth + 1) for premise in reversed(proof.premises))
            else:
                reason = "fact" if proof.clause else "built in"
            lines.append(f"{indent}{show(proof.atom)}  % {reason}")
        return "\n".join(lines)


def steps(proofs: Sequence[Proof]) -> Iterator[Proof]:
    """Each distinct step once, after its premises."""
    seen, stack = set(), [(proof, False) for proof in reversed(proofs)]
    while stack:
        proof, ready = stack.pop()
        if ready:
            yield proof
        elif proof not in seen:
            seen.add(proof)
            stack += [(proof, True), *((premise, False) for premise in reversed(proof.premises))]


def as_json(
    proofs: Sequence[Proof], confidences: Mapping[Clause, float] | None = None
) -> dict[str, Any]:
    """A flat list of `steps`, since JSON readers refuse deep nesting, and the `goals` in it."""
    numbers = {proof: number for number, proof in enumerate(steps(proofs))}
    return {
        "goals": [numbers[proof] for proof in proofs],
        "steps": [
            {
                "atom": str(proof.atom),
                "clause": str(proof.clause) if proof.clause else None,
                "premises": [numbers[premise] for premise in proof.premises],
            }
            | (
                {"confidence": confidences[proof.clause]}
                if confidences and proof.clause and proof.clause in confidences
                else {}
            )
            for proof in numbers
        ],
    }


def check_proof(proof: Proof, clauses: Iterable[Clause]) -> bool:
    """Whether every step follows from its premises by one of `clauses`."""
    allowed = set(clauses)
    return all(_follows(step, allowed) for step in steps([proof]))


def _follows(step: Proof, allowed: set[Clause]) -> bool:
    atom, clause = step.atom, step.clause
    if clause is None:
        if not atom.is_comparison:
            return False
        left, right = atom.args
        return left == right if atom.predicate == EQUAL else left != right and not _is_open(atom)
    if clause not in allowed or len(clause.body) != len(step.premises):
        return False
    bindings: Substitution | None = {}
    for index, (goal, premise) in enumerate(zip(clause.body, step.premises, strict=True)):
        apart = (Var(repr(t), ~index) if isinstance(t, Var) else t for t in premise.atom.args)
        bindings = unify(goal, Atom(premise.atom.predicate, tuple(apart)), bindings)
        if bindings is None:
            return False
    return subsumes(substitute(clause.head, bindings or {}), atom)


def _is_open(atom: Atom) -> bool:
    return any(isinstance(term, Var) for term in atom.args)
