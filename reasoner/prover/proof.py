"""Proofs, and how they are shown."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from reasoner.logic.terms import AGGREGATE, NOT, Atom, Clause

_MAX_INDENT = 24
_BUILT_IN = {NOT: "there is no proof of it", AGGREGATE: "over all of its answers"}


@dataclass(frozen=True, eq=False, repr=False)
class Proof:
    """Why an atom holds, for every value of its variables. Proofs may share premises."""

    atom: Atom
    clause: Clause | None  # None for a built-in goal
    premises: tuple["Proof", ...] = ()  # for each atom of the body, or of one of its branches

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
            elif proof.clause and proof.clause.body:
                reason = f"by {show(proof.clause)}"
                if proof.clause in confidences:
                    reason += f" (learned, confidence {confidences[proof.clause]:.2f})"
                shown.add(proof)
                stack += ((premise, depth + 1) for premise in reversed(proof.premises))
            else:
                reason = "fact" if proof.clause else _BUILT_IN.get(proof.atom.predicate, "built in")
            lines.append(f"{indent}{show(proof.atom)}  % {reason}")
        return "\n".join(lines)


HIDDEN = Proof(Atom("true"), None)  # of a goal that the prover has added to a clause


def shown(proofs: tuple[Proof, ...]) -> tuple[Proof, ...]:
    return tuple(proof for proof in proofs if proof is not HIDDEN)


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


def product(proofs: Sequence[Proof], confidences: Mapping[Clause, float]) -> float:
    """Of the confidences of their rules, each as often as it is used."""
    products: dict[Proof, float] = {}
    for step in steps(proofs):
        own = confidences.get(step.clause, 1.0) if step.clause else 1.0
        products[step] = own * math.prod(map(products.__getitem__, step.premises))
    return math.prod(map(products.__getitem__, proofs))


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
