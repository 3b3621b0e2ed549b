"""OpenKE's folders: splits of numbers, and two tables that name them."""

from collections.abc import Iterator
from pathlib import Path

from reasoner.errors import InputError
from reasoner.kg.data.vocabulary import Triple
from reasoner.runtime.text import read_text

_SPLITS = ("train2id.txt", "valid2id.txt", "test2id.txt")


def is_openke(folder: Path) -> bool:
    return (folder / "train2id.txt").exists()


def is_split(path: Path) -> bool:
    """Of such a folder."""
    return path.name in _SPLITS and (path.parent / "entity2id.txt").exists()


def read_openke(folder: Path) -> list[list[Triple]]:
    """The training, validation and test facts."""
    entities, relations = (_names(folder / f"{kind}2id.txt") for kind in ("entity", "relation"))

    def facts(path: Path) -> Iterator[Triple]:
        for number, line in _lines(path) if path.exists() else ():
            match line.split():
                case [h, t, r] if h in entities and t in entities and r in relations:
                    yield entities[h], relations[r], entities[t]
                case _:
                    raise InputError(
                        f"{path}:{number}: expected the numbers of a head, a tail and a relation,"
                        " as entity2id.txt and relation2id.txt give them"
                    )

    return [list(facts(folder / split)) for split in _SPLITS]


def _names(path: Path) -> dict[str, str]:
    names = {}
    for number, line in _lines(path):
        *name, index = line.rsplit(maxsplit=1)
        if not (name and index.isdecimal()) or index in names:
            raise InputError(f"{path}:{number}: expected a name, and a number of its own")
        names[index] = name[0]
    return names


def _lines(path: Path) -> list[tuple[int, str]]:
    """Without the count at the top."""
    lines = [(n, s.strip()) for n, s in enumerate(read_text(path).split("\n"), 1) if s.strip()]
    if not (lines and lines[0][1].isdecimal()):
        return lines
    if int(lines[0][1]) != len(lines) - 1:
        raise InputError(f"{path}: says that it has {lines[0][1]} lines, but has {len(lines) - 1}")
    return lines[1:]
