"""Checks a whole graph for signs that its file was not meant as it was read."""

import logging
import re
import shlex
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from reasoner.errors import InputError
from reasoner.kg.data.fact_table import FactTable
from reasoner.kg.data.triples import Triples
from reasoner.kg.data.vocabulary import Triple
from reasoner.tables import cell_text, is_value, layouts
from reasoner.tables.header import maybe_a_header

_SHOWN = 20
_FEWER = 5  # times, for a column to look more like the relations than the second does
_ENOUGH_ROWS = 10  # for one that is like no other to stand out
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff"))
_GAPS = {"NULL", "\\N", "NA", "NaN", "#N/A", "---"}
_MARKS = {"end with a semicolon": re.compile(".*;"), "have a quote at each end": re.compile("'.*'")}

_log = logging.getLogger(__name__)


def check_the_reading(
    table: FactTable, facts: Triples, header: bool | None, file_format: str | None
) -> None:
    """Refuses a default that the facts contradict. `header` and `file_format` are as given."""
    if table.is_fixed:
        return
    columns = [set(facts.named(facts.distinct(at))) for at in range(3)]
    if header is None and not table.table.header:
        _check_first_row(table, facts)
    if table.columns.is_default and table.columns.relation is not None:
        _check_order(table, facts, columns)
    heads, _, tails = columns
    if table.table.header and not table.has_types:
        _check_shared_ids(table, facts, heads, tails)
    for mark in ".;" * bool(table.table.separator and not file_format):
        if all(tail.endswith(mark) for tail in tails) and any(t[:-1] in heads for t in tails):
            raise InputError(
                f"{table.source}: every tail ends with {mark!r}, and some are heads without it;"
                " remove the marks, or give --file_format=table if they are part of the names"
            )
    if gaps := sorted(gap for gap in _GAPS if any(gap in column for column in columns)):
        _log.warning(
            "warning: %s: %s is read as a name; leave a cell empty if it has no value",
            *(table.source, gaps[0]),
        )
    if table.table.separator and (hidden := [head for head in heads if head.startswith("# ")]):
        _log.warning(
            "warning: %s: %r is read as a name; a comment can stand only at the top",
            *(table.source, min(hidden)),
        )
    for what, pattern in _MARKS.items():
        if len(tails) > 1 and all(map(pattern.fullmatch, tails)):
            _log.warning(
                "warning: %s: all tails %s, which is read as part of the name", table.source, what
            )


def _check_shared_ids(
    table: FactTable, facts: Sequence[Triple], heads: set[str], tails: set[str]
) -> None:
    """Refuses numbers that the titles, or the columns beside the ends, may give to two things."""
    if not (shared := set(filter(str.isdecimal, heads & tails))):
        return
    marks, cells, (head, relation, tail) = table.marks, table.table.columns, table.columns[:3]
    titles, ends = (marks.titles[head], marks.titles[tail]), {head: "head", tail: "tail"}
    head_type, tail_type = (marks.type_of(*end, layouts.VAGUE_TYPE_ENDINGS) for end in ends.items())
    if head_type is not None and tail_type is not None:
        as_head = dict(zip(map(cell_text, cells[head]), cells[head_type], strict=True))
        as_tail = dict(zip(map(cell_text, cells[tail]), cells[tail_type], strict=True))
        shared = {name for name in shared if as_head.get(name) != as_tail.get(name)}
        apart = ends | {head_type: "head_type", tail_type: "tail_type"}
    elif layouts.find_layout(marks.titles) or _are_one_kind(titles, facts, heads & tails):
        return
    else:
        first, second = (layouts.plain(title).removesuffix("id") for title in titles)
        apart = {head: f":START_ID({first or 'head'})", tail: f":END_ID({second or 'tail'})"}

    def flags(words: dict[int, str]) -> str:
        others = dict.fromkeys(marks.vague_truths(), "truth")
        others |= dict.fromkeys(marks.directions(), "directed")
        others |= {} if relation is None else {relation: "relation"}
        order = ((others | words).get(at, "_") for at in range(len(cells)))
        return f"--header --columns={shlex.quote(','.join(order))}"

    if shared:
        same = {head: ":START_ID(entity)", tail: ":END_ID(entity)"}
        raise InputError(
            f"{table.source}: {min(shared)} under {titles[0]} and under {titles[1]} may be two"
            f" things or one; give {flags(apart)} to keep them apart, or {flags(same)} if they are"
            " the same things"
        )


