"""The headers that are known, and what their columns mean.

Titles are compared without letter case, spaces and punctuation, so `Source ID` is `sourceid`.
A name here that starts with `_` or `:` needs that mark.
"""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from string import ascii_lowercase
from typing import NamedTuple


def _forms(words: str, endings: str = "id uri iri entity node name label") -> tuple[str, ...]:
    return tuple(word + end for end in ("", *endings.split()) for word in words.split())


_HEADS = _forms("head subject subj node1 entity1")
_TAILS = _forms("tail object obj node2 entity2")
_RELATIONS = _forms("relation predicate relationship pred rel", "type id name uri iri label")
_RELATIONS += (*_forms("property edgetype etype metaedge interaction", "id name"), "edge")
_RELATIONS += ("edgelabel", "labele", "linktype")  # TinkerPop writes `labelE`.
# These often mean something else. They count only if there is no other, and one of them alone.
VAGUE_RELATIONS = _forms("type label kind", "id name")
_RECBOLE = {f"{space}_id:token": space for space in ("user", "item", "entity")}


class Layout(NamedTuple):
    """Of several names for a column, the earliest that the header has wins."""

    name: str
    heads: tuple[str, ...]
    tails: tuple[str, ...]
    relations: tuple[str, ...] = (*_RELATIONS, *VAGUE_RELATIONS)
    needs: tuple[str, ...] = ()  # columns without which it is another layout
    spaces: Mapping[str, str] = {}  # by title: the id spaces that keep heads and tails apart
    lists_nodes: bool = False  # in rows without ends
    undirected: bool = False
    is_edges: bool = True  # An edge needs no relation.


LAYOUTS = (
    Layout("Neo4j's import", (":startid",), (":endid",), (":type", *_RELATIONS, *VAGUE_RELATIONS)),
    Layout("APOC's CSV", ("_start",), ("_end",), ("_type",), ("_type",), lists_nodes=True),
    Layout("APOC's JSON", ("start.id",), ("end.id",), ("label",), ("label",), lists_nodes=True),
    Layout("KGX", ("subject",), ("object",), ("predicate",), ("predicate",), is_edges=False),
    Layout("KGTK", ("node1",), ("node2",), ("label",), ("id", "label"), is_edges=False),
    Layout("STRING", ("protein1",), ("protein2",), ()),  # It lists both directions itself.
    Layout("STRING", ("itemida",), ("itemidb",), ("mode",)),
    Layout("STRING", ("node1",), ("node2",), (), ("node1stringid",), undirected=True),
    Layout("RecBole", ("user_id:token",), ("item_id:token",), (), spaces=_RECBOLE),
    Layout("RecBole", ("item_id:token",), ("entity_id:token",), (), spaces=_RECBOLE),
    Layout("triples", ("s",), ("o",), ("p",), ("p",), is_edges=False),
    Layout("triples", ("h",), ("t",), ("r",), ("r",), is_edges=False),
    Layout("triples", _HEADS, (*_TAILS, *_forms("target")), is_edges=False),
    Layout("edges", _forms("source"), _forms("target")),  # Gephi, GraphML and NetworkX
    Layout("edges", _forms("source"), _forms("destination")),
    Layout("edges", _forms("src"), _forms("dst")),
    Layout("edges", _forms("from"), _forms("to")),
    Layout("edges", _forms("start"), _forms("end")),
    Layout("triples", _forms("sub"), _forms("obj"), is_edges=False),
    Layout("triples", _forms("e1"), _forms("e2"), is_edges=False),
    Layout("triples", _forms("source"), _TAILS, is_edges=False),
    Layout("triples", ("xid",), ("yid",), needs=("xtype", "ytype"), is_edges=False),
)

# Columns that may stand beside those of any layout.
NEGATIONS = ("negated", "isnegated", "negation", "negative", "isnegative", "isfalse")
TRUTHS = ("truth", "truthvalue", "istrue", "true", "holds", "correct", "iscorrect")
VAGUE_TRUTHS = ("label", "class", "y", "valid", "isvalid", "exists")  # if they hold nothing else
DENIALS = {"qualifier": "not", "rank": "deprecated"}  # the word that makes a row false
DIRECTIONS = tuple("directed isdirected undirected isundirected type direction edgetype".split())
ROW_KINDS = {"relationship", "relation", "edge", "link"}  # A `type` of these is no relation.
TYPE_ENDINGS = ("type", "kind", "nodetype", "entitytype")  # after the title of an end
VAGUE_TYPE_ENDINGS = ("label", "labels", "category", "class")  # These may be names, or vary.
WEIGHTS = ("weight", "score", "rating", "combinedscore", "confidence", "probability")
NO_RELATIONS = (*WEIGHTS, "id", "edgeid", "value", "time", "timestamp", "date", "year")
EDGE_KEY = "key"  # NetworkX tells a multigraph's edges apart by it, often with their relation.
# Words of a title that say which end it is, or that it holds ids, but not of what.
_END_WORDS = {
    *"head tail subject object subj obj source target src dst dest destination from to".split(),
    *"start end first second left right other parent child citing cited follower".split(),
    *"followee followed following sender receiver recipient who whom".split(),
    *"id ids idx index key no num number".split(),
    *ascii_lowercase,
}

