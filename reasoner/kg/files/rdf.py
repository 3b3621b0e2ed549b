"""RDF in any of its syntaxes. A resource is named by its whole IRI."""

import hashlib
import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reasoner.errors import InputError
from reasoner.kg.data.vocabulary import Triple, Vocabulary
from reasoner.logic.labels import iri_parts
from reasoner.runtime.text import read_text
from reasoner.tables.graphml import GRAPHML

BLANK = "_:b"  # starts the name of a blank node
XSD = "http://www.w3.org/2001/XMLSchema#"

_BASE = "file:///"  # for relative IRIs, the same wherever the file lies
_LABELS = (
    "http://www.w3.org/2000/01/rdf-schema#label",
    "http://www.w3.org/2004/02/skos/core#prefLabel",
    "http://schema.org/name",
    "https://schema.org/name",
    "http://xmlns.com/foaf/0.1/name",
    "http://purl.org/dc/terms/title",
)
_NUMBERS = frozenset(
    "decimal double float integer long int short byte gYear nonNegativeInteger positiveInteger"
    " nonPositiveInteger negativeInteger unsignedLong unsignedInt unsignedShort"
    " unsignedByte".split()
)
_DATES = frozenset(["date", "dateTime", "dateTimeStamp"])
_ZEROS = re.compile(r"^([-+]?)0+(?=[0-9])")  # In a typed number they make no code.
_ZONE = re.compile(r"^([0-9-]{10})(Z|[-+][0-9:]{5})$")

_log = logging.getLogger(__name__)


@dataclass
class Literals:
    """What some RDF says with literals."""

    facts: list[Triple] = field(default_factory=list)  # with their texts, and without labels
    typed: set[str] = field(default_factory=set)  # the relations that have a number or a date
    names: dict[str, tuple[tuple[bool, int], str]] = field(default_factory=dict)  # after a rank

    @property
    def labels(self) -> dict[str, str]:
        """Each resource's: one in English or without a language, else the first."""
        return {name: label for name, (_, label) in self.names.items()}

    def add(self, head: str, relation: str, literal: Any) -> None:
        text, kind = literal.value, literal.datatype.value.removeprefix(XSD)
        if relation in _LABELS:
            is_foreign = (literal.language or "en").partition("-")[0] != "en"
            rank = is_foreign, _LABELS.index(relation)
            if text and (head not in self.names or rank < self.names[head][0]):
                self.names[head] = rank, text
            return
        if kind in _NUMBERS or kind in _DATES:
            self.typed.add(relation)
            text = (
                _ZEROS.sub(r"\1", text) if kind in _NUMBERS else _ZONE.sub(r"\1T00:00:00\2", text)
            )
        self.facts.append((head, relation, text))


def read_rdf(
    path: Path, syntax: str, is_main: bool, literals: Literals | None = None
) -> list[Triple]:
    """The statements between resources. Others go into `literals`, or are left out and counted."""
    triples, left_out = [], 0
    for head, relation, tail in _statements(path, syntax, is_main):
        if isinstance(head, str) and isinstance(tail, str):
            triples.append((head, relation, tail))
        elif literals is not None and isinstance(head, str) and hasattr(tail, "language"):
            literals.add(head, relation, tail)
        else:
            left_out += 1
    if left_out:
        _log.info("%s: left out %d statements with a literal", path, left_out)
    return triples


def read_rdf_labels(path: Path, syntax: str, is_main: bool) -> dict[str, str]:
    read_rdf(path, syntax, is_main, literals := Literals())
    return literals.labels


def iri_labels(names: Vocabulary, literals: Literals | None) -> dict[str, str]:
    """The source's own labels, and for any other IRI its last part."""
    own, schemes = (literals.labels, ("",)) if literals else ({}, ("http://", "https://"))
    ids = (
        n for n in (*names.entities, *names.relations, *names.values.ids) if n.startswith(schemes)
    )
    return {n: own.get(n) or iri_parts(n)[-1] for n in ids if n in own or not n.startswith(BLANK)}


def _statements(path: Path, syntax: str, is_main: bool) -> Iterator[tuple[Any, str, Any]]:
    """A resource comes as its name, and anything else as the parser's own term.

    Named graphs are merged. Except in a graph's main file, a blank node's name has a checksum of
    the file, so that those of different files stay apart. The parser never uses the network.
    """
    from pyoxigraph import BlankNode, DefaultGraph, NamedNode, RdfFormat, parse

    text, blanks = read_text(path), dict[BlankNode, str]()
    if syntax == "rdf" and re.match(GRAPHML, text):  # Both may end in `.xml`.
        raise InputError(f"{path}: is GraphML; give --file_format=graphml")
    scope = "" if is_main else "_" + hashlib.sha256(text.encode()).hexdigest()[:8]

    def name(node: object) -> object:
        if isinstance(node, BlankNode):  # The parser's own ids are random.
            return blanks.setdefault(node, f"{BLANK}{len(blanks)}{scope}")
        return node.value if isinstance(node, NamedNode) else node

    try:
        for quad in parse(text, RdfFormat.from_extension(syntax), base_iri=_BASE):
            if syntax != "n3" or quad.graph_name == DefaultGraph():  # A formula asserts nothing.
                yield name(quad.subject), quad.predicate.value, name(quad.object)
    except SyntaxError as error:
        cause = error.msg
        if "LoadDocumentCallback" in cause:
            cause = "its @context is at an address, which is never fetched; paste it into the file"
        raise InputError(f"{path}{f':{error.lineno}' if error.lineno else ''}: {cause}") from None
