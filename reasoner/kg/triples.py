"""Reads files of facts."""

import re
from pathlib import Path

from reasoner.errors import InputError
from reasoner.kg.dataset import Triple
from reasoner.text import read_text

_QUOTED = re.compile('"(?:[^"]|"")*"')
_HEADERS = {("head", "relation", "tail"), ("subject", "predicate", "object")}


def read_triples(path: Path) -> list[Triple]:
    """Reads head, relation and tail from each line of a tab-separated file."""
    triples: list[Triple] = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        cells = [_unquoted(cell.strip()) for cell in line.rstrip().split("\t")]
        if len(cells) != 3 or not all(cells):
            raise InputError(
                f"{path}:{number}: expected head, relation and tail, separated by tabs;"
                f" found {line[:80]!r}"
            )
        if triples or tuple(cell.lower() for cell in cells) not in _HEADERS:
            triples.append((cells[0], cells[1], cells[2]))
    return triples


def _unquoted(cell: str) -> str:
    """Undoes a spreadsheet's quoting. A name such as `"Weird_Al"_Yankovic` stays as it is."""
    return cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell
