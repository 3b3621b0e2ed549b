"""Ways to change an anchor into an atom that does or does not unify with it (Tables 5 and 6).

Atoms are rows over a lexicon's numbers. As in the paper, a variable means the same in both atoms.
The tables stop at two arguments; here a policy for both arguments changes all of them.
"""

import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from reasoner.prover.database.rows import Row
from reasoner.prover.guide import Lexicon

_TRIES = 20  # to draw a term that the anchor does not have


class Policies(NamedTuple):
    easy_positive: Sequence[str]
    hard_positive: Sequence[str]
    easy_negative: Sequence[str]
    hard_negative: Sequence[str]


_TABLE_5 = {
    "constants": ("OCNV", "TNV", "NPA_r NPA_g NAllA_g", "OCNC OADA NP"),
    "mixed": ("OCNV OADA OVNC OVNV", "TNV TSNV", "NPA_r NPA_g NAllA_g", "OCNC NP"),
    "variables": ("OADA OVNC OVNV", "TNV TNC TNDV TNDC SWA", "NPA_r NPA_g", "NP"),
    "repeated variable": ("OVNC OVNV", "TNDV TNDC TNVC", "NPA_r NPA_g", "TNC"),
    "repeated constant": ("OCNV", "TNDV TNV", "NPA_r NPA_g NAllA_g", "OCNC NP"),
    "one constant": ("OCNV", "", "NPA_r NPA_g", "OCNC NP"),
    "one variable": ("OVNC OVNV", "", "NPA_r NPA_g", "NP"),
    "no argument": ("SAME", "", "NPA_r", "NP"),  # not in the paper
}
POLICIES = {kind: Policies(*map(str.split, columns)) for kind, columns in _TABLE_5.items()}


def anchor_type(anchor: Row) -> str:
    args = anchor[1:]
    if not args:
        return "no argument"
    if min(args) < 0 <= max(args):
        return "mixed"
    kind = "variable" if args[0] < 0 else "constant"
    if len(args) == 1:
        return f"one {kind}"
    return f"repeated {kind}" if len(set(args)) < len(args) else f"{kind}s"


class Editor:
    """Draws atoms, and applies the policies of Table 6."""

    def __init__(self, lexicon: Lexicon, rng: random.Random) -> None:
        self._lexicon = lexicon
        self._rng = rng
        self._by_arity: dict[int, list[int]] = defaultdict(list)
        for predicate, (_, arity) in enumerate(lexicon.predicates):
            self._by_arity[arity].append(predicate)

    def atom(self, repeat_chance: float = 0, predicate: int | None = None) -> Row:
        """Each argument repeats an earlier one with the given chance, or is drawn by itself."""
        rng = self._rng
        args: list[int] = []
        if predicate is None:
            predicate = rng.randrange(len(self._lexicon.predicates))
        for position in range(self._lexicon.predicates[predicate][1]):
            repeats = position and rng.random() < repeat_chance
            args.append(rng.choice(args) if repeats else self._term(()))
        return (predicate, *args)

    def apply(self, policy: str, anchor: Row) -> Row:
        """The result need not have the label that the policy aims at; the caller checks it."""
        predicate, args = anchor[0], list(anchor[1:])
        rng, size = self._rng, len(args)
        variable, constant = self._variable, self._constant
        match policy:
            case "OCNV" | "OCNC" | "OVNC" | "OVNV":
                places = [i for i, term in enumerate(args) if (term < 0) == (policy[1] == "V")]
                args[rng.choice(places)] = (variable if policy[3] == "V" else constant)(args)
            case "OADA":
                source, target = rng.sample(range(size), 2)
                args[target] = args[source]
            case "SWA" | "TSNV":
                if policy == "TSNV":  # Undefined in the paper: swap, and open the constants.
                    args = [term if term < 0 else variable(args) for term in args]
                args = args[1:] + args[:1]
            case "TNV" | "TNC":
                args = self._all_new(variable if policy == "TNV" else constant, args)
            case "TNDV" | "TNDC":
                args = [(variable if policy == "TNDV" else constant)(args)] * size
            case "TNVC":
                new = self._all_new(variable, args)
                new[rng.randrange(size)] = constant(args)
                args = new
            case "NAllA_g":
                args = self._all_new(self._term, args)
            case "NP":
                predicate = rng.choice(self._by_arity[size])
            case "NPA_g":
                return self.atom(predicate=rng.choice(self._by_arity[size]))
            case "NPA_r":
                arities = [arity for arity in self._by_arity if arity != size] or [size]
                return self.atom(predicate=rng.choice(self._by_arity[rng.choice(arities)]))
            case _:
                assert policy == "SAME", policy
        return (predicate, *args)

    def _all_new(self, draw: Callable[[Sequence[int]], int], old: list[int]) -> list[int]:
        terms = list(old)
        for _ in old:
            terms.append(draw(terms))
        return terms[len(old) :]

    def _term(self, avoid: Sequence[int]) -> int:
        return self._variable(avoid) if self._rng.random() < 0.5 else self._constant(avoid)

    def _variable(self, avoid: Sequence[int]) -> int:
        return self._draw(range(-self._lexicon.num_variables, 0), avoid)

    def _constant(self, avoid: Sequence[int]) -> int:
        constants = range(len(self._lexicon.constants))
        return self._draw(constants, avoid) if constants else self._variable(avoid)

    def _draw(self, terms: range, avoid: Sequence[int]) -> int:
        for _ in range(_TRIES):
            if (term := self._rng.choice(terms)) not in avoid:
                break
        return term
