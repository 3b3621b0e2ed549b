"""Which columns of a table hold the head, the relation and the tail."""

import shlex
from collections.abc import Sequence
from typing import NamedTuple

from reasoner.errors import InputError
from reasoner.runtime.wording import counted
from reasoner.tables import Table, is_value, layouts
from reasoner.tables.layouts import Layout, find_layout, places, plain
from reasoner.tables.qualifiers import WORDS, is_direction, is_truth, words_in
from reasoner.tables.table import listed

ROLES = ("head", "relation", "tail")


class Columns(NamedTuple):
    """Their places in the table."""

    head: int
    relation: int | None  # None if all rows are of one relation
    tail: int
    words: Sequence[str] = ()  # what `--columns` says of each column, if it gives an order
    is_default: bool = False  # Neither a header nor a flag gave the order.


def as_order(given: Sequence[str]) -> Columns | None:
    """If `--columns` can be read as what each column holds, and not only as titles."""
    if not (found := find_layout(given)):
        return None
    layout, head, tail = found
    relation = next(iter(places(given, layout.relations)), None)
    others = {word for at, word in enumerate(given) if at not in (head, tail)}
    is_order = relation is not None or others <= {"_", *WORDS}
    return Columns(head, relation, tail, given) if is_order else None


def find_columns(table: Table, given: Sequence[str]) -> Columns:
    """`given` is `--columns`, in lower case. What is ambiguous is refused."""
    if given:
        return _as_given(table, given)
    found = find_layout(table.header or ())
    return _by_layout(table, *found) if found else _by_default(table)


def _as_given(table: Table, given: Sequence[str]) -> Columns:
    order, titles = as_order(given), [title.lower() for title in table.header or ()]
    if len(set(given)) == len(given) in (2, 3) and set(given) <= set(titles):
        named = list(map(titles.index, given))
        if order is None or (titles != list(given) and order.relation in (None, 1)):
            return Columns(named[0], named[1] if named[2:] else None, named[-1])
        if len(titles) > len(given) and order.relation is not None:  # They cannot be an order.
            return Columns(named[order.head], named[order.relation], named[order.tail])
    if order is None and len(set(given)) == len(given) in (2, 3):
        raise InputError(
            f"{table.source}: there is no header with the columns {', '.join(given)}; the first row"
            f" is {listed(table.header or table.row(0))}"
        )
    if order is None:
        raise InputError(
            "--columns needs the header's three names for head, relation and tail, or those words"
            " in the file's order, with _ for any other column"
        )
    needed = max(at for at, word in enumerate(given) if word != "_") + 1
    if len(table.columns) < needed or (len(table.columns) > len(given) and not titles):
        raise InputError(
            f"{table.place(0)}: has {counted(len(table.columns), 'column')}, and --columns has"
            f" {len(given)}: {listed(table.row(0))}"
        )
    return order


def _by_default(table: Table) -> Columns:
    """Three columns are head, relation and tail, and two are edges."""
    titles = table.header or [""] * len(table.columns)
    used = list(range(table.index, len(titles)))
    while used and not titles[used[0]] and not words_in(table, used[0]):
        del used[0]
    if len(used) < 2 <= len(titles) and titles[0]:  # The index is one of the ends.
        used = list(range(len(titles)))
    if len(used) < 2:
        raise InputError(
            f"{table.place(0)}: expected head, relation and tail, found one column:"
            f" {listed(table.row(0))}; for another separator, put a line such as sep=: at the top"
        )
    if len(used) > 3:
        last = used[3:] == [3] and is_truth(table, 3)
        order = [*"_" * used[0], *ROLES, *(["truth"] if last else "_" * len(used[3:]))]
        flag = _named(table, *used[:3]) if table.header and not last else _flag(order)
        hint = "; for a header, give its titles of head, relation and tail"
        if table.header:
            hint = "; if its rows are things, give it in a folder, or in a dict of frames"
        cause = f"it has {len(used)} columns, and no header that is known"
        raise _unclear(table, cause, f"{flag}, in the order that they have{hint}")
    names = [titles[at] for at in used]
    if len(used) == 2:
        return Columns(used[0], None, used[1], is_default=True)
    if places(names[2:], layouts.WEIGHTS):
        flags = _named(table, *used[:2]), _named(table, *used)
        raise _unclear(table, f"{names[2]} may be the tail, or say how strong an edge is", *flags)
    if not layouts.may_be_a_triple(names):
        raise _unclear(table, "its header is not known", f"{_named(table, *used)}, in any order")
    return Columns(used[0], used[1], used[2], is_default=not layouts.known_titles(names))


