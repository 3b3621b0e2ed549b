"""RDF in any of its syntaxes. A resource is named by its whole IRI."""

import hashlib
import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from reasoner.errors import InputError
from reasoner.kg.data.vocabulary import Triple
from reasoner.runtime.text import read_text
from reasoner.tables.graphml import GRAPHML

BLANK = "_:b"  # starts the name of a blank node

_BASE = "file:///"  # for relative IRIs, the same wherever the file lies
_LABEL = "http://www.w3.org/2000/01/rdf-schema#label"

_log = logging.getLogger(__name__)


def read_rdf(path: Path, syntax: str, is_main: bool) -> list[Triple]:
    """The statements between resources. Those with a literal are left out, and counted."""
    triples, left_out = [], 0
    for head, relation, tail in _statements(path, syntax, is_main):
        if isinstance(head, str) and isinstance(tail, str):
            triples.append((head, relation, tail))
        else:
            left_out += 1
    if left_out:
        _log.info("%s: left out %d statements with a literal", path, left_out)
    return triples


def read_rdf_labels(path: Path, syntax: str, is_main: bool) -> dict[str, str]:
    """Each resource's `rdfs:label`: one in English or without a language, else the first."""
    labels: dict[str, str] = {}
    for head, relation, tail in _statements(path, syntax, is_main):
        if relation == _LABEL and hasattr(tail, "language"):
            english = (tail.language or "en").partition("-")[0] == "en"
            labels[head] = tail.value if english else labels.get(head, tail.value)
    return labels


def _statements(path: Path, syntax: str, is_main: bool) -> Iterator[tuple[Any, str, Any]]:
    """A resource comes as its name, and anything else as the parser's own term.

    Named graphs are merged. Except in a graph's main file, a blank node's name has a checksum of
    the file, so that those of different files stay apart. The parser never uses the network.
    """
    try:
        from pyoxigraph import BlankNode, DefaultGraph, NamedNode, RdfFormat, parse
    except ImportError:
        raise InputError(f"{path}: reading RDF needs: pip install 'gridhorn[rdf]'") from None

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
