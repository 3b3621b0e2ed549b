"""Errors such as people make, planted in a real graph and in one wide table."""

import random
import sqlite3
import string
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from reasoner.errors import InputError
from reasoner.kg import Dataset
from reasoner.kg.data.vocabulary import Triple

KINDS = ("wrong link", "second link", "reversed link", "wrong unit", "wrong century")
EACH, ROWS, TYPOS = 20, 1000, 0.03

_SALES = f"""
SELECT c.FirstName || ' ' || c.LastName AS customer, c.Email AS email, c.Address AS street,
  c.City AS city, c.Country AS country, e.LastName AS agent, e.Email AS agent_email,
  al.Title AS album, ar.Name AS artist, g.Name AS genre, m.Name AS medium
FROM InvoiceLine l JOIN Invoice USING (InvoiceId) JOIN Customer c USING (CustomerId)
  JOIN Employee e ON e.EmployeeId = c.SupportRepId JOIN Track t USING (TrackId)
  JOIN Album al USING (AlbumId) JOIN Artist ar USING (ArtistId) JOIN Genre g USING (GenreId)
  JOIN MediaType m USING (MediaTypeId)
ORDER BY l.TrackId, l.InvoiceLineId LIMIT {ROWS}
"""


def with_errors(dataset: Dataset, seed: int) -> tuple[list[Triple], dict[Triple, str]]:
    """All facts and values, and the wrong ones with their kinds. No entity gets two errors."""
    rng, names = random.Random(seed), dataset.vocabulary
    facts = {*names.decode(dataset.facts), *names.value_facts()}
    planted, heads = dict[Triple, str](), set[str]()
    for kind, slips in _slips(dataset, rng).items():
        rng.shuffle(slips)
        fresh = ((true, false) for true, false in slips if true[0] not in heads)
        for _, (true, false) in zip(
            range(EACH), (s for s in fresh if s[1] not in facts), strict=False
        ):
            facts -= {true} if kind != "second link" else set()
            facts.add(false)
            heads.add(true[0])
            planted[false] = kind
    return sorted(facts), planted


def _slips(dataset: Dataset, rng: random.Random) -> dict[str, list[tuple[Triple, Triple]]]:
    """By kind, each fact that can go wrong in that way, and what it becomes."""
    names, by_relation = dataset.vocabulary, defaultdict[str, list[Triple]](list)
    found: dict[str, list[tuple[Triple, Triple]]] = {kind: [] for kind in KINDS}
    for fact in names.decode(dataset.facts):
        by_relation[fact[1]].append(fact)
    for own in by_relation.values():
        if len({fact[0] for fact in own}) >= max(50, 0.95 * len(own)):
            for kind in KINDS[:2]:
                found[kind] += [(fact, (*fact[:2], rng.choice(own)[2])) for fact in own]
        if len({fact[::-1] for fact in own}.intersection(own)) < 0.05 * len(own):
            found["reversed link"] += [(fact, fact[::-1]) for fact in own]
    for fact in names.value_facts():
        if names.values.attributes[names.values.ids[fact[1]]].is_date:
            later = f"{int(fact[2][:4]) + 400:04}{fact[2][4:]}"
            found["wrong century"].append((fact, (*fact[:2], later)))
        elif float(fact[2]):
            found["wrong unit"].append((fact, (*fact[:2], f"{float(fact[2]) * 1000:.15g}")))
    return found


def sales(chinook: Path) -> list[list[str]]:
    """Chinook's sales as one table of text, after its titles."""
    try:
        with closing(sqlite3.connect(f"{chinook.resolve().as_uri()}?mode=ro", uri=True)) as source:
            rows = source.execute(_SALES)
            return [[title for title, *_ in rows.description], *map(list, rows)]
    except sqlite3.Error as error:
        raise InputError(f"{chinook}: is not Chinook's SQLite file ({error})") from None


def typos(table: list[list[str]], seed: int) -> Iterator[tuple[int, int, str]]:
    """The row and the column of some cells, each with one or two letters mistyped."""
    rng = random.Random(seed)
    cells = [(row, column) for row in range(1, len(table)) for column in range(len(table[0]))]
    for row, column in rng.sample(cells, round(TYPOS * len(cells))):
        letters = list(table[row][column])
        for place in rng.sample(range(len(letters)), rng.randint(1, min(2, len(letters)))):
            letters[place] = rng.choice(string.ascii_lowercase.replace(letters[place], ""))
        yield row, column, "".join(letters)