# The columns of a table of labels.
_KINDS = "entity node item relation predicate property"
IDS = (
    *":id id identifier uri iri curie qid stringproteinid key code".split(),
    *reversed(_forms(_KINDS, "id")),
)
NAMES = (
    *"name preferredname displayname label preflabel rdfslabel title".split(),
    *(kind + end for end in ("name", "label") for kind in _KINDS.split()),
)
NODE_TYPES = ("type", "nodetype", "entitytype", "kind")

_NEO4J = re.compile(r".*?:(start_id|end_id|type|id|label)(?:\((.*)\))?(?:\{.*\})?", re.IGNORECASE)
_DECORATION = re.compile(r":(?:token|string|float|int|long|boolean)$|(?<=.)\(.*\)$|[\W_]")


def plain(title: str) -> str:
    """`name:START_ID(Person)` is `:startid`, and `Relation Type` is `relationtype`."""
    if field := _NEO4J.fullmatch(title[:200]):
        return ":" + field[1].lower().replace("_", "")
    return _DECORATION.sub("", title[:200].lower())


def id_space(title: str) -> str | None:
    """`Person`, of Neo4j's `:START_ID(Person)`."""
    return field[2] if (field := _NEO4J.fullmatch(title)) else None


def places(titles: Sequence[str], names: Sequence[str]) -> list[int]:
    """Of the titles that have one of the names, in the order of the names."""
    index = _index(tuple(titles))
    return list(dict.fromkeys(place for name in names for place in index.get(name, ())))


@lru_cache(16)
def _index(titles: tuple[str, ...]) -> dict[str, list[int]]:
    """The places of each spelling. Those that differ only in letter case come first."""
    index: dict[str, list[int]] = {}
    for spelled in (str.lower, plain):
        for place, title in enumerate(titles):
            index.setdefault(spelled(title), []).append(place)
    return index


def find_layout(titles: Sequence[str]) -> tuple[Layout, int, int] | None:
    """Also the places of its head and its tail. Two names of one form go together."""
    for layout in LAYOUTS:
        heads, tails = places(titles, layout.heads), places(titles, layout.tails)
        if heads and tails and all(places(titles, [name]) for name in layout.needs):
            forms = zip(layout.heads, layout.tails, strict=False)
            pairs = ((places(titles, [head]), places(titles, [tail])) for head, tail in forms)
            heads, tails = next(filter(all, pairs), (heads, tails))
            return layout, heads[0], tails[0]
    return None


def known_titles(titles: Sequence[str]) -> list[int]:
    """The places of those that make a row a known header. None do in any other row."""
    if found := find_layout(titles):
        return [*found[1:], *places(titles, found[0].relations)[:1]]
    if len(titles) == 3 and places(titles[1:2], _RELATIONS):
        ends = places(titles[:1], (*_HEADS, "source")), places(titles[2:], (*_TAILS, "target"))
        if any(ends):
            return [0, 1] if ends[0] else [1, 2]
    ids, names = places(titles, IDS), places(titles, NAMES)
    return [ids[0], names[0]] if ids and names else []


def may_be_a_triple(titles: Sequence[str]) -> bool:
    """Whether none of three titles says that its column is other than head, relation or tail."""
    roles = (*_HEADS, "source"), _RELATIONS, (*_TAILS, "target")
    is_labels = places(titles, IDS) and places(titles, NAMES) and not places(titles, _RELATIONS)
    return not is_labels and all(
        set(places(titles, names)) <= {at} for at, names in enumerate(roles)
    )


def name_one_kind(first: str, second: str) -> bool:
    """As `user1` and `user2` do, or `paper_id` and `cited_paper_id`; not `user` and `film`."""

    def kind(title: str) -> str:
        words = map(str.lower, re.findall(r"[A-Z]{2,}(?![a-z])|[^\W\d_][^\W\d_A-Z]*", title))
        own = (word for word in words if word not in _END_WORDS)
        return "".join(own).removesuffix("id")

    return kind(first) == kind(second)


def usual_titles(titles: Sequence[str]) -> list[str]:
    """Words that a header is likelier to have than a fact. Most count only beside another."""
    words = (*_HEADS, *_TAILS, *_RELATIONS, *"source target entity attribute value id name".split())
    found = [title for title in titles if plain(title) in words]
    return found if found[1:] or places(found, ("relation", "predicate", "relationship")) else []
