"""Over a graph, every value is a name, so that a computed 42 joins with the entity '42'.

Only in the answers is a variable that holds computed values shown as a number.
"""

import re
from collections.abc import Callable, Sequence

from reasoner.logic.arithmetic import constant, number_of
from reasoner.prover.database.rows import SAME, Rows
from reasoner.prover.program import Program

Columns = Sequence[Sequence[int]]

_PADDED = re.compile("-?0[0-9]")


def numbers_shown(program: Program, query: Rows) -> Callable[[Columns], Columns]:
    """A function from the query's answers to the same as they are shown."""
    places = set(program.number_places)  # a predicate, and a position in its rows
    places |= {(symbol, 1 + len(each.inputs)) for symbol, each in program.externals.items()}
    if not (places and program.numerals):
        return lambda columns: columns

    def numeric(rows: Rows) -> set[tuple[int, int]]:
        own = {term for row in rows[1:] for at, term in enumerate(row) if (row[0], at) in places}
        own |= {t for row in rows[1:] if row[0] == SAME and own & set(row[1:]) for t in row}
        return {(rows[0][0], at) for at, term in enumerate(rows[0]) if term < 0 and term in own}

    def as_number(symbol: int) -> int:
        number = number_of(name := program.symbols.names[symbol]) if symbol >= 0 else None
        if number is None or _PADDED.match(name):
            return symbol
        return program.symbols[constant(number)]

    rules = [program.rows[number] for p in program.rules for number in program.rules_of(p)]
    while not places.issuperset(found := set().union(*map(numeric, rules))):
        places |= found
    asked = {at for _, at in numeric(query)}
    return lambda own: [
        list(map(as_number, c)) if at in asked else c for at, c in enumerate(own, 1)
    ]
