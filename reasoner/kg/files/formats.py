"""The formats of facts that are no tables, and the extensions that stand for them."""

RDF = {
    "nt": "N-Triples",
    "nq": "N-Quads",
    "ttl": "Turtle",
    "trig": "TriG",
    "n3": "N3",
    "rdf": "RDF/XML",
    "jsonld": "JSON-LD",
}
FORMATS = {"prolog": "Prolog"} | RDF
EXTENSIONS = {name: name for name in RDF} | {
    "owl": "rdf",
    "xml": "rdf",
    "pl": "prolog",
    "pro": "prolog",
    "prolog": "prolog",
}
