"""GraphML, as a table of its edges."""

from reasoner.errors import InputError
from reasoner.tables.records import from_records
from reasoner.tables.table import Table

GRAPHML = r"(?s:<\?xml[^>]*>\s*|<!--.*?-->\s*)*+<graphml"  # how such a text starts


def read_graphml(source: str, data: bytes) -> Table:
    """The columns are `source`, `target`, the edges' attributes and `directed`."""
    from xml.etree import ElementTree

    try:
        root = ElementTree.fromstring(data)
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{source}: is not well-formed XML: {error}") from None
    if root.tag.rpartition("}")[2] != "graphml":
        raise InputError(f"{source}: is XML, but not GraphML")
    if root.find(".//{*}hyperedge") is not None:
        raise InputError(f"{source}: has hyperedges, and a row has only two ends")
    keys = [key for key in root.iterfind("{*}key") if key.get("for", "all") in ("edge", "all")]
    titles = {key.get("id"): key.get("attr.name") or key.get("id", "") for key in keys}
    defaults = {titles[k.get("id")]: text for k in keys if (text := k.findtext("{*}default"))}
    records = []
    for graph in root.iterfind(".//{*}graph"):
        directed = "false" if graph.get("edgedefault") == "undirected" else "true"
        for edge in graph.iterfind("{*}edge"):
            ends = {"source": edge.get("source"), "target": edge.get("target")}
            record = dict(ends) | defaults | {"label": edge.get("label") or defaults.get("label")}
            for each in edge.iterfind("{*}data"):
                record[titles.get(each.get("key"), each.get("key", ""))] = each.text
            if (drawn := edge.findtext(".//{*}EdgeLabel")) and not record["label"]:  # by yEd
                record["label"] = drawn
            record |= ends | {"directed": edge.get("directed", directed)}
            records.append({title: cell for title, cell in record.items() if cell is not None})
    return from_records(source, "GraphML", records, range(1, len(records) + 1))
