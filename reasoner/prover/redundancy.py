"""Rules that add nothing, since another one holds wherever they do (θ-subsumption).

A learner keeps many, because their weights still tell candidates apart. Each would make a search
solve goals that no answer needs.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations

from reasoner.prover.program import Program
from reasoner.prover.rows import Row

_MAX_SYMBOLS, _MAX_ATOMS = 8, 7  # of a rule that is examined
_MAX_RIVALS = 50  # with the same symbols


def redundant(program: Program, predicate: int, weights: Mapping[int, float]) -> set[int]:
    """Of a predicate's rules, by number. The more general one must have at least their weight."""
    kept: dict[Row, list[Sequence[Row]]] = defaultdict(list)  # by their symbols
    rules, found = program.rules_of(predicate), set()
    for number in sorted(rules, key=lambda n: (-weights.get(n, 1), len(program.rows[n]))):
        rows = program.rows[number]
        symbols = sorted({term for row in (rows[0][1:], *rows[1:]) for term in row if term >= 0})
        is_large = len(symbols) > _MAX_SYMBOLS or len(rows) > 1 + _MAX_ATOMS
        if is_large or any(program.is_test(row[0]) for row in rows):
            continue
        subsets = (s for size in range(len(symbols)) for s in combinations(symbols, 1 + size))
        rivals = (rival for subset in subsets for rival in kept.get(subset, ())[:_MAX_RIVALS])
        if any(_maps(rival, rows[:1], rows[1:], {}) for rival in rivals):
            found.add(number)
        else:
            kept[tuple(symbols)].append(rows)
    return found


def _maps(
    general: Sequence[Row], firsts: Sequence[Row], others: Sequence[Row], image: dict[int, int]
) -> bool:
    """Whether the first atom maps to one of `firsts`, and each other to its own of `others`."""
    for target in firsts:
        own = dict(image)
        if general[0][0] == target[0] and all(
            (own.setdefault(mine, theirs) if mine < 0 else mine) == theirs
            for mine, theirs in zip(general[0], target, strict=True)
        ):
            left = [row for row in others if row is not target]
            if len(general) == 1 or _maps(general[1:], left, left, own):
                return True
    return False
