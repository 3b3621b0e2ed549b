"""Warns of facts that were probably not meant as they were read."""

import logging
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain, islice

from reasoner.kg.data.columns import TITLE_ROWS, is_value
from reasoner.kg.data.fact_table import FactTable
from reasoner.kg.data.vocabulary import Triple

_SHOWN = 20
_FEWER = 5  # times, for a column to look more like the relations than the second does
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200b\u200e\u200f\u2060\ufeff"))
_GAPS = {"NULL", "\\N", "NaN", "#N/A", "---"}
_MARKS = {"end with a semicolon": re.compile(".*;"), "have a quote at each end": re.compile("'.*'")}
_ORDERS = {0: ("first", "relation,head,tail"), 2: ("third", "head,tail,relation")}

_log = logging.getLogger(__name__)


def warn_of_the_layout(table: FactTable, facts: list[Triple]) -> None:
    """Of a first row that may be a header, of stray marks, and of an order that was guessed."""
    if not facts or not table.describe():
        return
    named = 2 if table.layout.relation is None else 1  # a step that passes over a given relation
    later = chain.from_iterable(islice(facts, 1, None))
    first = facts[0][::named]
    if len(facts) > TITLE_ROWS and not table.layout.header and set(first).isdisjoint(later):
        _log.warning(
            "warning: %s: %s is read as a fact; if it is a header, give its names as --columns",
            *(table.source, ", ".join(first)),
        )
    columns = [set(column) for column in zip(*facts, strict=True)]
    if gaps := sorted(_GAPS.intersection(chain(*columns))):
        _log.warning(
            "warning: %s: %s is read as a name; leave a cell empty if it has no value",
            *(table.source, gaps[0]),
        )
    for what, pattern in _MARKS.items():
        if len(columns[2]) > 1 and all(map(pattern.fullmatch, columns[2])):
            _log.warning(
                "warning: %s: all tails %s, which is read as part of the name", table.source, what
            )
    for place, (ordinal, order) in _ORDERS.items() if table.is_guessed else ():
        own, second, other = columns[place], columns[1], columns[2 - place]
        is_shared = 2 * len(second & other) > len(second) > 1 and own.isdisjoint(other)
        if is_shared and place == 2 and all(map(is_value, own)):
            _log.warning(
                "warning: %s: looks like edges with weights; if so, give --columns=head,tail,_",
                table.source,
            )
        elif (is_shared and len(own) < len(second)) or _FEWER * len(own) <= len(second):
            _log.warning(
                "warning: %s: the %s column looks like the relation; if it is, give --columns=%s",
                *(table.source, ordinal, order),
            )


def warn_of_values(source: str, facts: Iterable[Triple]) -> None:
    """Where the heads are numbers too, they are ids."""
    with_names, with_named_heads = set(), set()
    for head, relation, tail in facts:
        if relation not in with_names:
            if not is_value(tail):
                with_names.add(relation)
            elif not (head.isdecimal() and tail.isdecimal()):
                with_named_heads.add(relation)
    if found := sorted(with_named_heads - with_names):
        _log.warning(
            "warning: %s: all tails of %s are numbers or dates; they are treated as names, so 41"
            " is no nearer to 42 than to 7",
            *(source, ", ".join(found[:_SHOWN]) + _others(found)),
        )


def warn_of_look_alikes(source: str, names: Iterable[str]) -> None:
    """Names that differ only in how a letter is encoded, or in their spaces."""
    by_look = defaultdict(list)
    for name in names:
        look = name if name.isascii() else unicodedata.normalize("NFC", name).translate(_INVISIBLE)
        by_look[" ".join(look.split())].append(name)
    groups = [group for group in by_look.values() if len(group) > 1]
    for group in groups[:_SHOWN]:
        spelled = " and ".join(map(ascii, group))
        _log.warning("warning: %s: %s is two names that look alike: %s", source, group[0], spelled)
    if groups[_SHOWN:]:
        _log.warning("warning: %s: %d more names have a look-alike", source, len(groups) - _SHOWN)


def _others(found: list[str]) -> str:
    return f" and {len(found) - _SHOWN} more" if found[_SHOWN:] else ""
