"""N-Triples and Turtle. A resource is named by its whole IRI."""

import logging
from pathlib import Path

from reasoner.errors import InputError
from reasoner.kg.dataset import Triple
from reasoner.text import read_text

_BASE = "file:///"  # for relative IRIs, the same wherever the file lies

_log = logging.getLogger(__name__)


def is_rdf(path: Path) -> bool:
    return _extension(path) in ("nt", "ttl")


def read_rdf(path: Path) -> list[Triple]:
    """The statements between resources. Those with a literal are left out, and counted."""
    try:
        from pyoxigraph import BlankNode, NamedNode, RdfFormat, parse
    except ImportError:
        raise InputError(f"{path}: reading RDF needs: pip install 'gridhorn[rdf]'") from None

    blanks: dict[BlankNode, str] = {}

    def name(node: NamedNode | BlankNode) -> str:
        if isinstance(node, NamedNode):
            return node.value
        return blanks.setdefault(node, f"_:b{len(blanks)}")  # The parser's own ids are random.

    triples, left_out = [], 0
    syntax = RdfFormat.from_extension(_extension(path))
    try:
        for statement in parse(read_text(path), syntax, base_iri=_BASE):
            head, tail = statement.subject, statement.object
            if isinstance(head, NamedNode | BlankNode) and isinstance(tail, NamedNode | BlankNode):
                triples.append((name(head), statement.predicate.value, name(tail)))
            else:
                left_out += 1
    except SyntaxError as error:
        raise InputError(f"{path}:{error.lineno}: {error.msg}") from None
    if left_out:
        _log.info("%s: left out %d statements with a literal", path, left_out)
    return triples


def _extension(path: Path) -> str:
    return path.name.lower().removesuffix(".gz").rpartition(".")[2]
