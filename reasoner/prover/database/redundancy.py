"""Rules that add nothing, since another one holds wherever they do (θ-subsumption).

A learner keeps many, because their weights still tell candidates apart. Each would make a search
solve goals that no answer needs.
"""

from collections import defaultdict
from collections.abc import Mapping
from itertools import combinations

from reasoner.prover.database.clauses import Database
from reasoner.prover.database.rows import Row, Rows, covers

_MAX_SYMBOLS, _MAX_ATOMS = 8, 7  # of a rule that is examined
_MAX_CANDIDATES = 50  # for a more general rule, among those with the same symbols


def redundant(program: Database, predicate: int, weights: Mapping[int, float]) -> set[int]:
    """Of a predicate's rules, by number. The more general one must have at least their weight."""
    kept: dict[Row, list[Rows]] = defaultdict(list)  # by their symbols
    rules, found = program.rules_of(predicate), set()
    for number in sorted(rules, key=lambda n: (-weights.get(n, 1), len(program.rows[n]))):
        rows = program.rows[number]
        symbols = sorted({term for row in (rows[0][1:], *rows[1:]) for term in row if term >= 0})
        is_large = len(symbols) > _MAX_SYMBOLS or len(rows) > 1 + _MAX_ATOMS
        if is_large or any(program.is_test(row[0]) for row in rows):
            continue
        subsets = (s for size in range(len(symbols)) for s in combinations(symbols, 1 + size))
        others = (other for subset in subsets for other in kept.get(subset, ())[:_MAX_CANDIDATES])
        if any(covers(other, rows) for other in others):
            found.add(number)
        else:
            kept[tuple(symbols)].append(rows)
    return found
