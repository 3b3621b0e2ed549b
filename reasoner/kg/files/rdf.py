"""N-Triples and Turtle. A resource is named by its whole IRI."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from reasoner.errors import InputError
from reasoner.kg.data.vocabulary import Triple
from reasoner.runtime.text import read_text

_BASE = "file:///"  # for relative IRIs, the same wherever the file lies
_LABEL = "http://www.w3.org/2000/01/rdf-schema#label"

_log = logging.getLogger(__name__)


def is_rdf(path: Path) -> bool:
    return _extension(path) in ("nt", "ttl")


def read_rdf(path: Path) -> list[Triple]:
    """The statements between resources. Those with a literal are left out, and counted."""
    triples, left_out = [], 0
    for head, relation, tail in _statements(path):
        if isinstance(head, str) and isinstance(tail, str):
            triples.append((head, relation, tail))
        else:
            left_out += 1
    if left_out:
        _log.info("%s: left out %d statements with a literal", path, left_out)
    return triples


def read_rdf_labels(path: Path) -> dict[str, str]:
    """Each resource's `rdfs:label`: one in English or without a language, else the first."""
    labels: dict[str, str] = {}
    for head, relation, tail in _statements(path):
        if relation == _LABEL and hasattr(tail, "language"):
            english = (tail.language or "en").partition("-")[0] == "en"
            labels[head] = tail.value if english else labels.get(head, tail.value)
    return labels


def _statements(path: Path) -> Iterator[tuple[Any, str, Any]]:
    """A resource comes as its name, and anything else as the parser's own term."""
    try:
        from pyoxigraph import BlankNode, NamedNode, RdfFormat, parse
    except ImportError:
        raise InputError(f"{path}: reading RDF needs: pip install 'gridhorn[rdf]'") from None

    blanks: dict[BlankNode, str] = {}

    def name(node: object) -> object:
        if isinstance(node, BlankNode):  # The parser's own ids are random.
            return blanks.setdefault(node, f"_:b{len(blanks)}")
        return node.value if isinstance(node, NamedNode) else node

    syntax = RdfFormat.from_extension(_extension(path))
    try:
        for statement in parse(read_text(path), syntax, base_iri=_BASE):
            yield name(statement.subject), statement.predicate.value, name(statement.object)
    except SyntaxError as error:
        raise InputError(f"{path}:{error.lineno}: {error.msg}") from None


def _extension(path: Path) -> str:
    return path.name.lower().removesuffix(".gz").rpartition(".")[2]
