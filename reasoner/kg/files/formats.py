"""The formats of files of facts, and the extensions that stand for them."""

from pathlib import Path

RDF = {
    "nt": "N-Triples",
    "nq": "N-Quads",
    "ttl": "Turtle",
    "trig": "TriG",
    "n3": "N3",
    "rdf": "RDF/XML",
    "jsonld": "JSON-LD",
}
FORMATS = {
    "table": "a table with any separator",
    "csv": "a table with commas",
    "tsv": "a table with tabs",
    "json": "JSON",
    "jsonl": "JSON lines",
    "tuples": "Python's tuples",
    "prolog": "Prolog",
} | RDF
# A `.csv` may have any separator, so it is not here.
EXTENSIONS = {name: name for name in (*RDF, "json", "jsonl")} | {
    "owl": "rdf",
    "xml": "rdf",
    "ndjson": "jsonl",
    "pl": "prolog",
    "pro": "prolog",
    "prolog": "prolog",
}


def extension(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix[1:]
