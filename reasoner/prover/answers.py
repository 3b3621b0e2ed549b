"""What every search has in common, and what it finds."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

from reasoner.errors import LimitError
from reasoner.prover.database.rows import Row, Rows, is_instance, most_general
from reasoner.prover.proof import Proof


class Search(Protocol):
    """A query is a clause whose head has the variables that are asked for."""

    nodes: int
    cut_off: str | None  # why some of the search space was left out

    def answers(self, query: Rows, max_nodes: float) -> Iterator[Row | None]:
        """Instances of the query's head. None only gives the caller a turn."""

    def proofs(self) -> tuple[Proof, ...]:
        """A proof of each goal of the query, for the answer that was just yielded."""


class Found(NamedTuple):
    """Distinct answers, of which none is an instance of another."""

    number: int = 0
    columns: Sequence[Sequence[int]] = ()  # for each variable of the query's head
    proofs: Callable[[], tuple[Proof, ...]] = tuple  # of each goal, for the first answer
    nodes: int = 0
    cut_off: str | None = None  # why the search is incomplete

    @classmethod
    def of(cls, rows: Sequence[Row], proofs: tuple[Proof, ...], search: Search) -> "Found":
        """From instances of the query's head."""
        columns = list(zip(*rows, strict=True))[1:]
        return cls(len(rows), columns, lambda: proofs, search.nodes, search.cut_off)


def collect(search: Search, query: Rows, max_nodes: float, *, all_answers: bool = False) -> Found:
    """Runs a search. The first answer, which has its proofs, is an instance of no other."""
    found: dict[Row, None] = {}
    first: Row = ()
    proofs: tuple[Proof, ...] = ()
    try:
        for answer in filter(None, search.answers(query, max_nodes)):
            if not found or (min(answer) < 0 and answer != first and is_instance(first, answer)):
                first, proofs = answer, search.proofs()
            found[answer] = None
            if not all_answers:
                break
    except LimitError as error:
        search.cut_off = str(error)
    return Found.of(most_general(list({first: None} | found)) if found else [], proofs, search)