def _by_layout(table: Table, layout: Layout, head: int, tail: int) -> Columns:
    titles = table.header or ()
    ends = (plain(titles[head]).removesuffix("id"), plain(titles[tail]).removesuffix("id"))
    # `source_name` is about the source.
    about = [at for at, title in enumerate(titles) if plain(title).startswith(ends)]
    others = [
        at
        for at in range(table.index, len(titles))
        if at not in (head, tail, *places(titles, layouts.NO_RELATIONS))
        and (at not in about or min(map(len, ends)) == 1)
    ]
    relation = _relation(table, layout, head, tail)
    if relation is None and layout.relations:
        texts = [at for at in others if _may_be_relations(table, at)]
        if (
            texts
            and len(titles) - table.index == 3
            and (head < texts[0] < tail or not layout.is_edges)
        ):
            return Columns(head, texts[0], tail)
        if len(texts) == 1 and _is_key_of_relations(table, texts[0]):
            return Columns(head, texts[0], tail)
        if texts:
            flags = _named(table, head, texts[0], tail), _named(table, head, tail)
            raise _unclear(table, f"{titles[texts[0]]} may or may not be the relation", *flags)
    # In `source, person, relation, target`, another column stands where a head would.
    before = -1 if relation is None or relation < head < tail else relation - 1
    if ends[0] == "source" and before in others and before < tail:
        flags = _named(table, before, before + 1, tail), _named(table, head, before + 1, tail)
        raise _unclear(table, f"{titles[head]} may be the head, or where a fact is from", *flags)
    return Columns(head, relation, tail)


def _relation(table: Table, layout: Layout, head: int, tail: int) -> int | None:
    titles = table.header or ()
    named = [at for at in places(titles, layout.relations) if not is_direction(table, at)]
    found = [at for at in named if words_in(table, at)]
    if len(found) > 1:  # An id of each row's own is no relation.
        ids = [at for at in found if plain(titles[at]).endswith("id")]
        found = [
            at for at in found if at not in ids or len(words_in(table, at)) < len(table)
        ] or found
    vague = places(titles, layouts.VAGUE_RELATIONS) if len(layout.relations) > 1 else []
    if not found or found[0] not in vague:
        return next(iter(found or named * (not layout.is_edges)), None)
    marks = [at for at in places(titles, layouts.VAGUE_TRUTHS) if is_truth(table, at)]
    found = [at for at in found if not words_in(table, at) <= layouts.ROW_KINDS] or found
    match [at for at in found if at not in marks]:
        case [first, *others] if all(table.columns[at] == table.columns[first] for at in others):
            return first
        case [first, second, *_]:
            flags = _named(table, head, first, tail), _named(table, head, second, tail)
            raise _unclear(
                table, f"{titles[first]} or {titles[second]} may be the relation", *flags
            )
    if not all(map(is_value, words_in(table, found[0]))):
        return None
    order = [
        {head: "head", tail: "tail", found[0]: "truth"}.get(at, "_") for at in range(len(titles))
    ]
    cause = f"{titles[found[0]]} may say whether a row is true, or be the relation"
    raise _unclear(table, cause, _flag(order), _named(table, head, found[0], tail))


def _may_be_relations(table: Table, place: int) -> bool:
    if is_direction(table, place) or is_truth(table, place):
        return False
    is_denial = plain((table.header or ())[place]) in layouts.DENIALS
    return not is_denial and not all(map(is_value, words_in(table, place)))


def _is_key_of_relations(table: Table, place: int) -> bool:
    """A multigraph's `key`, unless it numbers the edges, as `e0` and `e1` do."""
    keys = words_in(table, place)
    are_ids = len(keys) == len(table) and any(map(str.isdecimal, "".join(keys)))
    return (table.header or ())[place] == layouts.EDGE_KEY and not are_ids


def _named(table: Table, *chosen: int) -> str:
    """The flag that chooses those columns: by their titles, where it can."""
    titles = table.header or ()
    names = [titles[at] for at in chosen if titles[at] and "," not in titles[at]]
    if len(set(names)) == len(chosen) and _as_given(table, [n.lower() for n in names])[:3:2] == (
        chosen[0],
        chosen[-1],
    ):
        return _flag(names)
    roles = dict(zip(chosen, ROLES if chosen[2:] else ROLES[::2], strict=True))
    return _flag([roles.get(at, "_") for at in range(len(titles))])


def _flag(words: Sequence[str]) -> str:
    return f"--columns={shlex.quote(','.join(words))}"


def _unclear(table: Table, cause: str, *flags: str) -> InputError:
    shown = f"columns {listed(table.header)}" if table.header else f"row {listed(table.row(0))}"
    return InputError(f"{table.source}: {cause} ({shown}); give {' or '.join(flags)}")