def _are_one_kind(titles: tuple[str, str], facts: Sequence[Triple], shared: set[str]) -> bool:
    """Whether the titles say so, the ends share a name that is no number, or edges go both ways."""
    if layouts.name_one_kind(*titles) or not all(map(str.isdecimal, shared)):
        return True
    links = {(head, tail) for head, _, tail in facts if head != tail}
    return len(links) >= _ENOUGH_ROWS and all((tail, head) in links for head, tail in links)


def _check_first_row(table: FactTable, facts: Triples) -> None:
    step = 2 if table.columns.relation is None else 1  # passes over a relation that all have
    first = facts[0][::step]
    if len(facts) <= _ENOUGH_ROWS or any(map(is_value, first)):
        return
    later = np.bincount(facts.codes[:, 1:].ravel(), minlength=len(facts.names))
    if not later[facts.codes[::step, 0]].any():
        later[facts.codes[:, 0]] += 1
        if (later > 1)[facts.codes[::step, 1:]].any(axis=0).all():
            raise maybe_a_header(table.table, "it alone shares no name with another row")


def _check_order(table: FactTable, facts: Sequence[Triple], columns: list[set[str]]) -> None:
    first, second, third = columns

    def is_like_relations(own: set[str], end: set[str]) -> bool:
        """More than the second column, which is then like an end."""
        if 2 * len(second & end) > len(second) > 1 and own.isdisjoint(end):
            return len(own) < len(second) or all(map(is_value, own))
        return _FEWER * len(own) <= min(len(second), len(end))

    flag = "--columns=" + "_," * table.columns.head
    start = int(facts[0][0] == "1")
    is_counted = len(facts) > 2 and all(f[0] == str(n) for n, f in enumerate(facts, start))
    are_many = len(second) >= _FEWER and 2 * len(second) >= len(first)
    if is_counted and len(second) > 1 and first.isdisjoint(third):
        cause, order = "the first column looks like row numbers", "_,head,tail"
    elif all(map(is_value, third)) and not all(map(str.isdecimal, first | third)):
        if not (are_many or is_like_relations(third, first) or not first.isdisjoint(second)):
            return
        cause, order = "it looks like edges with weights", "head,tail,_"
    elif are_many and 2 * len(third) <= len(second) and all(map(str.isdecimal, second | third)):
        cause, order = "the third column looks like relations or weights", "head,tail,relation"
        order += f", or {flag}head,tail,_"
    elif is_like_relations(third, first):
        cause, order = "the third column looks like the relation", "head,tail,relation"
    elif is_like_relations(first, third):
        cause, order = "the first column looks like the relation", "relation,head,tail"
    else:
        return
    raise InputError(
        f"{table.source}: {cause}; give {flag}{order}, or else {flag}head,relation,tail"
    )


def warn_of_values(source: str, by_relation: Mapping[str, Triples]) -> None:
    """Where the heads are numbers too, they are ids."""
    if found := sorted(
        name
        for name, facts in by_relation.items()
        if is_value(facts[0][2])
        and all(map(is_value, facts.named(facts.distinct(2))))
        and not all(map(str.isdecimal, facts.named(facts.distinct(slice(0, 3, 2)))))
    ):
        _log.warning(
            "warning: %s: all tails of %s are numbers or dates; they are treated as names, so 41"
            " is no nearer to 42 than to 7",
            *(source, ", ".join(found[:_SHOWN]) + _others(found)),
        )


def warn_of_look_alikes(source: str, names: Sequence[str]) -> None:
    """Names that differ only in how a letter is encoded, or in their spaces."""

    def look_of(name: str) -> str:
        look = name if name.isascii() else unicodedata.normalize("NFC", name).translate(_INVISIBLE)
        return " ".join(look.split())

    odd = {name: look for name in names if (look := look_of(name)) != name}
    looks, by_look = set(odd.values()), defaultdict(list)
    for name in names if odd else ():
        if (look := odd.get(name, name)) in looks:
            by_look[look].append(name)
    groups = [group for group in by_look.values() if len(group) > 1]
    for group in groups[:_SHOWN]:
        spelled = " and ".join(map(ascii, group))
        _log.warning("warning: %s: %s is two names that look alike: %s", source, group[0], spelled)
    if groups[_SHOWN:]:
        _log.warning("warning: %s: %d more names have a look-alike", source, len(groups) - _SHOWN)


def _others(found: list[str]) -> str:
    return f" and {len(found) - _SHOWN} more" if found[_SHOWN:] else ""
